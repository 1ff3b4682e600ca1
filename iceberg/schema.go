package iceberg

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"bergfs/internal/fault"
	"bergfs/internal/typo"
)

const (
	// maxTypeDepth bounds recursion over types. Real schemas stay under 20.
	maxTypeDepth = 100
	// A nested type's JSON is scanned once for each level above it.
	maxRescannedBytes = 32 << 20
	// maxPathBytes bounds a column's dotted name, which each of its children repeats.
	maxPathBytes = 4096
)

// Schema is one version of a table's columns.
type Schema struct {
	ID     int
	Fields []Field
	// JSON is the schema as the metadata file spells it.
	JSON json.RawMessage
	// Digest is equal for schemas that read the same, whatever their ids and docs.
	Digest Digest

	columns map[int]Column
}

// Column is a field at any depth, with its place in a schema.
type Column struct {
	*Field
	// Path joins the names from the top with dots.
	Path string
	// Indexes lead from the schema's Fields down to this one.
	Indexes []int
	// Repeated is set inside a list or a map.
	Repeated bool
}

// Column finds a field by id.
func (s *Schema) Column(id int) (Column, bool) {
	column, ok := s.columns[id]
	return column, ok
}

// Columns returns every field, each parent before its children.
func (s *Schema) Columns() []Column {
	all := make([]Column, 0, len(s.columns))
	var walk func([]Field)
	walk = func(fields []Field) {
		for _, field := range fields {
			all = append(all, s.columns[field.ID])
			walk(field.Type.Fields)
		}
	}
	walk(s.Fields)
	return all
}

// Find returns the column with a dotted path, outside lists and maps. Letter case
// matters only where it tells two columns apart. Its errors are fault.Invalid.
func (s *Schema) Find(path string) (Column, error) {
	var similar []Column
	for _, column := range s.Columns() {
		switch {
		case column.Repeated:
			continue
		case column.Path == path:
			return column, nil
		case strings.EqualFold(column.Path, path):
			similar = append(similar, column)
		}
	}
	if len(similar) == 1 {
		return similar[0], nil
	}
	return Column{}, unknownColumn(path, s.paths(), nil)
}

// unknownColumn suggests the nearest of the columns and partition fields, and lists them.
func unknownColumn(typed string, columns, partitionFields []string) error {
	nearest := typo.Nearest(typed, slices.Concat(columns, partitionFields))
	const shown = 30
	if len(columns) > shown {
		columns = append(columns[:shown], "and more in schema.json")
	}
	remedy := "the columns are " + strings.Join(columns, ", ")
	if len(partitionFields) > 0 {
		remedy += "; the partition fields are " + strings.Join(partitionFields, ", ")
	}
	if nearest != "" {
		remedy = "did you mean " + nearest + "? If not, " + remedy
	}
	return fault.Invalid.Errorf("unknown column %q", typed).WithRemedy("%s", remedy)
}

// paths returns those that Find knows.
func (s *Schema) paths() []string {
	var paths []string
	for _, column := range s.Columns() {
		if !column.Repeated {
			paths = append(paths, column.Path)
		}
	}
	return paths
}

// UnmarshalJSON reads the spec's JSON form.
func (s *Schema) UnmarshalJSON(data []byte) error {
	var stored struct {
		ID     int         `json:"schema-id"`
		Fields []fieldJSON `json:"fields"`
	}
	if err := json.Unmarshal(data, &stored); err != nil {
		return err
	}
	if stored.Fields == nil {
		return errors.New("a schema has no fields")
	}
	fields, err := parseFields(stored.Fields, 0)
	if err != nil {
		return fmt.Errorf("schema %d: %w", stored.ID, err)
	}
	*s = Schema{ID: stored.ID, JSON: bytes.Clone(data)}
	return s.setFields(fields)
}

func (s *Schema) setFields(fields []Field) error {
	s.Fields, s.Digest, s.columns = fields, digestOf(appendFields(nil, fields)), map[int]Column{}
	return s.index(fields, Column{})
}

func appendFields(dst []byte, fields []Field) []byte {
	for _, f := range fields {
		var initial bytes.Buffer
		_ = json.Compact(&initial, f.InitialDefault) // only a missing default is no JSON
		t := f.Type
		t.Fields = nil
		dst = fmt.Appendf(dst, "%d %q %t %s %s(", f.ID, f.Name, f.Required, t, &initial)
		dst = append(appendFields(dst, f.Type.Fields), ')')
	}
	return dst
}

func (s *Schema) index(fields []Field, parent Column) error {
	for i := range fields {
		column := Column{Field: &fields[i], Path: fields[i].Name}
		column.Indexes = append(append(column.Indexes, parent.Indexes...), i)
		if parent.Field != nil {
			column.Path = parent.Path + "." + column.Path
			column.Repeated = parent.Repeated || parent.Type.Kind != Struct
		}
		if len(column.Path) > maxPathBytes {
			return fmt.Errorf("schema %d: the name of field %d has over %d bytes", s.ID, column.ID, maxPathBytes)
		}
		if other, taken := s.columns[column.ID]; taken {
			return fmt.Errorf("schema %d: %q and %q share the field id %d", s.ID, other.Path, column.Path, column.ID)
		}
		s.columns[column.ID] = column
		if err := s.index(column.Type.Fields, column); err != nil {
			return err
		}
	}
	return nil
}

type fieldJSON struct {
	ID             *int            `json:"id"`
	Name           *string         `json:"name"`
	Required       bool            `json:"required"`
	Type           json.RawMessage `json:"type"`
	InitialDefault json.RawMessage `json:"initial-default"`
}

func parseFields(stored []fieldJSON, depth int) ([]Field, error) {
	if depth > maxTypeDepth {
		return nil, fmt.Errorf("types are nested more than %d deep", maxTypeDepth)
	}
	fields := make([]Field, len(stored))
	for i, field := range stored {
		if field.Name == nil {
			return nil, fmt.Errorf("field number %d has no name", i+1)
		} else if field.ID == nil || field.Type == nil {
			return nil, fmt.Errorf("field %q lacks an id or a type", *field.Name)
		}
		fieldType, err := parseType(field.Type, depth)
		if err != nil {
			return nil, err
		}
		fields[i] = Field{ID: *field.ID, Name: *field.Name, Required: field.Required, Type: fieldType}
		if string(field.InitialDefault) != "null" {
			fields[i].InitialDefault = field.InitialDefault
		}
	}
	return fields, nil
}

func parseType(data json.RawMessage, depth int) (Type, error) {
	var spelling string
	if data[0] == '"' {
		err := json.Unmarshal(data, &spelling)
		return parsePrimitive(spelling), err
	}
	if depth*len(data) > maxRescannedBytes {
		return Type{}, fmt.Errorf("a type of %d bytes is nested %d deep", len(data), depth)
	}
	var stored struct {
		Type            string          `json:"type"`
		Fields          []fieldJSON     `json:"fields"`
		Element         json.RawMessage `json:"element"`
		ElementID       *int            `json:"element-id"`
		ElementRequired bool            `json:"element-required"`
		Key             json.RawMessage `json:"key"`
		KeyID           *int            `json:"key-id"`
		Value           json.RawMessage `json:"value"`
		ValueID         *int            `json:"value-id"`
		ValueRequired   bool            `json:"value-required"`
	}
	if err := json.Unmarshal(data, &stored); err != nil {
		return Type{}, err
	}
	var kind Kind
	switch stored.Type {
	case "struct":
		kind = Struct
	case "list":
		kind = List
		stored.Fields = []fieldJSON{{ID: stored.ElementID, Name: new("element"), Required: stored.ElementRequired, Type: stored.Element}}
	case "map":
		kind = Map
		stored.Fields = []fieldJSON{
			{ID: stored.KeyID, Name: new("key"), Required: true, Type: stored.Key},
			{ID: stored.ValueID, Name: new("value"), Required: stored.ValueRequired, Type: stored.Value},
		}
	default:
		return Type{Kind: Unrecognized, Detail: stored.Type}, nil
	}
	fields, err := parseFields(stored.Fields, depth+1)
	return Type{Kind: kind, Fields: fields}, err
}
