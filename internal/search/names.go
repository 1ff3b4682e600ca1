package search

import (
	"maps"
	"slices"
	"strings"

	"bergfs/iceberg"
)

// nameBook has, for each dotted name, the ids that ever had it. The latest comes first.
type nameBook map[string][]int

func (f *family) nameBook(mapping iceberg.NameMapping) nameBook {
	book := nameBook{}
	for _, schema := range f.schemas {
		for _, column := range schema.Columns() {
			if !column.Repeated {
				book.add(column.Path, column.ID)
			}
		}
	}
	all := &iceberg.Type{Kind: iceberg.Struct, Fields: f.fields}
	book.addMapped(all, mapping, "")
	return book
}

func (b nameBook) add(name string, id int) {
	if !slices.Contains(b[name], id) {
		b[name] = append(b[name], id)
	}
}

// addMapped adds the names by which imported files store the columns.
func (b nameBook) addMapped(all *iceberg.Type, mapping iceberg.NameMapping, prefix string) {
	for _, field := range mapping {
		if field.ID == nil {
			continue
		}
		if _, found := findColumn(all, *field.ID); !found {
			continue
		}
		for _, name := range field.Names {
			b.add(prefix+name, *field.ID)
			b.addMapped(all, field.Fields, prefix+name+".")
		}
	}
}

// idsOf ignores letter case, since a column that differs only in that may hold a copy too.
func (b nameBook) idsOf(name string) []int {
	ids := slices.Clone(b[name])
	for _, other := range slices.Sorted(maps.Keys(b)) {
		if !strings.EqualFold(other, name) {
			continue
		}
		for _, id := range b[other] {
			if !slices.Contains(ids, id) {
				ids = append(ids, id)
			}
		}
	}
	return ids
}

// dimensionsCalled returns the columns that ever had a name, or else the partition fields.
func (f *family) dimensionsCalled(name string, names nameBook, specs []*iceberg.Spec) []*iceberg.Dimension {
	all := &iceberg.Type{Kind: iceberg.Struct, Fields: f.fields}
	var dimensions []*iceberg.Dimension
	for _, id := range names.idsOf(name) {
		if column, found := findColumn(all, id); found {
			dimensions = append(dimensions, iceberg.DimensionOf(column))
		}
	}
	if dimensions != nil {
		return dimensions
	}
	for _, spec := range slices.Backward(specs) {
		for _, schema := range f.schemas {
			field, err := iceberg.FindDimension(name, schema, []*iceberg.Spec{spec})
			if err != nil {
				continue
			}
			isSame := func(d *iceberg.Dimension) bool { return d.String() == field.String() }
			if !slices.ContainsFunc(dimensions, isSame) {
				dimensions = append(dimensions, field)
			}
			break
		}
	}
	return dimensions
}
