package nodes

import (
	"context"
	"errors"
	"io"
	"strconv"

	"github.com/dustin/go-humanize"

	"bergfs/internal/fault"
	"bergfs/internal/render"
	"bergfs/internal/storage"
)

// listedInputBytes is the most stored input for which a whole-table file is listed,
// so that ls -l, which counts its rows, stays quick.
const listedInputBytes = 64 << 20

// listedBytes also keeps out of listings what could only fail.
func (t *Tree) listedBytes() int64 { return min(listedInputBytes, t.MaxRender) }

// recipe says how to make a file of rows. It is asked anew each time, so that an inode
// keeps no plan in memory.
type recipe interface {
	file(ctx context.Context) (render.File, error)
	// checkLimit may refuse to measure the file. Streaming has no limit.
	checkLimit(ctx context.Context) error
}

// renderedFile is a file made of rows.
type renderedFile struct {
	Place
	recipe recipe
	// sharedBy is the view that renders a file which other views have too. The kernel
	// must keep theirs apart, or one snapshot's expiry would spoil another's file.
	sharedBy uint64
}

// Outline implements Costly.
func (r *renderedFile) Outline() Stat {
	return Stat{ModTime: r.ModTime, Shared: r.sharedBy != 0, Version: strconv.FormatUint(r.sharedBy, 36)}
}

// StatForReading implements Costly.
func (r *renderedFile) StatForReading(ctx context.Context) (Stat, error) {
	return r.stat(ctx, render.ToRead)
}

func (r *renderedFile) Stat(ctx context.Context) (Stat, error) { return r.stat(ctx, render.ToShow) }

func (r *renderedFile) stat(ctx context.Context, purpose render.Purpose) (Stat, error) {
	stat := r.Outline()
	if err := r.recipe.checkLimit(ctx); err != nil {
		return stat, err
	}
	file, err := r.recipe.file(ctx)
	if err != nil {
		return stat, err
	}
	stat.Size, err = file.Size(ctx, purpose)
	return stat, err
}

func (r *renderedFile) Open(ctx context.Context, stat Stat) (storage.File, error) {
	file, err := r.recipe.file(ctx)
	if err != nil {
		return nil, err
	}
	contents, err := file.Open(ctx)
	if err != nil {
		return nil, err
	}
	if contents.Size() != stat.Size {
		return nil, errors.Join(errStale, contents.Close())
	}
	return contents, nil
}

func (r *renderedFile) Stream(ctx context.Context, w io.Writer) error {
	file, err := r.recipe.file(ctx)
	if err != nil {
		return err
	}
	return file.Stream(ctx, w)
}

// checkRenderLimit refuses at once what would take too long to measure.
func (t *Tree) checkRenderLimit(name string, storedBytes int64, instead string) error {
	if storedBytes <= t.MaxRender {
		return nil
	}
	return fault.TooLarge.Errorf("%s would be rendered from %s of stored files, and --max-render is %s",
		name, humanize.IBytes(uint64(storedBytes)), humanize.IBytes(uint64(t.MaxRender))).
		WithRemedy("%s, or stream it with bergfs cat, which needs no size", instead)
}
