// Package progress counts how far long work has come, and shows it on a terminal.
package progress

import (
	"context"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
)

const (
	// Work that is over within quiet shows nothing.
	quiet    = 500 * time.Millisecond
	interval = 200 * time.Millisecond

	eraseLine = "\r\x1b[K"
)

// Meter counts work. A nil Meter counts nothing.
type Meter struct {
	unit        string
	done, total atomic.Int64

	mu     sync.Mutex
	output io.Writer
	shown  bool
	stop   chan struct{}
	// midLine is set while other output has left a line unfinished.
	midLine bool
}

type meterKey struct{}

// Start shows a meter on a terminal until Stop. Unit is a plural, such as "rows".
func Start(ctx context.Context, terminal io.Writer, unit string) (context.Context, *Meter) {
	m := &Meter{unit: unit, output: terminal, stop: make(chan struct{})}
	go func(started time.Time) {
		for wait := quiet; ; wait = interval {
			select {
			case <-m.stop:
				return
			case <-time.After(wait):
				m.draw(time.Since(started))
			}
		}
	}(time.Now())
	return With(ctx, m), m
}

// New returns a meter that shows nothing.
func New(unit string) *Meter { return &Meter{unit: unit} }

// With returns a context whose work is counted by a meter.
func With(ctx context.Context, m *Meter) context.Context {
	return context.WithValue(ctx, meterKey{}, m)
}

// Counts returns how much is done, of how much. The total is 0 while it is not known.
func (m *Meter) Counts() (done, total int64, unit string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.done.Load(), m.total.Load(), m.unit
}

// From returns the meter of a context, or nil.
func From(ctx context.Context) *Meter {
	m, _ := ctx.Value(meterKey{}).(*Meter)
	return m
}

// Measure changes the unit.
func (m *Meter) Measure(unit string) {
	if m != nil {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.unit = unit
	}
}

// Expect adds to the work that there is.
func (m *Meter) Expect(n int64) {
	if m != nil {
		m.total.Add(n)
	}
}

// Add adds to the work that is done.
func (m *Meter) Add(n int64) {
	if m != nil {
		m.done.Add(n)
	}
}

func (m *Meter) draw(elapsed time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.output == nil || m.midLine {
		return
	}
	text := "reading metadata"
	if done, total := m.done.Load(), m.total.Load(); total > 0 {
		text = fmt.Sprintf("%d%%, %s of %s %s", min(100, 100*done/total), humanize.Comma(done), humanize.Comma(total), m.unit)
	}
	fmt.Fprintf(m.output, "%sbergfs: %s, %s", eraseLine, text, elapsed.Round(time.Second))
	m.shown = true
}

// Stop erases the meter. It may be called more than once.
func (m *Meter) Stop() {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.output == nil {
		return
	}
	if m.shown {
		fmt.Fprint(m.output, eraseLine)
	}
	m.output = nil
	close(m.stop)
}
