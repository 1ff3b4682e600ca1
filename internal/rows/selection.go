package rows

import (
	"slices"

	"bergfs/iceberg"
	"bergfs/internal/fault"
)

// firstCopyID starts the field ids of the columns that a selection shows a second time. It
// is above the ids of any table, and below those that the spec reserves.
const firstCopyID = 1 << 30

// Ref is a column outside lists and maps, by its field id.
type Ref struct {
	ID int
	// Path words errors, and chooses among columns that share an id, as a diff's own do.
	Path string
}

// RefOf refers to a column of a schema.
func RefOf(column iceberg.Column) Ref { return Ref{ID: column.ID, Path: column.Path} }

// Pick is one column of a Selection.
type Pick struct {
	Ref
	// Name is what the column is called in the result.
	Name string
	// Without are the ids of the fields that are left out of a struct.
	Without []int
}

// PicksOf picks some top-level columns under their own names.
func PicksOf(fields []iceberg.Field) []Pick {
	picks := make([]Pick, len(fields))
	for i, field := range fields {
		picks[i] = Pick{Ref: Ref{ID: field.ID, Path: field.Name}, Name: field.Name}
	}
	return picks
}

// Selection is the columns of a view, in order. A nil one stands for all columns.
type Selection struct {
	Picks []Pick
	// Removed are the ids that were asked to be left out. Picks allow for them already.
	Removed []int
}

// Key tells the selection from all others.
func (s *Selection) Key() string {
	if s == nil {
		return ""
	}
	values := []any{s.Removed}
	for _, pick := range s.Picks {
		values = append(values, pick.ID, pick.Path, pick.Name, pick.Without)
	}
	return Digest(values...)
}

// TypeOf returns the shape that the selection gives to rows of a type.
func (s *Selection) TypeOf(rowType *iceberg.Type) (*iceberg.Type, error) {
	if s == nil {
		return rowType, nil
	}
	shape, err := s.bind(rowType)
	if err != nil {
		return nil, err
	}
	return shape.rowType, nil
}

// Locate returns the indexes that lead to a column in the selected shape, if it is there.
func (s *Selection) Locate(rowType *iceberg.Type, ref Ref) ([]int, bool) {
	selected, err := s.TypeOf(rowType)
	if err != nil {
		return nil, false
	}
	column, err := ColumnsOf(selected).Find(ref)
	return column.Indexes, err == nil
}

// Columns are those of a struct type outside lists and maps, each parent before its fields.
type Columns struct {
	All  []iceberg.Column
	byID map[int][]iceberg.Column
}

// ColumnsOf indexes a struct type.
func ColumnsOf(rowType *iceberg.Type) *Columns {
	columns := &Columns{byID: map[int][]iceberg.Column{}}
	columns.add(rowType.Fields, "", nil)
	return columns
}

func (c *Columns) add(fields []iceberg.Field, prefix string, parent []int) {
	for i := range fields {
		column := iceberg.Column{Field: &fields[i], Path: prefix + fields[i].Name, Indexes: append(slices.Clip(parent), i)}
		c.All = append(c.All, column)
		c.byID[column.ID] = append(c.byID[column.ID], column)
		if column.Type.Kind == iceberg.Struct {
			c.add(column.Type.Fields, column.Path+".", column.Indexes)
		}
	}
}

// Find returns the column that a Ref means.
func (c *Columns) Find(ref Ref) (iceberg.Column, error) {
	candidates := c.byID[ref.ID]
	if len(candidates) == 1 {
		return candidates[0], nil
	}
	for _, column := range candidates {
		if column.Path == ref.Path {
			return column, nil
		}
	}
	return iceberg.Column{}, fault.Invalid.Errorf("this version has no column %q (field id %d)", ref.Path, ref.ID).
		WithRemedy("if the column was dropped, stop naming it, or read an earlier version")
}
