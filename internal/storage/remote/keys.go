package remote

import (
	"context"
	"fmt"

	"bergfs/internal/fault"
	"bergfs/internal/storage"
)

// key names what the caches hold about an object.
func (s *store) key(kind string, object storage.Object) string {
	return fmt.Sprintf("remote %s %q %q %q", kind, s.endpoint, object.Owner, storage.Canonical(object.Location))
}

func (s *store) caches(object storage.Object) bool {
	return !object.MayChange() && s.shared.disk != nil
}

// once does work for all who ask for key at the same time, and says whether there
// were several. Unlike in cache.Flights, the work goes on when all callers give up:
// it is one bounded request, whose result the disk cache keeps for their retry.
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
