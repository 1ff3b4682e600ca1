package rows

import (
	"slices"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/format/column"
	"bergfs/internal/rows/rowkey"
)

// keyBytes is about what a key takes in an index, beyond the text of its values.
const keyBytes = 48

// keyColumns is the part of a table's schema that holds some columns.
type keyColumns struct {
	rowType iceberg.Type
	// paths lead from rowType to each column.
	paths [][]int
}

// findKeyColumns takes each column in its newest, and so widest, type. One that has
// been dropped still counts.
func findKeyColumns(dataset Dataset, ids []int) (*keyColumns, error) {
	keys := &keyColumns{rowType: iceberg.Type{Kind: iceberg.Struct}}
	for _, id := range ids {
		found, schema, ok := dataset.Definitions.Column(id)
		own, isInSchema := dataset.Schema.Column(id)
		if isInSchema && ok && !found.Type.Holds(own.Type) {
			// REPLACE TABLE has given the id to another type.
			found = own
			schema = dataset.Schema
		}
		if !ok || found.Repeated || found.Type.Kind.IsNested() {
			return nil, fault.Damaged.Errorf("it compares field %d, which no schema of the table has as a primitive outside lists and maps", id).
				WithRemedy(deletesRemedy)
		}
		parent := &keys.rowType
		fields := schema.Fields
		var path []int
		for _, index := range found.Indexes {
			field := fields[index]
			i := slices.IndexFunc(parent.Fields, func(f iceberg.Field) bool { return f.ID == field.ID })
			fields = field.Type.Fields
			if i < 0 {
				field.Required = false
				field.Type.Fields = nil
				i = len(parent.Fields)
				parent.Fields = append(parent.Fields, field)
			}
			parent = &parent.Fields[i].Type
			path = append(path, i)
		}
		keys.paths = append(keys.paths, path)
	}
	return keys, nil
}

// keyReader reads the keys of a batch's rows.
type keyReader struct {
	rowkey.Encoder
	columns []*column.Vector
	// numbers is set if the key is one integer, as most are.
	numbers *column.Vector
	key     []byte
}

func (r *keyReader) start(keys *keyColumns, rows *column.Vector) {
	r.columns = r.columns[:0]
	r.numbers = nil
	for _, path := range keys.paths {
		r.columns = append(r.columns, rows.Descend(path))
	}
	if len(r.columns) == 1 && r.columns[0].Type.Kind.Layout() == iceberg.IntLayout {
		r.numbers = r.columns[0]
	}
}

func (r *keyReader) isNumber(row int) bool { return r.numbers != nil && !r.numbers.IsNull(row) }

// bytes returns a row's key, which is valid until the next call.
func (r *keyReader) bytes(row int) []byte {
	r.key = r.key[:0]
	for _, v := range r.columns {
		r.key = r.Append(r.key, v, row)
	}
	return r.key
}

// equalityIndex gives, for each key, the newest file of the group that deletes it.
type equalityIndex struct {
	numbers map[int64]int32
	others  map[string]int32
	size    int64
}

func newEqualityIndex() *equalityIndex {
	return &equalityIndex{numbers: map[int64]int32{}, others: map[string]int32{}}
}

func (x *equalityIndex) find(r *keyReader, row int) (newest int32, found bool) {
	if r.isNumber(row) {
		newest, found = x.numbers[r.numbers.Ints[row]]
	} else {
		newest, found = x.others[string(r.bytes(row))]
	}
	return newest, found
}

func (x *equalityIndex) add(r *keyReader, row int, file int32) {
	newest, found := x.find(r, row)
	switch {
	case found && newest >= file:
		return
	case r.isNumber(row):
		x.numbers[r.numbers.Ints[row]] = file
	default:
		x.others[string(r.key)] = file
	}
	if !found {
		x.size += keyBytes + int64(len(r.key))
	}
}
