// Package search finds every stored copy of the rows that match a filter: in all retained
// snapshots, behind deletes, in dropped columns, in delete files, in manifests and in
// orphans. It says what holds each copy, and what would remove it.
//
// A table is searched in three steps. Its manifests give each file once, with the set of
// snapshots that hold it. The data files that may match are read. Then the delete files
// are read, both for their own values and to learn which snapshots hide each match.
package search

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"bergfs/internal/rows"
	"bergfs/internal/verify/survey"
	"bergfs/resolver"
)

// Options say what to look for, and with what.
type Options struct {
	Resolver *resolver.Resolver
	Rows     *rows.Engine
	// Table names the source, if that is just one table.
	Table string
	// Names are tables and namespaces. Without any, all tables are searched.
	Names  []string
	Filter string
	// Orphans also searches the files in a table's directory that no snapshot holds.
	Orphans bool
	// Memory is about how many bytes of matches are worked on at once.
	Memory int64
	// Mask hides the secrets in an error.
	Mask func(string) string
}

// Run searches one table after another. What cannot be read is in the outcomes.
func Run(ctx context.Context, options Options, printer Printer) (Summary, error) {
	summary := Summary{Orphans: options.Orphans}
	targets, err := survey.Targets(ctx, options.Resolver, options.Table != "", options.Names)
	if err != nil {
		return summary, err
	}
	outline, err := readFilter(ctx, options, targets)
	if err != nil {
		return summary, err
	}
	for _, target := range targets {
		table, err := load(ctx, options, target)
		if table == nil && target.IsNoTable(err) {
			continue
		}
		s := &tableSearch{Options: options, table: table, printer: printer}
		s.outcome.Table = cmp.Or(options.Table, target.Name.String())
		if err == nil {
			err = s.run(ctx, outline)
		}
		if fatal := cmp.Or(ctx.Err(), s.printErr); fatal != nil {
			return summary, fatal
		}
		if err != nil {
			s.addGap("", err)
		}
		slices.SortStableFunc(s.outcome.Gaps, func(a, b Gap) int { return strings.Compare(a.File, b.File) })
		summary.add(&s.outcome)
		if err := printer.Table(&s.outcome); err != nil {
			return summary, err
		}
	}
	return summary, nil
}

// load returns a table that cannot be read along with the cause.
func load(ctx context.Context, options Options, target survey.Target) (*resolver.Table, error) {
	if target.Err != nil {
		return nil, target.Err
	}
	table, err := options.Resolver.Table(ctx, target.Name)
	if err != nil {
		return nil, err
	}
	return table, table.Err
}
