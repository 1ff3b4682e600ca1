package compare

import (
	"math/big"
	"slices"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/format/column"
)

const (
	// These are the most digits of an int, a long and a decimal.
	intDigits, longDigits, maxPrecision = 10, 19, 38
	nanosPerMicro                       = 1000
)

// widen returns a primitive type that holds the values of two others without rounding.
func widen(a, b iceberg.Type) (iceberg.Type, bool) {
	if a.Kind.IsNested() || b.Kind.IsNested() {
		return iceberg.Type{}, false
	}
	if a.Kind > b.Kind {
		return widen(b, a)
	}
	switch {
	case a.Kind == iceberg.Variant && b.Kind == iceberg.Variant, b.Holds(a):
		return b, true
	case a.Kind == iceberg.Int && (b.Kind == iceberg.Float || b.Kind == iceberg.Double):
		return iceberg.Type{Kind: iceberg.Double}, true
	case b.Kind == iceberg.Decimal:
		return widenToDecimal(a, b)
	case a.Kind.IsTimestamp() && b.Kind.IsTimestamp() && a.Kind.HasZone() == b.Kind.HasZone():
		return b, true
	case a.Kind == iceberg.Fixed && (b.Kind == iceberg.Fixed || b.Kind == iceberg.Binary):
		return iceberg.Type{Kind: iceberg.Binary}, true
	}
	return iceberg.Type{}, false
}

func widenToDecimal(a, b iceberg.Type) (iceberg.Type, bool) {
	switch a.Kind {
	case iceberg.Int:
		a.Precision = intDigits
	case iceberg.Long:
		a.Precision = longDigits
	case iceberg.Decimal:
	default:
		return iceberg.Type{}, false
	}
	scale := max(a.Scale, b.Scale)
	// Real values seldom use all their digits. One that does not fit fails the diff.
	precision := min(max(a.Precision-a.Scale, b.Precision-b.Scale)+scale, maxPrecision)
	return iceberg.Type{Kind: iceberg.Decimal, Precision: precision, Scale: scale}, true
}

// conversion brings one side's values into the type that is compared.
type conversion struct {
	to iceberg.Type
	// fields are those of a nested type.
	fields []fieldConversion
	// from and path are set for a primitive type.
	from iceberg.Type
	path string
	// A decimal is multiplied by factor, and must stay under limit.
	factor, limit *big.Int
}

type fieldConversion struct {
	// index is the field's place on its own side.
	index int
	*conversion
}

func newConversion(from, to iceberg.Type, path string) *conversion {
	c := &conversion{from: from, to: to, path: path}
	if to.Kind == iceberg.Decimal {
		c.factor = powerOfTen(to.Scale - from.Scale)
		c.limit = powerOfTen(to.Precision)
	}
	return c
}

func powerOfTen(exponent int) *big.Int {
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(exponent)), nil)
}

// sharesValues reports whether a primitive vector is right as it is.
func (c *conversion) sharesValues() bool {
	if c.from.Kind.Layout() != c.to.Kind.Layout() || c.from.Scale != c.to.Scale {
		return false
	}
	return !c.to.Kind.IsTimestamp() || c.from.Kind == c.to.Kind
}

// apply returns a vector that shares all the memory that it can. Only the values of some
// rows need be right.
func (c *conversion) apply(values *column.Vector, selected []int32) (*column.Vector, error) {
	if !c.to.Kind.IsNested() {
		return c.applyToPrimitives(values, selected)
	}
	result := &column.Vector{Type: &c.to, Len: values.Len, Nulls: values.Nulls, Offsets: values.Offsets}
	if c.to.Kind != iceberg.Struct {
		selected = itemsOf(values, selected)
	}
	for _, field := range c.fields {
		child, err := field.apply(values.Children[field.index], selected)
		if err != nil {
			return nil, err
		}
		result.Children = append(result.Children, child)
	}
	return result, nil
}

// itemsOf returns the items of some rows of a list or a map.
func itemsOf(values *column.Vector, selected []int32) []int32 {
	var items []int32
	for _, row := range selected {
		for item := values.Offsets[row]; item < values.Offsets[row+1]; item++ {
			items = append(items, int32(item))
		}
	}
	return items
}

func (c *conversion) applyToPrimitives(values *column.Vector, selected []int32) (*column.Vector, error) {
	if c.sharesValues() {
		return values, nil
	}
	result := column.New(&c.to)
	for row := range values.Len {
		if values.IsNull(row) || c.from.Kind == iceberg.Unknown {
			result.Append(iceberg.Value{})
			continue
		}
		value, fits := c.convert(values.Value(row))
		// A row that is deleted or filtered out fails nothing.
		if !fits && slices.Contains(selected, int32(row)) {
			return nil, fault.Invalid.Errorf("column %q has the value %s, which does not fit %s", c.path, values.Value(row).AppendText(nil, c.from), c.to).
				WithRemedy("leave the column out with select/, or the row with where/")
		}
		result.Append(value)
	}
	return result, nil
}

func (c *conversion) convert(value iceberg.Value) (iceberg.Value, bool) {
	switch {
	case c.to.Kind == iceberg.Double:
		return iceberg.FloatValue(float64(value.Int)), true
	case c.to.Kind == iceberg.Decimal:
		return c.convertToDecimal(value)
	case c.from.Kind == iceberg.Date:
		moment, fits := iceberg.DateToTimestamp(value.Int, c.to.Kind)
		return iceberg.IntValue(moment), fits
	}
	nanos := value.Int * nanosPerMicro
	return iceberg.IntValue(nanos), nanos/nanosPerMicro == value.Int
}

func (c *conversion) convertToDecimal(value iceberg.Value) (iceberg.Value, bool) {
	unscaled := value.Decimal
	if c.from.Kind != iceberg.Decimal {
		unscaled = iceberg.Int128Of(value.Int)
	}
	// Most values fit in 64 bits, which takes no allocation.
	small, isSmall := unscaled.Int64()
	if isSmall && c.factor.IsInt64() {
		product := small * c.factor.Int64()
		if product/c.factor.Int64() == small {
			return iceberg.DecimalValue(iceberg.Int128Of(product)), true
		}
	}
	product := unscaled.Big()
	product.Mul(product, c.factor)
	scaled, _ := iceberg.Int128FromBig(product)
	return iceberg.DecimalValue(scaled), product.CmpAbs(c.limit) < 0
}
