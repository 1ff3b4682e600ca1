package memory

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/cache"
)

func TestASharedValueIsChargedOnceToEachEnclosingAccount(t *testing.T) {
	shared := new(int)
	ctx, outer := Open(t.Context())
	Pin(ctx, shared, 100)
	ctx, inner := Open(ctx)
	Pin(ctx, shared, 100)
	Pin(ctx, shared, 100)
	Charge(ctx, 5)
	Charge(Untracked(ctx), 1000)
	Keep(ctx, nil)
	assert.EqualValues(t, 105, inner.Bytes())
	assert.EqualValues(t, 105, outer.Bytes())
}

func TestACachedValueIsChargedForTheValuesThatItLoads(t *testing.T) {
	const innerBytes, outerBytes = 1_000_000, 20_000
	values := cache.NewMemory(1 << 30)
	loads := 0
	loadInner := func(ctx context.Context) (string, error) {
		loads++
		Charge(ctx, innerBytes)
		return "inner", nil
	}
	// The first value loads the inner one, and the second finds it in the cache.
	for _, key := range []string{"first", "second"} {
		account, err := Load(t.Context(), values, key, func(ctx context.Context) (*Account, error) {
			Charge(ctx, outerBytes)
			_, err := Load(ctx, values, "inner", loadInner)
			return AccountOf(ctx), err
		})
		require.NoError(t, err)
		assert.EqualValues(t, innerBytes+outerBytes, account.Bytes())
	}
	assert.Equal(t, 1, loads)
	assert.InEpsilon(t, 3*innerBytes+2*outerBytes, values.Used(), 0.001)
}

func TestAFailedLoadIsChargedToNobody(t *testing.T) {
	values := cache.NewMemory(1 << 30)
	ctx, account := Open(t.Context())
	failure := errors.New("failure")
	_, err := Load(ctx, values, "key", func(ctx context.Context) (int, error) {
		Charge(ctx, 100)
		return 0, failure
	})
	require.ErrorIs(t, err, failure)
	assert.Zero(t, account.Bytes())
	assert.Zero(t, values.Used())
}

func TestWorkThatNeedsMoreThanABudgetRunsAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget := NewBudget(1 << 30)
		release, err := budget.Take(t.Context(), 2*budget.Total())
		require.NoError(t, err)

		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		_, err = budget.Take(ctx, 0)
		require.ErrorIs(t, err, context.DeadlineExceeded)

		release()
		for range 2 {
			_, err = budget.Take(t.Context(), budget.Total()/2)
			require.NoError(t, err)
		}
	})
}
