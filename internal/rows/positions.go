package rows

import (
	"context"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"bergfs/cache"
	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/parallel"
	"bergfs/internal/spelling"
)

// positionDeletes reads position delete files and deletion vectors.
type positionDeletes struct{ files *fileOpener }

// positionsByPath is a position delete file, by the paths that it names.
type positionsByPath map[string]*roaring64.Bitmap

// each visits the positions that each delete file removes from a task's data file. They
// must not be modified.
func (d positionDeletes) each(ctx context.Context, task *iceberg.Task, visit func(*iceberg.Entry, *roaring64.Bitmap)) error {
	for _, entry := range task.Own {
		own, err := d.readOwn(ctx, entry)
		if err != nil {
			return err
		}
		visit(entry, own)
	}
	run := task.Position
	if run.Group == nil {
		return nil
	}
	index, err := d.loadIndex(ctx, run.Group)
	if err != nil {
		return err
	}
	for _, marks := range index.byBarePath[spelling.BarePath(task.Data.Path)] {
		if marks.file < run.From {
			continue
		}
		if spelling.SameFile(marks.path, task.Data.Path) {
			visit(run.Group.Files[marks.file], marks.positions)
		} else {
			d.files.warnOfStrayDelete(run.Group.Files[marks.file], marks.path, task.Data.Path)
		}
	}
	return nil
}

// readOwn reads deletes that belong to one data file.
func (d positionDeletes) readOwn(ctx context.Context, entry *iceberg.Entry) (*roaring64.Bitmap, error) {
	if entry.IsVector() {
		return readVector(ctx, d.files, entry)
	}
	byPath, err := d.readFile(ctx, entry)
	if err != nil {
		return nil, err
	}
	return d.tiedPositions(entry, byPath)
}

func (d positionDeletes) readFile(ctx context.Context, entry *iceberg.Entry) (positionsByPath, error) {
	byPath := positionsByPath{}
	err := d.files.withFile(ctx, entry, &iceberg.PositionDeleteType, 0, func(file *dataFile) error {
		return file.each(ctx, selector{}, byPath.add)
	})
	return byPath, err
}

func (p positionsByPath) add(batch *fileBatch) error {
	paths := batch.Rows.Children[0]
	numbers := batch.Rows.Children[1]
	// Rows are sorted by path, so the map is seldom needed.
	var path string
	var positions *roaring64.Bitmap
	for row := range batch.Rows.Len {
		if paths.IsNull(row) || numbers.IsNull(row) || numbers.Ints[row] < 0 {
			err := fault.Damaged.Errorf("row %d has no path, or no valid position", batch.Position+int64(row)+1)
			return batch.Blame(err.WithRemedy(deletesRemedy))
		}
		if positions == nil || path != string(paths.Bytes(row)) {
			path = string(paths.Bytes(row))
			if p[path] == nil {
				p[path] = roaring64.New()
			}
			positions = p[path]
		}
		positions.Add(uint64(numbers.Ints[row]))
	}
	return nil
}

// positionIndex holds the position deletes that a partition's data files share.
type positionIndex struct {
	byBarePath map[string][]positionMarks
	bytes      int64
}

// positionMarks are what one file of a group deletes from one data file.
type positionMarks struct {
	file int
	// path is the data file's, as the delete file spells it.
	path      string
	positions *roaring64.Bitmap
}

// marksBytes is about what positionMarks and an empty bitmap take.
const marksBytes = 200

func (x *positionIndex) add(file int, byPath positionsByPath) {
	for path, positions := range byPath {
		positions.RunOptimize()
		bare := spelling.BarePath(path)
		x.byBarePath[bare] = append(x.byBarePath[bare], positionMarks{file: file, path: path, positions: positions})
		x.bytes += marksBytes + int64(len(path)+len(bare)) + int64(positions.GetSizeInBytes())
	}
}

type positionIndexKey struct {
	table string
	group iceberg.Digest
}

// loadIndex reads a group of delete files once, for all the data files that it applies to.
func (d positionDeletes) loadIndex(ctx context.Context, group *iceberg.DeleteGroup) (*positionIndex, error) {
	key := positionIndexKey{table: d.files.dataset.Identity, group: group.Digest()}
	return cache.Load(ctx, d.files.engine.options.Memory, key, func(ctx context.Context) (*positionIndex, int64, error) {
		index := &positionIndex{byBarePath: map[string][]positionMarks{}}
		read := func(ctx context.Context, i int) (positionsByPath, error) {
			return d.readFile(ctx, group.Files[i])
		}
		add := func(_ context.Context, i int, byPath positionsByPath) error {
			index.add(i, byPath)
			return nil
		}
		err := parallel.InOrder(ctx, len(group.Files), d.files.workers(group.Files[0]), read, add)
		return index, index.bytes, err
	})
}
