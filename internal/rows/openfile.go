package rows

import (
	"context"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"bergfs/iceberg"
	"bergfs/internal/format/column"
)

// OpenFile is a data file or a delete file, to be read as one struct type with no delete
// applied. It lets a caller choose what to read by what the file turns out to store.
type OpenFile struct{ file *dataFile }

// WithFile opens a file within the reading budget. Use must not open another.
func (e *Engine) WithFile(ctx context.Context, dataset Dataset, entry *iceberg.Entry, want *iceberg.Type, use func(OpenFile) error) error {
	files, err := e.newFileOpener(dataset)
	if err != nil {
		return err
	}
	return files.withFile(ctx, entry, want, 0, func(file *dataFile) error { return use(OpenFile{file: file}) })
}

// Fields returns the file's own schema.
func (f OpenFile) Fields() []iceberg.Field { return f.file.Fields() }

// Stores reports whether the file has a column, wanted or not.
func (f OpenFile) Stores(fieldID int) bool { return f.file.Stores(fieldID) }

// As returns the same file, to be read as another type. Its columns are found as in a file
// of the given content.
func (f OpenFile) As(content iceberg.Content, want *iceberg.Type) (OpenFile, error) {
	other := *f.file
	other.entry = new(*f.file.entry)
	other.entry.Content = content
	if err := other.project(want); err != nil {
		return OpenFile{}, other.blame(err)
	}
	return OpenFile{file: &other}, nil
}

// Matches returns the positions of the rows that a filter accepts.
func (f OpenFile) Matches(ctx context.Context, filter *iceberg.Filter) (*roaring64.Bitmap, error) {
	positions := roaring64.New()
	err := f.file.each(ctx, selector{filter: filter}, func(batch *fileBatch) error {
		for _, row := range batch.Selected {
			positions.Add(uint64(batch.Position) + uint64(row))
		}
		return nil
	})
	return positions, err
}

// Each visits the rows at some positions in order, or all rows if positions is nil. Text
// comes as it is stored.
func (f OpenFile) Each(ctx context.Context, positions *roaring64.Bitmap, visit func(*Batch) error) error {
	chosen := selector{positions: positions, only: positions != nil}
	return f.file.each(ctx, chosen, func(batch *fileBatch) error { return visit(&batch.Batch) })
}

// DeletedPositions reads a position delete file that is open as iceberg.PositionDeleteType.
// The result is by the paths that it names.
func (f OpenFile) DeletedPositions(ctx context.Context) (map[string]*roaring64.Bitmap, error) {
	byPath := positionsByPath{}
	if err := f.file.each(ctx, selector{}, byPath.add); err != nil {
		return nil, err
	}
	entry := f.file.entry
	if entry.Deletes.DataFile == "" {
		return byPath, nil
	}
	tied, err := positionDeletes{files: f.file.opener}.tiedPositions(entry, byPath)
	return positionsByPath{entry.Deletes.DataFile: tied}, err
}

// ReadVector returns the positions in a deletion vector.
func (e *Engine) ReadVector(ctx context.Context, dataset Dataset, entry *iceberg.Entry) (*roaring64.Bitmap, error) {
	files, err := e.newFileOpener(dataset)
	if err != nil {
		return nil, err
	}
	return readVector(ctx, files, entry)
}

// Accepts reports whether a filter accepts a value. Its one column must have no Indexes.
func Accepts(filter *iceberg.Filter, t *iceberg.Type, value iceberg.Value) bool {
	values := column.New(t)
	values.Append(value)
	return len(match(filter, values, []int32{0})) > 0
}
