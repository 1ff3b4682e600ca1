// Package avro reads Avro container files with every count and size bounded.
// hamba/avro parses the schemas; its value decoder never sees a table's bytes.
package avro

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	hamba "github.com/hamba/avro/v2"
	lru "github.com/hashicorp/golang-lru/v2"

	"bergfs/internal/fault"
)

const (
	// maxDepth bounds recursion, and so refuses recursive types. A list of
	// nullable structs takes three levels.
	maxDepth = 400
	// Named types can expand a small schema into a huge one. A real schema has many
	// bytes of text for each type, and hardly any fields that take no bytes.
	maxTypes, spareTypes, maxEmptyFields = 1 << 20, 1000, 64
	// A mount meets few distinct schemas, and parsing one costs more than
	// decoding a small manifest.
	cachedSchemas, maxCachedSchemaBytes = 64, 256 << 10
)

// Kind is one of Avro's types.
type Kind uint8

const (
	Null Kind = iota
	Boolean
	Int
	Long
	Float
	Double
	Bytes
	String
	Fixed
	Enum
	Record
	Array
	Map
	Union
)

var kinds = map[hamba.Type]Kind{
	hamba.Null: Null, hamba.Boolean: Boolean, hamba.Int: Int, hamba.Long: Long, hamba.Float: Float,
	hamba.Double: Double, hamba.Bytes: Bytes, hamba.String: String, hamba.Fixed: Fixed, hamba.Enum: Enum,
	hamba.Record: Record, hamba.Array: Array, hamba.Map: Map, hamba.Union: Union,
}

// Type is a writer's schema with named types expanded. It is never modified.
type Type struct {
	Kind Kind
	// Logical is the logicalType attribute, or "".
	Logical          string
	Precision, Scale int      // of a decimal
	Size             int      // of a fixed
	Symbols          []string // of an enum
	Fields           []Field  // of a record
	Items            *Type    // an array's items, a map's values
	Branches         []*Type  // of a union
	Attributes

	shape shape
}

// Field is a member of a record.
type Field struct {
	Name string
	Type *Type
	Attributes
}

// Attributes are the extra keys of a type or a field, such as field-id.
type Attributes struct{ values map[string]any }

// Attribute returns an attribute as decoded from JSON, or nil.
func (a Attributes) Attribute(name string) any { return a.values[name] }

// IntAttribute returns an attribute that is a number, or the text of one.
func (a Attributes) IntAttribute(name string) (int, bool) {
	switch value := a.values[name].(type) {
	case float64:
		return int(value), true
	case string:
		n, err := strconv.Atoi(value)
		return n, err == nil
	}
	return 0, false
}

// NonNull returns the other branch of a union with null, and any other type as
// it is. It is the type that follows a true Decoder.Present.
func (t *Type) NonNull() *Type {
	switch branches := t.Branches; {
	case len(branches) == 1, len(branches) == 2 && branches[1].Kind == Null:
		return branches[0]
	case len(branches) == 2 && branches[0].Kind == Null:
		return branches[1]
	}
	return t
}

var schemas, _ = lru.New[string, *Type](cachedSchemas)

func init() {
	// PyIceberg writes partition names that are not legal Avro names.
	hamba.SkipNameValidation = true
}

func parseSchema(text []byte) (parsed *Type, err error) {
	if cached, ok := schemas.Get(string(text)); ok {
		return cached, nil
	}
	defer fault.Recover(&err)
	var tree any
	if json.Unmarshal(text, &tree) != nil {
		return nil, errors.New("the Avro schema is not JSON")
	}
	if parsed, err = parseTree(tree, len(text)); err != nil {
		return nil, fault.Damaged.Errorf("%w", err).
			WithRemedy("its writer gave it a schema that cannot be used; rewrite the file with an engine that reads it")
	}
	if len(text) <= maxCachedSchemaBytes {
		schemas.Add(string(text), parsed)
	}
	return parsed, nil
}

// parseTree reads a schema's decoded JSON, which it modifies.
func parseTree(tree any, textBytes int) (*Type, error) {
	// Defaults play no part in reading, and hamba would build each one, at any size.
	dropDefaults(tree)
	if err := renameRepeats(tree); err != nil {
		return nil, err
	}
	plain, err := json.Marshal(tree)
	if err != nil {
		return nil, err
	}
	schema, err := hamba.ParseBytesWithCache(plain, "", &hamba.SchemaCache{})
	if err != nil {
		return nil, err
	}
	return expand(schema, 0, &budget{types: min(maxTypes, spareTypes+textBytes/4), emptyFields: maxEmptyFields})
}

func dropDefaults(tree any) {
	switch tree := tree.(type) {
	case []any:
		for _, child := range tree {
			dropDefaults(child)
		}
	case map[string]any:
		delete(tree, "default")
		for _, child := range tree {
			dropDefaults(child)
		}
	}
}

var errTooComplex = fmt.Errorf("the Avro schema is recursive, or has over %d levels, or expands to too many types", maxDepth)

type budget struct{ types, emptyFields int }

func expand(schema hamba.Schema, depth int, left *budget) (*Type, error) {
	if left.types--; depth > maxDepth || left.types < 0 || left.emptyFields < 0 {
		return nil, errTooComplex
	}
	if ref, ok := schema.(*hamba.RefSchema); ok {
		schema = ref.Schema()
	}
	t, err := describe(schema)
	child := func(schema hamba.Schema) (expanded *Type) {
		if err == nil {
			expanded, err = expand(schema, depth+1, left)
		}
		return expanded
	}
	switch schema := schema.(type) {
	case *hamba.RecordSchema:
		for _, field := range schema.Fields() {
			t.Fields = append(t.Fields, Field{field.Name(), child(field.Type()), Attributes{field.Props()}})
		}
	case *hamba.ArraySchema:
		t.Items = child(schema.Items())
	case *hamba.MapSchema:
		t.Items = child(schema.Values())
	case *hamba.UnionSchema:
		for _, branch := range schema.Types() {
			t.Branches = append(t.Branches, child(branch))
		}
	}
	if err != nil {
		return nil, err
	}
	for _, field := range t.Fields {
		if field.Type.shape == noBytes {
			left.emptyFields--
		}
	}
	t.shape = shapeOf(t)
	return t, nil
}

// describe copies all of a type but its children.
func describe(schema hamba.Schema) (*Type, error) {
	kind, known := kinds[schema.Type()]
	t := &Type{Kind: kind}
	if described, ok := schema.(interface{ Props() map[string]any }); ok {
		// hamba leaves the logical types that it does not know among the properties.
		t.values = described.Props()
		t.Logical, _ = t.values["logicalType"].(string)
		t.Precision, _ = t.IntAttribute("precision")
		t.Scale, _ = t.IntAttribute("scale")
	}
	if annotated, ok := schema.(hamba.LogicalTypeSchema); ok && annotated.Logical() != nil {
		t.Logical = string(annotated.Logical().Type())
		if decimal, ok := annotated.Logical().(*hamba.DecimalLogicalSchema); ok {
			t.Precision, t.Scale = decimal.Precision(), decimal.Scale()
		}
	}
	switch schema := schema.(type) {
	case *hamba.FixedSchema:
		t.Size = schema.Size()
	case *hamba.EnumSchema:
		t.Symbols = schema.Symbols()
	}
	if !known || t.Size < 0 {
		return t, fmt.Errorf("the Avro schema has an invalid %s", schema.Type())
	}
	return t, nil
}
