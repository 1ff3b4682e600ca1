package search

import (
	"slices"

	"bergfs/iceberg"
)

// binding is the filter in one family of schemas. A predicate holds for a row if it holds
// in any column that ever had its name.
type binding struct {
	*family
	outline *iceberg.FilterOutline
	names   nameBook
	// ids are the filter's columns, and tested is a type with just those.
	ids    []int
	tested *iceberg.Type
	// tests has each predicate's columns, starting with the one that has the name now.
	tests   map[*iceberg.FilterOutline][]test
	misfits []misfit
	// widest accepts all that any file can match, and so serves for pruning.
	widest *iceberg.Filter
}

// test is a predicate on one column.
type test struct {
	name   string
	column iceberg.Column
	// onRow leads into the binding's tested type, and onValue takes a bare value.
	onRow, onValue *iceberg.Filter
}

// misfit is a column that a predicate cannot be applied to.
type misfit struct {
	predicate *iceberg.FilterOutline
	column    iceberg.Column
	err       error
	// isHarmless is set if the predicate asks for one text, which the type cannot hold.
	isHarmless bool
}

func bind(f *family, names nameBook, specs []*iceberg.Spec, outline *iceberg.FilterOutline) *binding {
	b := &binding{family: f, outline: outline, names: names, tests: map[*iceberg.FilterOutline][]test{}}
	meanings := map[string][]*iceberg.Dimension{}
	for _, name := range namesIn(outline) {
		meanings[name] = f.dimensionsCalled(name, names, specs)
		for _, dimension := range meanings[name] {
			b.ids = append(b.ids, dimension.Column.ID)
		}
	}
	b.tested = f.typeFor(b.ids)
	for _, predicate := range predicatesIn(outline) {
		for _, dimension := range meanings[predicate.Name] {
			b.addTest(predicate, *dimension)
		}
	}
	b.widest = b.filter(outline, func(tests []test) ([]test, bool) { return tests, true })
	return b
}

func (b *binding) addTest(predicate *iceberg.FilterOutline, dimension iceberg.Dimension) {
	column, _ := findColumn(b.tested, dimension.Column.ID) // The type was made to have it.
	dimension.Column = column
	onRow, err := predicate.Bind(&dimension)
	if err != nil {
		isHarmless := dimension.IsColumn() && asksForOneText(predicate, column)
		b.misfits = append(b.misfits, misfit{predicate: predicate, column: column, err: err, isHarmless: isHarmless})
		return
	}
	bare := dimension
	bare.Column.Indexes = nil
	onValue, _ := predicate.Bind(&bare) // It has just been bound to the same type.
	b.tests[predicate] = append(b.tests[predicate], test{name: predicate.Name, column: column, onRow: onRow, onValue: onValue})
}

func asksForOneText(predicate *iceberg.FilterOutline, column iceberg.Column) bool {
	text := iceberg.Column{Field: &iceberg.Field{Type: iceberg.Type{Kind: iceberg.String}}}
	filter, err := predicate.Bind(iceberg.DimensionOf(text))
	isText := column.Type.Kind.Layout() == iceberg.BytesLayout || column.Type.Kind.Layout() == iceberg.NoLayout
	return err == nil && filter.Op == iceberg.In && len(filter.Values) == 1 && (!isText || column.Type.Kind == iceberg.UUID)
}

func (b *binding) canMatch(outline *iceberg.FilterOutline) bool {
	return holds(outline, func(predicate *iceberg.FilterOutline) bool { return len(b.tests[predicate]) > 0 })
}

// holds combines the answers for an outline's predicates.
func holds(outline *iceberg.FilterOutline, answer func(predicate *iceberg.FilterOutline) bool) bool {
	if len(outline.Children) == 0 {
		return answer(outline)
	}
	count := 0
	for _, child := range outline.Children {
		if holds(child, answer) {
			count++
		}
	}
	return count == len(outline.Children) || count > 0 && outline.Op == iceberg.Or
}

// chooser picks the tests of a predicate that apply to a file. If the file cannot tell,
// the predicate is left out of the filter.
type chooser func(tests []test) (chosen []test, canTell bool)

// filter returns nil if every predicate is left out.
func (b *binding) filter(outline *iceberg.FilterOutline, choose chooser) *iceberg.Filter {
	if len(outline.Children) == 0 {
		chosen, canTell := choose(b.tests[outline])
		if !canTell {
			return nil
		}
		either := &iceberg.Filter{Op: iceberg.Or}
		for _, t := range chosen {
			either.Children = append(either.Children, t.onRow)
		}
		return simplest(either)
	}
	joined := &iceberg.Filter{Op: outline.Op}
	for _, child := range outline.Children {
		if filter := b.filter(child, choose); filter != nil {
			joined.Children = append(joined.Children, filter)
		}
	}
	if len(joined.Children) == 0 {
		return nil
	}
	return simplest(joined)
}

func simplest(junction *iceberg.Filter) *iceberg.Filter {
	if len(junction.Children) == 1 {
		return junction.Children[0]
	}
	return junction
}

// dataFilter suits a data file. Like a query, it takes a column that the file lacks as null
// or as its default. Of the earlier columns with a name, only those that have a value count,
// or IS NULL would match every row.
func (b *binding) dataFilter(has func(id int) bool) *iceberg.Filter {
	return b.filter(b.outline, func(tests []test) ([]test, bool) {
		var chosen []test
		for i, t := range tests {
			if i == 0 || has(t.column.ID) || t.column.InitialDefault != nil {
				chosen = append(chosen, t)
			}
		}
		return chosen, true
	})
}

// partialFilter suits a file that may hold only some columns of its rows. It leaves out the
// predicates on the others, and names those. It is nil if that leaves nothing.
func (b *binding) partialFilter(stores func(id int) bool) (filter *iceberg.Filter, untested []string) {
	canMatch := false
	filter = b.filter(b.outline, func(tests []test) ([]test, bool) {
		chosen := slices.DeleteFunc(slices.Clone(tests), func(t test) bool { return !stores(t.column.ID) })
		if len(tests) > 0 && len(chosen) == 0 {
			untested = append(untested, tests[0].name)
			return nil, false
		}
		canMatch = canMatch || len(chosen) > 0
		return chosen, true
	})
	if !canMatch {
		return nil, nil
	}
	slices.Sort(untested)
	return filter, slices.Compact(untested)
}

// newest returns the schema with the highest id, behind which a reader finds all the names
// for files that have no field ids.
func (f *family) newest() *iceberg.Schema {
	return slices.MaxFunc(f.schemas, func(a, b *iceberg.Schema) int { return a.ID - b.ID })
}
