package nodes

import (
	"context"

	"bergfs/internal/fault"
	"bergfs/internal/rows"
	"bergfs/resolver"
)

// Role is what a directory stands for.
type Role uint8

const (
	// RoleOther is any node that has none of the roles below.
	RoleOther Role = iota
	RoleNamespace
	RoleTable
	// RoleRows is a view under rows/, and RoleChanges one under diff/, with any steps.
	RoleRows
	RoleChanges
	RoleFeed
)

// RoleOf may ask the catalog whether a name is a table's.
func RoleOf(ctx context.Context, node Node) (Role, error) {
	node, err := resolveCatalogName(ctx, node)
	if err != nil {
		return RoleOther, err
	}
	switch dir := node.(type) {
	case *namespaceDir:
		return RoleNamespace, nil
	case *tableDir:
		return RoleTable, nil
	case *feedDir:
		if _, isTop := dir.naming.(feedNaming); isTop {
			return RoleFeed, nil
		}
	case *smallDir:
		switch dir.contents.(type) {
		case *rowsView:
			return RoleRows, nil
		case *comparison, *changesView:
			return RoleChanges, nil
		}
	}
	return RoleOther, nil
}

// resolveCatalogName returns the table or the namespace that a node is, or else the node.
func resolveCatalogName(ctx context.Context, node Node) (Node, error) {
	switch dir := node.(type) {
	case *rootDir:
		return dir.Dir, nil
	case *catalogDir:
		return dir.resolve(ctx)
	}
	return node, nil
}

// TableOf returns the table of a directory with RoleTable, as it is now.
func TableOf(ctx context.Context, node Node) (*resolver.Table, error) {
	node, err := resolveCatalogName(ctx, node)
	if err != nil {
		return nil, err
	}
	dir, isTable := node.(*tableDir)
	if !isTable {
		return nil, fault.ErrNoEntry
	}
	return dir.tree.Resolver.Readable(ctx, dir.name)
}

// SourceOf returns the rows of a file such as all.csv or changes.csv, whatever its format.
func SourceOf(ctx context.Context, node Node) (rows.Source, error) {
	switch recipe := recipeOf(node).(type) {
	case allRows:
		plan, err := recipe.view.query.Plan(ctx)
		if err != nil {
			return nil, err
		}
		return plan.Source, nil
	case allChanges:
		return ChangesOf(ctx, node)
	}
	return nil, fault.ErrNoEntry
}

// ComparedBytes adds up the data files that a file such as changes.csv is made from. It
// may stop once it is past a limit.
func ComparedBytes(ctx context.Context, node Node, limit int64) (int64, error) {
	recipe, isDiff := recipeOf(node).(allChanges)
	if !isDiff {
		return 0, fault.ErrNoEntry
	}
	return recipe.files.storedBytes(ctx, limit)
}

// recipeOf returns nil for a node that is not rendered.
func recipeOf(node Node) any {
	file, isRendered := node.(*renderedFile)
	if !isRendered {
		return nil
	}
	return file.recipe
}
