package verify

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"bergfs/internal/fault"
	"bergfs/internal/parallel"
)

// maxOutages is about one round of requests. Each waits for --timeout, so a store that
// is down must not be asked about every file.
const maxOutages = parallel.Requests

// judge weighs one claim against a file's real size, and what decoding it came to.
func (c *check) judge(ctx context.Context, f file, size int64, decoding error) error {
	if recorded := f[0].size; recorded > 0 && recorded != size {
		problem := Problem{Problem: wrongSize, Recorded: &recorded, Found: &size}
		if fault.Is(decoding, fault.Damaged) && ctx.Err() == nil {
			problem.Failure, decoding = c.explain(decoding), nil
		}
		c.note(f, problem)
	}
	if decoding != nil {
		return c.fail(ctx, f, decoding)
	}
	return nil
}

// fail notes why a file could not be read. It returns an error if the check must end.
func (c *check) fail(ctx context.Context, f file, err error) (end error) {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	c.note(f, c.problemOf(err))
	if fault.Is(err, fault.Unavailable) {
		c.update(func() {
			if c.outages++; c.outages >= maxOutages {
				end = fmt.Errorf("gave up after %d files went unanswered: %w", maxOutages, err)
			}
		})
	}
	return end
}

// problemOf calls a file damaged only on the store's definite word.
func (c *check) problemOf(err error) Problem {
	switch {
	case !fault.Is(err, fault.Damaged):
		return Problem{Problem: unchecked, Failure: c.explain(err)}
	case errors.Is(err, fs.ErrNotExist):
		return Problem{Problem: missing}
	}
	return Problem{Problem: unreadable, Failure: c.explain(err)}
}

func (c *check) explain(err error) Failure {
	remedy := fault.Advice(err)
	if fault.Is(err, fault.Unavailable) && fault.Remedy(err) == "" {
		remedy = "check the service and the network, and verify again"
	}
	return Failure{Cause: c.Mask(err.Error()), Remedy: c.Mask(remedy)}
}

func (c *check) note(f file, problem Problem) {
	problem.Kind, problem.File, problem.Snapshots = f[0].kind, f.location(), Snapshots{f.snapshots(), c.report.ids}
	c.update(func() { c.report.Problems = append(c.report.Problems, problem) })
}

func (c *check) count(bytes int64) {
	c.update(func() { c.report.Files, c.report.Bytes = c.report.Files+1, c.report.Bytes+bytes })
}

// update makes a change that other workers may be making too.
func (c *check) update(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
}
