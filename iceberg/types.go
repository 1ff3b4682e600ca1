// Package iceberg reads the Apache Iceberg table format, versions 1 to 3:
// metadata, schemas, values, transforms, manifests, filters and scan tasks. It
// does no I/O of its own.
package iceberg

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Kind is a type without its parameters.
type Kind uint8

const (
	Unknown Kind = iota
	Boolean
	Int
	Long
	Float
	Double
	Decimal
	Date
	Time
	Timestamp
	TimestampTz
	TimestampNs
	TimestampTzNs
	String
	UUID
	Fixed
	Binary
	Variant
	Geometry
	Geography
	Struct
	List
	Map
	// Unrecognized is a type from a later spec. It fails only the reading of its
	// column's values.
	Unrecognized
)

var kindNames = [...]string{
	"unknown", "boolean", "int", "long", "float", "double", "decimal", "date", "time",
	"timestamp", "timestamptz", "timestamp_ns", "timestamptz_ns", "string", "uuid", "fixed", "binary",
	"variant", "geometry", "geography", "struct", "list", "map", "unrecognized",
}

func (k Kind) String() string { return kindNames[k] }

// IsNested reports whether values of the kind are made of fields.
func (k Kind) IsNested() bool { return k == Struct || k == List || k == Map }

// IsTimestamp reports whether the kind is one of the four timestamps.
func (k Kind) IsTimestamp() bool { return k >= Timestamp && k <= TimestampTzNs }

// HasNanos reports whether the kind counts nanoseconds.
func (k Kind) HasNanos() bool { return k == TimestampNs || k == TimestampTzNs }

// HasZone reports whether the kind is a point in time.
func (k Kind) HasZone() bool { return k == TimestampTz || k == TimestampTzNs }

// Layout is how values of a kind are held in memory. Apart from date to
// timestamp, promotion changes neither the layout nor the value.
type Layout uint8

const (
	// NoLayout belongs to nested types, and to those that are always null.
	NoLayout Layout = iota
	// IntLayout holds 0 or 1, an integer, or days, microseconds or nanoseconds.
	IntLayout
	// FloatLayout holds both widths as float64, which is exact.
	FloatLayout
	// DecimalLayout holds the unscaled value.
	DecimalLayout
	// BytesLayout holds text, raw bytes, or a variant's metadata and then its value.
	BytesLayout
)

// Layout says how values of the kind are held.
func (k Kind) Layout() Layout {
	switch {
	case k == Float || k == Double:
		return FloatLayout
	case k == Decimal:
		return DecimalLayout
	case k >= Boolean && k <= TimestampTzNs:
		return IntLayout
	case k >= String && k <= Geography:
		return BytesLayout
	}
	return NoLayout
}

// Type is an Iceberg type. It is never modified once built.
type Type struct {
	Kind             Kind
	Precision, Scale int // of a decimal
	Length           int // of a fixed
	// Detail is a geometry's or geography's parameters, or the whole spelling of
	// an unrecognized type.
	Detail string
	// Fields are a struct's fields, a list's element, or a map's key and value.
	Fields []Field
}

// NoID is the id of a field that a data file stores without one.
const NoID = -1

// Field is a member of a nested type.
type Field struct {
	ID       int
	Name     string
	Required bool
	Type     Type
	// InitialDefault is in the JSON single-value form, or nil.
	InitialDefault json.RawMessage
}

// String spells a primitive as the spec does, and a nested type as engines do.
func (t Type) String() string {
	switch t.Kind {
	case Decimal:
		return fmt.Sprintf("decimal(%d, %d)", t.Precision, t.Scale)
	case Fixed:
		return fmt.Sprintf("fixed[%d]", t.Length)
	case Unrecognized:
		return t.Detail
	case Struct, List, Map:
		members := make([]string, len(t.Fields))
		for i, field := range t.Fields {
			members[i] = field.Type.String()
			if t.Kind == Struct {
				members[i] = field.Name + ": " + members[i]
			}
		}
		return t.Kind.String() + "<" + strings.Join(members, ", ") + ">"
	}
	if t.Detail != "" {
		return t.Kind.String() + "(" + t.Detail + ")"
	}
	return t.Kind.String()
}

// maxPrecision is the spec's limit, and the most that 128 bits hold.
const maxPrecision = 38

var (
	decimalSpelling = regexp.MustCompile(`(?i)^decimal\s*\(\s*(\d{1,2})\s*,\s*(\d{1,2})\s*\)$`)
	fixedSpelling   = regexp.MustCompile(`(?i)^fixed\s*\[\s*(\d{1,9})\s*\]$`)
	geoSpelling     = regexp.MustCompile(`(?i)^(geometry|geography)\s*\((.*)\)$`)
)

func parsePrimitive(spelling string) Type {
	spelling = strings.TrimSpace(spelling)
	for kind := Unknown; kind < Struct; kind++ {
		if kind != Decimal && kind != Fixed && strings.EqualFold(spelling, kind.String()) {
			return Type{Kind: kind}
		}
	}
	if m := decimalSpelling.FindStringSubmatch(spelling); m != nil && atoi(m[1]) <= maxPrecision {
		return Type{Kind: Decimal, Precision: atoi(m[1]), Scale: atoi(m[2])}
	}
	if m := fixedSpelling.FindStringSubmatch(spelling); m != nil {
		return Type{Kind: Fixed, Length: atoi(m[1])}
	}
	if m := geoSpelling.FindStringSubmatch(spelling); m != nil {
		return Type{Kind: parsePrimitive(m[1]).Kind, Detail: strings.TrimSpace(m[2])}
	}
	return Type{Kind: Unrecognized, Detail: spelling}
}

// atoi converts a number that a regular expression has already vetted.
func atoi(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}
