package resolver

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"unicode/utf8"

	"bergfs/iceberg"
	"bergfs/internal/fault"
)

// ParseFilter reads a name under where/: a filter, which it percent-decodes, or the name
// of a partition directory. Errors about the name are fault.Invalid.
func (v *Version) ParseFilter(ctx context.Context, name string) (*iceberg.Filter, error) {
	specs, err := v.Specs(ctx)
	if err != nil {
		return nil, err
	}
	text := Unescape(name)
	// LIKE '%bad%' has no escape in it.
	if !utf8.ValidString(text) {
		text = name
	}
	filter, filterErr := iceberg.ParseTableFilter(text, v.Schema, &iceberg.Definitions{Specs: specs})
	dimension := v.dimensionOfDirectory(name, specs)
	if dimension == nil || (filterErr == nil && !namesTheWordNull(dimension, name)) {
		return filter, filterErr
	}
	value, isValue := ParseValueName(dimension, name)
	// A value that starts with a quote may be a faulty filter that a program has escaped.
	isQuoted := strings.HasPrefix(name, fieldPrefix(dimension.Name)+escapeValue("'"))
	if isValue && !isQuoted {
		return dimension.Equals(value), nil
	}
	if !isValue && !EndsInHash(name) {
		return filter, filterErr
	}
	value, isValue, err = v.recordedValue(ctx, dimension, name)
	switch {
	case err != nil:
		return nil, err
	case isValue:
		return dimension.Equals(value), nil
	case EndsInHash(name):
		return nil, fault.Invalid.Errorf("%s stands for no value that snapshot %s records", name, v.SnapshotName()).
			WithRemedy("write the whole value in single quotes, or filter on the column %s", dimension.Column.Path)
	}
	return filter, filterErr
}

// namesTheWordNull reports whether a name is that of the directory for the text "null". As a
// filter, it would be SQL's comparison with null, which no row ever matches.
func namesTheWordNull(dimension *iceberg.Dimension, name string) bool {
	isText := dimension.Type().Kind == iceberg.String
	return isText && strings.EqualFold(name, fieldPrefix(dimension.Name)+"null")
}

// Specs returns the table's specs, in the order in which iceberg.FindDimension takes them.
// If they give one name to different fields, it reads the manifest list: the newest spec
// that the snapshot uses wins, and then the oldest, so that no later spec changes a meaning.
func (v *Version) Specs(ctx context.Context) ([]*iceberg.Spec, error) {
	if !v.Definitions.ReusesFieldNames() {
		return v.Definitions.Specs, nil
	}
	manifests, err := v.Manifests(ctx)
	if err != nil {
		return nil, err
	}
	isUsed := map[int]bool{}
	for _, m := range manifests {
		isUsed[m.SpecID] = isUsed[m.SpecID] || !m.HoldsDeletes
	}
	rank := func(spec *iceberg.Spec) int {
		if isUsed[spec.ID] {
			return spec.ID
		}
		return -1 - spec.ID
	}
	byRank := func(a, b *iceberg.Spec) int { return cmp.Compare(rank(a), rank(b)) }
	return slices.SortedFunc(slices.Values(v.Definitions.Specs), byRank), nil
}

// dimensionOfDirectory returns the partition field that a directory's name starts with, or
// nil. A column that has the field's name wins, so the field must then be that column.
func (v *Version) dimensionOfDirectory(name string, specs []*iceberg.Spec) *iceberg.Dimension {
	for _, spec := range specs {
		for _, field := range spec.Fields {
			if !strings.HasPrefix(name, fieldPrefix(field.Name)) {
				continue
			}
			dimension, err := iceberg.FindDimension(field.Name, v.Schema, specs)
			if err == nil && slices.ContainsFunc(specs, dimension.IsRecordedBy) {
				dimension.Name = field.Name
				return dimension
			}
		}
	}
	return nil
}

// recordedValue searches the manifests for the value whose directory has a name.
func (v *Version) recordedValue(ctx context.Context, dimension *iceberg.Dimension, name string) (found iceberg.Value, isFound bool, err error) {
	manifests, err := v.pick(ctx, func(m *iceberg.ManifestFile) bool { return !m.HoldsDeletes })
	compare := func(entry *iceberg.Entry, _ *iceberg.Details) error {
		value, isSettled := dimension.In(entry.Partition)
		if isSettled && ValueName(dimension, value) == name {
			found = value
			isFound = true
		}
		return nil
	}
	for i := 0; i < len(manifests) && !isFound && err == nil; i++ {
		err = v.Scan(ctx, manifests[i], nil, compare)
	}
	return found, isFound, err
}

// ValueName returns the name of the directory for a value, as PartitionPath spells it.
func ValueName(dimension *iceberg.Dimension, value iceberg.Value) string {
	prefix := fieldPrefix(dimension.Name)
	if !value.Valid {
		return Fit(prefix + nullValue)
	}
	return humanName(prefix, dimension.Human(value))
}

// ParseValueName is the inverse of ValueName, for a name that was not cut. Every byte that
// ValueName escapes must be escaped, but for the "+" and ":" of times and Base64.
func ParseValueName(dimension *iceberg.Dimension, name string) (iceberg.Value, bool) {
	prefix := fieldPrefix(dimension.Name)
	escaped, hasPrefix := strings.CutPrefix(name, prefix)
	switch {
	case !hasPrefix:
		return iceberg.Value{}, false
	case escaped == nullValue:
		return iceberg.Value{}, true
	case name == humanName(prefix, nullValue):
		return dimension.ParseHuman(nullValue)
	}
	human := Unescape(escaped)
	if !strings.EqualFold(escapeValue(human), timeMarks.Replace(escaped)) {
		return iceberg.Value{}, false
	}
	return dimension.ParseHuman(human)
}

var timeMarks = strings.NewReplacer("+", "%2B", ":", "%3A")
