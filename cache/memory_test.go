package cache

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func heldKeys(m *Memory, keys ...string) (held []string) {
	for _, key := range keys {
		if Get[string](m, key) != nil {
			held = append(held, key)
		}
	}
	return held
}

func TestMemoryEvictsTheLeastRecentlyUsed(t *testing.T) {
	const size = 1000
	m := NewMemory(3 * (size + itemOverhead))
	for _, key := range []string{"a", "b", "c"} {
		Put(m, key, new(key), size)
	}
	assert.Equal(t, new("a"), Get[string](m, "a"))
	Put(m, "d", new("d"), size)
	assert.Equal(t, []string{"a", "c", "d"}, heldKeys(m, "a", "b", "c", "d"))

	Put(m, "huge", new("huge"), 10*size)
	assert.Equal(t, []string{"huge"}, heldKeys(m, "a", "c", "d", "huge"), "the newest stays, even over the limit")
}

func TestMemoryCountsReplacedAndRemovedValues(t *testing.T) {
	type privateKey string
	m := NewMemory(1 << 20)
	Put(m, "k", new("old"), minRecalled)
	Put(m, "k", new("new"), 10)
	assert.Equal(t, new("new"), Get[string](m, "k"))
	assert.Nil(t, Get[int](m, privateKey("k")))
	assert.EqualValues(t, 10+itemOverhead, m.Used())
	m.Remove("k")
	assert.Nil(t, Get[string](m, "k"))
	assert.Zero(t, m.Used())
}

func TestMemoryRecallsWhatIsStillInUse(t *testing.T) {
	m, value := NewMemory(1), new("large")
	Put(m, "k", value, minRecalled)
	Put(m, "other", new("small"), 1)
	runtime.GC()
	assert.Same(t, value, Get[string](m, "k"))
	assert.EqualValues(t, minRecalled+itemOverhead, m.Used())

	m.Remove("k")
	assert.Nil(t, Get[string](m, "k"), "a removed value must not come back")
	runtime.KeepAlive(value)
}

func TestMemoryForgetsWhatNobodyUses(t *testing.T) {
	m := NewMemory(1)
	for key := range 100 {
		Put(m, key, new([64]byte), minRecalled)
	}
	Put(m, "last", new("small"), 1)
	require.Eventually(t, func() bool {
		runtime.GC()
		m.mu.Lock()
		defer m.mu.Unlock()
		return len(m.recalls) == 0
	}, time.Minute, time.Millisecond)
}

func TestMemoryLoadsOnceAndKeepsNoError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, loads, failure := NewMemory(1<<20), 0, errors.New("failure")
		load := func(context.Context) (*string, int64, error) {
			time.Sleep(time.Millisecond)
			if loads++; loads == 1 {
				return new("half"), 5, failure
			}
			return new("whole"), 5, nil
		}
		_, err := Load(t.Context(), m, "k", load)
		assert.ErrorIs(t, err, failure)
		assert.Zero(t, m.Used())

		var readers sync.WaitGroup
		for i := range 20 {
			readers.Go(func() {
				time.Sleep(time.Duration(i%2) * time.Second)
				value, err := Load(t.Context(), m, "k", load)
				assert.NoError(t, err)
				assert.Equal(t, new("whole"), value)
			})
		}
		readers.Wait()
		assert.Equal(t, 2, loads)
	})
}

func TestCededMemoryIsLeftFreeUntilItIsGivenBack(t *testing.T) {
	const limit, size = 800_000, 10_000
	values := NewMemory(limit)
	fill := func() {
		for key := range 2 * limit / size {
			Put(values, key, new(int), size)
		}
	}
	fill()
	values.Cede(limit / 2)
	assert.InDelta(t, limit/2, values.Used(), 2*size)
	values.Cede(10 * limit)
	fill()
	assert.InDelta(t, limit/8, values.Used(), 2*size)
	values.Cede(0)
	fill()
	assert.InDelta(t, limit, values.Used(), 2*size)
}
