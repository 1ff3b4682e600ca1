package parquet

import (
	"reflect"

	parquetgo "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"
	"github.com/parquet-go/parquet-go/format"
)

// schemaNode shows an element to parquet-go, whose own groups sort their fields by name.
// It gives only the shape and the physical type. The footer has the rest.
type schemaNode struct {
	parquetgo.Node
	name   string
	fields []parquetgo.Field
	leaf   *leafWriter
}

var _ parquetgo.Field = (*schemaNode)(nil)

// newSchemaNode takes a nil leaf for a group.
func newSchemaNode(e *element, leaf *leafWriter) *schemaNode {
	var inner parquetgo.Node = parquetgo.Group{}
	if leaf != nil {
		inner = parquetgo.Leaf(columnType{Type: physicalType(e), leaf: leaf})
	}
	switch e.Repetition.V {
	case format.Optional:
		inner = parquetgo.Optional(inner)
	case format.Repeated:
		inner = parquetgo.Repeated(inner)
	}
	return &schemaNode{Node: inner, name: e.Name, leaf: leaf}
}

func (n *schemaNode) Name() string { return n.name }

func (n *schemaNode) Fields() []parquetgo.Field { return n.fields }

// Value is for rows that are Go values, which a Writer never has.
func (n *schemaNode) Value(reflect.Value) reflect.Value { return reflect.Value{} }

// Encoding is asked for again at the start of each row group.
func (n *schemaNode) Encoding() encoding.Encoding {
	if n.leaf != nil && n.leaf.hasDictionary {
		return &parquetgo.RLEDictionary
	}
	return &parquetgo.Plain
}

// physicalType returns the type that stores and orders a leaf's values.
func physicalType(e *element) parquetgo.Type {
	switch e.Type.V {
	case format.Boolean:
		return parquetgo.BooleanType
	case format.Int32:
		return parquetgo.Int32Type
	case format.Int64:
		return parquetgo.Int64Type
	case format.Float:
		return parquetgo.FloatType
	case format.Double:
		return parquetgo.DoubleType
	case format.ByteArray:
		return parquetgo.ByteArrayType
	}
	fixed := parquetgo.FixedLenByteArrayType(int(e.Length.V))
	if e.Precision.Valid {
		// The bytes of decimals are compared as signed numbers.
		return parquetgo.Decimal(int(e.Scale.V), int(e.Precision.V), fixed).Type()
	}
	return fixed
}
