package orc

import (
	"fmt"
	"strconv"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/format/column"
)

const (
	// maxDepth bounds recursion over types. Real schemas stay under 20.
	maxDepth = 200
	// Hive 0.11 gave decimals no precision. Later versions read them as this.
	legacyPrecision, legacyScale = 38, 18
)

type kind uint64

const (
	kindBoolean kind = iota
	kindByte
	kindShort
	kindInt
	kindLong
	kindFloat
	kindDouble
	kindString
	kindBinary
	kindTimestamp
	kindList
	kindMap
	kindStruct
	kindUnion
	kindDecimal
	kindDate
	kindVarchar
	kindChar
	kindInstant
	kindGeometry
	kindGeography
)

var icebergKinds = map[kind]iceberg.Kind{
	kindBoolean: iceberg.Boolean, kindByte: iceberg.Int, kindShort: iceberg.Int, kindInt: iceberg.Int,
	kindLong: iceberg.Long, kindFloat: iceberg.Float, kindDouble: iceberg.Double, kindDecimal: iceberg.Decimal,
	kindString: iceberg.String, kindVarchar: iceberg.String, kindChar: iceberg.String, kindBinary: iceberg.Binary,
	kindDate: iceberg.Date, kindTimestamp: iceberg.Timestamp, kindInstant: iceberg.TimestampTz,
	kindList: iceberg.List, kindMap: iceberg.Map, kindStruct: iceberg.Struct,
	kindGeometry: iceberg.Geometry, kindGeography: iceberg.Geography,
}

// node is a stored column.
type node struct {
	// index is the column's place in the file's flat list of types.
	index    int
	kind     kind
	field    iceberg.Field
	children []*node
}

type schemaParser struct {
	types []message
	next  int
	// unclaimed counts the types that are not yet any type's member.
	unclaimed int
	labelled  bool
}

func parseSchema(types []message) (root *node, labelled bool, err error) {
	if len(types) == 0 || kind(types[0].number(typeKind)) != kindStruct {
		return nil, false, fault.Damaged.Errorf("the ORC file's rows are not structs").WithRemedy(rewriteRemedy)
	}
	p := schemaParser{types: types, unclaimed: len(types) - 1}
	root, err = p.parse("", 0)
	return root, p.labelled, err
}

func (p *schemaParser) parse(name string, depth int) (*node, error) {
	stored := p.types[p.next]
	n := &node{index: p.next, kind: kind(stored.number(typeKind))}
	p.next++
	attributes := map[string]string{}
	for _, pair := range stored.children(typeAttributes) {
		attributes[string(pair.child(attributeKey))] = string(pair.child(attributeValue))
	}
	n.field = iceberg.Field{ID: iceberg.NoID, Name: name, Required: attributes["iceberg.required"] == "true"}
	if text, ok := attributes["iceberg.id"]; ok {
		id, err := strconv.Atoi(text)
		if err != nil {
			return nil, fault.Damaged.Errorf("ORC column %q has the field id %q", name, text).WithRemedy(rewriteRemedy)
		}
		n.field.ID = id
		p.labelled = true
	}
	n.field.Type = icebergType(n.kind, stored, attributes)

	subtypes := stored.numbers(typeSubtypes, p.unclaimed+1)
	p.unclaimed -= len(subtypes)
	if p.unclaimed < 0 {
		return nil, fmt.Errorf("ORC type %d has more members than the file has types", n.index)
	}
	names := memberNames(n.kind, stored, len(subtypes))
	if len(names) != len(subtypes) || depth > maxDepth {
		return nil, fmt.Errorf("ORC type %d is malformed, or nested more than %d deep", n.index, maxDepth)
	}
	for i, subtype := range subtypes {
		if subtype != uint64(p.next) {
			return nil, fmt.Errorf("ORC type %d has the member %d, which is out of order", n.index, subtype)
		}
		child, err := p.parse(names[i], depth+1)
		if err != nil {
			return nil, err
		}
		if n.field.Type.Kind.IsNested() {
			n.children = append(n.children, child)
			n.field.Type.Fields = append(n.field.Type.Fields, child.field)
		}
	}
	return n, nil
}

func memberNames(k kind, stored message, count int) (names []string) {
	switch k {
	case kindList:
		return []string{"element"}
	case kindMap:
		return []string{"key", "value"}
	case kindStruct:
		for name := range stored.all(typeFieldNames) {
			names = append(names, string(name.bytes))
		}
		return names
	}
	return make([]string, count)
}

func icebergType(k kind, stored message, attributes map[string]string) iceberg.Type {
	t := iceberg.Type{Kind: icebergKinds[k]}
	nanos := attributes["iceberg.timestamp-unit"] == "NANOS"
	switch {
	case k == kindUnion:
		return iceberg.Type{Kind: iceberg.Unrecognized, Detail: "an ORC union"}
	case t.Kind == iceberg.Unknown:
		return iceberg.Type{Kind: iceberg.Unrecognized, Detail: fmt.Sprintf("ORC type %d", k)}
	case k == kindDecimal:
		return decimalType(stored.number(typePrecision), stored.number(typeScale))
	case k == kindBinary:
		return binaryType(attributes)
	case k == kindLong && attributes["iceberg.long-type"] == "TIME":
		t.Kind = iceberg.Time
	case k == kindTimestamp && nanos:
		t.Kind = iceberg.TimestampNs
	case k == kindInstant && nanos:
		t.Kind = iceberg.TimestampTzNs
	}
	return t
}

func decimalType(precision, scale uint64) iceberg.Type {
	if precision == 0 {
		precision = legacyPrecision
		scale = legacyScale
	}
	if max(precision, scale) > column.MaxPrecision {
		return iceberg.Type{Kind: iceberg.Unrecognized, Detail: fmt.Sprintf("decimal(%d, %d)", precision, scale)}
	}
	return iceberg.Type{Kind: iceberg.Decimal, Precision: int(precision), Scale: int(scale)}
}

func binaryType(attributes map[string]string) iceberg.Type {
	switch attributes["iceberg.binary-type"] {
	case "UUID":
		return iceberg.Type{Kind: iceberg.UUID}
	case "GEOMETRY":
		return iceberg.Type{Kind: iceberg.Geometry}
	case "GEOGRAPHY":
		return iceberg.Type{Kind: iceberg.Geography}
	case "FIXED":
		if length, err := strconv.Atoi(attributes["iceberg.length"]); err == nil && length >= 0 {
			return iceberg.Type{Kind: iceberg.Fixed, Length: length}
		}
	}
	return iceberg.Type{Kind: iceberg.Binary}
}
