package rows

import (
	"context"
	"slices"

	"bergfs/iceberg"
	"bergfs/internal/format/column"
)

// shape is a Selection bound to the type of the rows that it applies to. It copies no
// values. A nil shape leaves rows as they are.
type shape struct {
	rowType *iceberg.Type
	columns []shapedColumn
}

// shapedColumn says where a column of the result comes from.
type shapedColumn struct {
	indexes []int
	// fields is nil unless the column is a struct that has lost some.
	fields *shape
}

func (s *Selection) bind(rowType *iceberg.Type) (*shape, error) {
	columns := ColumnsOf(rowType)
	bound := &shape{rowType: &iceberg.Type{Kind: iceberg.Struct}}
	for _, pick := range s.Picks {
		found, err := columns.Find(pick.Ref)
		if err != nil {
			return nil, err
		}
		field := *found.Field
		field.Name = pick.Name
		field.Required = isAlwaysPresent(rowType, found.Indexes)
		bound.add(field, found.Indexes, pick.Without)
	}
	ids := distinctIDs{taken: map[int]bool{}, next: firstCopyID}
	bound.rowType.Fields = ids.renumber(bound.rowType.Fields)
	return bound, nil
}

func (s *shape) add(field iceberg.Field, indexes []int, without []int) {
	shaped := shapedColumn{indexes: indexes}
	if field.Type.Kind == iceberg.Struct && len(without) > 0 {
		shaped.fields = &shape{rowType: &iceberg.Type{Kind: iceberg.Struct}}
		for i, inner := range field.Type.Fields {
			if !slices.Contains(without, inner.ID) {
				shaped.fields.add(inner, []int{i}, without)
			}
		}
		field.Type = *shaped.fields.rowType
	}
	s.rowType.Fields = append(s.rowType.Fields, field)
	s.columns = append(s.columns, shaped)
}

// isAlwaysPresent reports whether a column and all structs around it are required.
func isAlwaysPresent(parent *iceberg.Type, indexes []int) bool {
	for _, i := range indexes {
		if !parent.Fields[i].Required {
			return false
		}
		parent = &parent.Fields[i].Type
	}
	return true
}

// distinctIDs keeps a column that is selected twice from giving a Parquet file one id twice.
type distinctIDs struct {
	taken map[int]bool
	next  int
}

func (d *distinctIDs) renumber(fields []iceberg.Field) []iceberg.Field {
	fields = slices.Clone(fields)
	for i := range fields {
		for d.taken[fields[i].ID] {
			fields[i].ID = d.next
			d.next++
		}
		d.taken[fields[i].ID] = true
		fields[i].Type.Fields = d.renumber(fields[i].Type.Fields)
	}
	return fields
}

// apply returns the shape's columns of some rows.
func (s *shape) apply(rows *column.Vector) *column.Vector {
	result := &column.Vector{Type: s.rowType, Len: rows.Len, Nulls: rows.Nulls}
	for _, shaped := range s.columns {
		values := rows.Descend(shaped.indexes)
		if shaped.fields != nil {
			values = shaped.fields.apply(values)
		}
		result.Children = append(result.Children, values)
	}
	return result
}

// before returns a visitor that gives another one rows of this shape.
func (s *shape) before(visit Visitor) Visitor {
	if s == nil {
		return visit
	}
	return func(ctx context.Context, batch *Batch) error {
		shaped := *batch
		shaped.Rows = s.apply(batch.Rows)
		return visit(ctx, &shaped)
	}
}

// placeOf returns where the result shows a top-level column, if it does so just once.
func (s *shape) placeOf(index int) (place int, isShownOnce bool) {
	if s == nil {
		return index, true
	}
	count := 0
	for i, shaped := range s.columns {
		if shaped.indexes[0] == index {
			place = i
			count++
		}
	}
	return place, count == 1
}
