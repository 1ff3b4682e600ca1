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
	if object.MayChange() {
		// Even a request that is under way could be too old.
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
