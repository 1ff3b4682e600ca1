package vfs

import (
	"context"

	"bergfs/internal/query"
	"bergfs/internal/rows"
	"bergfs/nodes"
)

// Rows returns the query of a view's directory under rows/, or false for any other item.
func (i *Item) Rows() (*query.Rows, bool) { return nodes.RowsOf(i.node) }

// Changes returns the rows of a file under diff/, or nil for any other item.
func (i *Item) Changes(ctx context.Context) (rows.Source, error) { return nodes.ChangesOf(ctx, i.node) }
