package rows

import (
	"errors"

	"bergfs/internal/format/column"
	"bergfs/internal/memory"
)

// groupReader reads a group's columns side by side if their pages fit in memory, and
// otherwise one after another.
type groupReader struct {
	file  *dataFile
	group int
	picks []column.Pick
	// from is the first row that is wanted. Earlier ones are left out where that saves passes.
	from int64

	// reader is nil before the first batch.
	reader       column.Reader
	isColumnwise bool
	// nextRow is the row of the group that follows the latest batch.
	nextRow int64
}

// readGroup starts on a group. The batches' Room must be a batchMemory.
func (f *dataFile) readGroup(group int, picks []column.Pick, from int64) *groupReader {
	return &groupReader{file: f, group: group, picks: picks, from: from}
}

func (r *groupReader) Next(batch *column.Vector) error {
	err := r.next(batch)
	// A row that is too large is so in whatever order it is read.
	if errors.Is(err, memory.ErrOverLimit) && !batch.Room.(*batchMemory).refused && !r.isColumnwise && len(r.picks) > 1 {
		r.Close()
		r.nextRow = max(r.nextRow, r.from)
		r.reader = newColumnwiseReader(r.file, r.group, r.picks, r.nextRow, err)
		r.isColumnwise = true
		err = r.next(batch)
	}
	return err
}

func (r *groupReader) next(batch *column.Vector) (err error) {
	if r.reader == nil {
		r.reader, err = r.file.Read(r.group, r.picks)
		if err != nil {
			return err
		}
	}
	if err := r.reader.Next(batch); err != nil {
		return err
	}
	r.nextRow += int64(batch.Len)
	return nil
}

func (r *groupReader) Close() {
	if r.reader != nil {
		r.reader.Close()
		r.reader = nil
	}
}
