package compare

import (
	"context"
	"slices"

	"bergfs/iceberg"
	"bergfs/internal/query"
	"bergfs/internal/rowdiff"
	"bergfs/internal/rows"
)

// census is the rowdiff.Census that reads the right view's keys, in their paired types.
type census struct {
	view *query.Rows
	// by are the key's columns as the view has them.
	by []iceberg.Column
	// conversion takes a row of just those columns.
	conversion *conversion
}

// newCensus is given a view's type and conversion, and a key in the paired type.
func newCensus(view *query.Rows, viewType *iceberg.Type, whole *conversion, by []iceberg.Column) *census {
	c := &census{view: view, conversion: &conversion{to: iceberg.Type{Kind: iceberg.Struct}}}
	columns := rows.ColumnsOf(viewType).All
	for i, key := range by {
		step := fieldConversion{conversion: whole}
		var indexes []int
		for _, index := range key.Indexes {
			step = step.fields[index]
			indexes = append(indexes, step.index)
		}
		own := slices.IndexFunc(columns, func(column iceberg.Column) bool { return slices.Equal(column.Indexes, indexes) })
		c.by = append(c.by, columns[own])
		c.conversion.to.Fields = append(c.conversion.to.Fields, *key.Field)
		c.conversion.fields = append(c.conversion.fields, fieldConversion{index: i, conversion: step.conversion})
	}
	return c
}

// Key is "", as a diff of two views is never cached.
func (c *census) Key() string { return "" }

func (c *census) Keys(ctx context.Context, spans []*rowdiff.Span) (rows.Source, error) {
	spans = slices.Clone(spans)
	for i, key := range c.by {
		if key.Type.String() != c.conversion.to.Fields[i].Type.String() {
			// The span's values are in a type that the view's filter cannot take.
			spans[i] = nil
		}
	}
	source, err := c.view.Keys(ctx, c.by, spans)
	if err != nil {
		return nil, err
	}
	return &adaptedSource{Source: source, adapter: adapter{conversion: c.conversion}}, nil
}

type adaptedSource struct {
	rows.Source
	adapter adapter
}

func (s *adaptedSource) Schema() *iceberg.Type { return &s.adapter.conversion.to }

func (s *adaptedSource) Part(i int) rows.Part { return s.adapter.Adapt(s.Source.Part(i)) }
