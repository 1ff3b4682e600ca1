// Package project reads a data file of any format as the table's schema wants
// it: columns are matched by field id, widened, and filled in where absent.
package project

import (
	"slices"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/format/column"
)

// Origin is what the table knows about a data file, beyond the file's contents.
type Origin struct {
	Mapping  iceberg.NameMapping
	Fallback Fallback
	// Schemas give the names for columns without ids, in order of preference. They
	// default to the wanted fields alone.
	Schemas [][]iceberg.Field
	// Constants are the file's identity partition values, by source field id and
	// in the wanted types. They win over stored columns, and may be null.
	Constants map[int]iceberg.Value
	// Statistics, if set, can spare reading a stored column to compare it with its
	// partition value.
	Statistics column.File
}

// Projection is the plan for reading one file. Workers may share it.
type Projection struct {
	root       *node
	constants  map[int]iceberg.Value
	picks      []column.Pick
	picked     iceberg.Type
	stored     map[int]bool
	ranges     map[int]rangeFunc
	unchanged  bool
	statistics column.File
	// compared has the path of each compared node.
	compared  []string
	misplaced []iceberg.Field
}

// node makes one wanted field: from filler if set, and else from a picked field.
type node struct {
	want *iceberg.Type
	path string
	// slot is the picked field's position among its picked siblings.
	slot     int
	filler   *column.Vector
	convert  conversion
	children []*node
	// compared marks a partition value whose stored column is picked as well.
	compared bool
	// omitted marks a column that is not read at all.
	omitted bool
}

// place is where a field is, in both schemas.
type place struct {
	path     string
	indexes  []int
	repeated bool
}

func (p place) child(name string) place {
	if p.path != "" {
		name = p.path + "." + name
	}
	p.path = name
	return p
}

func (p place) storedAt(index int) place {
	p.indexes = append(slices.Clip(p.indexes), index)
	return p
}

// New plans the reading of stored fields as the struct want.
func New(stored []iceberg.Field, want *iceberg.Type, origin Origin) (*Projection, error) {
	if origin.Schemas == nil {
		origin.Schemas = [][]iceberg.Field{want.Fields}
	}
	labelled, err := label(stored, origin)
	if err != nil {
		return nil, err
	}
	p := &Projection{
		root:       &node{want: want},
		constants:  origin.Constants,
		statistics: origin.Statistics,
		stored:     map[int]bool{},
		ranges:     map[int]rangeFunc{},
		unchanged:  sameFields(stored, want.Fields),
	}
	if goesByPosition(stored, origin) {
		p.misplaced = misplaced(stored, origin.Schemas)
	}
	p.noteStored(labelled)
	p.picks, err = p.planStruct(p.root, labelled, place{})
	if err != nil {
		return nil, err
	}
	p.picked = iceberg.Type{Kind: iceberg.Struct, Fields: pickedFields(labelled, p.picks)}
	return p, nil
}

// Picks are the stored fields to read. There may be none.
func (p *Projection) Picks() []column.Pick { return p.picks }

// Stores reports whether the file has a column, wanted or not.
func (p *Projection) Stores(fieldID int) bool { return p.stored[fieldID] }

// Unchanged reports whether the file's own schema is the wanted one, in its
// order, names, ids and types. A variant always counts as a change.
func (p *Projection) Unchanged() bool { return p.unchanged }

func (p *Projection) noteStored(fields []iceberg.Field) {
	for _, field := range fields {
		if field.ID != iceberg.NoID {
			p.stored[field.ID] = true
		}
		p.noteStored(field.Type.Fields)
	}
}

func (p *Projection) planStruct(parent *node, stored []iceberg.Field, at place) ([]column.Pick, error) {
	const ambiguous = -1
	indexes := make(map[int]int, len(stored))
	for i, field := range stored {
		if _, taken := indexes[field.ID]; taken {
			i = ambiguous
		}
		indexes[field.ID] = i
	}
	var picks []column.Pick
	for i := range parent.want.Fields {
		want := &parent.want.Fields[i]
		at := at.child(want.Name)
		child := &node{want: &want.Type, path: at.path, slot: len(picks)}
		parent.children = append(parent.children, child)
		index, found := indexes[want.ID]
		_, constant := p.constants[want.ID]
		var err error
		switch {
		case !found || constant:
			child.filler = column.New(child.want)
			err = p.appendAbsent(child.filler, want, at)
			if err == nil && found && index != ambiguous && !alwaysNull(&stored[index].Type, child.want) {
				pick, needed := p.planComparison(child, &stored[index].Type, at.storedAt(index))
				if needed {
					picks = append(picks, pick)
				}
			}
		case index == ambiguous:
			err = fault.Damaged.Errorf("column %q: the file has two columns with the field id %d, or with names that map to it", at.path, want.ID).
				WithRemedy(rewriteRemedy)
		case alwaysNull(&stored[index].Type, child.want):
			child.filler = null(child.want)
		default:
			var pick column.Pick
			pick, err = p.planStored(child, want.ID, &stored[index].Type, at.storedAt(index))
			picks = append(picks, pick)
		}
		if err != nil {
			return nil, err
		}
		if child.filler != nil && !at.repeated {
			p.noteFilled(want, child.filler, len(at.indexes) == 0)
		}
	}
	return picks, nil
}

func (p *Projection) planStored(n *node, id int, stored *iceberg.Type, at place) (pick column.Pick, err error) {
	pick = pickOf(n, stored, at)
	switch kind := n.want.Kind; {
	case alwaysNull(stored, n.want): // only a member of a list or map, which has to be picked
		n.filler, pick.Children = null(n.want), column.PickAll(stored.Fields)
	case kind == iceberg.Struct && stored.Kind == kind:
		pick.Children, err = p.planStruct(n, stored.Fields, at)
	case kind.IsNested() && stored.Kind == kind:
		pick.Children, err = p.planMembers(n, stored.Fields, at)
	default:
		pick.Children = column.PickAll(stored.Fields)
		n.convert, err = planConversion(stored, n.want, at.path)
		if !at.repeated && kind != iceberg.Variant {
			p.ranges[id] = storedRange(stored, n, at.indexes)
		}
	}
	return pick, err
}

func pickOf(n *node, stored *iceberg.Type, at place) column.Pick {
	return column.Pick{Index: at.indexes[len(at.indexes)-1], Nanos: n.want.Kind.HasNanos() && stored.Kind.IsTimestamp()}
}

// planMembers matches by position: no evolution replaces an element, a key or a
// value, and some writers leave them without ids.
func (p *Projection) planMembers(parent *node, stored []iceberg.Field, at place) ([]column.Pick, error) {
	at.repeated = true
	picks := make([]column.Pick, len(stored))
	for i := range stored {
		want := &parent.want.Fields[i]
		at := at.child(want.Name).storedAt(i)
		child := &node{want: &want.Type, path: at.path, slot: i}
		parent.children = append(parent.children, child)
		p.stored[want.ID] = true
		var err error
		picks[i], err = p.planStored(child, want.ID, &stored[i].Type, at)
		if err != nil {
			return nil, err
		}
	}
	return picks, nil
}

func alwaysNull(stored, want *iceberg.Type) bool {
	return want.Kind == iceberg.Unknown || stored.Kind == iceberg.Unknown && want.Kind != iceberg.Unrecognized
}

func pickedFields(stored []iceberg.Field, picks []column.Pick) []iceberg.Field {
	fields := make([]iceberg.Field, len(picks))
	for i, pick := range picks {
		fields[i] = stored[pick.Index]
		fields[i].Type.Fields = pickedFields(fields[i].Type.Fields, pick.Children)
	}
	return fields
}

func sameFields(stored, want []iceberg.Field) bool {
	return slices.EqualFunc(stored, want, func(a, b iceberg.Field) bool {
		return a.ID == b.ID && a.Name == b.Name && a.Type.Kind == b.Type.Kind && a.Type.Length == b.Type.Length &&
			a.Type.Precision == b.Type.Precision && a.Type.Scale == b.Type.Scale &&
			sameFields(a.Type.Fields, b.Type.Fields)
	})
}
