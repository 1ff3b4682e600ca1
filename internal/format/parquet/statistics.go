package parquet

import (
	"encoding/binary"
	"math"
	"strings"

	"github.com/parquet-go/parquet-go/format"

	"bergfs/iceberg"
	"bergfs/internal/format/column"
)

func (f *file) Range(group int, indexes []int) iceberg.Range {
	parent := f.root
	n := f.root
	for _, index := range indexes {
		if n.field.Type.Kind != iceberg.Struct {
			return iceberg.Range{}
		}
		parent = n
		n = n.children[index]
	}
	t := &n.field.Type
	if t.Kind.Layout() == iceberg.NoLayout {
		return iceberg.Range{}
	}
	index := n.stored.firstColumn
	rows := f.groups[group].rows
	k := &f.groups[group].chunks[index]
	r := iceberg.Range{
		// Writers disagree on whether a null struct counts as a null of its fields.
		NoNulls:   n.def == 0 || parent.def == 0 && k.nulls.Valid && k.nulls.V == 0,
		OnlyNulls: n.def > 0 && rows > 0 && k.nulls.Valid && k.nulls.V == rows,
		NoNaNs:    t.Kind.Layout() != iceberg.FloatLayout,
	}
	if n.stored.hasLaterType() || annotated[intervalType](n.stored.element) {
		return r // The bounds are in an order that is not the physical type's.
	}
	encodedLower, encodedUpper := f.trustedBounds(index, k)
	p := f.columns[index].primitive
	lower := decodeBound(p, t, encodedLower)
	upper := decodeBound(p, t, encodedUpper)
	// A writer that let a NaN into one bound may have spoiled the other.
	if lower.Valid && upper.Valid && !math.IsNaN(lower.Float) && !math.IsNaN(upper.Float) && lower.Compare(upper) <= 0 {
		r.Lower = lower
		r.Upper = upper
	}
	return r
}

// trustedBounds returns a chunk's bounds if they were found in its type's order.
func (f *file) trustedBounds(index int, k *chunk) (lower, upper []byte) {
	c := &f.columns[index]
	isBytes := c.physical == format.ByteArray || c.physical == format.FixedLenByteArray
	switch {
	case c.physical == format.Int96 || c.kind == iceberg.Geometry || c.kind == iceberg.Geography:
		// These have no order.
	case isBytes && c.kind == iceberg.Decimal && strings.HasPrefix(f.createdBy, "parquet-cpp version"):
		// Arrow compared these wrongly until 4.0, when its name changed (PARQUET-1655).
	case index < len(f.typeOrdered) && f.typeOrdered[index] && k.lower != nil:
		return k.lower, k.upper
	case isBytes || c.unsigned || index < len(f.typeOrdered) && !f.typeOrdered[index]:
		// These may have been compared as signed, or in an order of a later format.
	case k.lower != nil:
		return k.lower, k.upper
	default:
		return k.oldLower, k.oldUpper
	}
	return nil, nil
}

// decodeBound reads a bound, which is plain apart from a byte array's length.
func decodeBound(p primitive, t *iceberg.Type, bound []byte) iceberg.Value {
	if bound == nil || p.width > 0 && len(bound) != p.width {
		return iceberg.Value{}
	}
	plain := padded(lengthWidth + len(bound))[:0]
	if p.width == 0 {
		plain = binary.LittleEndian.AppendUint32(plain, uint32(len(bound)))
	}
	v := column.New(t)
	c := newConverter(p, p.kind.HasNanos())
	if _, err := c.append(v, append(plain, bound...), 1); err != nil {
		return iceberg.Value{}
	}
	return v.Value(0)
}
