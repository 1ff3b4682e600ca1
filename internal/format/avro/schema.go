package avro

import (
	"strings"
	"time"

	"bergfs/iceberg"
	"bergfs/internal/avro"
	"bergfs/internal/format/column"
)

// node is a stored field.
type node struct {
	// stored is the field's type as written, a union with null included.
	stored   *avro.Type
	field    iceberg.Field
	children []*node
}

func newNode(name string, id int, stored *avro.Type) *node {
	t := stored.NonNull()
	n := &node{stored: stored, field: iceberg.Field{ID: id, Name: name, Required: t == stored && t.Kind != avro.Null}}
	switch {
	case t.Kind == avro.Record:
		n.field.Type.Kind = iceberg.Struct
		for _, field := range t.Fields {
			name := field.Name
			if original, escaped := field.Attribute("iceberg-field-name").(string); escaped {
				name = original
			}
			n.add(name, idOf(field.Attributes, "field-id"), field.Type)
		}
	case t.Kind == avro.Map:
		n.field.Type.Kind = iceberg.Map
		n.add("key", idOf(t.Attributes, "key-id"), &avro.Type{Kind: avro.String})
		n.add("value", idOf(t.Attributes, "value-id"), t.Items)
	case t.Kind == avro.Array && t.Logical == "map" && len(t.Items.Fields) == 2:
		n.field.Type.Kind = iceberg.Map
		key := t.Items.Fields[0]
		value := t.Items.Fields[1]
		n.add("key", idOf(key.Attributes, "field-id"), key.Type)
		n.add("value", idOf(value.Attributes, "field-id"), value.Type)
	case t.Kind == avro.Array:
		n.field.Type.Kind = iceberg.List
		n.add("element", idOf(t.Attributes, "element-id"), t.Items)
	default:
		n.field.Type = primitiveType(t)
	}
	return n
}

func (n *node) add(name string, id int, stored *avro.Type) {
	child := newNode(name, id, stored)
	n.children = append(n.children, child)
	n.field.Type.Fields = append(n.field.Type.Fields, child.field)
}

func idOf(attributes avro.Attributes, name string) int {
	if id, ok := attributes.IntAttribute(name); ok {
		return id
	}
	return iceberg.NoID
}

var plainKinds = map[avro.Kind]iceberg.Kind{
	avro.Null: iceberg.Unknown, avro.Boolean: iceberg.Boolean, avro.Int: iceberg.Int, avro.Long: iceberg.Long,
	avro.Float: iceberg.Float, avro.Double: iceberg.Double, avro.Bytes: iceberg.Binary, avro.Fixed: iceberg.Fixed,
	avro.String: iceberg.String, avro.Enum: iceberg.String,
}

// primitiveType ignores a logical type that does not suit its base, as Avro says to.
func primitiveType(t *avro.Type) iceberg.Type {
	switch {
	case t.Kind == avro.Union:
		return iceberg.Type{Kind: iceberg.Unrecognized, Detail: "an Avro union of several types"}
	case t.Logical == "decimal" && (t.Kind == avro.Bytes || t.Kind == avro.Fixed):
		decimal := iceberg.Type{Kind: iceberg.Decimal, Precision: t.Precision, Scale: t.Scale}
		if t.Precision < 1 || t.Scale < 0 || max(t.Precision, t.Scale) > column.MaxPrecision {
			return iceberg.Type{Kind: iceberg.Unrecognized, Detail: decimal.String()}
		}
		return decimal
	case t.Logical == "uuid" && (t.Kind == avro.String || t.Size == column.UUIDBytes):
		return iceberg.Type{Kind: iceberg.UUID}
	case t.Logical == "date" && t.Kind == avro.Int:
		return iceberg.Type{Kind: iceberg.Date}
	case t.Logical == "time-millis" && t.Kind == avro.Int, t.Logical == "time-micros" && t.Kind == avro.Long:
		return iceberg.Type{Kind: iceberg.Time}
	case strings.Contains(t.Logical, "timestamp-") && t.Kind == avro.Long && unitNanos(t) > 0:
		adjust := t.Attribute("adjust-to-utc")
		return iceberg.Type{Kind: column.TimestampKind(adjust == true || adjust == "true", unitNanos(t) == 1)}
	}
	return iceberg.Type{Kind: plainKinds[t.Kind], Length: t.Size}
}

// unitNanos returns the length of a time's or a timestamp's unit, or 0.
func unitNanos(t *avro.Type) int64 {
	switch strings.TrimPrefix(t.Logical, "local-") {
	case "time-millis", "timestamp-millis":
		return int64(time.Millisecond)
	case "time-micros", "timestamp-micros":
		return int64(time.Microsecond)
	case "timestamp-nanos":
		return 1
	}
	return 0
}
