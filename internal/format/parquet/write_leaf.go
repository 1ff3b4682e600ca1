package parquet

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"

	"github.com/parquet-go/parquet-go/format"

	"bergfs/iceberg"
	"bergfs/internal/format/column"
)

// maxBoundSize keeps long strings out of the footer.
const maxBoundSize = 256

// leafWriter gathers one column's chunk.
type leafWriter struct {
	primitive
	place

	// Of the open page. A boolean takes a byte of plain until the page is sealed.
	defs, reps, plain []byte

	// Of the open chunk.
	pages        [][]byte
	metadata     format.ColumnMetaData
	lower, upper iceberg.Value
	// unbounded is set by a value that has no place in the bounds, such as NaN.
	unbounded bool
}

func newLeafWriter(e *element, at place) *leafWriter {
	p, _ := primitiveOf(e)
	return &leafWriter{primitive: p, place: at}
}

func (l *leafWriter) write(v *column.Vector, entries []entry) error {
	defs, reps := extend(&l.defs, len(entries)), extend(&l.reps, len(entries))
	present := entries[:0] // the caller is done with them
	for i, e := range entries {
		defs[i], reps[i] = e.def, e.rep
		if e.row != noRow {
			present = append(present, e)
		}
	}
	l.metadata.Statistics.NullCount += int64(len(entries) - len(present))
	if len(present) == 0 {
		return nil
	}
	var fits bool
	switch l.kind.Layout() {
	case iceberg.IntLayout:
		fits = l.writeInts(v.Ints, present)
	case iceberg.FloatLayout:
		fits = l.writeFloats(v.Floats, present)
	case iceberg.DecimalLayout:
		fits = l.writeDecimals(v.Decimals, present)
	default:
		fits = l.writeBytes(v, present)
	}
	if !fits {
		return fmt.Errorf("column %q holds a value that does not fit its type, %s", l.name(), v.Type)
	}
	return nil
}

func (l *leafWriter) writeInts(ints []int64, entries []entry) bool {
	lower, upper, plain := int64(math.MaxInt64), int64(math.MinInt64), l.plain
	for _, e := range entries {
		n := ints[e.row]
		plain, lower, upper = appendInt(plain, n, l.width), min(lower, n), max(upper, n)
	}
	l.plain = plain
	l.include(iceberg.IntValue(lower), iceberg.IntValue(upper))
	return l.width == 8 || lower >= math.MinInt32 && upper <= math.MaxInt32
}

func appendInt(dst []byte, n int64, width int) []byte {
	return binary.LittleEndian.AppendUint64(dst, uint64(n))[:len(dst)+width]
}

func (l *leafWriter) writeFloats(floats []float64, entries []entry) bool {
	lower, upper, plain := math.Inf(1), math.Inf(-1), l.plain
	for _, e := range entries {
		f := floats[e.row]
		plain, lower, upper = appendFloat(plain, f, l.width), min(lower, f), max(upper, f)
	}
	// Readers that order NaN above all numbers would wrongly skip a group by its bounds.
	l.plain, l.unbounded = plain, l.unbounded || math.IsNaN(lower)
	l.include(iceberg.FloatValue(lower), iceberg.FloatValue(upper))
	return true
}

// appendFloat writes one NaN, as processors differ in how they convert the others.
func appendFloat(dst []byte, f float64, width int) []byte {
	const nan32, nan64 = 0x7fc0_0000, 0x7ff8_0000_0000_0000
	switch {
	case width == 4 && math.IsNaN(f):
		return binary.LittleEndian.AppendUint32(dst, nan32)
	case width == 4:
		return binary.LittleEndian.AppendUint32(dst, math.Float32bits(float32(f)))
	case math.IsNaN(f):
		return binary.LittleEndian.AppendUint64(dst, nan64)
	}
	return binary.LittleEndian.AppendUint64(dst, math.Float64bits(f))
}

func (l *leafWriter) writeDecimals(decimals []iceberg.Int128, entries []entry) bool {
	lower, upper := decimals[entries[0].row], decimals[entries[0].row]
	for _, e := range entries {
		n := decimals[e.row]
		l.plain = l.appendDecimal(l.plain, n)
		if n.Compare(lower) < 0 {
			lower = n
		} else if n.Compare(upper) > 0 {
			upper = n
		}
	}
	l.include(iceberg.DecimalValue(lower), iceberg.DecimalValue(upper))
	return lower.Big().BitLen() < 8*l.width && upper.Big().BitLen() < 8*l.width
}

func (l *leafWriter) appendDecimal(dst []byte, n iceberg.Int128) []byte {
	if l.physical != format.FixedLenByteArray {
		return appendInt(dst, int64(n.Low), l.width)
	}
	wide := n.Bytes()
	return append(dst, wide[len(wide)-l.width:]...)
}

func (l *leafWriter) writeBytes(v *column.Vector, entries []entry) bool {
	lower, upper := v.Bytes(entries[0].row), v.Bytes(entries[0].row)
	for _, e := range entries {
		value := v.Bytes(e.row)
		if l.width == 0 {
			l.plain = binary.LittleEndian.AppendUint32(l.plain, uint32(len(value)))
		} else if len(value) != l.width {
			return false
		}
		l.plain, l.unbounded = append(l.plain, value...), l.unbounded || len(value) > maxBoundSize
		if bytes.Compare(value, lower) < 0 {
			lower = value
		} else if bytes.Compare(value, upper) > 0 {
			upper = value
		}
	}
	if !l.unbounded {
		l.include(iceberg.BytesValue(string(lower)), iceberg.BytesValue(string(upper)))
	}
	return true
}

func (l *leafWriter) include(lower, upper iceberg.Value) {
	if !l.lower.Valid || lower.Compare(l.lower) < 0 {
		l.lower = lower
	}
	if !l.upper.Valid || upper.Compare(l.upper) > 0 {
		l.upper = upper
	}
}

// encodeBound gives a zero the sign that the format asks for at that end.
func (l *leafWriter) encodeBound(bound iceberg.Value, sign float64) []byte {
	switch l.kind.Layout() {
	case iceberg.IntLayout:
		return appendInt(nil, bound.Int, l.width)
	case iceberg.FloatLayout:
		if bound.Float == 0 {
			bound.Float = math.Copysign(0, sign)
		}
		return appendFloat(nil, bound.Float, l.width)
	case iceberg.DecimalLayout:
		return l.appendDecimal(nil, bound.Decimal)
	}
	return []byte(bound.Bytes)
}

// endChunk hands over the sealed pages, which will be written from offset.
func (l *leafWriter) endChunk(offset int64) (format.ColumnMetaData, [][]byte) {
	m, pages := l.metadata, l.pages
	m.Type, m.PathInSchema, m.DataPageOffset = l.physical, l.path, offset
	m.Codec, m.Encoding = format.Zstd, []format.Encoding{format.Plain, format.RLE}
	if l.lower.Valid && !l.unbounded && l.kind != iceberg.Geometry && l.kind != iceberg.Geography {
		m.Statistics.MinValue, m.Statistics.MaxValue = l.encodeBound(l.lower, -1), l.encodeBound(l.upper, 1)
	}
	*l = leafWriter{primitive: l.primitive, place: l.place, defs: l.defs, reps: l.reps, plain: l.plain}
	return m, pages
}
