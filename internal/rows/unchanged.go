package rows

import (
	"context"
	"errors"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"bergfs/iceberg"
	"bergfs/internal/format/parquet"
)

// needsNoChange reports whether a stored file already is its own Parquet part.
func (q *query) needsNoChange(ctx context.Context, data *iceberg.Entry, format Format, deleted *roaring64.Bitmap) (size int64, unchanged bool, err error) {
	if format != Parquet || data.Format != iceberg.Parquet || !deleted.IsEmpty() {
		return 0, false, nil
	}
	err = q.withFile(ctx, data, q.rowType, 0, func(f *dataFile) error {
		size = f.stored.Size()
		if !f.Unchanged() || !parquet.Portable(f.File) || !f.matchesThroughout(q.filter) {
			return nil
		}
		unchanged, err = f.showsStoredValues(ctx)
		return err
	})
	return size, unchanged, err
}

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
func (f *dataFile) showsStoredValues(ctx context.Context) (bool, error) {
	doubtful := &iceberg.Type{Kind: iceberg.Struct, Fields: f.doubtfulFields(f.query.rowType.Fields, "")}
	if len(doubtful.Fields) == 0 {
		return true, nil
	}
	narrowed := *f
	if err := narrowed.project(doubtful); err != nil {
		return false, f.blame(err)
	}
	err := narrowed.each(ctx, selector{}, func(b *batch) error {
		if len(b.projected.Contradicted) > 0 || f.validText(b.rows) != b.rows {
			return errEnough
		}
		return nil
	})
	if errors.Is(err, errEnough) {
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
