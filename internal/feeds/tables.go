package feeds

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/resolver"
)

// Catalog finds tables by the names that people type.
type Catalog struct {
	Resolver *resolver.Resolver
	// OnlyTable is the source's location if that is one table, and else "".
	OnlyTable string
}

// Name reads a name with a slash as the tree spells it, and any other as dotted. A source
// that is one table is called "." or by its directory's name.
func (c Catalog) Name(typed string) (resolver.Name, error) {
	name := resolver.Name(strings.Split(typed, "."))
	if strings.Contains(typed, "/") {
		name = strings.Split(strings.Trim(typed, "/"), "/")
		for i := range name {
			name[i] = resolver.Unescape(name[i])
		}
	}
	switch {
	case c.OnlyTable != "" && (typed == "." || name[len(name)-1] == path.Base(c.OnlyTable)):
		return nil, nil
	case c.OnlyTable != "":
		return nil, fault.NotFound.Errorf("the source is one table, and holds no %s", typed).WithRemedy(`call that table "."`)
	case slices.Contains(name, "") || slices.Contains(name, ".") || slices.Contains(name, ".."):
		return nil, fault.NotFound.Errorf("%q is not the name of a table", typed).WithRemedy("write it like shop.orders")
	}
	return name, nil
}

// Table returns a table as it is now. If there is none, the error is fault.NotFound and
// has the nearest name.
func (c Catalog) Table(ctx context.Context, name resolver.Name) (*resolver.Table, error) {
	table, err := c.Resolver.Readable(ctx, name)
	if !fault.Is(err, fault.NotFound) || len(name) == 0 {
		return table, err
	}
	return nil, fault.NotFound.Errorf("unknown table %q", name.String()).WithRemedy("%s", c.suggest(ctx, name))
}

// suggest follows a name down to its first part that the catalog lacks.
func (c Catalog) suggest(ctx context.Context, name resolver.Name) string {
	for depth := range name {
		entries, err := c.Resolver.List(ctx, name[:depth])
		if err != nil {
			break
		}
		known := make([]string, len(entries))
		for i, entry := range entries {
			known[i] = name[:depth].Child(entry.Name).String()
		}
		if typed := name[:depth+1].String(); !slices.Contains(known, typed) {
			return suggest(typed, known, "names there")
		}
	}
	return "bergfs ls shows the tables; if a name holds a dot, join the names with slashes"
}

// refName returns the ref that a revision means. Only a branch or a tag can be followed.
func refName(table *resolver.Table, revision string) (string, error) {
	if _, exists := table.Refs[revision]; exists {
		return revision, nil
	}
	if revision == "" || revision == resolver.Current || revision == iceberg.MainBranch {
		return iceberg.MainBranch, nil
	}
	return "", fault.NotFound.Errorf("the table has no branch or tag %q", revision).
		WithRemedy("%s", suggest(revision, slices.Sorted(maps.Keys(table.Refs)), "branches and tags"))
}
