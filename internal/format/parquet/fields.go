package parquet

import (
	"math"

	"github.com/parquet-go/parquet-go/format"

	"bergfs/iceberg"
)

// neverDefined is the definition level of a field that is always null.
const neverDefined = math.MaxUint8

// levels says how to find a field's rows among the entries of any column under it.
type levels struct {
	// An entry starts a row if its repetition level is at most slotRep, and its
	// definition level at least slotDef.
	slotRep, slotDef uint8
	// The row is null if the definition level is below def.
	def uint8
}

// node is a field as Iceberg sees it, without the groups that only give lists and
// maps their shape.
type node struct {
	field iceberg.Field
	levels
	stored   *stored
	children []*node
}

// fieldNode makes a member of a struct or a map. One that is repeated is a list.
func fieldNode(s *stored, at levels) *node {
	if !s.isRepeated() {
		return valueNode(s, at)
	}
	at.def = s.def - 1
	item := valueNode(s, itemLevels(s))
	item.field.ID = iceberg.NoID // The id is the list's.
	return newNode(s, at, iceberg.List, item.named("element"))
}

func itemLevels(repeated *stored) levels {
	return levels{slotRep: repeated.rep, slotDef: repeated.def}
}

// valueNode makes one value of s, whether or not s is repeated.
func valueNode(s *stored, at levels) *node {
	at.def = s.def
	wrapsRepeated := len(s.children) == 1 && s.children[0].isRepeated()
	switch {
	case s.firstColumn == s.endColumn:
		return unrecognizedNode(s, "group with no columns")
	case len(s.children) == 0:
		n := newNode(s, at, iceberg.Unknown)
		_, n.field.Type = primitiveOf(s.element)
		if n.field.Type.Kind == iceberg.Unknown {
			n.def = neverDefined
		}
		return n
	case annotated[*format.ListType](s.element) && wrapsRepeated:
		return listNode(s, at)
	case annotated[*format.MapType](s.element) && wrapsRepeated && len(s.children[0].children) > 0 && len(s.children[0].children) <= 2:
		return mapNode(s, at)
	case s.annotation() == nil || annotated[*format.VariantType](s.element) || s.isRepeated():
		return structNode(s, at)
	}
	return unrecognizedNode(s, "group ("+s.annotation().String()+")")
}

func structNode(s *stored, at levels) *node {
	members := make([]*node, len(s.children))
	for i, child := range s.children {
		members[i] = fieldNode(child, at)
	}
	return newNode(s, at, iceberg.Struct, members...)
}

func listNode(s *stored, at levels) *node {
	repeated := s.children[0]
	item := repeated
	if isThreeLevel(s) {
		item = repeated.children[0]
	}
	return newNode(s, at, iceberg.List, valueNode(item, itemLevels(repeated)).named("element"))
}

// isThreeLevel applies the format's backward-compatibility rules to a list: in the
// older shapes, the repeated field is itself the element.
func isThreeLevel(list *stored) bool {
	repeated := list.children[0]
	return len(repeated.children) == 1 && !repeated.children[0].isRepeated() &&
		repeated.Name != "array" && repeated.Name != list.Name+"_tuple"
}

func mapNode(s *stored, at levels) *node {
	pair := s.children[0]
	// A map with no value field has only null values.
	value := &node{field: iceberg.Field{ID: iceberg.NoID}, levels: itemLevels(pair), stored: pair.children[0]}
	value.def = neverDefined
	if len(pair.children) > 1 {
		value = fieldNode(pair.children[1], itemLevels(pair))
	}
	return newNode(s, at, iceberg.Map, fieldNode(pair.children[0], itemLevels(pair)).named("key"), value.named("value"))
}

func unrecognizedNode(s *stored, detail string) *node {
	n := newNode(s, levels{}, iceberg.Unrecognized)
	n.field.Type.Detail = detail
	return n
}

func newNode(s *stored, at levels, kind iceberg.Kind, children ...*node) *node {
	field := iceberg.Field{ID: iceberg.NoID, Name: s.Name, Required: s.Repetition.V != format.Optional, Type: iceberg.Type{Kind: kind}}
	if s.ID.Valid && s.ID.V >= 0 {
		field.ID = int(s.ID.V)
	}
	for _, child := range children {
		field.Type.Fields = append(field.Type.Fields, child.field)
	}
	return &node{field: field, levels: at, stored: s, children: children}
}

func (n *node) named(name string) *node {
	n.field.Name = name
	return n
}
