package project

import (
	"math/big"
	"slices"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/format/column"
	"bergfs/internal/format/variant"
)

// rewriteRemedy is for a file that is whole, but does not fit the table's schema.
const rewriteRemedy = "write the file again in the table's schema, or read it as stored, under data/"

// conversion checks or rewrites values on their way to the wanted type. The zero
// conversion shares them as they are.
type conversion struct {
	// Each of these reports whether the value has an exact counterpart.
	integer func(int64) (int64, bool)
	decimal func(iceberg.Int128) (iceberg.Int128, bool)
	// length, if positive, is that of every value.
	length  int
	variant bool
}

func planConversion(stored, want *iceberg.Type, path string) (conversion, error) {
	switch from, to := stored.Kind, want.Kind; {
	case to == iceberg.Unrecognized:
		return conversion{}, errUnrecognized(want, path)
	case from == iceberg.Unrecognized:
		return conversion{}, fault.Unsupported.Errorf("column %q is stored as %s, which has no Iceberg type", path, stored).
			WithRemedy("rewrite the file with an engine")
	case to == iceberg.Variant && from == iceberg.Struct:
		return conversion{variant: true}, nil
	case to == iceberg.Decimal && from == to:
		return planDecimal(stored, want), nil
	case to == iceberg.UUID || to == iceberg.Fixed:
		if from == iceberg.Binary || fixedLength(stored) == fixedLength(want) {
			return conversion{length: fixedLength(want)}, nil
		}
	case from == iceberg.Date && to.IsTimestamp() && !to.HasZone():
		return conversion{integer: func(days int64) (int64, bool) { return iceberg.DateToTimestamp(days, to) }}, nil
	case from == iceberg.Long && to == iceberg.Int: // an unsigned 32-bit column is read as a long
		return conversion{integer: func(n int64) (int64, bool) { return n, n == int64(int32(n)) }}, nil
	case from == to || sharesValues(from, to):
		return conversion{}, nil
	}
	return conversion{}, fault.Damaged.Errorf("column %q is stored as %s, which cannot be read as %s", path, stored, want).
		WithRemedy(rewriteRemedy)
}

func sharesValues(from, to iceberg.Kind) bool {
	switch to {
	case iceberg.Long:
		return from == iceberg.Int
	case iceberg.Double:
		return from == iceberg.Float
	case iceberg.Time:
		return from == iceberg.Long
	case iceberg.String:
		return from == iceberg.Binary
	case iceberg.Binary:
		return from.Layout() == iceberg.BytesLayout
	case iceberg.Geometry, iceberg.Geography:
		return from == iceberg.Binary || from == iceberg.Geometry || from == iceberg.Geography
	}
	return to.IsTimestamp() && from.IsTimestamp() // the pick chooses the unit
}

func fixedLength(t *iceberg.Type) int {
	switch t.Kind {
	case iceberg.UUID:
		return column.UUIDBytes
	case iceberg.Fixed:
		return t.Length
	}
	return -1
}

func planDecimal(stored, want *iceberg.Type) conversion {
	if stored.Scale == want.Scale && stored.Precision <= want.Precision {
		return conversion{}
	}
	shift := want.Scale - stored.Scale
	up, down, limit := powerOfTen(max(shift, 0)), powerOfTen(max(-shift, 0)), powerOfTen(want.Precision)
	return conversion{decimal: func(unscaled iceberg.Int128) (iceberg.Int128, bool) {
		n, rest := unscaled.Big(), new(big.Int)
		n.Mul(n, up).QuoRem(n, down, rest)
		rescaled, _ := iceberg.Int128FromBig(n)
		return rescaled, rest.Sign() == 0 && n.CmpAbs(limit) < 0
	}}
}

func powerOfTen(exponent int) *big.Int {
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(exponent)), nil)
}

func errUnrecognized(t *iceberg.Type, path string) error {
	return fault.Unsupported.Errorf("column %q has the type %s, which bergfs does not know", path, t).
		WithRemedy("read the files under data/, or try a later release of bergfs")
}

// apply fills dst, whose slices are its own only where the conversion rewrites.
func (c conversion) apply(dst, stored *column.Vector) error {
	if c.variant {
		dst.Reset()
		return variant.Assemble(dst, stored)
	}
	dst.Len, dst.Nulls, dst.Floats, dst.Offsets, dst.Data = stored.Len, stored.Nulls, stored.Floats, stored.Offsets, stored.Data
	badRow := -1
	switch {
	case c.integer != nil:
		dst.Ints, badRow = convertAll(dst.Ints, stored.Ints, stored, c.integer)
	case c.decimal != nil:
		dst.Decimals, badRow = convertAll(dst.Decimals, stored.Decimals, stored, c.decimal)
	case c.length > 0:
		for row := range stored.Len {
			if length := len(stored.Bytes(row)); length != c.length && !stored.IsNull(row) {
				return fault.Damaged.Errorf("a value of %d bytes does not fit %s", length, dst.Type).WithRemedy(rewriteRemedy)
			}
		}
	default:
		dst.Ints, dst.Decimals = stored.Ints, stored.Decimals
	}
	if badRow >= 0 {
		return fault.Damaged.Errorf("the stored value %s does not fit %s", stored.Value(badRow).AppendText(nil, *stored.Type), dst.Type).
			WithRemedy(rewriteRemedy)
	}
	return nil
}

// convertAll also returns the first row that does not convert, or -1.
func convertAll[T any](dst, values []T, stored *column.Vector, convert func(T) (T, bool)) ([]T, int) {
	dst = slices.Grow(dst[:0], len(values))[:len(values)]
	for row, value := range values {
		var ok bool
		dst[row], ok = convert(value)
		if !ok && !stored.IsNull(row) {
			return dst, row
		}
	}
	return dst, -1
}
