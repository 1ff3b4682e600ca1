// Package watch reports each new version of a table or a feed, as a line of JSON or by running
// a command. It asks the catalog, because inotify hears nothing of a FUSE mount's changes.
package watch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"time"

	"bergfs/internal/fault"
	"bergfs/internal/feeds"
	"bergfs/internal/monitor"
	"bergfs/resolver"
)

// maxRetryWait is the longest wait before a failed command is run again.
const maxRetryWait = time.Minute

// Options configure a watch.
type Options struct {
	Subject Subject
	// Command is run for each version. If it is empty, a line goes to Output instead.
	Command             []string
	Output, ErrorOutput io.Writer
	// StatePath may be "". With a state, no version is passed until its command has succeeded.
	StatePath string
	// Initial makes the current version a new one, unless the state has a position.
	Initial bool
	// Once ends the watch when no new version is left, or at the first failure.
	Once bool
	// Interval is the time between two looks.
	Interval time.Duration
	Monitor  *monitor.Monitor
}

type watcher struct {
	Options
	state *stateFile
	// position is nil until the initial version has been dealt with.
	position *position
	// delivered lags behind the position when a failed command is not repeated.
	delivered string
	// retryWait grows while a command keeps failing.
	retryWait time.Duration
	// outage is the failure of the last look, or nil.
	outage error
}

// Run watches until the context ends, which is no error. Only at the start is it one that
// the subject cannot be read.
func Run(ctx context.Context, options Options) (err error) {
	if len(options.Command) > 0 {
		if _, err := exec.LookPath(options.Command[0]); err != nil {
			return fault.Invalid.Errorf("COMMAND cannot be run: %w", err).WithRemedy("name a program; for a shell's syntax, write -- sh -c '…'")
		}
	}
	w := &watcher{Options: options, delivered: resolver.Empty}
	w.state, err = openState(options.StatePath, options.Subject.name())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, w.state.close()) }()
	err = w.start(ctx)
	for isDone := false; err == nil && !isDone; {
		isDone, err = w.step(ctx)
	}
	if ctx.Err() != nil && !options.Once {
		return nil
	}
	return err
}

func (w *watcher) start(ctx context.Context) (err error) {
	w.position, err = w.state.read()
	if err != nil {
		return err
	}
	s, err := w.Subject.look(ctx)
	// With a position, nothing is lost by waiting for the table.
	canWait := w.position != nil && !w.Once && fault.Is(err, fault.Unavailable)
	if err != nil && !canWait {
		return err
	}
	if w.position == nil && !w.Initial {
		w.position = positionOf(s, s.versions().Current())
		if err := w.state.write(w.position); err != nil {
			return err
		}
	}
	if w.position != nil {
		w.delivered = w.position.SnapshotID
	}
	if !w.Once {
		w.Monitor.Info("watching", "subject", w.Subject.name(), "after", w.delivered)
	}
	return nil
}

// step deals with one version, or waits. It looks again each time, as a version may expire
// while the commands for earlier ones run.
func (w *watcher) step(ctx context.Context) (isDone bool, err error) {
	s, err := w.Subject.look(ctx)
	if err != nil && (w.Once || ctx.Err() != nil) {
		return true, err
	}
	w.noteOutage(err)
	if err != nil {
		return false, sleep(ctx, w.Interval)
	}
	if w.position == nil {
		return false, w.deliver(ctx, s, s.versions().Current())
	}
	version, isNew := w.position.next(s)
	switch {
	case isNew:
		return false, w.deliver(ctx, s, version)
	case w.Once:
		return true, nil
	}
	return false, sleep(ctx, w.Interval)
}

// noteOutage logs when looking starts to fail, and when it works again.
func (w *watcher) noteOutage(err error) {
	switch {
	case err != nil && (w.outage == nil || fault.KindOf(w.outage) != fault.KindOf(err)):
		w.Monitor.Warn("the watch cannot see its versions, and keeps trying", "subject", w.Subject.name(), "cause", err, "remedy", fault.Advice(err))
	case err == nil && w.outage != nil:
		w.Monitor.Info("the watch sees its versions again", "subject", w.Subject.name())
	}
	w.outage = err
}

func (w *watcher) deliver(ctx context.Context, s sight, version feeds.Version) error {
	e := newEvent(w.Subject.name(), s, w.delivered, version)
	e.IsAfterGap = w.position != nil && !w.position.leadsTo(s, version)
	if e.IsAfterGap {
		w.Monitor.Notice("versions may have been missed, as that part of the history has expired or is not recorded",
			"subject", w.Subject.name(), "after", w.position.SnapshotID, "before", e.SnapshotID, "remedy", "load the next version in full")
	}
	if len(w.Command) == 0 {
		if err := e.print(w.Output); err != nil {
			return err
		}
	} else if err := e.run(ctx, w.Command, w.Output, w.ErrorOutput); err != nil {
		return w.afterFailure(ctx, positionOf(s, version), err)
	}
	w.retryWait = 0
	w.delivered = e.SnapshotID
	w.position = positionOf(s, version)
	return w.state.write(w.position)
}

func (w *watcher) afterFailure(ctx context.Context, failed *position, err error) error {
	if w.Once || ctx.Err() != nil {
		return fmt.Errorf("COMMAND failed for version %s: %w", failed.SnapshotID, err)
	}
	if w.state == nil {
		w.Monitor.Error("the command failed, and the watch goes on", "snapshot", failed.SnapshotID, "cause", err,
			"remedy", "give --state to have it repeated")
		w.position = failed
		return nil
	}
	w.retryWait = min(max(2*w.retryWait, w.Interval), maxRetryWait)
	w.Monitor.Error("the command failed, and will be repeated", "snapshot", failed.SnapshotID, "cause", err, "after", w.retryWait)
	return sleep(ctx, w.retryWait)
}

func sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(duration):
		return nil
	}
}
