package render

import (
	"context"
	"iter"

	"bergfs/iceberg"
	"bergfs/internal/parallel"
	"bergfs/internal/render/encode"
	"bergfs/internal/rows"
)

// lineCounter lays out one part as CSV and as JSON Lines at once, and writes neither.
type lineCounter struct {
	schema *iceberg.Type
	// trustsStatistics lets it leave out the columns whose values are all of one length.
	trustsStatistics bool

	// eachRow is what every row takes apart from the columns that are counted.
	eachRow   encode.Lengths
	isOmitted []bool

	turns      parallel.Turns
	csv, jsonl layout
}

var _ rows.Skimmer = (*lineCounter)(nil)

func newLineCounter(schema *iceberg.Type, trustsStatistics bool) *lineCounter {
	return &lineCounter{
		schema:           schema,
		trustsStatistics: trustsStatistics,
		eachRow:          encode.FrameLengths(schema),
		isOmitted:        make([]bool, len(schema.Fields)),
	}
}

func (c *lineCounter) Needs() rows.Needs { return rows.Needs{Parallel: true} }

func (c *lineCounter) Finish() error { return nil }

func (c *lineCounter) Omits(column int, ranges iter.Seq[iceberg.Range]) bool {
	if !c.trustsStatistics {
		return false
	}
	var common *encode.Lengths
	for known := range ranges {
		lengths, isSettled := encode.SettledLengths(&c.schema.Fields[column].Type, known)
		if !isSettled || common != nil && lengths != *common {
			return false
		}
		common = &lengths
	}
	if common == nil {
		return false
	}
	c.eachRow = c.eachRow.Plus(*common)
	c.isOmitted[column] = true
	return true
}

func (c *lineCounter) NewVisitor() rows.Visitor {
	counter := new(encode.Counter)
	return func(ctx context.Context, batch *rows.Batch) error {
		total := c.eachRow.Times(len(batch.Selected))
		for i, values := range batch.Rows.Children {
			if c.isOmitted[i] {
				continue
			}
			lengths, err := counter.Count(values, batch.Selected)
			if err != nil {
				return batch.Blame(err)
			}
			total = total.Plus(lengths)
		}
		return c.turns.Take(ctx, batch.Number, func() error {
			c.csv.add(batch.Position, total.CSV)
			c.jsonl.add(batch.Position, total.JSONL)
			return nil
		})
	}
}
