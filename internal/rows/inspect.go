package rows

import (
	"context"

	"bergfs/iceberg"
	"bergfs/internal/format/column"
)

// Inspector is shown the rows of a file as it stores them: no partition value takes
// the place of a column, and no delete applies.
type Inspector interface {
	// Start comes first. Stores tells the file's columns from those that are filled in.
	Start(stores func(fieldID int) bool)
	// Inspect is given each batch in order. It must not keep the vector.
	Inspect(batch *column.Vector)
}

// Inspect is Decode for a data file or a position delete file. It also shows the rows
// to an inspector, in the table's schema or as iceberg.PositionDeleteType.
func (e *Engine) Inspect(ctx context.Context, dataset Dataset, entry *iceberg.Entry, inspector Inspector) (records int64, err error) {
	files, err := e.newFileOpener(dataset)
	if err != nil {
		return 0, err
	}
	want := dataset.RowType()
	if entry.Content == iceberg.PositionDeletes {
		want = &iceberg.PositionDeleteType
	}
	unpartitioned := *entry
	unpartitioned.Partition = &iceberg.Partition{Spec: new(iceberg.Spec)}
	err = files.withFile(ctx, &unpartitioned, want, 0, func(f *dataFile) error {
		inspector.Start(f.Stores)
		err := f.each(ctx, selector{}, func(b *fileBatch) error {
			records += int64(b.Rows.Len)
			inspector.Inspect(b.Rows)
			return nil
		})
		if err != nil || picksAll(f.Picks(), f.Fields()) {
			return err
		}
		// The columns that the schema lacks must decode too.
		if _, err := decodeStored(ctx, f); err != nil {
			return f.blame(err)
		}
		return nil
	})
	return records, err
}

func picksAll(picks []column.Pick, fields []iceberg.Field) bool {
	for _, pick := range picks {
		if !picksAll(pick.Children, fields[pick.Index].Type.Fields) {
			return false
		}
	}
	return len(picks) == len(fields)
}
