package fs

import (
	"context"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"bergfs/internal/vfs"
)

const (
	// signalPoll is how soon Ctrl-C takes effect after a harmless signal, as the
	// kernel interrupts a request only once.
	signalPoll = 50 * time.Millisecond
	// unseenSignalGrace is how long a request goes on after an interrupt whose signal we
	// cannot see, as from another container.
	unseenSignalGrace = time.Second
)

// endingSignals are those by which somebody wants a caller to stop. Others, such
// as SIGCHLD, SIGWINCH and the SIGURG that Go programs send themselves, are waited
// out, because few programs expect EINTR from stat or open.
const endingSignals = 1<<(syscall.SIGHUP-1) | 1<<(syscall.SIGINT-1) | 1<<(syscall.SIGQUIT-1) |
	1<<(syscall.SIGKILL-1) | 1<<(syscall.SIGTERM-1)

// request is the context of one FUSE request. Most never wait for anything, so it
// starts watching for signals only when Done is called.
type request struct {
	interrupt <-chan struct{}
	thread    uint32

	watching  sync.Once
	done      chan struct{}
	finished  chan struct{}
	cancelled atomic.Bool
}

var (
	_ context.Context = (*request)(nil)
	_ vfs.Caller      = (*request)(nil)
)

// Caller names the process, since tools list directories from several threads.
func (r *request) Caller() (uint64, bool) { return processOf(r.thread) }

func (r *request) Deadline() (time.Time, bool) { return time.Time{}, false }
func (r *request) Value(any) any               { return nil }

func (r *request) Err() error {
	if r.cancelled.Load() {
		return context.Canceled
	}
	return nil
}

func (r *request) Done() <-chan struct{} {
	r.watching.Do(func() {
		r.done = make(chan struct{})
		r.finished = make(chan struct{})
		go func() {
			r.waitForEnd()
			r.cancelled.Store(true)
			close(r.done)
		}()
	})
	return r.done
}

// finish stops the watching for signals, once the request has been answered.
func (r *request) finish() {
	// This waits for a call of Done that is under way, and keeps a later one from starting.
	r.watching.Do(func() {})
	if r.finished != nil {
		close(r.finished)
	}
}

// waitForEnd returns when the request has been answered, or should be given up.
func (r *request) waitForEnd() {
	select {
	case <-r.finished:
		return
	case <-r.interrupt:
	}
	interrupted := time.Now()
	for {
		pending, isVisible := pendingSignals(r.thread)
		if pending&endingSignals != 0 {
			return
		}
		if !isVisible && time.Since(interrupted) > unseenSignalGrace {
			return
		}
		select {
		case <-r.finished:
			return
		case <-time.After(signalPoll):
		}
	}
}
