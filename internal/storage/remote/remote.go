// Package remote turns a storage.Backend, which makes single attempts, into a
// storage.Store that retries, resumes, reads ahead and caches.
//
// A file is read in blocks. A block comes from memory, else from the disk cache,
// else from a fetch: a goroutine that fills a run of blocks from one ranged
// request. Readers only wait for blocks, so they can share a fetch, take bytes
// as they arrive, and give up without harming each other. A block's name includes
// the object's version, and each response is checked against it.
//
// One lock, pool.mu, guards blocks, fetches and streams. It is never held over
// the network, the disk or a copy.
package remote

import (
	"context"

	"golang.org/x/sync/singleflight"

	"bergfs/internal/fault"
	"bergfs/internal/storage"
	"bergfs/internal/storage/wire"
)

// maxListing is far more than a table's directory holds, and stops a listing
// that never ends while it still fits in memory.
const maxListing = 5_000_000

type store struct {
	backend  storage.Backend
	shared   *Shared
	endpoint string

	flights singleflight.Group
	health  health
}

// New wraps a backend. The endpoint is any text, stable across mounts, that tells
// apart services on which one location names different objects.
func New(backend storage.Backend, shared *Shared, endpoint string) storage.Store {
	return &store{backend: backend, shared: shared, endpoint: endpoint}
}

func (s *store) Stat(ctx context.Context, location string) (storage.Info, error) {
	return s.stat(ctx, location, s.shared.patience)
}

func (s *store) stat(ctx context.Context, location string, p patience) (info storage.Info, err error) {
	call := s.newCall(ctx, location, p)
	defer call.end()
	err = call.do(func(ctx context.Context) (err error) {
		s.shared.requests.Add(1)
		if info, err = s.backend.Stat(ctx, location); err != nil {
			return err
		}
		call.noteAnswer()
		return checkSize(location, info)
	})
	return info, err
}

func checkSize(location string, info storage.Info) error {
	if info.Size < 0 {
		return fault.Damaged.Errorf("%s: the store did not give the object's size", wire.Show(location))
	}
	return nil
}

func (s *store) List(ctx context.Context, dir string) ([]storage.Entry, error) {
	call := s.newCall(ctx, dir, s.shared.patience)
	defer call.end()
	var all []storage.Entry
	seen := map[string]bool{}
	for token := ""; ; {
		var page []storage.Entry
		var next string
		err := call.do(func(ctx context.Context) (err error) {
			s.shared.requests.Add(1)
			page, next, err = s.backend.List(ctx, dir, token)
			return err
		})
		if err != nil {
			return nil, err
		}
		call.noteAnswer()
		all = append(all, page...)
		switch {
		case next == "":
			return all, nil
		case seen[next]:
			return nil, fault.Damaged.Errorf("listing %s: the store repeated a page token", wire.Show(dir)).
				WithRemedy("check the store, and any proxy in front of it")
		case len(all)+len(seen) > maxListing:
			return nil, fault.Damaged.Errorf("listing %s: more than %d entries", wire.Show(dir), maxListing).
				WithRemedy("mount a catalog, or one table, instead of the directory")
		case len(page) > 0:
			call.progressed()
		}
		seen[next], token = true, next
	}
}
