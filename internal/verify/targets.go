package verify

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

// target is a table, or a name under which tables could not be found.
type target struct {
	name resolver.Name
	err  error
	// listed is set if the name came from a listing, which may also hold views and
	// tables of other formats.
	listed bool
}

var errNoTables = fault.NotFound.Errorf("it holds no table").
	WithRemedy("bergfs ls shows what is there; a directory is a table if its metadata/ holds a metadata file")

func findTargets(ctx context.Context, options Options, names []string) ([]target, error) {
	r := options.Resolver
	switch {
	case options.Table != "" && len(names) > 0:
		return nil, fault.Invalid.Errorf("the source is one table, and holds no %s", names[0]).WithRemedy("leave out TABLE")
	case options.Table != "":
		return []target{{}}, nil
	}
	var targets []target
	if len(names) == 0 {
		targets = tablesIn(ctx, r, nil)
		if len(targets) == 0 {
			return nil, fault.NotFound.Errorf("the source holds no table").WithRemedy("%s", fault.Remedy(errNoTables))
		}
		if targets[0].name == nil { // the source itself could not be listed
			return nil, targets[0].err
		}
	}
	for _, typed := range names {
		targets = append(targets, tablesNamed(ctx, r, typed)...)
	}
	slices.SortStableFunc(targets, func(a, b target) int { return slices.Compare(a.name, b.name) })
	return slices.CompactFunc(targets, func(a, b target) bool { return a.err == nil && b.err == nil && slices.Equal(a.name, b.name) }), nil
}

// tablesNamed takes a name with a slash as the tree spells it, and any other as dotted.
func tablesNamed(ctx context.Context, r *resolver.Resolver, typed string) []target {
	name := resolver.Name(strings.Split(typed, "."))
	if strings.Contains(typed, "/") {
		name = strings.Split(strings.Trim(typed, "/"), "/")
		for i := range name {
			name[i] = resolver.Unescape(name[i])
		}
	}
	found := tablesAt(ctx, r, name, catalog.Either)
	if len(found) == 0 {
		return []target{{name: name, err: errNoTables}}
	}
	if errors.Is(found[0].err, fault.ErrNoEntry) && slices.Equal(found[0].name, name) {
		found[0].err = fault.NotFound.Errorf("there is no such table or namespace").
			WithRemedy("bergfs ls shows the names; if one holds a dot, join them with slashes")
	}
	return found
}

func tablesAt(ctx context.Context, r *resolver.Resolver, name resolver.Name, kind catalog.Kind) []target {
	isTable := kind == catalog.Table
	if kind == catalog.Either {
		var err error
		if isTable, err = r.IsTable(ctx, name); err != nil {
			return []target{{name: name, err: err}}
		}
	}
	if isTable {
		return []target{{name: name}}
	}
	return tablesIn(ctx, r, name)
}

func tablesIn(ctx context.Context, r *resolver.Resolver, namespace resolver.Name) []target {
	if len(namespace) > maxDepth {
		return []target{{name: namespace, err: fault.TooLarge.Errorf("its namespaces are more than %d deep", maxDepth)}}
	}
	children, err := r.List(ctx, namespace)
	if err != nil {
		return []target{{name: namespace, err: err}}
	}
	// Each level multiplies the requests under way, so only the first two fan out.
	workers := 1
	if len(namespace) < 2 {
		workers = tablesAtOnce
	}
	found := make([][]target, len(children))
	err = parallel.Each(ctx, len(children), workers, func(ctx context.Context, i int) error {
		found[i] = tablesAt(ctx, r, namespace.Child(children[i].Name), children[i].Kind)
		for j := range found[i] {
			found[i][j].listed = true
		}
		return nil
	})
	if err != nil {
		return []target{{name: namespace, err: err}}
	}
	return slices.Concat(found...)
}
