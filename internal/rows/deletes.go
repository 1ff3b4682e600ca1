package rows

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"bergfs/cache"
	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/parallel"
	"bergfs/internal/spelling"
)

// deletesRemedy is for a delete file that is whole, but does not say what it deletes.
const deletesRemedy = "read a snapshot from before this delete, or roll the table back and delete the rows again"

// deleted returns the positions of the rows that a task's deletes remove, of
// whatever kind those are. The caller owns the result.
func (q *query) deleted(ctx context.Context, task *iceberg.Task) (*roaring64.Bitmap, error) {
	deleted := roaring64.New()
	for _, entry := range task.Own {
		own, err := q.readOwnDeletes(ctx, entry)
		if err != nil {
			return nil, err
		}
		deleted.Or(own)
	}
	if run := task.Position; run.Group != nil {
		index, err := q.positionIndex(ctx, run.Group)
		if err != nil {
			return nil, err
		}
		for _, marks := range index[spelling.BarePath(task.Data.Path)] {
			switch {
			case marks.file < run.From:
			case spelling.SameFile(marks.path, task.Data.Path):
				deleted.Or(marks.positions)
			default:
				q.noticeStrayDelete(run.Group.Files[marks.file], marks.path, task.Data.Path)
			}
		}
	}
	for _, run := range []iceberg.DeleteRun{task.Equality, task.Global} {
		if run.Group != nil {
			if err := q.markEqual(ctx, task.Data, run, deleted); err != nil {
				return nil, err
			}
		}
	}
	return deleted, nil
}

// positionsDigest identifies a set of positions, however it was built.
func positionsDigest(positions *roaring64.Bitmap) string {
	if positions.IsEmpty() {
		return ""
	}
	hash, chunk := sha256.New(), make([]uint64, 1024)
	var data []byte
	for marks := positions.ManyIterator(); ; {
		count := marks.NextMany(chunk)
		if count == 0 {
			return hex.EncodeToString(hash.Sum(nil))
		}
		data, _ = binary.Append(data[:0], binary.LittleEndian, chunk[:count]) // numbers always encode
		hash.Write(data)
	}
}

func (q *query) readOwnDeletes(ctx context.Context, entry *iceberg.Entry) (*roaring64.Bitmap, error) {
	if entry.IsVector() {
		return q.readVector(ctx, entry)
	}
	byPath, err := q.readPositions(ctx, entry)
	if err != nil {
		return nil, err
	}
	return q.tiedPositions(entry, byPath)
}

// readPositions reads a position delete file, by the recorded paths that it names.
func (q *query) readPositions(ctx context.Context, entry *iceberg.Entry) (map[string]*roaring64.Bitmap, error) {
	byPath := map[string]*roaring64.Bitmap{}
	return byPath, q.withFile(ctx, entry, &iceberg.PositionDeleteType, 0, func(f *dataFile) error {
		var path string
		var positions *roaring64.Bitmap
		return f.each(ctx, selector{}, func(b *batch) error {
			paths, numbers := b.rows.Children[0], b.rows.Children[1]
			for row := range b.rows.Len {
				if paths.IsNull(row) || numbers.IsNull(row) || numbers.Ints[row] < 0 {
					return f.blame(fault.Damaged.Errorf("row %d has no path, or no valid position", b.first+int64(row)+1).WithRemedy(deletesRemedy))
				}
				if positions == nil || path != string(paths.Bytes(row)) {
					if path = string(paths.Bytes(row)); byPath[path] == nil {
						byPath[path] = roaring64.New()
					}
					positions = byPath[path]
				}
				positions.Add(uint64(numbers.Ints[row]))
			}
			return nil
		})
	})
}

// positionMarks are what one file of a group deletes from one data file.
type positionMarks struct {
	file int
	// path is the data file's, as the delete file spells it.
	path      string
	positions *roaring64.Bitmap
}

type positionIndexKey struct {
	table string
	group iceberg.Digest
}

// marksBytes is about what positionMarks and an empty bitmap take.
const marksBytes = 200

// positionIndex reads a partition's shared position deletes once, for all of its
// data files. The index is by spelling.BarePath.
func (q *query) positionIndex(ctx context.Context, group *iceberg.DeleteGroup) (map[string][]positionMarks, error) {
	index, err := cache.Load(ctx, q.options.Memory, positionIndexKey{q.Identity, group.Digest()}, func(ctx context.Context) (*map[string][]positionMarks, int64, error) {
		index, size := map[string][]positionMarks{}, int64(0)
		read := func(ctx context.Context, i int) (map[string]*roaring64.Bitmap, error) {
			return q.readPositions(ctx, group.Files[i])
		}
		err := parallel.InOrder(ctx, len(group.Files), q.workers(group.Files[0]), read, func(_ context.Context, i int, byPath map[string]*roaring64.Bitmap) error {
			for path, positions := range byPath {
				positions.RunOptimize()
				bare := spelling.BarePath(path)
				index[bare] = append(index[bare], positionMarks{file: i, path: path, positions: positions})
				size += marksBytes + int64(len(path)+len(bare)) + int64(positions.GetSizeInBytes())
			}
			return nil
		})
		return &index, size, err
	})
	if err != nil {
		return nil, err
	}
	return *index, nil
}

// HasDeletedRows reports whether any of a data file's rows is deleted.
func (e *Engine) HasDeletedRows(ctx context.Context, table Table, task *iceberg.Task) (bool, error) {
	if !task.MayHaveDeletes() {
		return false, nil
	}
	q, err := e.newQuery(table, nil)
	if err != nil {
		return false, err
	}
	deleted, err := q.deleted(ctx, task)
	return err == nil && !deleted.IsEmpty(), err
}
