package remote

import (
	"bytes"
	"context"
	"fmt"
	"io"

	"github.com/dustin/go-humanize"

	"bergfs/internal/fault"
	"bergfs/internal/storage"
	"bergfs/internal/storage/wire"
)

func (s *store) ReadAll(ctx context.Context, object storage.Object, limit int64) ([]byte, error) {
	if object.Owner == "" {
		// It may change, so even a request that is under way could be too old.
		return s.downloadAll(ctx, object.Location, limit)
	}
	key := s.key("whole", object)
	data, shared, err := once(ctx, s, fmt.Sprint(key, limit), func(ctx context.Context) ([]byte, error) {
		if data, found := s.cachedWhole(key, limit); found {
			return data, nil
		}
		data, err := s.downloadAll(ctx, object.Location, limit)
		if err == nil && s.caches(object) {
			s.shared.keep(key, data)
		}
		return data, err
	})
	if shared {
		data = bytes.Clone(data)
	}
	return data, err
}

func (s *store) cachedWhole(key string, limit int64) ([]byte, bool) {
	if s.shared.disk == nil {
		return nil, false
	}
	entry, err := s.shared.disk.Open(key)
	if err != nil {
		return nil, false
	}
	defer entry.Close()
	if entry.Size() > limit {
		return nil, false
	}
	data := make([]byte, entry.Size())
	if _, err := entry.ReadAt(data, 0); err != nil {
		return nil, false
	}
	s.shared.fromCache.Add(entry.Size())
	return data, true
}

func (s *store) downloadAll(ctx context.Context, location string, limit int64) ([]byte, error) {
	d := s.newDownload(ctx, location, 0, toEnd)
	defer d.close()
	info, err := d.start()
	if err != nil {
		return nil, err
	}
	if info.Size > limit {
		return nil, fault.TooLarge.Errorf("%s holds %s, and the limit for such a file is %s",
			wire.Show(location), humanize.IBytes(uint64(info.Size)), humanize.IBytes(uint64(max(limit, 0))))
	}
	data := make([]byte, info.Size)
	if _, err := io.ReadFull(d, data); err != nil {
		return nil, err
	}
	return data, nil
}

// key names what the caches hold about an object.
func (s *store) key(kind string, object storage.Object) string {
	return fmt.Sprintf("remote %s %q %q %q", kind, s.endpoint, object.Owner, storage.Canonical(object.Location))
}

func (s *store) caches(object storage.Object) bool { return object.Owner != "" && s.shared.disk != nil }

// once does work for all who ask for key at the same time, and says whether there
// were several. The work goes on when a caller gives up.
func once[T any](ctx context.Context, s *store, key string, work func(context.Context) (T, error)) (value T, shared bool, err error) {
	done := s.flights.DoChan(key, func() (_ any, err error) {
		defer fault.Recover(&err)
		if err := s.shared.enter(); err != nil {
			return nil, err
		}
		defer s.shared.workers.Done()
		return work(s.shared.ctx)
	})
	select {
	case result := <-done:
		if result.Err != nil {
			return value, false, result.Err
		}
		return result.Val.(T), result.Shared, nil
	case <-ctx.Done():
		return value, false, ctx.Err()
	}
}
