// Package spool makes runs of bytes on demand, and lays them end to end as files of known
// size. It keeps their sizes, and the bytes that fit, in the disk cache. A read never
// depends on that cache. The package knows nothing of what the bytes mean.
package spool

import (
	"context"
	"io"
	"sort"
	"sync"

	"bergfs/cache"
	"bergfs/internal/fault"
	"bergfs/internal/monitor"
)

// These start the keys of the disk cache.
const (
	notePrefix  = "sizes "
	bytesPrefix = "rows "
)

// ErrResized reports bytes that do not fit what was measured.
var ErrResized error = fault.Damaged.Errorf("the rendered rows differ from their measured size, so a file of the table has changed or has wrong statistics").
	WithRemedy("open the file again, which finds its corrected size")

// Options configure a Spool.
type Options struct {
	Memory  *cache.Memory
	Disk    *cache.Disk
	Monitor *monitor.Monitor
	// ReadAhead is the memory for bytes on their way to a reader.
	ReadAhead int64
	// IsContended reports whether other work waits for memory that a Maker may hold.
	IsContended func() bool
}

// Spool is safe for concurrent use.
type Spool struct {
	memory  *cache.Memory
	disk    *cache.Disk
	monitor *monitor.Monitor
	// room is the most that one file may keep in the disk cache.
	room    int64
	streams *streams

	// noting is held while a note is merged with the one before.
	noting sync.Mutex

	finished *monitor.Counter
	written  *monitor.Counter
}

// New starts nothing.
func New(options Options) *Spool {
	return &Spool{
		memory:  options.Memory,
		disk:    options.Disk,
		monitor: options.Monitor,
		// A larger file would evict its own start, and the sizes with it.
		room:     options.Disk.Stats().Limit / 4 * 3,
		streams:  newStreams(options.ReadAhead, options.IsContended),
		finished: options.Monitor.Counter("parts-rendered", "Parts, workbooks and diffs rendered to their end."),
		written:  options.Monitor.Counter("rendered-bytes", "Bytes rendered for reads and sizes, kept or not."),
	}
}

// Close ends all reading ahead, and waits for it.
func (s *Spool) Close() error {
	s.streams.close()
	return nil
}

// Record is what is known about a run of bytes. It is kept for longer than they are.
type Record struct {
	Size int64 `json:"size"`
	// Key names the bytes, in the disk cache if they are there. It is empty if they are
	// not the spool's to make.
	Key string `json:"key"`
	// Points are the places after its start from which the run can be written, in order.
	Points []Point `json:"points,omitempty"`
}

// Point is a place from which a run can be written. The zero value is its start.
type Point struct {
	Offset int64 `json:"o"`
	// Position means something to the run's Maker alone.
	Position int64 `json:"p"`
}

// split returns the last point that is not after an offset, and the points that follow it.
func (r Record) split(offset int64) (from Point, later []Point) {
	next := sort.Search(len(r.Points), func(i int) bool { return r.Points[i].Offset > offset })
	if next > 0 {
		from = r.Points[next-1]
	}
	return from, r.Points[next:]
}

// WriteFunc writes bytes that are the same on every run.
type WriteFunc func(ctx context.Context, w io.Writer) error

// Maker writes the bytes of a run, which are the same each time.
type Maker interface {
	// WriteFrom writes from a point to the end. It returns ErrResized in place of passing
	// one of the later points at another offset.
	WriteFrom(ctx context.Context, w io.Writer, from Point, later []Point) error
	// Remeasure is called when the run's record has turned out to be wrong.
	Remeasure(ctx context.Context)
}

// WriteFrom implements Maker for a run that has no points.
func (write WriteFunc) WriteFrom(ctx context.Context, w io.Writer, _ Point, _ []Point) error {
	return write(ctx, w)
}

// Remeasure implements Maker, and does nothing.
func (WriteFunc) Remeasure(context.Context) {}

// Run is some bytes whose size is known, and the way to make them.
type Run struct {
	Record
	Maker Maker
}
