package nodes

import (
	"context"
	"errors"
	"io"
	"strconv"

	"github.com/dustin/go-humanize"

	"bergfs/internal/fault"
	"bergfs/internal/rows"
	"bergfs/internal/storage"
)

// listedInputBytes is the most stored input for which a whole-table file is listed,
// so that ls -l, which renders it, stays quick.
const listedInputBytes = 64 << 20

// listedBytes also keeps out of listings what could only fail.
func (t *Tree) listedBytes() int64 { return min(listedInputBytes, t.MaxRender) }

// rendered is a file made of rows.
type rendered struct {
	Place
	// output is asked anew each time, so that an inode keeps no plan in memory.
	output func(ctx context.Context) (rows.Output, error)
	// allowed, if set, may refuse to measure the file. Streaming has no limit.
	allowed func(ctx context.Context) error
	// sharedBy is the view that renders a file which other views have too. The kernel
	// must keep theirs apart, or one snapshot's expiry would spoil another's file.
	sharedBy uint64
}

func (r *rendered) Stat(ctx context.Context) (Stat, error) {
	stat := Stat{ModTime: r.ModTime, Shared: r.sharedBy != 0, Version: strconv.FormatUint(r.sharedBy, 36)}
	if r.allowed != nil {
		if err := r.allowed(ctx); err != nil {
			return stat, err
		}
	}
	output, err := r.output(ctx)
	if err == nil {
		stat.Size, err = output.Size(ctx)
	}
	return stat, err
}

func (r *rendered) Open(ctx context.Context, stat Stat) (storage.File, error) {
	output, err := r.output(ctx)
	if err != nil {
		return nil, err
	}
	file, err := output.Open(ctx)
	if err == nil && file.Size() != stat.Size {
		return nil, errors.Join(errStale, file.Close())
	}
	return file, err
}

func (r *rendered) Stream(ctx context.Context, w io.Writer) error {
	output, err := r.output(ctx)
	if err != nil {
		return err
	}
	return output.Stream(ctx, w)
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
