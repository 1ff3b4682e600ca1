// Package extsort counts byte strings and gives them back in order, on disk where
// memory does not reach.
package extsort

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"

	"bergfs/internal/parallel"
)

// maxRuns bounds the files, and their buffers, that one merge reads.
const maxRuns = 64

// Spill is a temporary file.
type Spill interface {
	io.Writer
	io.ReaderAt
	io.Closer
}

// Sorter collects what its buffers are given. The caller must Close it.
type Sorter struct {
	newSpill func() (Spill, error)
	// keep is 0, or how many of the least keys are wanted.
	keep int

	mu      sync.Mutex
	buffers []*Buffer
	runs    []*run
}

// New returns a sorter that gets its temporary files from newSpill.
func New(newSpill func() (Spill, error)) *Sorter { return &Sorter{newSpill: newSpill} }

// KeepLeast lets the sorter drop all keys but the n least, which must be at least 1. Each
// may still visit more. It is called before any key is added, and no key may come twice.
func (s *Sorter) KeepLeast(n int) { s.keep = n }

// addRun writes a run, and merges the runs of its level into one of the next when
// there are too many.
func (s *Sorter) addRun(ctx context.Context, level int, sources ...source) error {
	spill, err := s.newSpill()
	if err != nil {
		return err
	}
	written, err := writeRun(ctx, spill, level, sources)
	if err != nil {
		return errors.Join(err, spill.Close())
	}
	s.mu.Lock()
	s.runs = append(s.runs, written)
	peers := slices.DeleteFunc(slices.Clone(s.runs), func(r *run) bool { return r.level != level })
	if len(peers) < maxRuns {
		s.mu.Unlock()
		return nil
	}
	s.runs = slices.DeleteFunc(s.runs, func(r *run) bool { return r.level == level })
	s.mu.Unlock()
	return errors.Join(s.addRun(ctx, level+1, sourcesOf(peers)...), closeRuns(peers))
}

// Each visits, in order, every key whose total is not zero. No buffer may be in use.
// The key is valid during the call.
func (s *Sorter) Each(ctx context.Context, visit func(key []byte, total int64) error) error {
	sources := make([]source, len(s.buffers))
	err := parallel.Each(ctx, len(sources), len(sources), func(_ context.Context, i int) error {
		sources[i] = s.buffers[i].sorted()
		return nil
	})
	if err != nil {
		return err
	}
	return merge(ctx, append(sources, sourcesOf(s.runs)...), visit)
}

// Close removes the temporary files.
func (s *Sorter) Close() error { return closeRuns(s.runs) }
