package cache

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"bergfs/internal/fault"
)

// timedWork takes a while, and returns which of its starts it was.
type timedWork struct {
	flights         Flights[string, int32]
	takes           time.Duration
	err             error
	starts, cancels atomic.Int32
}

func (w *timedWork) await(key string, patience time.Duration) (int32, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	return w.flights.Do(ctx, key, func(ctx context.Context) (int32, error) {
		start := w.starts.Add(1)
		select {
		case <-time.After(w.takes):
			return start, w.err
		case <-ctx.Done():
			w.cancels.Add(1)
			return 0, ctx.Err()
		}
	})
}

func TestFlightsShareWorkByKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := &timedWork{takes: time.Minute}
		var callers sync.WaitGroup
		for _, key := range []string{"a", "b", "a", "b"} {
			callers.Go(func() {
				_, err := w.await(key, time.Hour)
				assert.NoError(t, err)
			})
			callers.Go(func() {
				_, err := w.await(key, time.Second)
				assert.ErrorIs(t, err, context.DeadlineExceeded)
			})
		}
		callers.Wait()
		assert.EqualValues(t, 2, w.starts.Load())
		assert.Empty(t, w.flights.running, "a result is not kept")
	})
}

func TestFlightsGoOnForACallerThatKeepsComingBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := &timedWork{takes: time.Minute}
		for range 10 {
			_, err := w.await("k", time.Millisecond)
			assert.ErrorIs(t, err, context.DeadlineExceeded)
			time.Sleep(abandonAfter * 3 / 4)
		}
		start, err := w.await("k", time.Hour)
		assert.NoError(t, err)
		assert.EqualValues(t, 1, start)
	})
}

func TestFlightsEndAbandonedWorkAndForgetIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := &timedWork{takes: time.Minute}
		_, _ = w.await("k", time.Second)
		time.Sleep(abandonAfter + time.Millisecond)
		assert.EqualValues(t, 1, w.cancels.Load())
		start, err := w.await("k", time.Hour)
		assert.NoError(t, err)
		assert.EqualValues(t, 2, start)
	})
}

func TestFlightsRepeatOnlyASlowFailure(t *testing.T) {
	for _, c := range []struct {
		takes, pause time.Duration
		starts       int32
	}{{slowFailure, failureMemory / 2, 1}, {slowFailure, 2 * failureMemory, 2}, {slowFailure / 2, 0, 2}} {
		synctest.Test(t, func(t *testing.T) {
			w := &timedWork{takes: c.takes, err: errors.New("outage")}
			for range 2 {
				_, err := w.await("k", time.Hour)
				assert.ErrorIs(t, err, w.err)
				time.Sleep(c.pause)
			}
			assert.Equal(t, c.starts, w.starts.Load(), c)
		})
	}
}

func TestFlightsTurnAPanicIntoAnError(t *testing.T) {
	var flights Flights[string, int]
	_, err := flights.Do(t.Context(), "k", func(context.Context) (int, error) { panic("bug") })
	assert.ErrorAs(t, err, new(*fault.Panic))
}
