package rows

import (
	"context"
	"errors"

	"bergfs/iceberg"
	"bergfs/internal/format/column"
	"bergfs/internal/storage"
)

// Stored is a Part whose rows may be just what one stored file holds, so that the file
// can be handed out as it is.
type Stored interface {
	Part
	// IsStoredAs reports whether the file is in a format, passes a test, and holds the
	// part's very rows in the part's schema. If so, it returns the file's size.
	IsStoredAs(ctx context.Context, format iceberg.Format, accepts func(column.File) bool) (size int64, isStored bool, err error)
	// OpenStored opens the file.
	OpenStored(ctx context.Context) (storage.File, error)
}

func (p *taskPart) OpenStored(ctx context.Context) (storage.File, error) {
	return p.reader.files.dataset.Store.OpenEntry(ctx, p.task.Data)
}

func (p *taskPart) IsStoredAs(ctx context.Context, format iceberg.Format, accepts func(column.File) bool) (size int64, isStored bool, err error) {
	if p.task.Data.Format != format || p.only || p.reader.shape != nil {
		return 0, false, nil
	}
	deleted, err := p.readPositions(ctx)
	if err != nil || !deleted.IsEmpty() {
		return 0, false, err
	}
	err = p.reader.files.withFile(ctx, p.task.Data, p.reader.rowType, 0, func(file *dataFile) (err error) {
		size = file.stored.Size()
		if !file.Unchanged() || !accepts(file.File) || !file.matchesThroughout(p.filter()) {
			return nil
		}
		isStored, err = file.showsStoredValues(ctx, p.reader.rowType)
		return err
	})
	return size, isStored, err
}

// errValuesDiffer ends the reading of a file whose values are not shown as it stores them.
var errValuesDiffer = errors.New("the stored values differ")

// matchesThroughout reports whether statistics show that a filter, which may be nil,
// accepts every row.
func (f *dataFile) matchesThroughout(filter *iceberg.Filter) bool {
	for group := range f.Groups() {
		if filter != nil && !filter.MustMatch(f.ranges(group)) {
			return false
		}
	}
	return true
}

// showsStoredValues reports whether the table's rows have the very values that the file
// stores. It reads the columns for which the footer cannot tell: text, which may not be
// UTF-8, and partition columns whose statistics leave a doubt.
func (f *dataFile) showsStoredValues(ctx context.Context, rowType *iceberg.Type) (bool, error) {
	doubtful := &iceberg.Type{Kind: iceberg.Struct, Fields: f.doubtfulFields(rowType.Fields, "")}
	if len(doubtful.Fields) == 0 {
		return true, nil
	}
	narrowed := *f
	if err := narrowed.project(doubtful); err != nil {
		return false, f.blame(err)
	}
	err := narrowed.each(ctx, selector{}, func(b *fileBatch) error {
		if len(b.projected.Contradicted) > 0 || f.validText(b.Rows) != b.Rows {
			return errValuesDiffer
		}
		return nil
	})
	if errors.Is(err, errValuesDiffer) {
		return false, nil
	}
	return err == nil, err
}

// doubtfulFields keeps those columns, and the structs, lists and maps around them.
func (f *dataFile) doubtfulFields(fields []iceberg.Field, prefix string) []iceberg.Field {
	var kept []iceberg.Field
	for _, field := range fields {
		path := prefix + field.Name
		inner := f.doubtfulFields(field.Type.Fields, path+".")
		if field.Type.Kind == iceberg.Struct {
			field.Type.Fields = inner
		}
		if len(inner) > 0 || field.Type.Kind == iceberg.String || f.Compares(path) {
			kept = append(kept, field)
		}
	}
	return kept
}
