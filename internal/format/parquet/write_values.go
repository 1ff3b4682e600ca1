package parquet

import (
	"math"
	"slices"
	"sync"

	parquetgo "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"bergfs/iceberg"
	"bergfs/internal/format/column"
)

// Every NaN is written as one of these, as processors differ in how they convert the others.
const (
	nan32 = 0x7fc0_0000
	nan64 = 0x7ff8_0000_0000_0000
)

// runLength is how many values are converted at a time. So few stay in the processor's cache.
const runLength = 512

// valueRun is the scratch memory in which entries are converted.
type valueRun struct {
	levels   [runLength]parquetgo.Value
	present  [runLength]entry
	values   [runLength]parquetgo.Value
	decimals [runLength][maxDecimalWidth]byte
}

var valueRuns = sync.Pool{New: func() any { return new(valueRun) }}

// split returns the levels of all entries, and the entries that have a value.
func (r *valueRun) split(entries []entry) (levels []parquetgo.Value, present []entry) {
	levels = r.levels[:len(entries)]
	present = r.present[:0]
	var last entry
	var lastLevels parquetgo.Value
	for i, e := range entries {
		if e.def != last.def || e.rep != last.rep {
			last = e
			lastLevels = parquetgo.NullValue().Level(int(e.rep), int(e.def), 0)
		}
		levels[i] = lastLevels
		if e.row != noRow {
			present = append(present, e)
		}
	}
	return levels, present
}

// convert returns the value of each entry, and whether they all fit the column.
func (l *leafWriter) convert(run *valueRun, v *column.Vector, entries []entry) (values []parquetgo.Value, fits bool) {
	values = run.values[:len(entries)]
	switch l.kind.Layout() {
	case iceberg.IntLayout:
		return values, l.convertInts(values, v.Ints, entries)
	case iceberg.FloatLayout:
		l.convertFloats(values, v.Floats, entries)
		return values, true
	case iceberg.DecimalLayout:
		return values, l.convertDecimals(run, v.Decimals, entries)
	default:
		return values, l.convertBytes(values, v, entries)
	}
}

func (l *leafWriter) convertInts(values []parquetgo.Value, ints []int64, entries []entry) bool {
	for i, e := range entries {
		switch n := ints[e.row]; {
		case l.physical == format.Int64:
			values[i] = parquetgo.Int64Value(n)
		case l.physical == format.Boolean:
			values[i] = parquetgo.BooleanValue(n != 0)
		case n == int64(int32(n)):
			values[i] = parquetgo.Int32Value(int32(n))
		default:
			return false
		}
	}
	return true
}

func (l *leafWriter) convertFloats(values []parquetgo.Value, floats []float64, entries []entry) {
	for i, e := range entries {
		switch f := floats[e.row]; {
		case math.IsNaN(f):
			// Readers that order NaN above all numbers would wrongly skip a group by its bounds.
			l.unbounded = true
			values[i] = l.nanValue()
		case l.physical == format.Float:
			values[i] = parquetgo.FloatValue(float32(f))
		default:
			values[i] = parquetgo.DoubleValue(f)
		}
	}
}

func (l *leafWriter) nanValue() parquetgo.Value {
	if l.physical == format.Float {
		return parquetgo.FloatValue(math.Float32frombits(nan32))
	}
	return parquetgo.DoubleValue(math.Float64frombits(nan64))
}

func (l *leafWriter) convertDecimals(run *valueRun, decimals []iceberg.Int128, entries []entry) bool {
	for i, e := range entries {
		n, isSmall := decimals[e.row].Int64()
		switch {
		case l.physical == format.FixedLenByteArray:
			run.decimals[i] = decimals[e.row].Bytes()
			short, ok := shortenDecimal(run.decimals[i][:], l.width)
			if !ok {
				return false
			}
			run.values[i] = parquetgo.FixedLenByteArrayValue(short)
		case isSmall && l.physical == format.Int64:
			run.values[i] = parquetgo.Int64Value(n)
		case isSmall && n == int64(int32(n)):
			run.values[i] = parquetgo.Int32Value(int32(n))
		default:
			return false
		}
	}
	return true
}

// shortenDecimal returns the last width bytes of a big-endian number, and whether those
// before them only repeat the sign.
func shortenDecimal(wide []byte, width int) ([]byte, bool) {
	cut := len(wide) - width
	sign := byte(int8(wide[cut]) >> 7)
	return wide[cut:], !slices.ContainsFunc(wide[:cut], func(b byte) bool { return b != sign })
}

func (l *leafWriter) convertBytes(values []parquetgo.Value, v *column.Vector, entries []entry) bool {
	hasNoOrder := l.kind == iceberg.Geometry || l.kind == iceberg.Geography
	for i, e := range entries {
		data := v.Bytes(e.row)
		if hasNoOrder || len(data) > maxBoundSize {
			l.unbounded = true
		}
		switch {
		case l.physical == format.ByteArray:
			values[i] = parquetgo.ByteArrayValue(data)
		case len(data) == l.width:
			values[i] = parquetgo.FixedLenByteArrayValue(data)
		default:
			return false
		}
	}
	return true
}
