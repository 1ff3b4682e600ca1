package monitor

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// Counter counts events.
type Counter = atomic.Int64

// Metric is one figure, under a kebab-case name.
type Metric struct {
	Name, Help string
	// Gauge is set for a figure that can fall.
	Gauge bool
	// Unsteady is set for a figure that changes when status.json is read.
	Unsteady bool
	Value    func() int64
}

type registry struct {
	mu      sync.Mutex
	metrics []Metric
}

// Counter registers a new counter.
func (r *registry) Counter(name, help string) *Counter {
	counter := new(Counter)
	r.Register(Metric{Name: name, Help: help, Value: counter.Load})
	return counter
}

// Register adds a figure that is kept elsewhere.
func (r *registry) Register(metric Metric) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.metrics = append(r.metrics, metric)
}

// Metrics returns all figures, by name.
func (r *registry) Metrics() []Metric {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.SortedFunc(slices.Values(r.metrics), func(a, b Metric) int { return strings.Compare(a.Name, b.Name) })
}
