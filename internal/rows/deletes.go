package rows

import (
	"context"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"bergfs/iceberg"
)

// deletesRemedy is for a delete file that is whole, but does not say what it deletes.
const deletesRemedy = "read a snapshot from before this delete, or roll the table back and delete the rows again"

// deletedRows returns the positions of the rows that a task's deletes remove, of
// whatever kind those are. The caller owns the result.
func deletedRows(ctx context.Context, files *fileOpener, task *iceberg.Task) (*roaring64.Bitmap, error) {
	deleted := roaring64.New()
	byPosition := positionDeletes{files: files}
	err := byPosition.each(ctx, task, func(_ *iceberg.Entry, positions *roaring64.Bitmap) { deleted.Or(positions) })
	if err != nil {
		return nil, err
	}
	for _, byEquality := range equalityDeletesOf(files, task) {
		if err := byEquality.mark(ctx, task.Data, deleted); err != nil {
			return nil, err
		}
	}
	return deleted, nil
}

// HasDeletedRows reports whether any of a data file's rows is deleted.
func (e *Engine) HasDeletedRows(ctx context.Context, dataset Dataset, task *iceberg.Task) (bool, error) {
	if !task.MayHaveDeletes() {
		return false, nil
	}
	files, err := e.newFileOpener(dataset)
	if err != nil {
		return false, err
	}
	deleted, err := deletedRows(ctx, files, task)
	if err != nil {
		return false, err
	}
	return !deleted.IsEmpty(), nil
}

// HasNullKey reports whether any row of an equality delete file has null in a column.
func (e *Engine) HasNullKey(ctx context.Context, dataset Dataset, entry *iceberg.Entry, columnID int) (hasNull bool, err error) {
	files, err := e.newFileOpener(dataset)
	if err != nil {
		return false, err
	}
	keys, err := findKeyColumns(dataset, []int{columnID})
	if err != nil {
		return false, err
	}
	err = files.withFile(ctx, entry, &keys.rowType, 0, func(file *dataFile) error {
		return file.each(ctx, selector{}, func(batch *fileBatch) error {
			values := batch.Rows.Descend(keys.paths[0])
			for row := range batch.Rows.Len {
				hasNull = hasNull || values.IsNull(row)
			}
			return nil
		})
	})
	return hasNull, err
}
