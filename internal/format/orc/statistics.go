package orc

import (
	"bytes"
	"math"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"

	"bergfs/iceberg"
)

// Versions of the Java writer that mended its statistics. Others start at 6.
const (
	soundBoundsVersion   = 1
	utcTimestampsVersion = 6
	soundDecimalsVersion = 7
)

// readStatistics returns them by stripe and column, or nothing: rows can be read
// without them.
func (f *file) readStatistics(at span) [][]message {
	metadata, err := f.readMessage(at, f.footers)
	if err != nil || metadata.check(metadataStripes, stripeColumnStats) != nil {
		return nil
	}
	if metadata.count(metadataStripes) != len(f.stripes) || metadata.count(metadataStripes, stripeColumnStats) > maxStatistics {
		return nil
	}
	var stripes [][]message
	for _, stripe := range metadata.children(metadataStripes) {
		stripes = append(stripes, stripe.children(stripeColumnStats))
	}
	return stripes
}

func (f *file) Range(group int, indexes []int) iceberg.Range {
	n := f.root
	for _, index := range indexes {
		n = n.children[index]
	}
	stripes := f.statistics()
	if f.writerVersion < soundBoundsVersion || len(stripes) != len(f.stripes) || n.index >= len(stripes[group]) {
		return iceberg.Range{}
	}
	stats := stripes[group][n.index]
	// The flag misses the nulls of a parent, so the count has to agree.
	values, counted := stats.find(statsValues)
	hasNull := stats.number(statsHasNull) != 0
	r := iceberg.Range{
		NoNulls:   counted && !hasNull && values.number == uint64(f.rows[group]),
		OnlyNulls: counted && hasNull && values.number == 0,
	}
	if values.number == 0 {
		return r
	}
	r.Lower, r.Upper = f.bounds(n, stats)
	if !r.Lower.Valid || !r.Upper.Valid || r.Lower.Compare(r.Upper) > 0 {
		r.Lower = iceberg.Value{}
		r.Upper = iceberg.Value{}
	}
	r.NoNaNs = r.Lower.Valid
	return r
}

func (f *file) bounds(n *node, stats message) (lower, upper iceberg.Value) {
	switch t := n.field.Type; n.kind {
	case kindByte, kindShort, kindInt, kindLong:
		return pair(stats.child(statsInteger), statsMinimum, statsMaximum, intBound)
	case kindDate:
		if lower, upper := pair(stats.child(statsDate), statsMinimum, statsMaximum, intBound); !f.julian || lower.Int >= gregorianStart {
			return lower, upper
		}
	case kindFloat, kindDouble:
		// A NaN spoils the bounds, and only the sum shows that there was none.
		doubles := stats.child(statsDouble)
		if sum, ok := doubles.find(statsSum); ok && floatBound(sum).Valid {
			return pair(doubles, statsMinimum, statsMaximum, floatBound)
		}
	case kindString, kindVarchar:
		return pair(stats.child(statsString), statsMinimum, statsMaximum, stringBound)
	case kindDecimal:
		if f.writer != javaWriter || f.writerVersion >= soundDecimalsVersion {
			return pair(stats.child(statsDecimal), statsMinimum, statsMaximum, func(bound field) iceberg.Value {
				value, _ := iceberg.ParseText(t, string(bound.bytes))
				return value
			})
		}
	case kindTimestamp, kindInstant:
		// Writers disagree about zones, but Iceberg's all write in UTC.
		if f.labelled && f.writerVersion >= utcTimestampsVersion {
			lower, upper = pair(stats.child(statsTimestamp), statsMinimumMillis, statsMaximumMillis, intBound)
			return timestampBound(lower, -1, t.Kind), timestampBound(upper, 1, t.Kind)
		}
	}
	return iceberg.Value{}, iceberg.Value{}
}

func pair(stats message, minimum, maximum protowire.Number, decode func(field) iceberg.Value) (lower, upper iceberg.Value) {
	low, hasLow := stats.find(minimum)
	high, hasHigh := stats.find(maximum)
	if !hasLow || !hasHigh {
		return lower, upper
	}
	return decode(low), decode(high)
}

func intBound(bound field) iceberg.Value {
	return iceberg.IntValue(protowire.DecodeZigZag(bound.number))
}

func floatBound(bound field) iceberg.Value {
	if f := math.Float64frombits(bound.number); !math.IsNaN(f) {
		return iceberg.FloatValue(f)
	}
	return iceberg.Value{}
}

// stringBound refuses a bound in which a writer may have replaced bad UTF-8.
func stringBound(bound field) iceberg.Value {
	if bytes.ContainsRune(bound.bytes, utf8.RuneError) {
		return iceberg.Value{}
	}
	return iceberg.BytesValue(string(bound.bytes))
}

// timestampBound moves outward by over a second: bounds are in milliseconds, and
// a time in the last second of 1969 reads back a second late.
func timestampBound(millis iceberg.Value, direction int64, k iceberg.Kind) iceberg.Value {
	const slackSeconds, millisPerSecond = 2, 1000
	perSecond := int64(microsPerSecond)
	if k.HasNanos() {
		perSecond = nanosPerSecond
	}
	n, ok := inUnits(floorDiv(millis.Int, millisPerSecond)+direction*slackSeconds, 0, perSecond)
	if !ok || !millis.Valid {
		return iceberg.Value{}
	}
	return iceberg.IntValue(n)
}
