package rowdiff

import (
	"cmp"
	"context"
	"slices"

	"bergfs/iceberg"
	"bergfs/internal/memory"
	"bergfs/internal/parallel"
	"bergfs/internal/rows"
)

// Comparison is the rows of two sides, whose difference is one part of a source.
type Comparison struct {
	// Pairs may leave out the parts that both sides have.
	Pairs []Pair
	// Workers is how many pairs to read at once.
	Workers int
	// Commit labels the changes, if the layout is Labelled.
	Commit *iceberg.Snapshot
	// History, if set, takes the place of Pairs. Commit is then the first in the output.
	History *History
	// Left and Right bring each side's parts into the layout's RowType. Either may be nil.
	Left, Right Adapter
	// IsMostlyEqual says that most rows are likely to be on both sides. A large comparison
	// is then read twice, so that those need not be sorted.
	IsMostlyEqual bool
	// Census lets a check of the keys find duplicates among rows that did not change. It
	// may be nil if there are no such rows.
	Census Census
}

// Adapter gives the rows of a part another type. The result's key must cover that.
type Adapter interface {
	Adapt(part rows.Part) rows.Part
}

func adapt(adapter Adapter, part rows.Part) rows.Part {
	if adapter == nil || part == nil {
		return part
	}
	return adapter.Adapt(part)
}

// read gives the rows of the left side to one consumer, and of the right to another.
func (c *Comparison) read(ctx context.Context, removed, added rows.Consumer) error {
	return parallel.Each(ctx, len(c.Pairs), c.Workers, func(ctx context.Context, i int) error {
		left, right, err := rows.WithoutSharedRows(ctx, c.Pairs[i].Left, c.Pairs[i].Right)
		if err != nil {
			return err
		}
		if err := readPart(ctx, adapt(c.Left, left), removed); err != nil {
			return err
		}
		return readPart(ctx, adapt(c.Right, right), added)
	})
}

// readPart reads a part, which may be nil.
func readPart(ctx context.Context, part rows.Part, consumer rows.Consumer) error {
	if part == nil {
		return nil
	}
	return part.Read(ctx, consumer)
}

func (c *Comparison) isEmpty() bool {
	return len(c.Pairs) == 0 && (c.History == nil || len(c.History.Files) == 0)
}

// Pair is a part of each side, one of which may be nil. All rows are compared with all,
// however they are paired, but two parts of one data file are read only where their
// deletes differ.
type Pair struct{ Left, Right rows.Part }

// Between compares all rows of two sources that have the same schema.
func Between(left, right rows.Source) *Comparison {
	comparison := &Comparison{Workers: max(left.Workers(), right.Workers())}
	for i := range left.Len() {
		comparison.Pairs = append(comparison.Pairs, Pair{Left: left.Part(i)})
	}
	for i := range right.Len() {
		comparison.Pairs = append(comparison.Pairs, Pair{Right: right.Part(i)})
	}
	return comparison
}

// Len makes a comparison the Series of itself alone.
func (c *Comparison) Len() int { return 1 }

// Comparison implements Series.
func (c *Comparison) Comparison(context.Context, int) (*Comparison, error) { return c, nil }

// Account implements Series.
func (c *Comparison) Account() *memory.Account { return nil }

// estimate counts the data file of a pair once.
func (c *Comparison) estimate() rows.Estimate {
	// No manifest's claim may overflow the sum.
	const maxPartRows = 1 << 32
	var total rows.Estimate
	add := func(estimate rows.Estimate) {
		estimate.Rows = min(estimate.Rows, maxPartRows)
		total = total.Add(estimate)
	}
	for _, pair := range c.Pairs {
		add(cmp.Or(pair.Left, pair.Right).Estimate())
	}
	if c.History != nil {
		for _, file := range c.History.Files {
			add(file.Estimate())
		}
	}
	return total
}

// OptionalFields returns a type in which no field is required but the keys of maps. It
// lets one side's schema read files from before, or after, a column.
func OptionalFields(t iceberg.Type) iceberg.Type {
	t.Fields = slices.Clone(t.Fields)
	for i := range t.Fields {
		field := &t.Fields[i]
		field.Required = t.Kind == iceberg.Map && i == 0
		field.Type = OptionalFields(field.Type)
	}
	return t
}
