package parquet

import (
	"fmt"
	"sync"

	"bergfs/iceberg"
	"bergfs/internal/format/column"
	"bergfs/internal/format/variant"
)

// noRow marks an entry that ended above the field, at a null or an empty list.
const noRow = -1

// entry becomes one pair of levels in each column under a field.
type entry struct {
	row      int
	def, rep uint8
}

// fieldWriter turns a field's rows into entries for its members, or for its leaf.
type fieldWriter struct {
	kind       iceberg.Kind
	isOptional bool
	// place, for a list or a map, is that of its repeated group.
	place
	members []*fieldWriter
	leaf    *leafWriter
}

// write leaves entries as they are.
func (f *fieldWriter) write(v *column.Vector, entries []entry) error {
	scratch := entryLists.Get().(*[]entry)
	defer entryLists.Put(scratch)
	own := (*scratch)[:0]
	hasItems := f.kind == iceberg.List || f.kind == iceberg.Map
	for _, e := range entries {
		switch {
		case e.row == noRow:
		case f.kind == iceberg.Unknown || v.IsNull(e.row):
			if !f.isOptional {
				return fmt.Errorf("column %q is required, but holds a null", f.name())
			}
			e.row = noRow
		case hasItems:
			own = f.appendItems(own, v.Offsets[e.row], v.Offsets[e.row+1], e.rep)
			continue
		default:
			e.def = f.def
		}
		own = append(own, e)
	}
	*scratch = own
	if f.leaf != nil {
		return f.leaf.write(v, own)
	}
	children := v.Children
	if f.kind == iceberg.Variant {
		var err error
		children, err = splitVariants(v, own)
		if err != nil {
			return fmt.Errorf("column %q: %w", f.name(), err)
		}
	}
	for i, member := range f.members {
		if err := member.write(children[i], own); err != nil {
			return err
		}
	}
	return nil
}

var entryLists = sync.Pool{New: func() any { return new([]entry) }}

func (f *fieldWriter) appendItems(dst []entry, first, end int, rep uint8) []entry {
	if first == end {
		return append(dst, entry{row: noRow, def: f.def - 1, rep: rep})
	}
	for item := first; item < end; item++ {
		dst = append(dst, entry{row: item, def: f.def, rep: rep})
		rep = f.rep
	}
	return dst
}

// splitVariants returns a vector for each of variantParts, and points entries at them.
func splitVariants(v *column.Vector, entries []entry) ([]*column.Vector, error) {
	parts := []*column.Vector{column.New(&variantParts[0].Type), column.New(&variantParts[1].Type)}
	for i, e := range entries {
		if e.row == noRow {
			continue
		}
		metadata, value, err := variant.Split(variant.WithValidText(v.Bytes(e.row)))
		if err != nil {
			return nil, err
		}
		entries[i].row = parts[0].Len
		for j, data := range [...][]byte{metadata, value} {
			parts[j].Data = append(parts[j].Data, data...)
			parts[j].EndRow(false)
		}
	}
	return parts, nil
}
