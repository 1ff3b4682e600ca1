package spool

import (
	"context"
	"errors"
	"sync/atomic"

	"bergfs/cache"
	"bergfs/internal/fault"
)

// ErrNoRoom ends the writing of a run that cannot be kept.
var ErrNoRoom = errors.New("the disk cache has no room for the bytes")

// Allowance is the room in the disk cache that the runs of one file share.
type Allowance struct{ left atomic.Int64 }

// NewAllowance returns the room for one file.
func (s *Spool) NewAllowance() *Allowance {
	allowance := new(Allowance)
	allowance.left.Store(s.room)
	return allowance
}

// Covers reports whether there is room for more than so many bytes.
func (a *Allowance) Covers(bytes int64) bool { return a.left.Load() > bytes }

// KeptSize returns the size of the bytes under a key, if they are in the disk cache.
func (s *Spool) KeptSize(key string) (size int64, isKept bool) {
	entry, err := s.disk.Open(bytesPrefix + key)
	if err != nil {
		return 0, false
	}
	defer entry.Close()
	return entry.Size(), true
}

// Measure writes a run to learn its size, and keeps it if it can.
func (s *Spool) Measure(ctx context.Context, key string, allowance *Allowance, write WriteFunc) (size int64, isKept bool, err error) {
	return (&keeper{spool: s, key: key, allowance: allowance}).keep(ctx, write)
}

// Keep is Measure for a run whose size can be learned more cheaply. It gives up with
// ErrNoRoom as soon as the run cannot be kept.
func (s *Spool) Keep(ctx context.Context, key string, allowance *Allowance, write WriteFunc) (size int64, isKept bool, err error) {
	return (&keeper{spool: s, key: key, allowance: allowance, stopsIfLost: true}).keep(ctx, write)
}

// keeper is a writer that counts bytes, and puts them in the disk cache while it can.
type keeper struct {
	spool       *Spool
	key         string
	allowance   *Allowance
	stopsIfLost bool

	// writer is started by the first bytes, so that work which waits has no file open.
	writer *cache.Writer
	size   int64
	isLost bool
}

func (k *keeper) keep(ctx context.Context, write WriteFunc) (size int64, isKept bool, err error) {
	defer k.abort()
	if err := write(ctx, k); err != nil {
		return 0, false, err
	}
	return k.size, k.finish(), nil
}

func (k *keeper) Write(p []byte) (int, error) {
	k.size += int64(len(p))
	k.spool.written.Add(int64(len(p)))
	if !k.isLost && len(p) > 0 {
		if err := k.store(p); err != nil {
			k.lose(err)
		}
	}
	if k.isLost && k.stopsIfLost {
		return 0, ErrNoRoom
	}
	return len(p), nil
}

func (k *keeper) store(p []byte) (err error) {
	if k.allowance.left.Add(-int64(len(p))) < 0 {
		return ErrNoRoom
	}
	if k.writer == nil {
		k.writer, err = k.spool.disk.Create(bytesPrefix + k.key)
		if err != nil {
			return err
		}
	}
	_, err = k.writer.Write(p)
	return err
}

// finish follows the last byte, and reports whether the run is now in the disk cache.
func (k *keeper) finish() (isKept bool) {
	k.spool.finished.Add(1)
	if k.writer == nil {
		return false
	}
	entry, err := k.writer.Commit()
	if err != nil {
		k.lose(err)
		return false
	}
	_ = entry.Close() // The bytes are in place, and are checked when they are read.
	return true
}

// lose gives up on keeping the run, and on the others that share its allowance.
func (k *keeper) lose(cause error) {
	k.abort()
	k.isLost = true
	k.allowance.left.Store(0)
	if errors.Is(cause, ErrNoRoom) || errors.Is(cause, cache.ErrCrowded) {
		return
	}
	const message = "rendered rows cannot be kept, so each read renders them again"
	remedy := fault.Advice(cause)
	k.spool.monitor.WarnOnce(message+remedy, message, "cause", cause.Error(), "remedy", remedy)
}

func (k *keeper) abort() {
	if k.writer != nil {
		k.writer.Abort()
		k.writer = nil
	}
}
