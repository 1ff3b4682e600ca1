package access

import (
	"context"

	"bergfs/internal/fault"
	"bergfs/internal/rows"
	"bergfs/internal/vfs"
	"bergfs/nodes"
	"bergfs/resolver"
)

// Role tells what a directory stands for.
func (v *View) Role(ctx context.Context, dir *vfs.Item) (role nodes.Role, err error) {
	err = v.serve(ctx, dir, "", func() (err error) {
		role, err = nodes.RoleOf(ctx, dir.Node())
		return err
	})
	return role, err
}

// Table returns a directory's table. It is a plain miss unless the user may read all of it.
func (v *View) Table(ctx context.Context, dir *vfs.Item) (table *resolver.Table, err error) {
	if !v.ReadsAll(dir) {
		return nil, fault.ErrNoEntry
	}
	err = v.serve(ctx, dir, "", func() (err error) {
		table, err = nodes.TableOf(ctx, dir.Node())
		return err
	})
	return table, err
}

// ReadRows gives the rows of a file such as all.csv to a reader, as one of the user's renders.
func (v *View) ReadRows(ctx context.Context, file *vfs.Item, read func(rows.Source) error) error {
	return v.serve(ctx, file, "", func() error {
		return v.Render(ctx, v.ETag(file), func() error {
			source, err := nodes.SourceOf(ctx, file.Node())
			if err != nil {
				return err
			}
			return read(source)
		})
	})
}

// ComparedBytes is nodes.ComparedBytes for a file of changes.
func (v *View) ComparedBytes(ctx context.Context, file *vfs.Item, limit int64) (bytes int64, err error) {
	err = v.serve(ctx, file, "", func() (err error) {
		bytes, err = nodes.ComparedBytes(ctx, file.Node(), limit)
		return err
	})
	return bytes, err
}
