package search

import (
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"bergfs/iceberg"
	"bergfs/resolver"
)

// plan is the filter, bound to each family of a table's schemas.
type plan struct {
	table   *resolver.Table
	outline *iceberg.FilterOutline
	names   nameBook
	// bindings start with that of the current schema.
	bindings []*binding
	bySchema map[*iceberg.Schema]*binding
	// opensEveryFile is set if a name that the table lacks may have been in a schema that has
	// been removed, or may be in an imported file. Only the data files' own schemas can tell.
	opensEveryFile bool
}

func newPlan(table *resolver.Table, outline *iceberg.FilterOutline) *plan {
	// A mapping that cannot be parsed fails the reading of each file, which says why.
	mapping, _ := iceberg.ParseNameMapping(table.NameMapping)
	p := &plan{table: table, outline: outline, names: nameBook{}, bySchema: map[*iceberg.Schema]*binding{}}
	for _, f := range familiesOf(table) {
		names := f.nameBook(mapping)
		maps.Copy(p.names, names)
		b := bind(f, names, table.Specs, outline)
		p.bindings = append(p.bindings, b)
		for _, schema := range f.schemas {
			p.bySchema[schema] = b
		}
	}
	p.opensEveryFile = len(p.missing()) > 0 && (hasLostSchemas(table) || len(mapping) > 0)
	return p
}

// hasLostSchemas goes by the gaps in the schemas' ids, which count from 0.
func hasLostSchemas(table *resolver.Table) bool {
	return slices.ContainsFunc(table.Schemas, func(s *iceberg.Schema) bool { return s.ID >= len(table.Schemas) })
}

// bindingFor goes by the latest of the snapshots that hold a file.
func (p *plan) bindingFor(snapshots *roaring.Bitmap) *binding {
	if len(p.bindings) == 1 || snapshots.IsEmpty() {
		return p.bindings[0]
	}
	return p.bySchema[p.table.SchemaOf(p.table.Snapshots[snapshots.Maximum()])]
}

// missing returns the filter's names that the table never had.
func (p *plan) missing() []string {
	return slices.DeleteFunc(namesIn(p.outline), func(name string) bool {
		return slices.ContainsFunc(p.bindings, func(b *binding) bool { return b.dimensionsCalled(name, b.names, p.table.Specs) != nil })
	})
}

// canMatch is false if the filter needs a column that the table never had in a fitting type.
func (p *plan) canMatch() bool {
	return slices.ContainsFunc(p.bindings, func(b *binding) bool { return b.canMatch(b.outline) })
}

// readsColumn reports whether the filter needs a column's statistics.
func (p *plan) readsColumn(id int) bool {
	return slices.ContainsFunc(p.bindings, func(b *binding) bool { return slices.Contains(b.ids, id) })
}

func predicatesIn(outline *iceberg.FilterOutline) []*iceberg.FilterOutline {
	if len(outline.Children) == 0 {
		return []*iceberg.FilterOutline{outline}
	}
	var all []*iceberg.FilterOutline
	for _, child := range outline.Children {
		all = append(all, predicatesIn(child)...)
	}
	return all
}

func namesIn(outline *iceberg.FilterOutline) []string {
	var names []string
	for _, predicate := range predicatesIn(outline) {
		if !slices.Contains(names, predicate.Name) {
			names = append(names, predicate.Name)
		}
	}
	return names
}
