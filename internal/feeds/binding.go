package feeds

import (
	"context"
	"slices"
	"strconv"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/query"
	"bergfs/internal/rows"
	"bergfs/resolver"
)

// star stands for "*" in a bound selection, as each version has other columns.
var star = iceberg.Field{ID: iceberg.NoID, Name: "*", Type: iceberg.Type{Kind: iceberg.Boolean}}

// binding is a definition with its names turned into the field ids of one table.
type binding struct {
	*definition
	// identity is that of the table. Another table of its name has other ids.
	identity string
	// schemas are where names were looked up, in that order.
	schemas []*iceberg.Schema
	// named is the schema that the feed gives, or nil.
	named *iceberg.Schema

	picks      *rows.Selection
	sortKeys   rows.Order
	keyColumns []rows.Ref
	// filter and splitter may be nil.
	filter, splitter *phrase
	// needs are all the columns that the feed names.
	needs []need
	// assumptions tell of names that have belonged to two columns, and are taken for the present one.
	assumptions []error
}

// need is a column, and the setting that names it.
type need struct {
	rows.Ref
	by setting
}

func bind(ctx context.Context, d *definition, table *resolver.Table) (*binding, error) {
	b := &binding{definition: d, identity: table.Files.Identity, schemas: newestFirst(table)}
	for _, step := range []func(context.Context, *resolver.Table) error{b.bindSchema, b.bindSelection, b.bindOrder, b.bindKey, b.bindFilter, b.bindSplit} {
		if err := step(ctx, table); err != nil {
			return nil, err
		}
	}
	for _, need := range b.needs {
		if err := b.checkUnambiguous(need, table); err != nil {
			return nil, err
		}
	}
	return b, nil
}

func newestFirst(table *resolver.Table) []*iceberg.Schema {
	schemas := slices.Clone(table.Schemas)
	slices.SortFunc(schemas, func(a, b *iceberg.Schema) int { return b.ID - a.ID })
	return withFirst(schemas, table.CurrentSchema)
}

func withFirst(schemas []*iceberg.Schema, first *iceberg.Schema) []*iceberg.Schema {
	others := slices.DeleteFunc(schemas, func(s *iceberg.Schema) bool { return s.ID == first.ID })
	return slices.Insert(others, 0, first)
}

func (b *binding) bindSchema(_ context.Context, table *resolver.Table) error {
	if !b.schema.isSet() {
		return nil
	}
	id, err := strconv.Atoi(b.schema.text)
	if err != nil || table.Schema(id) == nil {
		return b.schema.refuse(fault.Invalid.Errorf("unknown schema %q", b.schema.text).
			WithRemedy("give a schema-id from the table's metadata.json; the current one is %d", table.CurrentSchema.ID))
	}
	b.named = table.Schema(id)
	b.schemas = withFirst(b.schemas, b.named)
	return nil
}

// namesWithStar leaves "*" open, unless the feed gives the schema whose columns it means.
func (b *binding) namesWithStar(later ...*iceberg.Schema) query.Names {
	names := query.NamesOf(slices.Concat(b.schemas, later)...)
	if b.named == nil {
		names.Types = slices.Insert(names.Types, 0, &iceberg.Type{Kind: iceberg.Struct, Fields: []iceberg.Field{star}})
	}
	return names
}

func (b *binding) parseSelection(later ...*iceberg.Schema) (*rows.Selection, error) {
	text := star.Name
	if b.selection.isSet() {
		text = b.selection.text
	}
	return query.ParseSelection(text, b.namesWithStar(later...))
}

func (b *binding) bindSelection(context.Context, *resolver.Table) (err error) {
	b.picks, err = b.parseSelection()
	if err != nil {
		return b.selection.refuse(err)
	}
	namedBy := b.selection
	if !namedBy.isSet() {
		namedBy = b.schema
	}
	for _, pick := range b.picks.Picks {
		if pick.ID != star.ID {
			b.needs = append(b.needs, need{Ref: pick.Ref, by: namedBy})
		}
	}
	return nil
}

func (b *binding) bindOrder(context.Context, *resolver.Table) (err error) {
	if !b.order.isSet() {
		return nil
	}
	b.sortKeys, err = query.ParseOrder(b.order.text, query.NamesOf(b.schemas...))
	if err != nil {
		return b.order.refuse(err)
	}
	for _, key := range b.sortKeys {
		b.needs = append(b.needs, need{Ref: key.Ref, by: b.order})
	}
	return nil
}

func (b *binding) bindKey(context.Context, *resolver.Table) error {
	if !b.key.isSet() {
		return nil
	}
	columns, err := query.ParseSelection(b.key.text, query.NamesOf(b.schemas...))
	if err != nil {
		return b.key.refuse(fault.Invalid.Errorf("key %q does not name columns of the table", b.key.text).WithRemedy("%s", fault.Remedy(err)))
	}
	for _, column := range columns.Picks {
		b.keyColumns = append(b.keyColumns, column.Ref)
		b.needs = append(b.needs, need{Ref: column.Ref, by: b.key})
	}
	return nil
}

func (b *binding) bindFilter(ctx context.Context, table *resolver.Table) (err error) {
	b.filter, err = b.bindPhrase(ctx, table, b.where, columnsOfFilter)
	return err
}

func (b *binding) bindSplit(ctx context.Context, table *resolver.Table) (err error) {
	b.splitter, err = b.bindPhrase(ctx, table, b.split, columnsOfSplit)
	return err
}

// lacking returns a column of the feed that a schema does not have.
func (b *binding) lacking(schema *iceberg.Schema) (need, bool) {
	for _, n := range b.needs {
		if _, isThere := schema.Column(n.ID); !isThere {
			return n, true
		}
	}
	return need{}, false
}
