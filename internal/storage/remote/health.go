package remote

import (
	"sync"
	"sync/atomic"
	"time"
)

// health is what calls have lately learned about a store.
type health struct {
	mu                     sync.Mutex
	lastAnswer, lastGiveUp time.Time
	// unconfirmed is when a question about a cached object went unanswered, or nil.
	// That wait is too short to count as giving up.
	unconfirmed atomic.Pointer[time.Time]
}

func (h *health) answered() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.lastAnswer, h.lastGiveUp = time.Now(), time.Time{}
}

// gaveUp notes a call that waited in vain. If others were answered well into that
// wait, the fault is one object's and not the store's.
func (h *health) gaveUp(waited time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if time.Since(h.lastAnswer) >= waited/2 {
		h.lastGiveUp = time.Now()
	}
}

// isDown reports whether a call gave up within a time, and none was answered since.
func (h *health) isDown(within time.Duration) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return time.Since(h.lastGiveUp) < within
}

func (h *health) leftUnconfirmed() bool {
	last := h.unconfirmed.Load()
	return last != nil && time.Since(*last) < outageMemory
}
