package monitor

import (
	"bytes"
	"sync"
)

// recentBytes holds several hundred lines, and is still quick to read.
const recentBytes = 256 << 10

// recentLines keeps the end of a log, cut at a line's start.
type recentLines struct {
	mu   sync.Mutex
	text []byte
}

func (r *recentLines) Write(line []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if over := len(r.text) + len(line) - recentBytes; over > 0 {
		_, r.text, _ = bytes.Cut(r.text[min(over, len(r.text)):], []byte("\n"))
	}
	r.text = append(r.text, line...)
	return len(line), nil
}

func (r *recentLines) all() []byte {
	r.mu.Lock()
	defer r.mu.Unlock()
	return bytes.Clone(r.text)
}
