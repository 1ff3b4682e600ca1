package search

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/render/encode"
	"bergfs/internal/rows"
	"bergfs/internal/storage"
	"bergfs/resolver"
)

// deletedRowID is the field in which a position delete file may store the deleted row.
const deletedRowID = 2147483544

// oneFile gives the row engine a file straight from the store. The disk cache would hide a
// loss, and would itself keep a copy of rows that are being erased.
type oneFile struct {
	*resolver.Files
	location string
}

func (f oneFile) OpenEntry(ctx context.Context, entry *iceberg.Entry) (storage.File, error) {
	return f.Store().Open(ctx, storage.Object{Location: f.location, Size: entry.Size})
}

// Blame adds nothing, as the gap names the file.
func (oneFile) Blame(_ *iceberg.Entry, err error) error { return err }

func (s *tableSearch) dataset(file *storedFile) rows.Dataset {
	return rows.Dataset{
		Identity:    s.table.Files.Identity,
		Schema:      s.plan.bindingFor(file.snapshots).newest(),
		Definitions: s.table.Definitions,
		NameMapping: s.table.NameMapping,
		Store:       oneFile{Files: s.table.Files, location: file.location},
	}
}

// reading is one open file.
type reading struct {
	*binding
	file *storedFile
	open rows.OpenFile
	// content decides how columns are found.
	content iceberg.Content
	// nested is set if the table's columns are inside a position delete file's "row".
	nested *iceberg.Field
}

// withFile opens a file as the filter's columns, or a position delete file as its own.
func (s *tableSearch) withFile(ctx context.Context, file *storedFile, use func(reading) error) error {
	b := s.plan.bindingFor(file.snapshots)
	want := b.tested
	if file.entry.Content == iceberg.PositionDeletes {
		want = &iceberg.PositionDeleteType
	}
	return s.Rows.WithFile(ctx, s.dataset(file), file.entry, want, func(open rows.OpenFile) error {
		return use(reading{binding: b, file: file, open: open, content: file.entry.Content})
	})
}

// as returns the file in a type that is made of the table's columns.
func (r reading) as(want *iceberg.Type) (rows.OpenFile, error) {
	if r.nested != nil {
		row := iceberg.Field{ID: r.nested.ID, Name: r.nested.Name, Type: *want}
		want = &iceberg.Type{Kind: iceberg.Struct, Fields: []iceberg.Field{row}}
	}
	return r.open.As(r.content, want)
}

// searchData reads the filter's columns, and the rest only for the rows that match.
func (s *tableSearch) searchData(ctx context.Context, file *storedFile, found *matchList) error {
	return s.withFile(ctx, file, func(r reading) error {
		constants := file.entry.Partition.Constants(&iceberg.Type{Kind: iceberg.Struct, Fields: r.fields})
		has := func(id int) bool {
			_, isConstant := constants[id]
			return isConstant || r.open.Stores(id)
		}
		positions, err := r.open.Matches(ctx, r.dataFilter(has))
		if err != nil {
			return err
		}
		if positions.IsEmpty() {
			return r.checkNames(r.open.Fields(), "")
		}
		if err := r.addKeys(ctx, positions, s.index.keySets, found); err != nil {
			return err
		}
		shown := r.rowType(func(id int) bool {
			_, isCurrent := r.schemas[0].Column(id)
			return isCurrent || has(id)
		})
		if err := r.addRows(ctx, positions, shown, found); err != nil {
			return err
		}
		return r.checkNames(r.open.Fields(), "")
	})
}

// checkNames fails if the file stores one of the filter's names in a column that none of the
// table's schemas accounts for, as when the schema that had it has been removed.
func (r reading) checkNames(stored []iceberg.Field, prefix string) error {
	for _, field := range stored {
		path := prefix + field.Name
		for _, predicate := range predicatesIn(r.outline) {
			if strings.EqualFold(predicate.Name, path) && !r.accountsFor(field, predicate) {
				return r.unknownColumn(path)
			}
		}
		if field.Type.Kind != iceberg.Struct {
			continue
		}
		if err := r.checkNames(field.Type.Fields, path+"."); err != nil {
			return err
		}
	}
	return nil
}

func (r reading) unknownColumn(path string) error {
	err := fault.Unsupported.Errorf("it stores a column %q that is in none of the table's schemas", path)
	if r.file.kind == UnlistedFile {
		return err.WithRemedy(inspectOrphan)
	}
	return err.WithRemedy("compact the file, which drops the column, or search an earlier metadata file")
}

func (r reading) accountsFor(stored iceberg.Field, predicate *iceberg.FilterOutline) bool {
	ids := r.names.idsOf(predicate.Name)
	if stored.ID == iceberg.NoID {
		constants := r.file.entry.Partition.Constants(r.tested)
		return slices.ContainsFunc(ids, func(id int) bool { return r.open.Stores(id) || constants[id].Valid })
	}
	return slices.Contains(ids, stored.ID)
}

// searchPartial searches a delete file or an orphan by the columns that it stores.
func (r reading) searchPartial(ctx context.Context, found *matchList) error {
	stored := r.open.Fields()
	if isPositionDelete(stored) || r.content == iceberg.PositionDeletes {
		i := slices.IndexFunc(stored, func(f iceberg.Field) bool { return f.ID == deletedRowID || f.Name == "row" })
		if i < 0 {
			return nil
		}
		r.nested = new(stored[i])
		if r.nested.ID == iceberg.NoID {
			r.nested.ID = deletedRowID
		}
		r.content = iceberg.EqualityDeletes
		stored = r.nested.Type.Fields
	}
	var err error
	r.open, err = r.as(r.tested)
	if err != nil {
		return err
	}
	filter, untested := r.partialFilter(r.open.Stores)
	if filter == nil {
		return r.checkNames(stored, "")
	}
	if r.nested != nil {
		filter = insideFirstField(filter)
	}
	positions, err := r.open.Matches(ctx, filter)
	if err == nil && !positions.IsEmpty() {
		r.file.untested = untested
		err = r.addRows(ctx, positions, r.rowType(r.open.Stores), found)
	}
	if err != nil {
		return err
	}
	return r.checkNames(stored, "")
}

func isPositionDelete(stored []iceberg.Field) bool {
	return slices.ContainsFunc(stored, func(f iceberg.Field) bool { return f.ID == iceberg.PositionDeleteType.Fields[0].ID })
}

func insideFirstField(filter *iceberg.Filter) *iceberg.Filter {
	moved := *filter
	moved.Column.Indexes = slices.Concat([]int{0}, filter.Column.Indexes)
	moved.Children = nil
	for _, child := range filter.Children {
		moved.Children = append(moved.Children, insideFirstField(child))
	}
	return &moved
}

// addRows spells the rows at some positions as JSON.
func (r reading) addRows(ctx context.Context, positions *roaring64.Bitmap, shown *iceberg.Type, found *matchList) error {
	open, err := r.as(shown)
	if err != nil {
		return err
	}
	encoder := encode.JSONLines()
	var line []byte
	return open.Each(ctx, positions, func(batch *rows.Batch) error {
		if len(batch.Selected) == 0 {
			return nil
		}
		values := batch.Rows.WithValidText()
		if r.nested != nil {
			values = values.Children[0]
		}
		for i, row := range batch.Selected {
			line, err = encoder.Append(line[:0], values, batch.Selected[i:i+1])
			if err != nil {
				return err
			}
			found.add(r.file, batch.Position+int64(row), rowRecord, bytes.TrimSuffix(line, []byte("\n")))
		}
		return nil
	})
}
