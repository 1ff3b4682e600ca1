package remote

import (
	"context"
	"io/fs"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"bergfs/cache"
	"bergfs/internal/fault"
)

const (
	// defaultMemory lets one reader open its window fully.
	defaultMemory = 128 << 20
	// minMemory leaves room for a few readers and a little read-ahead.
	minMemory = 8 * blockSize
	// defaultTimeout outlasts a busy store's throttling.
	defaultTimeout = 30 * time.Second
	// After a failed write, the disk cache rests this many times as long as the
	// failure took, so a broken cache costs reads little.
	diskRestFactor = 10
)

// Options are the settings of all remote stores.
type Options struct {
	// Disk may be nil, and then nothing is kept across mounts.
	Disk *cache.Disk
	// Memory bounds the blocks held for all open files. Zero means 128 MiB.
	Memory int64
	// Timeout bounds how long a call may go without progress. Zero means 30 s.
	Timeout time.Duration
}

// Stats are counters for all remote stores.
type Stats struct {
	// Requests counts every attempt, and Retries those after a failure.
	Requests, Retries int64
	// BytesFetched came from the network, and BytesFromCache from the disk cache.
	BytesFetched, BytesFromCache int64
	// Memory is what blocks take now.
	Memory int64
}

// Shared is what all stores and their files have in common.
type Shared struct {
	disk     *cache.Disk
	patience patience
	pool     *pool

	requests, retries, fetched, fromCache atomic.Int64
	// lastByte and diskRestsUntil are in Unix nanoseconds.
	lastByte, diskRestsUntil atomic.Int64
	warnOnce                 sync.Once

	// ctx carries the work that outlives its callers.
	ctx     context.Context
	cancel  context.CancelFunc
	closing sync.RWMutex
	workers sync.WaitGroup
}

// NewShared starts nothing until a store is read.
func NewShared(options Options) *Shared {
	if options.Memory <= 0 {
		options.Memory = defaultMemory
	}
	if options.Timeout <= 0 {
		options.Timeout = defaultTimeout
	}
	s := &Shared{disk: options.Disk, patience: patienceFor(options.Timeout), pool: newPool(max(options.Memory, minMemory))}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	return s
}

// Stats reads the counters.
func (s *Shared) Stats() Stats {
	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	return Stats{
		Requests:       s.requests.Load(),
		Retries:        s.retries.Load(),
		BytesFetched:   s.fetched.Load(),
		BytesFromCache: s.fromCache.Load(),
		Memory:         s.pool.used,
	}
}

// Close stops every fetch, and waits until the blocks that have arrived are in
// the disk cache. Call it before closing that.
func (s *Shared) Close() error {
	s.closing.Lock()
	s.cancel()
	s.closing.Unlock()
	s.workers.Wait()
	return nil
}

// enter admits work that Close must wait for. It ends with workers.Done.
func (s *Shared) enter() error {
	s.closing.RLock()
	defer s.closing.RUnlock()
	if s.ctx.Err() != nil {
		return fs.ErrClosed
	}
	s.workers.Add(1)
	return nil
}

// keep writes a value to the disk cache, and reports whether that worked.
func (s *Shared) keep(key string, value []byte) bool {
	return s.tryWrite(func() error { return s.disk.Put(key, value) })
}

// tryWrite runs a write to the disk cache. A failure is no failure of the read.
func (s *Shared) tryWrite(write func() error) bool {
	start := time.Now()
	if start.UnixNano() < s.diskRestsUntil.Load() {
		return false
	}
	err := recovering(write)
	if err != nil {
		s.diskRestsUntil.Store(time.Now().Add(diskRestFactor * time.Since(start)).UnixNano())
		s.warnOnce.Do(func() {
			slog.Warn("some remote reads are not being cached", "cause", err, "remedy", fault.Remedy(err))
		})
	}
	return err == nil
}

func recovering(work func() error) (err error) {
	defer fault.Recover(&err)
	return work()
}
