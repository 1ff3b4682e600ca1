package memory

import (
	"context"
	"math/rand/v2"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/fault"
)

const (
	mebibyte  = 1 << 20
	testShare = 100 * mebibyte
	testLimit = 500 * mebibyte
)

// hold returns a lease that has been granted so many bytes.
func hold(t *testing.T, pool *Pool, work Work, bytes int64) *Lease {
	lease := pool.Open(t.Context(), work)
	require.NoError(t, lease.Meter("pages").Grow(bytes))
	return lease
}

// In these tests a deadlock is a failure, as synctest panics when all goroutines wait.
func TestLeasesThatGrowAtOnceAllFinishWithinTheBounds(t *testing.T) {
	for seed := range uint64(20) {
		synctest.Test(t, func(t *testing.T) {
			pool := NewPool(testShare, testLimit)
			var group sync.WaitGroup
			for worker := range uint64(30) {
				random := rand.New(rand.NewPCG(seed, worker))
				group.Go(func() {
					lease := pool.Open(t.Context(), Work{Request: random.IntN(5), Small: random.IntN(2) == 0})
					defer lease.Close()
					meters := []*Meter{lease.Meter("pages"), lease.WaitingMeter()}
					for range 20 {
						meter := meters[random.IntN(2)]
						if random.IntN(8) == 0 {
							meter.Release()
						}
						assert.NoError(t, meter.Grow(random.Int64N(testLimit/20)>>random.IntN(8)))
						time.Sleep(time.Duration(random.IntN(100)))
					}
				})
			}
			group.Wait()
			assert.Greater(t, pool.Peak(), int64(testShare))
			assert.LessOrEqual(t, pool.Peak(), int64(testShare+testShare/8+testLimit))
			assert.Zero(t, pool.Used())
			assert.Empty(t, pool.requests)
		})
	}
}

func TestSmallWorkGoesAheadOfAFullPool(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := NewPool(testShare, testLimit)
		full := hold(t, pool, Work{}, testShare)
		overdrawn := hold(t, pool, Work{}, testLimit)
		var group sync.WaitGroup
		defer group.Wait()
		group.Go(func() { hold(t, pool, Work{}, mebibyte).Close() })
		synctest.Wait()
		require.True(t, pool.HasWaiters())

		hold(t, pool, Work{Small: true}, mebibyte).Close()
		full.Close()
		overdrawn.Close()
	})
}

func TestOneRequestLeavesRoomForAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := NewPool(testShare, testLimit)
		overdrawn := hold(t, pool, Work{}, 2*testShare)
		finish := make(chan struct{})
		var group sync.WaitGroup
		for range 50 {
			group.Go(func() {
				defer hold(t, pool, Work{Request: "many files"}, testShare/20).Close()
				<-finish
			})
		}
		synctest.Wait()
		hold(t, pool, Work{}, testShare/4).Close()
		close(finish)
		overdrawn.Close()
		group.Wait()
	})
}

func TestRequestsTakeTurnsAtTheOverdraft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := NewPool(testShare, testLimit)
		var order []string
		var group sync.WaitGroup
		for _, request := range []string{"a", "a", "a", "b", "b", "c"} {
			group.Go(func() {
				defer hold(t, pool, Work{Request: request}, 2*testShare).Close()
				time.Sleep(time.Second)
				order = append(order, request)
			})
			synctest.Wait()
		}
		group.Wait()
		// Those that wait are served in the order of asking, one file of a request at a time.
		assert.Equal(t, []string{"a", "b", "c", "a", "b", "a"}, order)
	})
}

func TestLargeWorkIsNotStarvedByWorkThatFits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := NewPool(testShare, testLimit)
		busy := hold(t, pool, Work{}, testShare)
		hold(t, pool, Work{}, testLimit).Close()
		busy.Close()
	})
}

func TestAWaitEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := NewPool(testShare, testLimit)
		overdrawn := hold(t, pool, Work{}, testLimit)
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		lease := pool.Open(ctx, Work{})
		require.ErrorIs(t, lease.Meter("pages").Grow(testLimit), context.DeadlineExceeded)
		assert.False(t, pool.HasWaiters())
		lease.Close()
		overdrawn.Close()
		assert.Zero(t, pool.Used())
	})
}

func TestOnlyOneValueMayPassTheLimit(t *testing.T) {
	lease := NewPool(testShare, testLimit).Open(t.Context(), Work{})
	defer lease.Close()
	meter := lease.Meter("a row")
	err := meter.Grow(testLimit + mebibyte)
	require.ErrorIs(t, err, ErrOverLimit)
	assert.Equal(t, fault.TooLarge, fault.KindOf(err))
	assert.ErrorContains(t, err, "holding a row takes at least 501 MiB, and 500 MiB is the most that --memory allows")

	const value = 200 * mebibyte
	for range 10 {
		lease.AllowValue(value)
	}
	require.NoError(t, meter.Grow(valueCopies*value))
	assert.ErrorIs(t, meter.Grow(value), ErrOverLimit)
}

func TestTheOverdraftIsReported(t *testing.T) {
	pool := NewPool(testShare, testLimit)
	var reports []int64
	pool.OnOverdraft(func(bytes int64) { reports = append(reports, bytes) })
	hold(t, pool, Work{}, testShare).Close()
	hold(t, pool, Work{}, testLimit).Close()
	assert.Equal(t, []int64{testLimit, 0}, reports)
}

func TestSortsMakeDoAndSmallOnesNeverWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const total = 256 * mebibyte
		sorting := NewBudgets(Shares{Sorting: total}).Sorting
		var granted int64
		for granted < total {
			amount, _, err := sorting.TakeUpTo(t.Context(), 1<<40)
			require.NoError(t, err)
			assert.Less(t, amount, int64(total))
			granted += amount
		}
		assert.EqualValues(t, total, granted)
		amount, _, err := sorting.TakeUpTo(t.Context(), 1000)
		require.NoError(t, err)
		assert.EqualValues(t, 1000, amount)
	})
}

func TestSparesKeepNothingAlive(t *testing.T) {
	var spares Spares[[]byte]
	spares.Put(new(make([]byte, mebibyte)))
	runtime.GC()
	assert.Nil(t, *spares.Get())
}
