package query

import (
	"context"
	"fmt"
	"math"
	"strings"
	"time"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/resolver"
)

// Splitter divides a version's rows by a column or a partition field.
type Splitter struct{ dimension *iceberg.Dimension }

// ParseSplit finds a column, or else a partition field. Errors about the name are
// fault.Invalid.
func ParseSplit(ctx context.Context, name string, version *resolver.Version) (*Splitter, error) {
	specs, err := version.Specs(ctx)
	if err != nil {
		return nil, err
	}
	dimension, err := iceberg.FindDimension(name, version.Schema, specs)
	if err != nil {
		// A name may be quoted, as in the other steps.
		unquoted, quoteErr := unquote(name)
		if quoteErr != nil {
			return nil, err
		}
		dimension, err = iceberg.FindDimension(unquoted, version.Schema, specs)
	}
	if err != nil {
		return nil, err
	}
	kind := dimension.Type().Kind
	if kind < iceberg.Boolean || kind > iceberg.Binary {
		return nil, fault.Invalid.Errorf("%s has the type %s, whose values cannot be names", dimension.Name, kind).
			WithRemedy("split by a column of a plain type, or by a field of a struct, as in a.b")
	}
	return &Splitter{dimension: dimension}, nil
}

// Name returns the column's path, or the partition field's name.
func (s *Splitter) Name() string { return s.dimension.Name }

// Column returns the column that the values come from.
func (s *Splitter) Column() iceberg.Column { return s.dimension.Column }

// Type returns the type of the values.
func (s *Splitter) Type() iceberg.Type { return s.dimension.Type() }

// Text spells a value that is not null as its directory does, but without escapes.
func (s *Splitter) Text(value iceberg.Value) string { return s.dimension.Human(value) }

// IsTemporal reports whether the values have a Time.
func (s *Splitter) IsTemporal() bool { return s.dimension.IsTemporal() }

// Time returns the instant, in UTC, at which a temporal value begins.
func (s *Splitter) Time(value iceberg.Value) (time.Time, bool) { return s.dimension.Time(value) }

// Split returns the step that keeps the rows with one value, which may be null.
func (s *Splitter) Split(value iceberg.Value) *Split {
	return &Split{dimension: s.dimension, filter: s.dimension.Equals(value), value: keyOf(value)}
}

// NameOf returns the name of a value's view. No two values have the same.
func (s *Splitter) NameOf(value iceberg.Value) string {
	key := keyOf(value)
	name := resolver.ValueName(s.dimension, key.value())
	parsed, isParsed := resolver.ParseValueName(s.dimension, name)
	if resolver.EndsInHash(name) || (isParsed && keyOf(parsed) == key) {
		return name
	}
	// The value is outside its type's range, so its spelling may be another's too.
	return resolver.WithHash(name, fmt.Sprintf("%#v", key))
}

// ValueOf is the inverse of NameOf, for a name that was not cut. It also takes a value
// that is not escaped.
func (s *Splitter) ValueOf(name string) (iceberg.Value, bool) {
	value, isValue := resolver.ParseValueName(s.dimension, name)
	if isValue || resolver.EndsInHash(name) {
		return value, isValue
	}
	field, text, hasValue := strings.Cut(name, "=")
	if !hasValue || resolver.Unescape(field) != s.Name() {
		return iceberg.Value{}, false
	}
	return s.dimension.ParseHuman(resolver.Unescape(text))
}

// Example returns a name that shows how the values are spelled.
func (s *Splitter) Example() string {
	if s.Type().Kind.Layout() == iceberg.BytesLayout {
		return s.Name() + "=<value>"
	}
	return s.NameOf(iceberg.Value{Valid: true})
}

// valueKey is equal for values that a filter takes for equal: both zeros, and all NaNs.
type valueKey struct {
	plain iceberg.Value
	isNaN bool
}

func keyOf(value iceberg.Value) valueKey {
	isNaN := math.IsNaN(value.Float)
	if isNaN || value.Float == 0 {
		value.Float = 0
	}
	return valueKey{plain: value, isNaN: isNaN}
}

func (k valueKey) value() iceberg.Value {
	if k.isNaN {
		return iceberg.FloatValue(math.NaN())
	}
	return k.plain
}

// Split narrows a view to one value of a partition field or a column.
type Split struct {
	dimension *iceberg.Dimension
	filter    *iceberg.Filter
	value     valueKey
}

func (s *Split) key() string {
	if s == nil {
		return ""
	}
	return s.filter.String()
}

// Narrow adds the split's condition to a filter. Either may be nil.
func (s *Split) Narrow(filter *iceberg.Filter) *iceberg.Filter {
	switch {
	case s == nil:
		return filter
	case filter == nil:
		return s.filter
	}
	return &iceberg.Filter{Op: iceberg.And, Children: []*iceberg.Filter{s.filter, filter}}
}
