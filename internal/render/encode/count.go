package encode

import (
	"slices"

	"bergfs/iceberg"
	"bergfs/internal/format/column"
)

// Lengths are the bytes that something takes in each of the two formats of lines.
type Lengths struct{ CSV, JSONL int64 }

// Plus returns the sum.
func (l Lengths) Plus(other Lengths) Lengths {
	return Lengths{CSV: l.CSV + other.CSV, JSONL: l.JSONL + other.JSONL}
}

// Times returns the lengths of so many of the same.
func (l Lengths) Times(count int) Lengths {
	return Lengths{CSV: l.CSV * int64(count), JSONL: l.JSONL * int64(count)}
}

var (
	nullLengths = Lengths{CSV: 0, JSONL: int64(len("null"))}
	// jsonQuotes is what a value gains in JSON by being a string there.
	jsonQuotes = Lengths{CSV: 0, JSONL: int64(len(`""`))}
)

// bare returns the lengths of text that is the same in both formats.
func bare(length int) Lengths { return Lengths{CSV: int64(length), JSONL: int64(length)} }

// FrameLengths returns what each line takes apart from its values.
func FrameLengths(schema *iceberg.Type) Lengths {
	frame := Lengths{CSV: int64(max(len(schema.Fields), 1)), JSONL: int64(len("{}\n"))}
	for _, key := range new(speller).keysOf(schema) {
		frame.JSONL += int64(len(key))
	}
	return frame
}

// Counter finds how long values would be as CSV and as JSON Lines, mostly without
// spelling them. Their text must be UTF-8. Each worker needs its own.
type Counter struct {
	speller
	present []int32
	scratch []byte
}

// Count adds up the lengths of some rows of a top-level column. The rows are in order.
func (c *Counter) Count(v *column.Vector, rows []int32) (Lengths, error) {
	present := c.withoutNulls(v, rows)
	total := nullLengths.Times(len(rows) - len(present))
	if len(present) > 0 {
		total = total.Plus(c.countPresent(v, present))
	}
	return total, c.err
}

func (c *Counter) withoutNulls(v *column.Vector, rows []int32) []int32 {
	if len(v.Nulls) == 0 {
		return rows
	}
	c.present = slices.Grow(c.present[:0], len(rows))[:len(rows)]
	present := c.present
	nulls := v.Nulls
	count := 0
	for _, row := range rows {
		// Storing every row lets the compiler do without a branch that it cannot predict.
		present[count] = row
		step := 1
		if nulls[row] {
			step = 0
		}
		count += step
	}
	return present[:count]
}

func (c *Counter) countPresent(v *column.Vector, rows []int32) Lengths {
	kind := v.Type.Kind
	switch {
	case kind == iceberg.Boolean:
		return countBooleans(v.Ints, rows)
	case kind == iceberg.Int || kind == iceberg.Long:
		return countIntegers(v.Ints, rows)
	case kind.Layout() == iceberg.IntLayout:
		return c.countMoments(v, rows)
	case kind == iceberg.Double:
		return c.countDoubles(v, rows)
	case kind == iceberg.Decimal:
		return c.countDecimals(v, rows)
	case kind == iceberg.String:
		return countStrings(v, rows)
	case kind.Layout() == iceberg.BytesLayout && kind != iceberg.Variant:
		return countBinaries(v, rows)
	}
	var total Lengths
	for _, row := range rows {
		total = total.Plus(c.spell(v, int(row)))
	}
	return total
}

// spell finds the lengths of a value that is neither null nor a string by writing it.
func (c *Counter) spell(v *column.Vector, row int) Lengths {
	c.scratch = c.json(c.scratch[:0], v, row)
	text := c.scratch
	isQuoted := v.Type.Kind != iceberg.Variant && len(text) >= 2 && text[0] == '"'
	if isQuoted {
		text = text[1 : len(text)-1]
	}
	return Lengths{CSV: fieldLength(text), JSONL: int64(len(c.scratch))}
}
