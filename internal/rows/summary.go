package rows

import (
	"bytes"
	"context"
	"math"
	"sync"

	"bergfs/iceberg"
	"bergfs/internal/format/column"
	"bergfs/internal/parallel"
)

// Summary sums up a source's rows.
type Summary struct {
	Rows int64
	// Columns have the fields of structs too, each after its struct.
	Columns []ColumnSummary
}

// ColumnSummary sums up one column's values.
type ColumnSummary struct {
	iceberg.Column
	Nulls int64
	// Minimum and Maximum are null if all values are, or if the type has no order.
	Minimum, Maximum iceberg.Value
}

// Summarize reads all rows, as stored statistics are only bounds, and cover deleted rows.
func Summarize(ctx context.Context, source Source) (*Summary, error) {
	summarizer := &summarizer{columns: ColumnsOf(source.Schema()).All}
	for _, column := range summarizer.columns {
		summarizer.total.Columns = append(summarizer.total.Columns, ColumnSummary{Column: column})
	}
	err := parallel.Each(ctx, source.Len(), source.Workers(), func(ctx context.Context, i int) error {
		return source.Part(i).Read(ctx, summarizer)
	})
	return &summarizer.total, err
}

// summarizer is the Consumer of all parts.
type summarizer struct {
	columns []iceberg.Column

	mu    sync.Mutex
	total Summary
}

func (s *summarizer) Needs() Needs        { return Needs{Parallel: true} }
func (s *summarizer) NewVisitor() Visitor { return s.add }
func (s *summarizer) Finish() error       { return nil }

func (s *summarizer) add(_ context.Context, batch *Batch) error {
	found := make([]ColumnSummary, len(s.columns))
	for i, column := range s.columns {
		found[i] = summarize(batch.Rows.Descend(column.Indexes), batch.Selected)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.total.Rows += int64(len(batch.Selected))
	for i := range found {
		s.total.Columns[i].merge(&found[i])
	}
	return nil
}

func (c *ColumnSummary) merge(other *ColumnSummary) {
	c.Nulls += other.Nulls
	if !other.Minimum.Valid {
		return
	}
	if !c.Minimum.Valid || isLess(other.Minimum, c.Minimum) {
		c.Minimum = other.Minimum
	}
	if !c.Maximum.Valid || isLess(c.Maximum, other.Maximum) {
		c.Maximum = other.Maximum
	}
}

func isLess(a, b iceberg.Value) bool { return a.Compare(b) < 0 || isLessFloat(a.Float, b.Float) }

// isLessFloat puts -0 before 0, so that the result does not depend on which came first.
func isLessFloat(a, b float64) bool {
	if a == b {
		return math.Signbit(a) && !math.Signbit(b)
	}
	return iceberg.CompareFloats(a, b) < 0
}

func summarize(values *column.Vector, selected []int32) (summary ColumnSummary) {
	isLessRow := rowOrder(values)
	least := -1
	greatest := -1
	for _, index := range selected {
		row := int(index)
		switch {
		case values.IsNull(row):
			summary.Nulls++
		case isLessRow == nil:
		case least < 0:
			least = row
			greatest = row
		case isLessRow(row, least):
			least = row
		case isLessRow(greatest, row):
			greatest = row
		}
	}
	if least >= 0 {
		summary.Minimum = values.Value(least)
		summary.Maximum = values.Value(greatest)
	}
	return summary
}

// rowOrder returns nil for a type that has no order.
func rowOrder(v *column.Vector) func(a, b int) bool {
	switch v.Type.Kind {
	case iceberg.Float, iceberg.Double:
		return func(a, b int) bool { return isLessFloat(v.Floats[a], v.Floats[b]) }
	case iceberg.Decimal:
		return func(a, b int) bool { return v.Decimals[a].Compare(v.Decimals[b]) < 0 }
	case iceberg.String, iceberg.UUID, iceberg.Fixed, iceberg.Binary:
		return func(a, b int) bool { return bytes.Compare(v.Bytes(a), v.Bytes(b)) < 0 }
	}
	if v.Type.Kind.Layout() == iceberg.IntLayout {
		return func(a, b int) bool { return v.Ints[a] < v.Ints[b] }
	}
	return nil
}
