package web

import (
	"strconv"
	"sync"
	"time"

	"bergfs/internal/serve/httpserver"
)

const (
	// heldBytes of a stream are held back, so that a small file gets a length and an early
	// failure a status. They are held for heldTime at most.
	heldBytes = 64 << 10
	heldTime  = time.Second
)

// heldBody is a body of unknown length, whose start is held back.
type heldBody struct {
	// mu keeps the timer from using the response while the handler does.
	mu       sync.Mutex
	response *httpserver.Response
	timer    *time.Timer
	held     []byte
	isSent   bool
	isOver   bool
}

func (b *heldBody) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.isSent && len(b.held)+len(p) <= heldBytes {
		b.held = append(b.held, p...)
		if b.timer == nil {
			b.timer = time.AfterFunc(heldTime, b.sendLate)
		}
		return len(p), nil
	}
	if err := b.release(); err != nil {
		return 0, err
	}
	count, err := b.response.Write(p)
	b.response.Flush()
	return count, err
}

// sendLate sends the start of a file whose next rows are slow to come.
func (b *heldBody) sendLate() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.isOver || b.isSent {
		return
	}
	_ = b.release() // The next write meets the same error.
	b.response.Flush()
}

func (b *heldBody) release() error {
	b.isSent = true
	_, err := b.response.Write(b.held)
	b.held = nil
	return err
}

// finish ends a body that is whole.
func (b *heldBody) finish() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.isSent {
		b.response.Header().Set("Content-Length", strconv.Itoa(len(b.held)))
	}
	return b.release()
}

// stop must come before the handler uses the response again.
func (b *heldBody) stop() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.isOver = true
	if b.timer != nil {
		b.timer.Stop()
	}
}
