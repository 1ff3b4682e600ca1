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
	"maps"
	"slices"
	"strings"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/parallel"
	"bergfs/internal/rows"
	"bergfs/internal/verify/survey"
	"bergfs/resolver"
)

// tablesAtOnce is how many metadata files are loaded side by side.
const tablesAtOnce = 8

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
	// Nearest returns the known name that a typed one most resembles, or "".
	Nearest func(typed string, known []string) string
}

// Run searches one table after another. What cannot be read is in the outcomes.
func Run(ctx context.Context, options Options, printer Printer) (Summary, error) {
	summary := Summary{Orphans: options.Orphans}
	outline, err := iceberg.OutlineFilter(options.Filter)
	if err != nil {
		return summary, err
	}
	targets, err := survey.Targets(ctx, options.Resolver, options.Table != "", options.Names)
	if err != nil {
		return summary, err
	}
	if err := checkFilter(ctx, options, outline, targets); err != nil {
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

// fit is how a filter suits one table.
type fit struct {
	// unreadable is set if that is not known.
	unreadable bool
	names      []string
	// missing are the filter's names that the table never had.
	missing      []string
	isSearchable bool
	err          error
}

func fitOf(ctx context.Context, options Options, outline *iceberg.FilterOutline, target survey.Target) fit {
	table, err := load(ctx, options, target)
	if table == nil && target.IsNoTable(err) {
		return fit{missing: namesIn(outline)}
	}
	if err != nil {
		return fit{unreadable: true}
	}
	p := newPlan(table, outline)
	return fit{names: slices.Collect(maps.Keys(p.names)), missing: p.missing(), isSearchable: p.canMatch(), err: p.misfit()}
}

// checkFilter refuses a filter that no table can answer, as a typing error must not read as
// "none". Where a table cannot be read, the search fails for that reason anyway.
func checkFilter(ctx context.Context, options Options, outline *iceberg.FilterOutline, targets []survey.Target) error {
	unknown := namesIn(outline)
	known := map[string]bool{}
	var misfit error
	isAnswerable := false
	isCertain := true
	err := parallel.InOrder(ctx, len(targets), tablesAtOnce,
		func(ctx context.Context, i int) (fit, error) { return fitOf(ctx, options, outline, targets[i]), nil },
		func(_ context.Context, _ int, f fit) error {
			isCertain = isCertain && !f.unreadable
			isAnswerable = isAnswerable || f.isSearchable
			misfit = cmp.Or(misfit, f.err)
			unknown = slices.DeleteFunc(unknown, func(name string) bool { return !slices.Contains(f.missing, name) })
			for _, name := range f.names {
				known[name] = true
			}
			return nil
		})
	switch {
	case err != nil || !isCertain:
		return err
	case len(unknown) > 0:
		return unknownColumn(options, unknown[0], slices.Sorted(maps.Keys(known)))
	case isAnswerable:
		return nil
	case misfit != nil:
		return misfit
	}
	return fault.Invalid.Errorf("no table has all the columns that the filter needs").WithRemedy("join the conditions with OR")
}

func unknownColumn(options Options, name string, known []string) error {
	const shown = 30
	err := fault.Invalid.Errorf("no table that was searched has, or ever had, a column %q", name)
	if nearest := options.Nearest(name, known); nearest != "" {
		return err.WithRemedy("the nearest name is %s", nearest)
	}
	if len(known) > shown {
		known = append(known[:shown], "and more")
	}
	return err.WithRemedy("the columns are %s", strings.Join(known, ", "))
}
