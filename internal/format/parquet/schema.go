package parquet

import (
	"errors"
	"fmt"

	"github.com/parquet-go/parquet-go/format"
)

const (
	// maxDepth keeps every level within a byte.
	maxDepth = 250
	// maxPathLength is plenty for an error message. Every column has a copy of its
	// ancestors' names, so long ones must be cut.
	maxPathLength = 200
)

// stored is an element of the file's schema, in its tree.
type stored struct {
	*element
	children []*stored
	// def and rep count the optional or repeated, and the repeated, elements from
	// the root down to this one.
	def, rep uint8
	// The chunks from firstColumn up to endColumn lie under the element.
	firstColumn, endColumn int
}

func (s *stored) isRepeated() bool { return s.Repetition.V == format.Repeated }

// leafColumn is a primitive element: each row group has a chunk for it.
type leafColumn struct {
	primitive
	path           string
	maxDef, maxRep uint8
	// itemDefs gives, by repetition level, the definition level at which the list
	// of that depth has an item.
	itemDefs []uint8
}

// schemaParser turns the footer's depth-first list of elements into a tree.
type schemaParser struct {
	elements []element
	columns  []leafColumn
}

func parseSchema(elements []element) (*node, []leafColumn, error) {
	if len(elements) == 0 {
		return nil, nil, errors.New("it has no schema")
	}
	p := schemaParser{elements: elements[1:]}
	root := &stored{element: &elements[0]}
	if err := p.parseChildren(root, "", []uint8{0}, 0); err != nil {
		return nil, nil, err
	}
	if len(p.elements) > 0 {
		return nil, nil, errors.New("its schema has fields outside the root")
	}
	return structNode(root, levels{}), p.columns, nil
}

func (p *schemaParser) parseChildren(parent *stored, prefix string, itemDefs []uint8, depth int) error {
	if depth >= maxDepth {
		return fmt.Errorf("its schema is nested more than %d deep", maxDepth)
	}
	for range parent.NumChildren.V {
		if len(p.elements) == 0 {
			return errors.New("its schema ends early")
		}
		s := &stored{element: &p.elements[0], def: parent.def, rep: parent.rep, firstColumn: len(p.columns)}
		p.elements = p.elements[1:]
		parent.children = append(parent.children, s)
		path := fmt.Sprintf("%.*s", maxPathLength, prefix+s.Name)
		itemDefs := itemDefs
		switch s.Repetition.V {
		case format.Required:
		case format.Optional:
			s.def++
		case format.Repeated:
			s.def++
			s.rep++
			itemDefs = append(itemDefs[:s.rep:s.rep], s.def)
		default:
			return fmt.Errorf("column %q is neither required, optional nor repeated", path)
		}
		if s.Type.Valid && s.NumChildren.V == 0 {
			primitive, _ := primitiveOf(s.element)
			p.columns = append(p.columns, leafColumn{primitive: primitive, path: path, maxDef: s.def, maxRep: s.rep, itemDefs: itemDefs})
		} else if err := p.parseChildren(s, path+".", itemDefs, depth+1); err != nil {
			return err
		}
		s.endColumn = len(p.columns)
	}
	parent.endColumn = len(p.columns)
	return nil
}
