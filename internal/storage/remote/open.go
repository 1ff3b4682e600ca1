package remote

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"time"

	"bergfs/internal/fault"
	"bergfs/internal/storage"
)

const (
	// smallObject arrives in less time than the round trip of a Stat would take.
	smallObject = 2 * blockSize

	// confirmWait is how long a cached object waits for the store's word: several
	// round trips across the world. Once that has failed, a reader of many files
	// waits only outageWait for each, until the store answers or outageMemory passes.
	confirmWait  = 2 * time.Second
	outageWait   = 200 * time.Millisecond
	outageMemory = 10 * time.Second
)

// version is the contents of an object at one time.
type version struct {
	storage.Info
	location string
	// key names its blocks, and recordKey what is known about the object.
	key, recordKey string
	// onDisk says whether they belong in the disk cache.
	onDisk bool
}

func (s *store) versionOf(object storage.Object, info storage.Info) version {
	key := fmt.Sprintf("%s %d %q", s.key("block", object), info.Size, info.Version)
	if object.MayChange() && info.Version == "" {
		key += fmt.Sprint(rand.Uint64()) // nothing says that two opens see the same bytes
	}
	return version{Info: info, location: object.Location, key: key, recordKey: s.key("record", object), onDisk: s.caches(object)}
}

func (s *store) Open(ctx context.Context, object storage.Object) (storage.File, error) {
	v, err := s.resolve(ctx, object)
	if err != nil {
		return nil, err
	}
	return &file{version: v, store: s, pool: s.shared.pool, fetches: map[*fetch]struct{}{}}, nil
}

func (s *store) resolve(ctx context.Context, object storage.Object) (version, error) {
	if object.MayChange() {
		return s.discover(ctx, object)
	}
	v, _, err := once(ctx, s, s.key("version", object), func(ctx context.Context) (version, error) {
		if known, found := s.recall(object); found {
			return s.confirm(ctx, object, known)
		}
		return s.discover(ctx, object)
	})
	return v, err
}

// discover learns about an object that the cache does not know.
func (s *store) discover(ctx context.Context, object storage.Object) (version, error) {
	if object.Size <= smallObject {
		return s.discoverSmall(ctx, object)
	}
	info, err := s.Stat(ctx, object.Location)
	if err != nil {
		return version{}, err
	}
	v := s.versionOf(object, info)
	s.remember(&v)
	return v, nil
}

// discoverSmall fetches the blocks that the hint promises, or else the first one.
// The response says what a Stat would.
func (s *store) discoverSmall(ctx context.Context, object storage.Object) (version, error) {
	end := blocksIn(max(object.Size, 1)) * blockSize
	d := s.newDownload(ctx, object.Location, 0, end)
	defer d.close()
	info, err := d.start()
	if err != nil {
		return version{}, err
	}
	v := s.versionOf(object, info)
	for index := range blocksIn(min(end, info.Size)) {
		data := newBuffer(v.blockLength(index))
		if _, err := io.ReadFull(d, data); err != nil {
			return version{}, err
		}
		s.shared.pool.adopt(v.blockID(index), data, s.keepBlock(&v, index, data))
	}
	if !v.fitsRecord() {
		s.remember(&v)
	}
	return v, nil
}

// confirm asks whether an object is still what the cache knows, and in an outage
// takes the cache's word.
func (s *store) confirm(ctx context.Context, object storage.Object, known storage.Info) (version, error) {
	wait := min(confirmWait, s.shared.patience.stall)
	inOutage := s.health.leftUnconfirmed()
	if inOutage {
		wait = min(wait, outageWait)
	}
	info, err := s.stat(ctx, object.Location, patience{limit: wait, stall: wait})
	if fault.Is(err, fault.Unavailable) {
		if !inOutage {
			s.health.unconfirmed.Store(new(time.Now()))
		}
		return s.versionOf(object, known), nil
	}
	s.health.unconfirmed.Store(nil)
	if err != nil {
		return version{}, err
	}
	v := s.versionOf(object, info)
	if !sameVersion(known, info) {
		s.remember(&v)
	}
	return v, nil
}
