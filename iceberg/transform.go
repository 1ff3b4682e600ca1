package iceberg

import (
	"encoding/binary"
	"math"
	"math/big"
	"regexp"
	"strings"

	"github.com/twmb/murmur3"
)

type transformKind uint8

const (
	// unknownTransform comes from a later spec. Its values are shown and
	// compared, but prune nothing.
	unknownTransform transformKind = iota
	identity
	bucket
	truncate
	year
	month
	day
	hour
	void
)

var transformKinds = map[string]transformKind{
	"identity": identity, "bucket": bucket, "truncate": truncate,
	"year": year, "month": month, "day": day, "hour": hour, "void": void,
}

// Transform derives a partition value from a column's value.
type Transform struct {
	kind transformKind
	// parameter is a bucket count or a truncation width.
	parameter int64
	spelling  string
}

var transformSpelling = regexp.MustCompile(`^\s*([a-z]+)\s*(?:\[\s*(\d{1,10})\s*\])?\s*$`)

func parseTransform(spelling string) Transform {
	t := Transform{spelling: spelling}
	if m := transformSpelling.FindStringSubmatch(strings.ToLower(spelling)); m != nil {
		kind, parameter := transformKinds[m[1]], int64(atoi(m[2]))
		if (kind == bucket || kind == truncate) == (parameter > 0) {
			t.kind, t.parameter = kind, parameter
		}
	}
	return t
}

func (t Transform) String() string { return t.spelling }

func (t Transform) isTemporal() bool { return t.kind >= year && t.kind <= hour }

// resultType returns Unknown where the source or the transform is unknown.
func (t Transform) resultType(source Type) Type {
	switch t.kind {
	case identity, truncate, void:
		return source
	case day:
		return Type{Kind: Date}
	case unknownTransform:
		return Type{}
	}
	return Type{Kind: Int}
}

// apply transforms a non-null value, unless the transform does not suit its type.
func (t Transform) apply(source Type, v Value) (Value, bool) {
	switch {
	case t.kind == identity:
		return v, true
	case t.kind == bucket:
		hash, ok := bucketHash(source.Kind, v)
		return IntValue(int64(hash&math.MaxInt32) % t.parameter), ok
	case t.kind == truncate:
		return truncateValue(source.Kind, v, t.parameter)
	case t.isTemporal():
		return t.ordinal(source.Kind, v.Int)
	}
	return Value{}, false
}

func bucketHash(kind Kind, v Value) (uint32, bool) {
	switch {
	case kind == Decimal:
		wide := v.Decimal.Bytes()
		shortest := wide[:]
		for len(shortest) > 1 && int8(shortest[0]) == int8(shortest[1])>>7 {
			shortest = shortest[1:]
		}
		return murmur3.Sum32(shortest), true
	case kind.HasNanos():
		micros, _ := floorDiv(v.Int, nanosPerMicro)
		return bucketHash(Long, IntValue(micros))
	case kind.Layout() == IntLayout:
		return murmur3.Sum32(binary.LittleEndian.AppendUint64(nil, uint64(v.Int))), true
	}
	return murmur3.Sum32([]byte(v.Bytes)), kind.Layout() == BytesLayout
}

func truncateValue(kind Kind, v Value, width int64) (Value, bool) {
	switch kind {
	case Int, Long:
		_, rest := floorDiv(v.Int, width)
		return IntValue(v.Int - rest), v.Int-rest <= v.Int
	case Decimal:
		n := v.Decimal.Big()
		unscaled, ok := Int128FromBig(n.Sub(n, new(big.Int).Mod(n, big.NewInt(width))))
		return DecimalValue(unscaled), ok
	case Binary:
		return BytesValue(v.Bytes[:min(int64(len(v.Bytes)), width)]), true
	case String:
		for i := range v.Bytes {
			if width--; width < 0 {
				return BytesValue(v.Bytes[:i]), true
			}
		}
		return v, true
	}
	return Value{}, false
}

// ordinal counts years, months, days or hours from 1970.
func (t Transform) ordinal(kind Kind, n int64) (Value, bool) {
	if kind.HasNanos() {
		n, _ = floorDiv(n, nanosPerMicro)
	}
	switch {
	case t.kind == hour:
		hours, _ := floorDiv(n, microsPerHour)
		return IntValue(hours), kind.IsTimestamp()
	case kind.IsTimestamp():
		n, _ = floorDiv(n, microsPerDay)
	case kind != Date:
		return Value{}, false
	}
	switch y, m, _ := civilDate(n); t.kind {
	case year:
		n = int64(y - epochYear)
	case month:
		n = int64((y-epochYear)*12 + m - 1)
	}
	return IntValue(n), true
}
