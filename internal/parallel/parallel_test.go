package parallel

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var errJob = errors.New("the job failed")

func TestEachRunsEveryJobOnceWithinItsWorkers(t *testing.T) {
	for _, c := range []struct{ count, workers int }{{0, 4}, {1, 4}, {100, 0}, {100, 1}, {1000, 7}} {
		runs := make([]int, c.count)
		var running atomic.Int64
		require.NoError(t, Each(t.Context(), c.count, c.workers, func(_ context.Context, i int) error {
			defer running.Add(-1)
			assert.LessOrEqual(t, running.Add(1), int64(max(c.workers, 1)))
			runs[i]++
			return nil
		}))
		assert.Equal(t, slices.Repeat([]int{1}, c.count), runs)
	}
}

func TestEachStopsAtTheFirstError(t *testing.T) {
	const workers = 4
	var started sync.WaitGroup
	started.Add(workers) // a later job would take this below zero
	err := Each(t.Context(), 1000, workers, func(ctx context.Context, i int) error {
		assert.Less(t, i, workers)
		started.Done()
		if started.Wait(); i == 2 {
			return errJob
		}
		<-ctx.Done()
		return nil
	})
	assert.Equal(t, errJob, err)
}

func TestEachTurnsAPanicIntoAnError(t *testing.T) {
	assert.ErrorContains(t, Each(t.Context(), 3, 2, func(context.Context, int) error { panic("out of range") }), "out of range")
}

func TestEachNeverPassesOffACancelAsSuccess(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	assert.ErrorIs(t, Each(ctx, 3, 1, func(context.Context, int) error { cancel(); return nil }), context.Canceled)
}

func TestInOrderFinishesInOrderUpToAnError(t *testing.T) {
	const count, ahead = 8, 4
	for failing := range count + 1 {
		// Within each run of jobs, the later ones are prepared first.
		prepared := make([]chan struct{}, count)
		for i := range prepared {
			prepared[i] = make(chan struct{})
		}
		finished, want := []int{}, []int{}
		err := InOrder(t.Context(), count, ahead, func(ctx context.Context, i int) (int, error) {
			defer close(prepared[i])
			if i%ahead != ahead-1 {
				select {
				case <-prepared[i+1]:
				case <-ctx.Done():
				}
			}
			if i >= failing {
				return 0, errJob
			}
			return i * i, nil
		}, func(_ context.Context, _ int, square int) error {
			finished = append(finished, square)
			return nil
		})
		for i := range failing {
			want = append(want, i*i)
		}
		assert.Equal(t, want, finished)
		assert.Equal(t, failing < count, errors.Is(err, errJob))
	}
}

func TestInOrderSurvivesAPanicWhileOthersWait(t *testing.T) {
	err := InOrder(t.Context(), 10, 4, func(_ context.Context, i int) (int, error) { return 1 / i, nil }, func(context.Context, int, int) error {
		t.Error("a job was finished before the first")
		return nil
	})
	assert.ErrorContains(t, err, "divide by zero")
}

func TestTurnsFreeAWaiterOnCancel(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	var turns Turns
	assert.ErrorIs(t, turns.Take(ctx, 1, func() error { return errJob }), context.Canceled)
}

func BenchmarkEach(b *testing.B) {
	require.NoError(b, Each(b.Context(), b.N, 4, func(context.Context, int) error { return nil }))
}

func BenchmarkInOrder(b *testing.B) {
	prepare := func(_ context.Context, i int) (int, error) { return i, nil }
	require.NoError(b, InOrder(b.Context(), b.N, 4, prepare, func(context.Context, int, int) error { return nil }))
}
