package spool

import (
	"context"
	"slices"
	"sync"

	"bergfs/internal/memory"
)

const (
	// Half of a window lies behind the furthest read, and must hold the kernel's late ones.
	minWindowBytes = 4 << 20
	maxWindowBytes = 8 << 20
	// smallRunBytes is the largest run whose window comes from a budget of its own, so that
	// it never waits behind slow readers of large ones.
	smallRunBytes = 512 << 10
)

// streams are the runs that are being made for readers. All open files share them, as the
// kernel spreads the reads of one inode over all of its handles.
type streams struct {
	windowBytes  int64
	small, large *windowBudget
	// spareWindows has buffers of windowBytes.
	spareWindows memory.Spares[[]byte]
	isContended  func() bool

	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	// mu is taken before any stream's.
	mu    sync.Mutex
	byKey map[string][]*stream
}

func newStreams(bytes int64, isContended func() bool) *streams {
	ctx, cancel := context.WithCancel(context.Background())
	return &streams{
		windowBytes: min(max(bytes/8, minWindowBytes), maxWindowBytes),
		small:       newWindowBudget(max(bytes/4, 2*smallRunBytes)),
		// A reader passes from one run to the next with a window for each.
		large:       newWindowBudget(max(bytes-bytes/4, 2*minWindowBytes)),
		isContended: isContended,
		ctx:         ctx,
		cancel:      cancel,
		byKey:       map[string][]*stream{},
	}
}

// join gives a request to the stream that will reach it first. It returns nil if
// starting another would be quicker.
func (all *streams) join(user *sequenceFile, run *Run, request *request) *stream {
	all.mu.Lock()
	defer all.mu.Unlock()
	return all.joinLocked(user, run, request)
}

func (all *streams) joinLocked(user *sequenceFile, run *Run, request *request) *stream {
	var best *stream
	var least int64
	for _, candidate := range all.byKey[run.Key] {
		distance, reaches := candidate.distanceTo(request.offset)
		if reaches && candidate.run.Size == run.Size && (best == nil || distance < least) {
			best = candidate
			least = distance
		}
	}
	if best != nil {
		best.users[user] = struct{}{}
		best.add(request)
	}
	return best
}

// joinOrStart is join, but starts a stream where there is none.
func (all *streams) joinOrStart(user *sequenceFile, run *Run, request *request) *stream {
	all.mu.Lock()
	defer all.mu.Unlock()
	if found := all.joinLocked(user, run, request); found != nil {
		return found
	}
	// A read near the start may have overtaken the first, and only a whole run can be kept.
	offset := request.offset
	if offset < all.windowBytes/2 {
		offset = 0
	}
	started := all.newStream(user, run, offset)
	started.add(request)
	all.start(started)
	return started
}

// startAhead starts a stream that nobody waits for yet. It reports false if there is no
// memory to spare.
func (all *streams) startAhead(user *sequenceFile, run *Run) bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	if slices.ContainsFunc(all.byKey[run.Key], func(s *stream) bool { return s.from.Offset == 0 }) {
		return true
	}
	started := all.newStream(user, run, 0)
	if !started.budget.tryTake(started.windowBytes) {
		return false
	}
	started.hasShare = true
	all.start(started)
	return true
}

func (all *streams) start(s *stream) {
	ctx, cancel := context.WithCancel(all.ctx)
	s.cancel = cancel
	all.byKey[s.run.Key] = append(all.byKey[s.run.Key], s)
	all.running.Go(func() {
		defer cancel()
		defer all.remove(s)
		s.live(ctx)
	})
}

func (all *streams) remove(gone *stream) {
	all.mu.Lock()
	defer all.mu.Unlock()
	key := gone.run.Key
	all.byKey[key] = slices.DeleteFunc(all.byKey[key], func(s *stream) bool { return s == gone })
	if len(all.byKey[key]) == 0 {
		delete(all.byKey, key)
	}
}

// leave ends the streams that only a file which is now closed has used.
func (all *streams) leave(user *sequenceFile) {
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, ofKey := range all.byKey {
		for _, s := range ofKey {
			delete(s.users, user)
			if len(s.users) == 0 {
				s.abandon()
			}
		}
	}
}

func (all *streams) close() {
	all.cancel()
	all.running.Wait()
}
