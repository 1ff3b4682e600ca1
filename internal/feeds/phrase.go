package feeds

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/query"
	"bergfs/internal/rows"
	"bergfs/resolver"
)

// phrase is a filter or a split. Its values depend on the columns' types, so it is read
// again for each version, with the columns under the names that they had when it was bound.
type phrase struct {
	setting
	// spelling is the schema that has those names.
	spelling *iceberg.Schema
	columns  []int
}

// phraseReader returns the ids of the columns that a text means in a version.
type phraseReader func(ctx context.Context, text string, version *resolver.Version) ([]int, error)

// parseFilter also takes the name of a partition directory, as where/ does.
func parseFilter(text string, version *resolver.Version) (*iceberg.Filter, error) {
	filter, filterErr := iceberg.ParseTableFilter(text, version.Schema, version.Definitions)
	if filterErr == nil {
		return filter, nil
	}
	specs := version.Definitions.Specs
	field, _, _ := strings.Cut(text, "=")
	dimension, err := iceberg.FindDimension(resolver.Unescape(field), version.Schema, specs)
	if err != nil || !slices.ContainsFunc(specs, dimension.IsRecordedBy) {
		return nil, filterErr
	}
	value, isValue := resolver.ParseValueName(dimension, text)
	if !isValue {
		return nil, filterErr
	}
	return dimension.Equals(value), nil
}

func columnsOfFilter(_ context.Context, text string, version *resolver.Version) ([]int, error) {
	filter, err := parseFilter(text, version)
	if err != nil {
		return nil, err
	}
	return filter.Columns(), nil
}

func columnsOfSplit(ctx context.Context, text string, version *resolver.Version) ([]int, error) {
	splitter, err := query.ParseSplit(ctx, text, version)
	if err != nil {
		return nil, err
	}
	return []int{splitter.Column().ID}, nil
}

// bindPhrase finds the first schema in which a setting can be read. It returns nil for a
// setting that is not there.
func (b *binding) bindPhrase(ctx context.Context, table *resolver.Table, s setting, read phraseReader) (*phrase, error) {
	if !s.isSet() {
		return nil, nil
	}
	var firstErr error
	for _, schema := range b.schemas {
		// The second also has the columns that were added later.
		mixed, err := respell(table.CurrentSchema, schema)
		if err != nil {
			return nil, err
		}
		for _, spelling := range []*iceberg.Schema{schema, mixed} {
			columns, err := read(ctx, s.text, withSchema(table.Version(nil), spelling))
			if err == nil {
				return b.addPhrase(&phrase{setting: s, spelling: spelling, columns: columns}), nil
			}
			if firstErr == nil {
				firstErr = err
			}
		}
	}
	return nil, s.refuse(firstErr)
}

func (b *binding) addPhrase(p *phrase) *phrase {
	for _, id := range p.columns {
		column, _ := p.spelling.Column(id)
		b.needs = append(b.needs, need{Ref: rows.RefOf(column), by: p.setting})
	}
	return p
}

func withSchema(version *resolver.Version, schema *iceberg.Schema) *resolver.Version {
	other := *version
	other.Schema = schema
	return &other
}

// readable returns a version in whose schema the phrase means what it did when it was bound.
func (p *phrase) readable(version *resolver.Version) (*resolver.Version, error) {
	schema, err := respell(version.Schema, p.spelling)
	return withSchema(version, schema), err
}

// check is for the columns that the phrase has just been read to mean.
func (p *phrase) check(columns []int) error {
	if slices.Equal(columns, p.columns) {
		return nil
	}
	return p.locate(fault.Damaged.Errorf("%q has come to mean other columns", p.text).WithRemedy("correct the feed, and send SIGHUP"))
}

// filter returns nil for no phrase.
func (p *phrase) filter(version *resolver.Version) (*iceberg.Filter, error) {
	if p == nil {
		return nil, nil
	}
	version, err := p.readable(version)
	if err != nil {
		return nil, err
	}
	filter, err := parseFilter(p.text, version)
	if err != nil {
		return nil, p.locate(err)
	}
	return filter, p.check(filter.Columns())
}

func (p *phrase) splitter(ctx context.Context, version *resolver.Version) (*query.Splitter, error) {
	version, err := p.readable(version)
	if err != nil {
		return nil, err
	}
	splitter, err := query.ParseSplit(ctx, p.text, version)
	if err != nil {
		return nil, p.locate(err)
	}
	return splitter, p.check([]int{splitter.Column().ID})
}

// respell returns a schema with the names that its fields have in another. A field that
// only it has gives way if its name is taken.
func respell(schema, spelling *iceberg.Schema) (*iceberg.Schema, error) {
	names := map[int]string{}
	for _, column := range schema.Columns() {
		spelled, isShared := spelling.Column(column.ID)
		if isShared && spelled.Name != column.Name {
			names[column.ID] = spelled.Name
		}
		if isShared {
			continue
		}
		if _, err := spelling.Find(column.Path); err == nil {
			names[column.ID] = fmt.Sprintf("%s#%d", column.Name, column.ID)
		}
	}
	if len(names) == 0 {
		return schema, nil
	}
	// A schema is made only from its JSON.
	var stored any
	decoder := json.NewDecoder(bytes.NewReader(schema.JSON))
	decoder.UseNumber()
	if err := decoder.Decode(&stored); err != nil {
		return nil, err
	}
	renameFields(stored, names)
	text, err := json.Marshal(stored)
	if err != nil {
		return nil, err
	}
	respelled := new(iceberg.Schema)
	return respelled, json.Unmarshal(text, respelled)
}

// renameFields goes through a struct type's JSON. Nothing inside a list or a map can be named.
func renameFields(storedType any, names map[int]string) {
	object, _ := storedType.(map[string]any)
	fields, _ := object["fields"].([]any)
	for _, storedField := range fields {
		field, _ := storedField.(map[string]any)
		number, _ := field["id"].(json.Number)
		id, err := number.Int64()
		if name, isRenamed := names[int(id)]; isRenamed && err == nil {
			field["name"] = name
		}
		renameFields(field["type"], names)
	}
}
