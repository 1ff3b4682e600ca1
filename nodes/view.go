package nodes

import (
	"context"

	"bergfs/internal/query"
	"bergfs/internal/rows"
)

// RowsOf returns the query of a view's directory under rows/, with all of its steps. For
// any other node it returns false.
func RowsOf(node Node) (*query.Rows, bool) {
	dir, isSmall := node.(*smallDir)
	if !isSmall {
		return nil, false
	}
	view, isView := dir.contents.(*rowsView)
	if !isView {
		return nil, false
	}
	return view.query, true
}

// ChangesOf returns the rows of a file under diff/, such as changes.csv, whatever its
// format. For any other node it returns nil.
func ChangesOf(ctx context.Context, node Node) (rows.Source, error) {
	file, isRendered := node.(*renderedFile)
	if !isRendered {
		return nil, nil
	}
	recipe, isDiff := file.recipe.(allChanges)
	if !isDiff {
		return nil, nil
	}
	changes, err := recipe.files.query(ctx)
	if err != nil {
		return nil, err
	}
	return changes.Source()
}
