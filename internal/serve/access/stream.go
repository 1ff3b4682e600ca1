package access

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"bergfs/internal/fault"
	"bergfs/internal/vfs"
)

// A stream renders at its client's pace, and holds memory all the while. So one that has
// been kept waiting gives way when others need that memory. Its client then gets the rest
// from the sized file, which can pause for free, or else from a new stream that skips what
// was sent. Both have the same bytes.

const (
	// streamBytes is about what one stream takes beside its leases.
	streamBytes = 32 << 20
	minStreams  = 4
	// A stream may give way once it has waited minPatience in all, and catchUpFactor times
	// as long as skipping took; or after one wait of longestStall.
	minPatience   = 500 * time.Millisecond
	catchUpFactor = 10
	longestStall  = 2 * time.Second
	checkInterval = 50 * time.Millisecond
	// slotPatience gives stalled streams the time to give way.
	slotPatience = 5 * longestStall
)

var errGaveWay = errors.New("the stream has given way")

// streamSlots bound the streams of all users together.
type streamSlots struct{ taken chan struct{} }

func newStreamSlots(memory int64) *streamSlots {
	return &streamSlots{taken: make(chan struct{}, max(minStreams, memory/streamBytes))}
}

func (s *streamSlots) isFull() bool { return len(s.taken) == cap(s.taken) }
func (s *streamSlots) give()        { <-s.taken }

func (s *streamSlots) tryTake() bool {
	select {
	case s.taken <- struct{}{}:
		return true
	default:
		return false
	}
}

func (s *streamSlots) take(ctx context.Context) error {
	select {
	case s.taken <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// download is one client's way through a file.
type download struct {
	view   *View
	item   *vfs.Item
	output io.Writer
	sent   int64
	// isWriting is set while the client is being waited for, and writes counts those waits.
	isWriting atomic.Bool
	writes    atomic.Int64
	// lost is why the client takes no more. It is no failure of the file.
	lost error
}

// Stream writes out a file that CanStream, starting before its size is known. It is one
// of the user's renders, and --max-render does not apply.
func (v *View) Stream(ctx context.Context, item *vfs.Item, w io.Writer) error {
	d := &download{view: v, item: item, output: w}
	err := v.serve(ctx, item, "", func() error {
		err := d.run(ctx)
		if d.lost != nil {
			return nil //nolint:nilerr // a client that has left is no failure to log
		}
		return err
	})
	if err != nil {
		return err
	}
	if d.lost == nil {
		v.noteStreamed(item)
	}
	return d.lost
}

// noteStreamed has a file kept in the disk cache once it has been wanted twice.
func (v *View) noteStreamed(item *vfs.Item) {
	history, isKnown, _ := v.gate.history.PeekOrAdd(v.ETag(item), wasStreamed)
	if isKnown && history == wasStreamed && v.renders.hasSpare() {
		// If that fails, the file is streamed the next time too.
		go func() { _, _ = v.size(v.life, item, true) }()
	}
}

func (d *download) run(ctx context.Context) error {
	slots := d.view.gate.streams
	err := errGaveWay
	if slots.tryTake() {
		err = d.stream(ctx)
	}
	// A download that has begun waits for its turn, where a new one is refused.
	for errors.Is(err, errGaveWay) || d.sent > 0 && errors.Is(err, ErrBusy) {
		err = d.resume(ctx)
	}
	return err
}

// resume sends the rest from the sized file, or if it cannot be sized, from a new stream.
func (d *download) resume(ctx context.Context) error {
	file, err := d.view.open(ctx, d.item)
	if err == nil {
		defer file.Close()
		return file.WriteRange(ctx, d, d.sent, file.Size())
	}
	if !fault.Is(err, fault.TooLarge) {
		return err
	}
	if err := d.awaitSlot(ctx); err != nil {
		return err
	}
	return d.stream(ctx)
}

// awaitSlot refuses only a download that has not begun.
func (d *download) awaitSlot(ctx context.Context) error {
	slots := d.view.gate.streams
	if d.sent > 0 {
		return slots.take(ctx)
	}
	refusal := fault.Unavailable.Errorf("%w files past --max-render are being streamed; the most is %d", ErrBusy, cap(slots.taken)).
		WithRemedy("try again, or read the file's parts")
	ctx, cancel := context.WithTimeoutCause(ctx, slotPatience, refusal)
	defer cancel()
	return slots.take(ctx)
}

func (d *download) Write(p []byte) (int, error) {
	d.writes.Add(1)
	d.isWriting.Store(true)
	count, err := d.output.Write(p)
	d.isWriting.Store(false)
	d.sent += int64(count)
	d.lost = err
	return count, err
}

// stream sends what has not been sent. The caller has taken a slot, which stream gives back.
func (d *download) stream(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	reader, writer := io.Pipe()
	// Closing the writer frees a render that is blocked on it.
	context.AfterFunc(ctx, func() { writer.CloseWithError(context.Cause(ctx)) })
	finished := make(chan struct{})
	go func() {
		defer close(finished)
		defer d.view.gate.streams.give()
		err := d.render(ctx, writer)
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		if errors.Is(err, io.EOF) {
			// The pipe's reader would take the bare error for the end of the file.
			err = fmt.Errorf("the rows end early: %w", err)
		}
		writer.CloseWithError(err)
	}()
	defer func() {
		cancel(nil)
		<-finished
	}()

	began := time.Now()
	if _, err := io.CopyN(io.Discard, reader, d.sent); err != nil {
		return err
	}
	go d.watch(ctx, cancel, max(minPatience, catchUpFactor*time.Since(began)))
	buffer, release := borrowBuffer(largeBufferBytes)
	defer release()
	_, err := io.CopyBuffer(d, reader, buffer)
	return err
}

func (d *download) render(ctx context.Context, w io.Writer) (err error) {
	defer fault.Recover(&err)
	return d.view.Render(ctx, d.view.ETag(d.item), func() error { return d.view.files.Copy(ctx, w, d.item) })
}

// watch ends a stream that should give way.
func (d *download) watch(ctx context.Context, end context.CancelCauseFunc, patience time.Duration) {
	gate := d.view.gate
	ticker := time.NewTicker(checkInterval)
	defer ticker.Stop()
	var waited, stalled time.Duration
	var lastWrite int64
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if !d.isWriting.Load() {
			continue
		}
		if write := d.writes.Load(); write != lastWrite {
			lastWrite = write
			stalled = 0
		}
		waited += checkInterval
		stalled += checkInterval
		isInTheWay := gate.streams.isFull() || d.view.renders.isFull() || gate.options.IsContended()
		if isInTheWay && (waited > patience || stalled > longestStall) {
			end(errGaveWay)
		}
	}
}
