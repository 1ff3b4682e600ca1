// Package survey finds the tables that a command is to work on, and the files in a
// table's directory.
package survey

import (
	"context"
	"errors"
	"slices"
	"strings"

	"bergfs/internal/catalog"
	"bergfs/internal/fault"
	"bergfs/internal/parallel"
	"bergfs/resolver"
)

// maxDepth ends a walk through namespaces or directories that never end.
const maxDepth = 64

// namesAtOnce hides the round trips of a listing's children.
const namesAtOnce = 4

// Target is a table, or a name under which tables could not be found.
type Target struct {
	Name resolver.Name
	Err  error
	// listed is set if the name came from a listing, which may also hold views and
	// tables of other formats.
	listed bool
}

// IsNoTable reports whether an error in loading the target only shows that it is no table.
func (t Target) IsNoTable(err error) bool { return t.listed && errors.Is(err, fault.ErrNoEntry) }

var errNoTables = fault.NotFound.Errorf("it holds no table").
	WithRemedy("bergfs ls shows what is there; a directory is a table if its metadata/ holds a metadata file")

// Targets returns the tables under some names, or all. IsOneTable says that the source is
// just a table, which has the empty name.
func Targets(ctx context.Context, r *resolver.Resolver, isOneTable bool, names []string) ([]Target, error) {
	switch {
	case isOneTable && len(names) > 0:
		return nil, fault.Invalid.Errorf("the source is one table, and holds no %s", names[0]).WithRemedy("leave out TABLE")
	case isOneTable:
		return []Target{{}}, nil
	}
	var targets []Target
	if len(names) == 0 {
		targets = tablesIn(ctx, r, nil)
		if len(targets) == 0 {
			return nil, fault.NotFound.Errorf("the source holds no table").WithRemedy("%s", fault.Remedy(errNoTables))
		}
		if targets[0].Name == nil { // the source itself could not be listed
			return nil, targets[0].Err
		}
	}
	for _, typed := range names {
		targets = append(targets, tablesNamed(ctx, r, typed)...)
	}
	slices.SortStableFunc(targets, func(a, b Target) int { return slices.Compare(a.Name, b.Name) })
	return slices.CompactFunc(targets, func(a, b Target) bool { return a.Err == nil && b.Err == nil && slices.Equal(a.Name, b.Name) }), nil
}

// tablesNamed takes a name with a slash as the tree spells it, and any other as dotted.
func tablesNamed(ctx context.Context, r *resolver.Resolver, typed string) []Target {
	name := resolver.Name(strings.Split(typed, "."))
	if strings.Contains(typed, "/") {
		name = strings.Split(strings.Trim(typed, "/"), "/")
		for i := range name {
			name[i] = resolver.Unescape(name[i])
		}
	}
	found := tablesAt(ctx, r, name, catalog.Either)
	if len(found) == 0 {
		return []Target{{Name: name, Err: errNoTables}}
	}
	if errors.Is(found[0].Err, fault.ErrNoEntry) && slices.Equal(found[0].Name, name) {
		found[0].Err = fault.NotFound.Errorf("there is no such table or namespace").
			WithRemedy("bergfs ls shows the names; if one holds a dot, join them with slashes")
	}
	return found
}

func tablesAt(ctx context.Context, r *resolver.Resolver, name resolver.Name, kind catalog.Kind) []Target {
	isTable := kind == catalog.Table
	if kind == catalog.Either {
		var err error
		if isTable, err = r.IsTable(ctx, name); err != nil {
			return []Target{{Name: name, Err: err}}
		}
	}
	if isTable {
		return []Target{{Name: name}}
	}
	return tablesIn(ctx, r, name)
}

func tablesIn(ctx context.Context, r *resolver.Resolver, namespace resolver.Name) []Target {
	if len(namespace) > maxDepth {
		return []Target{{Name: namespace, Err: fault.TooLarge.Errorf("its namespaces are more than %d deep", maxDepth)}}
	}
	children, err := r.List(ctx, namespace)
	if err != nil {
		return []Target{{Name: namespace, Err: err}}
	}
	// Each level multiplies the requests under way, so only the first two fan out.
	workers := 1
	if len(namespace) < 2 {
		workers = namesAtOnce
	}
	found := make([][]Target, len(children))
	err = parallel.Each(ctx, len(children), workers, func(ctx context.Context, i int) error {
		found[i] = tablesAt(ctx, r, namespace.Child(children[i].Name), children[i].Kind)
		for j := range found[i] {
			found[i][j].listed = true
		}
		return nil
	})
	if err != nil {
		return []Target{{Name: namespace, Err: err}}
	}
	return slices.Concat(found...)
}
