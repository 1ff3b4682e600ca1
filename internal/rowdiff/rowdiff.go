// Package rowdiff finds the rows that differ between two sides, and is the Source of
// those changes. It takes the multiset difference, so rows that only moved cancel out.
// Each side is made of parts, which may belong to any table.
package rowdiff

import (
	"context"
	"fmt"
	"runtime"

	"bergfs/cache"
	"bergfs/iceberg"
	"bergfs/internal/memory"
	"bergfs/internal/rows"
)

// Options configure a Differ.
type Options struct {
	// Disk takes the rows that do not fit in the sorting budget.
	Disk    *cache.Disk
	Budgets memory.Budgets
}

// Differ is safe for concurrent use.
type Differ struct{ options Options }

// New starts nothing.
func New(options Options) *Differ { return &Differ{options: options} }

// Series is the comparisons whose changes follow one another in a source: one for a
// plain diff, and one a commit for a changelog.
type Series interface {
	Len() int
	// Comparison may be asked for many times. Its result is not kept.
	Comparison(ctx context.Context, i int) (*Comparison, error)
	// Account holds the memory that the series keeps alive. It may be nil.
	Account() *memory.Account
}

// Layout says what the changes look like.
type Layout struct {
	// RowType is the schema of the parts on both sides.
	RowType *iceberg.Type
	// By are the columns that pair a delete and an insert into an update. There may be none.
	By []iceberg.Column
	// ChecksKeys makes the changes fail if a key that changed names several rows of a side.
	// It needs a series without a History.
	ChecksKeys bool
	// Labelled adds the columns of each comparison's Commit.
	Labelled bool
	// Hidden counts the last columns of RowType, which are there only for By and are not shown.
	Hidden int
}

// shown returns the type of the columns that are compared.
func (l Layout) shown() iceberg.Type {
	shown := *l.RowType
	shown.Fields = shown.Fields[:len(shown.Fields)-l.Hidden]
	return shown
}

// Source returns the changes of a series, with a part for each comparison. The key must
// cover both the series and the layout. It reads nothing.
func (d *Differ) Source(key string, series Series, layout Layout) rows.Source {
	columns := newChangeColumns(layout)
	if series.Len() == 0 {
		return rows.Single(key, &columns.schema, rows.EmptyPart{})
	}
	return &source{options: d.options, key: key, series: series, columns: columns}
}

type source struct {
	options Options
	key     string
	series  Series
	columns *changeColumns
}

func (s *source) Schema() *iceberg.Type    { return &s.columns.schema }
func (s *source) Key() string              { return s.key }
func (s *source) Len() int                 { return s.series.Len() }
func (s *source) Part(i int) rows.Part     { return &part{source: s, index: i} }
func (s *source) Estimate() rows.Estimate  { return rows.Estimate{Accuracy: rows.Unknown} }
func (s *source) Workers() int             { return runtime.GOMAXPROCS(0) + 1 }
func (s *source) Account() *memory.Account { return s.series.Account() }

// PartName returns names that sort in the order of the parts.
func (s *source) PartName(i, _ int) (string, error) {
	return fmt.Sprintf("%09d-%s", i, s.key), nil
}
