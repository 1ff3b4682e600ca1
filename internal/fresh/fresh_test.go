package fresh

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/cache"
	"bergfs/internal/fault"
)

const maxAge = time.Second

// source answers with the version that it had when it was asked, after a delay.
type source struct {
	mu                sync.Mutex
	version, requests int
	delay             time.Duration
	err               error
}

func (s *source) set(version int, delay time.Duration, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.version = version
	s.delay = delay
	s.err = err
}

func (s *source) fetch(context.Context, int) (int, int64, error) {
	s.mu.Lock()
	s.requests++
	version, delay, err := s.version, s.delay, s.err
	s.mu.Unlock()
	time.Sleep(delay)
	return version, 0, err
}

// onFakeClock runs a test in which version 1 has just been fetched.
func onFakeClock(t *testing.T, test func(*testing.T, *source, Question[int])) {
	synctest.Test(t, func(t *testing.T) {
		s := &source{version: 1}
		q := Question[int]{Keeper: NewKeeper(cache.NewMemory(1 << 20)), Key: "key", Fetch: s.fetch}
		answers(t, 1)(q.Ask(t.Context(), maxAge))
		test(t, s, q)
		// Requests that nobody waits for must end before the clock stops.
		time.Sleep(time.Hour)
	})
}

func answers(t *testing.T, want int) func(int, error) {
	return func(got int, err error) {
		t.Helper()
		assert.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

func TestAnAnswerLastsForItsAgeOrUntilRefresh(t *testing.T) {
	onFakeClock(t, func(t *testing.T, s *source, q Question[int]) {
		s.set(2, 0, nil)
		time.Sleep(maxAge - time.Nanosecond)
		answers(t, 1)(q.Ask(t.Context(), maxAge))
		time.Sleep(time.Nanosecond)
		answers(t, 2)(q.Ask(t.Context(), maxAge))
		s.set(3, 0, nil)
		q.Keeper.Refresh()
		answers(t, 3)(q.Ask(t.Context(), maxAge))
		assert.Equal(t, 3, s.requests)
	})
}

func TestCallersShareARequestUnlessARefreshCameBetween(t *testing.T) {
	onFakeClock(t, func(t *testing.T, s *source, q Question[int]) {
		time.Sleep(maxAge)
		s.set(2, time.Second, nil)
		for range 5 {
			go func() { answers(t, 2)(q.Ask(t.Context(), maxAge)) }()
		}
		synctest.Wait()
		s.set(3, 2*time.Second, nil)
		q.Keeper.Refresh()
		answers(t, 3)(q.Ask(t.Context(), maxAge))
		assert.Equal(t, 3, s.requests)
	})
}

func TestAnOutageFailsOnlyWhoNeedsAFreshAnswer(t *testing.T) {
	onFakeClock(t, func(t *testing.T, s *source, q Question[int]) {
		time.Sleep(maxAge)
		outage := fault.Unavailable.Errorf("down")
		s.set(0, 0, outage)
		answers(t, 1)(q.AskOrLast(t.Context(), maxAge))
		_, err := q.Ask(t.Context(), maxAge)
		assert.ErrorIs(t, err, outage)
	})
}

func TestAVerdictErasesTheLastAnswer(t *testing.T) {
	for _, verdict := range []error{fault.ErrNoEntry, fault.Denied.Errorf("no")} {
		onFakeClock(t, func(t *testing.T, s *source, q Question[int]) {
			time.Sleep(maxAge)
			s.set(0, 0, verdict)
			_, err := q.AskOrLast(t.Context(), maxAge)
			require.ErrorIs(t, err, verdict)
			assert.Nil(t, q.Last())
		})
	}
}

func TestASlowSourceIsWaitedForOnce(t *testing.T) {
	onFakeClock(t, func(t *testing.T, s *source, q Question[int]) {
		waitFor := func(want int) time.Duration {
			began := time.Now()
			answers(t, want)(q.AskOrLast(t.Context(), maxAge))
			return time.Since(began)
		}
		time.Sleep(maxAge)
		s.set(2, time.Second, nil)
		assert.Equal(t, patience, waitFor(1))
		assert.Zero(t, waitFor(1))
		time.Sleep(time.Second)
		assert.Zero(t, waitFor(2), "the request went on without its callers")

		s.set(3, 2*time.Second, nil)
		q.Keeper.Refresh()
		assert.Equal(t, 2*time.Second, waitFor(3), "a refresh is worth a longer wait")
	})
}

func TestARequestThatWasUnderWayDoesNotShowALaterChange(t *testing.T) {
	onFakeClock(t, func(t *testing.T, s *source, q Question[int]) {
		s.set(2, time.Second, nil)
		go func() { answers(t, 2)(q.Ask(t.Context(), 0)) }()
		time.Sleep(time.Millisecond)
		s.set(3, time.Second, nil)
		committed := time.Now()
		answers(t, 3)(q.AskSince(t.Context(), committed))
		answers(t, 3)(q.AskSince(t.Context(), committed))
		assert.Equal(t, 3, s.requests)
	})
}
