package search

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/parallel"
	"bergfs/internal/typo"
	"bergfs/internal/verify/survey"
	"bergfs/resolver"
)

// tablesAtOnce is how many metadata files are loaded side by side.
const tablesAtOnce = 8

// nullDirectory is how a directory's name spells null.
const nullDirectory = "__HIVE_DEFAULT_PARTITION__"

// readFilter takes text that is no filter for the name of a partition directory, as where/ does.
func readFilter(ctx context.Context, options Options, targets []survey.Target) (*iceberg.FilterOutline, error) {
	outline, err := checkedOutline(ctx, options, options.Filter, targets)
	field, value, _ := strings.Cut(options.Filter, "=")
	if err == nil || value == "" || strings.ContainsAny(value, `'" `) {
		return outline, err
	}
	hasField := func(target survey.Target) bool { return isPartitionedBy(ctx, options, target, field) }
	if !slices.ContainsFunc(targets, hasField) {
		return nil, err
	}
	predicate := " = " + quote(resolver.Unescape(value), "'")
	if value == nullDirectory {
		predicate = " is null"
	}
	return checkedOutline(ctx, options, quote(field, `"`)+predicate, targets)
}

func quote(text, mark string) string { return mark + strings.ReplaceAll(text, mark, mark+mark) + mark }

func isPartitionedBy(ctx context.Context, options Options, target survey.Target, field string) bool {
	table, err := load(ctx, options, target)
	isField := func(f iceberg.PartitionField) bool { return f.Name == field }
	return err == nil && slices.ContainsFunc(table.Specs, func(s *iceberg.Spec) bool { return slices.ContainsFunc(s.Fields, isField) })
}

func checkedOutline(ctx context.Context, options Options, text string, targets []survey.Target) (*iceberg.FilterOutline, error) {
	outline, err := iceberg.OutlineFilter(text)
	if err != nil {
		return nil, err
	}
	return outline, checkFilter(ctx, options, outline, targets)
}

// filterFit is how a filter suits the tables.
type filterFit struct {
	// unknown are the filter's names that no table ever had, and known are all that any had.
	unknown []string
	known   map[string]bool
	// applies has the predicates that suit some column, and misfits say why others do not.
	applies      map[*iceberg.FilterOutline]bool
	misfits      []misfit
	isAnswerable bool
}

func (f *filterFit) add(p *plan) {
	missing := p.missing()
	f.unknown = slices.DeleteFunc(f.unknown, func(name string) bool { return !slices.Contains(missing, name) })
	for name := range p.names {
		f.known[name] = true
	}
	for _, b := range p.bindings {
		for predicate := range b.tests {
			f.applies[predicate] = true
		}
		f.misfits = append(f.misfits, b.misfits...)
	}
	f.isAnswerable = f.isAnswerable || p.canMatch()
}

func (f *filterFit) err() error {
	if len(f.unknown) > 0 {
		return unknownColumn(f.unknown[0], slices.Sorted(maps.Keys(f.known)))
	}
	for _, m := range f.misfits {
		if !f.applies[m.predicate] || !f.isAnswerable {
			return m.err
		}
	}
	if !f.isAnswerable {
		return fault.Invalid.Errorf("no table has all the columns that the filter needs").WithRemedy("join the conditions with OR")
	}
	return nil
}

// checkFilter refuses a filter that no table can answer, as a typing error must not read as
// "none". Where a table cannot be read, the search fails for that reason anyway.
func checkFilter(ctx context.Context, options Options, outline *iceberg.FilterOutline, targets []survey.Target) error {
	fit := filterFit{unknown: namesIn(outline), known: map[string]bool{}, applies: map[*iceberg.FilterOutline]bool{}}
	var hasUnreadable atomic.Bool
	planOf := func(ctx context.Context, i int) (*plan, error) {
		table, err := load(ctx, options, targets[i])
		if err == nil {
			return newPlan(table, outline), nil
		}
		if table != nil || !targets[i].IsNoTable(err) {
			hasUnreadable.Store(true)
		}
		return nil, nil
	}
	err := parallel.InOrder(ctx, len(targets), tablesAtOnce, planOf, func(_ context.Context, _ int, p *plan) error {
		if p != nil {
			fit.add(p)
		}
		return nil
	})
	if err != nil || hasUnreadable.Load() {
		return err
	}
	return fit.err()
}

func unknownColumn(name string, known []string) error {
	const shown = 30
	err := fault.Invalid.Errorf("no table that was searched has, or ever had, a column %q", name)
	if nearest := typo.Nearest(name, known); nearest != "" {
		return err.WithRemedy("the nearest name is %s", nearest)
	}
	if len(known) > shown {
		known = append(known[:shown], "and more")
	}
	return err.WithRemedy("the columns are %s", strings.Join(known, ", "))
}
