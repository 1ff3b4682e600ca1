package spool

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"bergfs/internal/fault"
	"bergfs/internal/memory"
	"bergfs/internal/progress"
)

// firstAheadBytes is how far a stream runs ahead of its first read. The distance grows
// with what is read, up to half of the window.
const firstAheadBytes = 256 << 10

// errStreamGone sends a request to look elsewhere.
var errStreamGone = errors.New("the stream has ended")

// stream makes a run from one point on, a little ahead of the reads that it serves. It
// pauses its Maker between reads, so that a reader who goes in order costs one pass.
type stream struct {
	spool   *Spool
	run     *Run
	from    Point
	later   []Point
	subject string
	keeper  *keeper

	budget      *windowBudget
	windowBytes int64
	// hasShare is set for a stream whose window was granted before it started.
	hasShare bool
	cancel   context.CancelFunc
	// users are the open files that have wanted the stream. The lock of all streams guards it.
	users map[*sequenceFile]struct{}

	mu sync.Mutex
	// changed is closed, and replaced, when any of the fields below changes.
	changed chan struct{}
	window  window
	pending []*request
	// furthest is where the furthest read ends, and served counts the bytes that were read.
	furthest, served int64
	usage            usage
	// isFinished is set when the Maker has returned, with err if it failed.
	isFinished bool
	err        error
	isGone     bool
}

// request is what is left of one read.
type request struct {
	buffer []byte
	offset int64
}

func (all *streams) newStream(user *sequenceFile, run *Run, offset int64) *stream {
	from, later := run.split(offset)
	s := &stream{
		spool:       user.spool,
		run:         run,
		from:        from,
		later:       later,
		subject:     user.subject,
		budget:      all.large,
		windowBytes: min(all.windowBytes, run.Size-from.Offset),
		users:       map[*sequenceFile]struct{}{user: {}},
		changed:     make(chan struct{}),
		window:      window{start: from.Offset, head: from.Offset},
		furthest:    from.Offset,
		usage:       usage{lastRead: time.Now()},
	}
	if s.windowBytes <= smallRunBytes {
		s.budget = all.small
	}
	s.keeper = &keeper{spool: s.spool, key: run.Key, allowance: s.spool.NewAllowance(), isLost: from.Offset > 0 || !user.keeps()}
	return s
}

func (s *stream) signal() {
	close(s.changed)
	s.changed = make(chan struct{})
}

// distanceTo returns how many bytes the stream has to make before an offset. It reports
// false if it has passed the offset, or if a restart point is much nearer.
func (s *stream) distanceTo(offset int64) (distance int64, reaches bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	nearest, _ := s.run.split(offset)
	isNear := nearest.Offset <= max(s.window.head, s.furthest)+s.windowBytes/2
	return max(offset-s.window.head, 0), !s.isGone && offset >= s.window.tail() && isNear
}

// add keeps the bytes that a request needs in the window. Serve must follow.
func (s *stream) add(r *request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pending = append(s.pending, r)
	s.furthest = max(s.furthest, r.offset+int64(len(r.buffer)))
	s.signal()
}

// serve fills a request that was added.
func (s *stream) serve(ctx context.Context, r *request) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.retire(r)
	for {
		if s.isGone || len(r.buffer) > 0 && r.offset < s.window.tail() {
			return errStreamGone
		}
		if n := s.window.read(r.buffer, r.offset); n > 0 {
			r.buffer = r.buffer[n:]
			r.offset += int64(n)
			s.served += int64(n)
			s.signal()
		}
		// The last bytes are held back until it is certain that they are the last.
		if len(r.buffer) == 0 && r.offset < s.run.Size {
			return nil
		}
		if s.isFinished {
			return s.err
		}
		if err := s.wait(ctx, nil); err != nil {
			return err
		}
	}
}

func (s *stream) retire(r *request) {
	s.pending = slices.DeleteFunc(s.pending, func(other *request) bool { return other == r })
	s.usage.lastRead = time.Now()
	s.signal()
}

// wait lets go of the lock until something changes, or a timer that may be nil fires.
func (s *stream) wait(ctx context.Context, timer <-chan time.Time) error {
	changed := s.changed
	s.mu.Unlock()
	defer s.mu.Lock()
	select {
	case <-changed:
	case <-timer:
	case <-ctx.Done():
	}
	return ctx.Err()
}

// abandon makes the stream end soon.
func (s *stream) abandon() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.isGone = true
	s.signal()
	s.cancel()
}

// live is the whole life of a stream.
func (s *stream) live(ctx context.Context) {
	if !s.hasShare {
		if err := s.budget.take(ctx, s.windowBytes); err != nil {
			s.finish(ctx, err, false)
			return
		}
	}
	defer s.budget.release(s.windowBytes)
	defer s.openWindow()()
	isKept, err := s.make(ctx)
	if errors.Is(err, ErrResized) {
		s.run.Maker.Remeasure(ctx)
	}
	s.finish(ctx, err, isKept)
}

// openWindow gives the stream its memory. The result takes it back, once the stream is gone.
func (s *stream) openWindow() (release func()) {
	all := s.spool.streams
	isFull := s.windowBytes == all.windowBytes
	ring := new([]byte)
	if isFull {
		ring = all.spareWindows.Get()
	}
	if *ring == nil {
		*ring = make([]byte, s.windowBytes)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.window.ring = *ring
	s.usage.started = time.Now()
	return func() {
		if isFull {
			all.spareWindows.Put(ring)
		}
	}
}

func (s *stream) make(ctx context.Context) (isKept bool, err error) {
	defer fault.Recover(&err)
	defer s.keeper.abort()
	meter, end := s.spool.monitor.Begin("rendering", s.subject, "bytes")
	defer end()
	meter.Expect(s.run.Size - s.from.Offset)
	output := &streamWriter{stream: s, ctx: ctx, meter: meter}
	if err := s.run.Maker.WriteFrom(memory.WithWaits(ctx, &s.usage.waits), output, s.from, s.later); err != nil {
		return false, err
	}
	if s.from.Offset+s.keeper.size != s.run.Size {
		return false, ErrResized
	}
	return s.keeper.finish(), nil
}

// streamWriter is what a stream's Maker writes to.
type streamWriter struct {
	*stream
	ctx   context.Context
	meter *progress.Meter
}

func (w *streamWriter) Write(p []byte) (int, error) {
	if w.from.Offset+w.keeper.size+int64(len(p)) > w.run.Size {
		return 0, ErrResized
	}
	if err := w.addToWindow(w.ctx, p); err != nil {
		return 0, err
	}
	w.meter.Add(int64(len(p)))
	return w.keeper.Write(p)
}

func (s *stream) addToWindow(ctx context.Context, p []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(p) > 0 {
		room := min(s.limit()-s.window.head, int64(len(p)))
		if room <= 0 {
			if err := s.pause(ctx); err != nil {
				return err
			}
			continue
		}
		s.window.add(p[:room])
		p = p[room:]
		if s.window.head >= s.furthest {
			s.usage.noteCaughtUp()
		}
		s.signal()
	}
	return nil
}

// limit returns the offset up to which the stream may go on for now.
func (s *stream) limit() int64 {
	if s.windowBytes == s.run.Size-s.from.Offset {
		return s.run.Size
	}
	limit := s.furthest + min(firstAheadBytes+s.served, s.windowBytes/2)
	if len(s.pending) == 0 && s.served == 0 && s.from.Offset == 0 {
		// A stream that was started ahead has a reader on the way.
		limit = s.windowBytes / 2
	}
	for _, r := range s.pending {
		limit = min(limit, r.offset+s.windowBytes)
	}
	return limit
}

// finish tells the readers the outcome, and stays for as long as the window is of use.
func (s *stream) finish(ctx context.Context, err error, isKept bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.isFinished = true
	s.err = err
	s.usage.finished = time.Now()
	s.signal()
	for !s.isGone {
		isSpent := isKept || s.served >= s.run.Size-s.from.Offset
		if len(s.pending) == 0 && isSpent {
			break
		}
		if s.pause(ctx) != nil {
			break
		}
	}
	s.isGone = true
	s.signal()
}
