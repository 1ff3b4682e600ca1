package memory

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/semaphore"
)

// Budget shares out a fixed amount among work in progress, first come first served.
type Budget struct {
	shares  *semaphore.Weighted
	total   int64
	waiters atomic.Int64
}

// NewBudget returns a budget of which nothing is taken.
func NewBudget(total int64) *Budget {
	return &Budget{shares: semaphore.NewWeighted(total), total: total}
}

// Total returns the amount that the budget shares out.
func (b *Budget) Total() int64 { return b.total }

// Take waits for a share. Work that needs more than the total runs alone.
func (b *Budget) Take(ctx context.Context, amount int64) (release func(), err error) {
	amount = min(max(amount, 1), b.total)
	b.waiters.Add(1)
	defer b.waiters.Add(-1)
	if err := b.shares.Acquire(ctx, amount); err != nil {
		return nil, err
	}
	return func() { b.shares.Release(amount) }, nil
}

// HasWaiters reports whether work is waiting for a share. A render that is held up by an
// idle reader asks this, and then gives its share back.
func (b *Budget) HasWaiters() bool { return b.waiters.Load() > 0 }

// Budgets are the bytes that work on rows may hold.
//
// To avoid deadlock, work takes its shares in one order: a turn to write to the spool,
// then Sorting, then Reading. It never waits for a second share of one budget.
type Budgets struct {
	// Sorting is for rows that are held until they spill.
	Sorting *Budget
	// Reading is for open data files and their encoders.
	Reading *Budget
}

// NewBudgets returns the budgets for one tree.
func NewBudgets(shares Shares) Budgets {
	return Budgets{Sorting: NewBudget(shares.Sorting), Reading: NewBudget(shares.Reading)}
}
