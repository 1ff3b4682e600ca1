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

	// reader is nil before the first batch.
	reader       column.Reader
	isColumnwise bool
	rowsRead     int64
}

// readGroup starts on a group. The batches' Room must be a batchMemory.
func (f *dataFile) readGroup(group int, picks []column.Pick) column.Reader {
	return &groupReader{file: f, group: group, picks: picks}
}

func (r *groupReader) Next(batch *column.Vector) error {
	err := r.next(batch)
	// A row that is too large is so in whatever order it is read.
	if errors.Is(err, memory.ErrOverLimit) && !batch.Room.(*batchMemory).refused && !r.isColumnwise && len(r.picks) > 1 {
		r.Close()
		r.reader = newColumnwiseReader(r.file, r.group, r.picks, r.rowsRead, err)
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
	r.rowsRead += int64(batch.Len)
	return nil
}

func (r *groupReader) Close() {
	if r.reader != nil {
		r.reader.Close()
		r.reader = nil
	}
}
