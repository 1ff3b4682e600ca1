package remote

import (
	"context"
	"io"
	"io/fs"
	"time"

	"bergfs/internal/fault"
)

// file is an open version of an object.
type file struct {
	version
	store *store
	pool  *pool

	// Guarded by pool.mu.
	streams  []*stream
	fetches  map[*fetch]struct{}
	readers  int
	lastRead time.Time
	closed   bool
}

func (f *file) Size() int64 { return f.Info.Size }

// Version tells this file from an earlier one of the same location and size.
func (f *file) Version() string { return f.Info.Version }

func (f *file) ReadAt(ctx context.Context, p []byte, offset int64) (int, error) {
	if offset < 0 {
		return 0, fs.ErrInvalid
	}
	if offset >= f.Size() {
		return 0, io.EOF
	}
	end := offset + min(int64(len(p)), f.Size()-offset)
	s, err := f.beginRead(offset, end)
	if err != nil {
		return 0, err
	}
	defer f.endRead(s)

	done := 0
	for at := offset; at < end; at = offset + int64(done) {
		n := int(min(end-at, blockSize-at%blockSize))
		if err := f.readBlock(ctx, s, p[done:done+n], at, end); err != nil {
			return done, err
		}
		done += n
	}
	if done < len(p) {
		return done, io.EOF
	}
	return done, nil
}

func (f *file) beginRead(offset, end int64) (*stream, error) {
	f.pool.mu.Lock()
	defer f.pool.mu.Unlock()
	if f.closed {
		return nil, fs.ErrClosed
	}
	f.readers++
	s := f.streamAt(offset)
	s.note(offset, end)
	return s, nil
}

func (f *file) endRead(s *stream) {
	f.pool.mu.Lock()
	defer f.pool.mu.Unlock()
	f.readers--
	f.lastRead = time.Now()
	s.lastRead = f.lastRead
}

// readBlock fills p, which lies within one block, for a read that goes on to end.
func (f *file) readBlock(ctx context.Context, s *stream, p []byte, offset, end int64) error {
	id, from := f.blockID(offset/blockSize), int(offset%blockSize)
	f.pool.mu.Lock()
	inMemory := f.pool.blocks[id] != nil
	f.pool.mu.Unlock()
	if !inMemory && f.readFromDisk(p, offset) {
		return nil
	}
	b, err := f.await(ctx, s, id, from+len(p), end)
	if err != nil {
		return err
	}
	copy(p, b.data[from:from+len(p)])

	f.pool.mu.Lock()
	defer f.pool.mu.Unlock()
	b.served += len(p)
	f.pool.unpin(b)
	return nil
}

// await returns a pinned block of which the first need bytes have arrived. It holds
// pool.mu except while it waits.
func (f *file) await(ctx context.Context, s *stream, id blockID, need int, end int64) (*block, error) {
	f.pool.mu.Lock()
	defer f.pool.mu.Unlock()
	for start := time.Now(); ; {
		b, err := f.demand(ctx, s, id, start)
		if err != nil {
			return nil, err
		}
		if b.filled < need {
			s.widen()
		}
		f.readAhead(s, id.index, end)
		for arrived := b.waitFor(need); arrived != nil; arrived = b.waitFor(need) {
			// The fetch bounds this wait.
			if err = f.wait(ctx, arrived, nil); err != nil {
				break
			}
		}
		if b.filled >= need {
			return b, nil
		}
		f.pool.unpin(b)
		if err != nil {
			return nil, err
		}
		s.window = 0
		// A fetch that was stuck before this reader came says little about the
		// store now, so the reader spends the rest of its own patience.
		if !fault.Is(b.err, fault.Unavailable) || !b.stuckSince.Before(start) {
			return nil, b.err
		}
	}
}

// demand pins a block, starting a fetch if nobody has. If all memory is pinned it
// waits its turn, for as long as bytes keep arriving for somebody. The caller holds
// pool.mu, which a wait gives up.
func (f *file) demand(ctx context.Context, s *stream, id blockID, since time.Time) (*block, error) {
	shared := f.store.shared
	for {
		if b := f.pool.pin(id); b != nil {
			return b, nil
		}
		if b := (&block{id: id, length: f.blockLength(id.index)}); f.pool.admit(b) {
			f.pool.pin(id)
			f.startFetch([]*block{b}, since)
			s.next = id.index // what was fetched ahead may have been lost with it
			return b, nil
		}
		left := shared.patience.limit - time.Since(since)
		if left <= 0 {
			return nil, errGaveUp(errStalledAt(f.location))
		}
		if err := f.wait(ctx, f.pool.whenUnpinned(), time.After(left)); err != nil {
			return nil, err
		}
		if last := time.Unix(0, shared.lastByte.Load()); last.After(since) {
			since = last
		}
	}
}

// wait gives up pool.mu until one of the channels is ready.
func (f *file) wait(ctx context.Context, event <-chan struct{}, timeout <-chan time.Time) error {
	f.pool.mu.Unlock()
	defer f.pool.mu.Lock()
	select {
	case <-event:
	case <-timeout:
	case <-ctx.Done():
		return ctx.Err()
	}
	return nil
}

// Close stops reading ahead. Blocks that a reader has asked for still arrive, as
// another file may be waiting for them, and the next open may want them.
func (f *file) Close() error {
	f.pool.mu.Lock()
	defer f.pool.mu.Unlock()
	f.closed = true
	for fetch := range f.fetches {
		fetch.stopIfUnwanted()
	}
	for _, s := range f.streams {
		delete(f.pool.streams, s)
	}
	return nil
}
