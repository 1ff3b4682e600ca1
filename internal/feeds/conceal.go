package feeds

import (
	"context"
	"errors"
	"fmt"

	"bergfs/internal/fault"
	"bergfs/internal/render"
	"bergfs/internal/render/encode"
	"bergfs/internal/rowdiff"
)

// public is an error that says nothing of a table but what its feed shows.
type public struct{ error }

func (p public) Unwrap() error { return p.error }

// Public marks an error that a feed's reader may see as it is.
func Public(err error) error { return public{err} }

// explained is an error for the operator, with what the reader is told instead.
type explained struct {
	error
	toReader string
}

func (e explained) Unwrap() error { return e.error }

// Conceal returns what a reader may know of an error about a path of the feed. Any cause
// can name files, columns and values that the feed hides, so it goes to the process's log
// alone. The result also goes to the log that the readers see.
func (f *Feed) Conceal(ctx context.Context, path string, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case err == fault.ErrNoEntry: //nolint:errorlint // a wrapped one has more to say
		return err
	case fault.Is(err, fault.Stale) && fault.Remedy(err) == "":
		return fault.Stale.Errorf("the file changed since it was looked up")
	}
	shown, isPublic := errors.AsType[public](err)
	if !isPublic {
		f.set.options.Monitor.Notice("a feed failed", "feed", f.Name(), "path", path, "cause", err.Error(), "remedy", fault.Advice(err))
		shown.error = f.outline(err)
	}
	f.set.readersLog.Notice("request failed", "path", path, "cause", shown.Error(), "remedy", fault.Advice(shown))
	return shown.error
}

// outline keeps only the kind of an error, and of that only what tells a reader how to act.
// The errors whose own words it keeps can speak only of rows and columns that the feed shows.
func (f *Feed) outline(err error) error {
	kind := fault.Damaged
	reason := "its rows cannot be read"
	switch fault.KindOf(err) {
	case fault.Unavailable:
		kind = fault.Unavailable
		reason = "its source does not answer"
	case fault.TooLarge:
		kind = fault.TooLarge
		reason = "the file is past a limit, which bergfs cp may not have"
	case fault.NotFound:
		reason = "its table, branch or tag is gone"
	}
	if known, ok := errors.AsType[explained](err); ok {
		reason = known.toReader
	}
	if value, ok := errors.AsType[*encode.ValueError](err); ok {
		reason = value.Error()
	}
	if key, ok := errors.AsType[rowdiff.KeyError](err); ok {
		reason = key.Error()
	}
	if row, isKnown := render.RowOf(err); isKnown {
		reason = fmt.Sprintf("row %d, %s", row, reason)
	}
	return kind.Errorf("the feed %s failed: %s", f.Name(), reason).WithRemedy("the log of the bergfs process has the cause")
}
