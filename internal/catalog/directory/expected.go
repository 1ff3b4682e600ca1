package directory

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"sync"

	"bergfs/internal/catalog"
	"bergfs/internal/fault"
	"bergfs/internal/storage"
)

// maxSentMetadata is what a remote store fetches anyway to open a file.
const maxSentMetadata = 512 << 10

// expectation is what Open saw in a remote table's metadata directory. Finding the table
// takes several requests, of which each depends on the last. This tells what they will
// probably be, so that they can be made at once.
type expectation struct {
	newest  metadataFile
	hasHint bool
}

// expectationFrom returns nil for a listing without metadata files.
func expectationFrom(entries []storage.Entry) *expectation {
	files := metadataFiles(entries)
	if len(files) == 0 {
		return nil
	}
	return &expectation{newest: files[0], hasHint: slices.Contains(entries, storage.Entry{Name: hintName})}
}

// findExpected is findIn in one round trip, if the table has not changed since Open.
func (c *Catalog) findExpected(ctx context.Context, dir string, expected *expectation) (*catalog.Pointer, error) {
	early := newEarlyStore(ctx, c.store)
	defer early.stop()
	location := storage.Join(dir, expected.newest.name)
	if c.SendsMetadata {
		early.startRead(location)
	} else {
		early.startStat(location)
	}
	if !expected.hasHint {
		early.startList(dir)
	} else if stemOf(expected.newest.name) == numberedStem(expected.newest.number) {
		for _, suffix := range suffixes {
			early.startStat(storage.Join(dir, numberedStem(expected.newest.number+1)+suffix))
		}
	}

	informed := &Catalog{store: early, rivals: c.rivals}
	pointer, err := informed.findIn(ctx, dir)
	// A commit may have come between two answers, which were not given in the usual order.
	hasChanged := errors.Is(err, fs.ErrNotExist) || err == nil && pointer.Location != location
	if hasChanged {
		return c.findIn(ctx, dir)
	}
	if err != nil {
		return nil, err
	}
	pointer.Metadata = early.contents
	return pointer, nil
}

// earlyStore answers some questions from requests that it started before they were asked.
// All are started before the first question.
type earlyStore struct {
	storage.Store
	ctx      context.Context
	cancel   context.CancelFunc
	requests sync.WaitGroup

	stats    map[string]func() (storage.Info, error)
	listings map[string]func() ([]storage.Entry, error)
	// contents are those of the file given to startRead, once its Stat has returned. They
	// stay nil if it is large.
	contents []byte
}

func newEarlyStore(ctx context.Context, store storage.Store) *earlyStore {
	s := &earlyStore{
		Store:    store,
		stats:    map[string]func() (storage.Info, error){},
		listings: map[string]func() ([]storage.Entry, error){},
	}
	s.ctx, s.cancel = context.WithCancel(ctx)
	return s
}

// startEarly runs a request in the background, and returns a function that waits for its answer.
func startEarly[T any](s *earlyStore, request func() (T, error)) func() (T, error) {
	answer := sync.OnceValues(func() (_ T, err error) {
		defer fault.Recover(&err)
		return request()
	})
	s.requests.Go(func() { _, _ = answer() })
	return answer
}

func (s *earlyStore) startList(dir string) {
	s.listings[dir] = startEarly(s, func() ([]storage.Entry, error) { return s.Store.List(s.ctx, dir) })
}

func (s *earlyStore) startStat(location string) {
	s.stats[location] = startEarly(s, func() (storage.Info, error) { return s.Store.Stat(s.ctx, location) })
}

// startRead is startStat by a request that brings the file's contents too.
func (s *earlyStore) startRead(location string) {
	s.stats[location] = startEarly(s, func() (storage.Info, error) { return s.read(location) })
}

// read leaves it to Stat to say what is wrong, as a file that cannot be read is still the table's.
func (s *earlyStore) read(location string) (storage.Info, error) {
	file, err := s.Open(s.ctx, storage.Object{Location: location})
	if err != nil {
		return s.Store.Stat(s.ctx, location)
	}
	defer file.Close()
	versioned, hasVersion := file.(interface{ Version() string })
	if !hasVersion {
		return s.Store.Stat(s.ctx, location)
	}
	if file.Size() <= maxSentMetadata {
		contents := make([]byte, file.Size())
		if _, err := file.ReadAt(s.ctx, contents, 0); err == nil {
			s.contents = contents
		}
	}
	return storage.Info{Size: file.Size(), Version: versioned.Version()}, nil
}

func (s *earlyStore) Stat(ctx context.Context, location string) (storage.Info, error) {
	if answer := s.stats[location]; answer != nil {
		return answer()
	}
	return s.Store.Stat(ctx, location)
}

func (s *earlyStore) List(ctx context.Context, dir string) ([]storage.Entry, error) {
	if answer := s.listings[dir]; answer != nil {
		return answer()
	}
	return s.Store.List(ctx, dir)
}

// stop ends the requests whose answers were not needed.
func (s *earlyStore) stop() {
	s.cancel()
	s.requests.Wait()
}
