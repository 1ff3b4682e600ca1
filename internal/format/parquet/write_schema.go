package parquet

import (
	"math"
	"slices"
	"strings"

	parquetgo "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/format/column"
)

const rootName = "table"

// These are the most digits that Iceberg stores as an int32, and as an int64.
const (
	int32Precision = 9
	int64Precision = 18
)

// variantParts are the members of an unshredded variant's group.
var variantParts = []iceberg.Field{
	{ID: iceberg.NoID, Name: "metadata", Required: true, Type: iceberg.Type{Kind: iceberg.Binary}},
	{ID: iceberg.NoID, Name: "value", Required: true, Type: iceberg.Type{Kind: iceberg.Binary}},
}

// place is where a field stands in the schema that is being declared.
type place struct {
	path     []string
	def, rep uint8
}

func (p place) under(e *element) place {
	p.path = append(slices.Clip(p.path), e.Name)
	if e.Repetition.V != format.Required {
		p.def++
	}
	if e.Repetition.V == format.Repeated {
		p.rep++
	}
	return p
}

// fileSchema is an Iceberg schema in each of the forms that a Writer needs.
type fileSchema struct {
	// elements is for the footer, and node for parquet-go.
	elements []element
	node     *schemaNode
	root     *fieldWriter
	leaves   []*leafWriter
}

func declareSchema(schema *iceberg.Type) (*fileSchema, error) {
	root := element{Name: rootName, NumChildren: thrift.New(int32(len(schema.Fields)))}
	s := &fileSchema{elements: []element{root}, node: newSchemaNode(&root, nil), root: &fieldWriter{kind: iceberg.Struct}}
	if err := s.declareMembers(s.root, s.node, schema.Fields); err != nil {
		return nil, err
	}
	if len(s.leaves) > parquetgo.MaxColumnIndex {
		return nil, fault.Unsupported.Errorf("the table has %d columns, and bergfs writes at most %d as Parquet", len(s.leaves), parquetgo.MaxColumnIndex)
	}
	return s, nil
}

func (s *fileSchema) declareMembers(parent *fieldWriter, parentNode *schemaNode, fields []iceberg.Field) error {
	for i, field := range fields {
		switch {
		case parent.kind == iceberg.List:
			field.Name = "element"
		case parent.kind == iceberg.Map && i == 0:
			field.Name = "key"
			field.Required = true
		case parent.kind == iceberg.Map:
			field.Name = "value"
		}
		if err := s.declare(parent, parentNode, field); err != nil {
			return err
		}
	}
	return nil
}

// declare adds a field, and all that is under it, to its parent.
func (s *fileSchema) declare(parent *fieldWriter, parentNode *schemaNode, field iceberg.Field) error {
	if field.Type.Kind == iceberg.Struct && len(field.Type.Fields) == 0 {
		field.Type.Kind = iceberg.Unknown // Parquet has no empty group.
	}
	e, ok := elementOf(&field)
	f := &fieldWriter{kind: field.Type.Kind, isOptional: e.Repetition.V == format.Optional, place: parent.under(&e)}
	if !ok || len(f.path) >= maxDepth {
		return fault.Unsupported.Errorf("column %q has type %s, which bergfs cannot write as Parquet", f.name(), field.Type)
	}
	parent.members = append(parent.members, f)
	if e.Type.Valid {
		f.leaf = newLeafWriter(&e, f.place)
		s.leaves = append(s.leaves, f.leaf)
	}
	added := s.addElement(parentNode, e, f.leaf)
	members := field.Type.Fields
	switch f.kind {
	case iceberg.Variant:
		members = variantParts
	case iceberg.List, iceberg.Map:
		repeated := element{Name: repeatedName(f.kind), Repetition: thrift.New(format.Repeated), NumChildren: thrift.New(int32(len(members)))}
		added = s.addElement(added, repeated, nil)
		f.place = f.under(&repeated)
	}
	return s.declareMembers(f, added, members)
}

func (s *fileSchema) addElement(parent *schemaNode, e element, leaf *leafWriter) *schemaNode {
	added := newSchemaNode(&e, leaf)
	parent.fields = append(parent.fields, added)
	s.elements = append(s.elements, e)
	return added
}

func (p place) name() string { return strings.Join(p.path, ".") }

func repeatedName(kind iceberg.Kind) string {
	if kind == iceberg.List {
		return "list"
	}
	return "key_value"
}

// elementOf follows the Parquet appendix of Iceberg's spec. It adds the converted
// types that older readers look for.
func elementOf(field *iceberg.Field) (e element, ok bool) {
	t := &field.Type
	e = element{Name: field.Name, Repetition: thrift.New(format.Optional)}
	if field.Required && t.Kind != iceberg.Unknown {
		e.Repetition.V = format.Required
	}
	if field.ID != iceberg.NoID {
		e.ID = thrift.New(int32(field.ID))
	}
	leaf := func(physical format.Type, logical format.LogicalTypeValue) {
		e.Type = thrift.New(physical)
		e.Logical.Value = logical
	}
	group := func(members int, logical format.LogicalTypeValue) {
		e.NumChildren = thrift.New(int32(members))
		e.Logical.Value = logical
	}
	switch t.Kind {
	case iceberg.Unknown:
		leaf(format.Int32, &format.NullType{})
	case iceberg.Boolean:
		leaf(format.Boolean, nil)
	case iceberg.Int:
		leaf(format.Int32, nil)
	case iceberg.Long:
		leaf(format.Int64, nil)
	case iceberg.Float:
		leaf(format.Float, nil)
	case iceberg.Double:
		leaf(format.Double, nil)
	case iceberg.Decimal:
		e.setDecimal(t)
		return e, t.Precision > 0 && t.Scale <= t.Precision
	case iceberg.Date:
		leaf(format.Int32, &format.DateType{})
		e.Converted = thrift.New(deprecated.Date)
	case iceberg.Time:
		leaf(format.Int64, &format.TimeType{Unit: micros})
		e.Converted = thrift.New(deprecated.TimeMicros)
	case iceberg.Timestamp, iceberg.TimestampTz:
		leaf(format.Int64, &format.TimestampType{IsAdjustedToUTC: t.Kind.HasZone(), Unit: micros})
		e.Converted = thrift.New(deprecated.TimestampMicros)
	case iceberg.TimestampNs, iceberg.TimestampTzNs:
		leaf(format.Int64, &format.TimestampType{IsAdjustedToUTC: t.Kind.HasZone(), Unit: nanos})
	case iceberg.String:
		leaf(format.ByteArray, &format.StringType{})
		e.Converted = thrift.New(deprecated.UTF8)
	case iceberg.UUID:
		leaf(format.FixedLenByteArray, &format.UUIDType{})
		e.Length = thrift.New[int32](column.UUIDBytes)
	case iceberg.Fixed:
		leaf(format.FixedLenByteArray, nil)
		e.Length = thrift.New(int32(t.Length))
		return e, t.Length > 0
	case iceberg.Binary:
		leaf(format.ByteArray, nil)
	case iceberg.Geometry, iceberg.Geography:
		leaf(format.ByteArray, geoAnnotation(t))
	case iceberg.Variant:
		group(len(variantParts), &format.VariantType{SpecificationVersion: 1})
	case iceberg.Struct:
		group(len(t.Fields), nil)
	case iceberg.List:
		group(1, &format.ListType{})
		e.Converted = thrift.New(deprecated.List)
	case iceberg.Map:
		group(1, &format.MapType{})
		e.Converted = thrift.New(deprecated.Map)
	default:
		return e, false
	}
	return e, true
}

func (e *element) setDecimal(t *iceberg.Type) {
	e.Converted = thrift.New(deprecated.Decimal)
	e.Precision = thrift.New(int32(t.Precision))
	e.Scale = thrift.New(int32(t.Scale))
	e.Logical.Value = &format.DecimalType{Precision: e.Precision.V, Scale: e.Scale.V}
	switch {
	case t.Precision <= int32Precision:
		e.Type = thrift.New(format.Int32)
	case t.Precision <= int64Precision:
		e.Type = thrift.New(format.Int64)
	default:
		bitsWithSign := float64(t.Precision)*math.Log2(10) + 1
		e.Type = thrift.New(format.FixedLenByteArray)
		e.Length = thrift.New(int32(math.Ceil(bitsWithSign / 8)))
	}
}

// geoAnnotation reads the parameters of geometry(C) or geography(C, A).
func geoAnnotation(t *iceberg.Type) format.LogicalTypeValue {
	unquote := func(text string) string { return strings.Trim(text, ` '"`) }
	crs := t.Detail
	algorithm := format.Spherical
	comma := strings.LastIndexByte(crs, ',')
	if comma >= 0 && t.Kind == iceberg.Geography {
		if err := algorithm.FromString(unquote(crs[comma+1:])); err == nil {
			crs = crs[:comma]
		}
	}
	crs = unquote(crs)
	if crs == format.GeometryDefaultCRS {
		crs = ""
	}
	if t.Kind == iceberg.Geometry {
		return &format.GeometryType{CRS: crs}
	}
	return &format.GeographyType{CRS: crs, Algorithm: algorithm}
}
