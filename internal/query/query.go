// Package query leads from a version and a Spec, through a cached plan, to a Source. It
// joins the resolver, which knows which files a version has, to the packages that read them.
package query

import (
	"bergfs/cache"
	"bergfs/iceberg"
	"bergfs/internal/rowdiff"
	"bergfs/internal/rows"
	"bergfs/internal/sorted"
	"bergfs/resolver"
)

// Spec says which rows a view shows, and in what shape. The zero value shows all.
type Spec struct {
	// Filter may be nil.
	Filter *iceberg.Filter
	// By are the columns that pair a delete and an insert into an update, in a diff.
	By []iceberg.Column
	// Blame may be nil.
	Blame *Blame
	// Split may be nil.
	Split *Split
	// Select is nil for all columns.
	Select *rows.Selection
	// Order is nil for the table's own.
	Order rows.Order
	// Limit is nil for all rows.
	Limit *int64
}

// IsShaped reports whether a step does more than choose rows by their values.
func (s Spec) IsShaped() bool {
	return s.Select != nil || s.Order != nil || s.Limit != nil || s.Blame != nil
}

func (s Spec) limit() int64 {
	if s.Limit == nil {
		return rows.NoLimit
	}
	return *s.Limit
}

// key must cover every field, as plans and whole files are cached under it.
func (s Spec) key() string {
	values := []any{s.Filter, s.Blame.key(), s.Split.key(), s.Select.Key(), s.Order.Key(), s.limit()}
	for _, column := range s.By {
		values = append(values, column.ID)
	}
	return rows.Digest(values...)
}

// Scope tells apart the names under which one table can be reached. A plan reads with
// the access that was granted to its name, so no other scope shares it.
type Scope uint64

// Options configure a Planner.
type Options struct {
	Memory *cache.Memory
	Lists  *sorted.Store
	Rows   *rows.Engine
	Differ *rowdiff.Differ
}

// Planner makes queries. It is safe for concurrent use.
type Planner struct{ options Options }

// NewPlanner reads nothing.
func NewPlanner(options Options) *Planner { return &Planner{options: options} }

// DatasetOf returns what the row engine needs to read a version's files.
func DatasetOf(version *resolver.Version) rows.Dataset {
	return rows.Dataset{
		Identity:    version.Files.Identity,
		Schema:      version.Schema,
		Definitions: version.Definitions,
		NameMapping: version.NameMapping,
		Store:       version.Files,
	}
}
