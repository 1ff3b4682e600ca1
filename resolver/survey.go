package resolver

import (
	"context"

	"bergfs/internal/sorted"
)

// Lists returns the store in which work on all of a table's files keeps its lists.
func (f *Files) Lists() *sorted.Store { return f.resolver.options.Lists }

// WithList passes the bytes of a manifest list to use, and keeps nothing of them. They are
// valid only during that call.
func (f *Files) WithList(ctx context.Context, list File, use func(data []byte) error) error {
	f.resolver.listReads.Add(1)
	return f.withContents(ctx, list, use)
}
