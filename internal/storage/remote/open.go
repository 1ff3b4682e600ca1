package remote

import (
	"context"
	"encoding/binary"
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
	// key names its blocks.
	key string
	// onDisk says whether they belong in the disk cache.
	onDisk bool
}

func (s *store) versionOf(object storage.Object, info storage.Info) version {
	key := fmt.Sprintf("%s %d %q", s.key("block", object), info.Size, info.Version)
	if object.MayChange() && info.Version == "" {
		key += fmt.Sprint(rand.Uint64()) // nothing says that two opens see the same bytes
	}
	return version{Info: info, location: object.Location, key: key, onDisk: s.caches(object)}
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
	s.remember(object, info)
	return s.versionOf(object, info), nil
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
		id := v.blockID(index)
		data := newBuffer(v.blockLength(index))
		if _, err := io.ReadFull(d, data); err != nil {
			return version{}, err
		}
		s.shared.pool.adopt(id, data, v.onDisk && s.shared.keep(id.diskKey(), data))
	}
	s.remember(object, info)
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
	if !sameVersion(known, info) {
		s.remember(object, info)
	}
	return s.versionOf(object, info), nil
}

// recall returns the size and version that an object had when it was last opened.
func (s *store) recall(object storage.Object) (storage.Info, bool) {
	if !s.caches(object) {
		return storage.Info{}, false
	}
	record, _ := s.shared.disk.Get(s.key("version", object))
	size, n := binary.Varint(record)
	if n <= 0 {
		return storage.Info{}, false
	}
	return storage.Info{Size: size, Version: string(record[n:])}, true
}

func (s *store) remember(object storage.Object, info storage.Info) {
	if s.caches(object) {
		s.shared.keep(s.key("version", object), append(binary.AppendVarint(nil, info.Size), info.Version...))
	}
}
