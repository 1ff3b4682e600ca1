package memory

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/semaphore"
)

// Budget shares out a fixed amount among work that knows beforehand what it needs, first
// come first served.
type Budget struct {
	shares  *semaphore.Weighted
	total   int64
	waiters atomic.Int64
	// reserve is nil, or serves work of at most small when the shares are all taken.
	reserve *semaphore.Weighted
	small   int64
}

// NewBudget returns a budget of which nothing is taken.
func NewBudget(total int64) *Budget {
	return &Budget{shares: semaphore.NewWeighted(total), total: total}
}

// newBudgetWithReserve returns a budget of bytes in which small work never waits for large.
func newBudgetWithReserve(total int64) *Budget {
	budget := NewBudget(total)
	reserve := max(total/8, minReserveBytes)
	budget.reserve = semaphore.NewWeighted(reserve)
	budget.small = reserve / 2
	return budget
}

// Total returns the amount that the budget shares out.
func (b *Budget) Total() int64 { return b.total }

// Take waits for a share. Work that needs more than the total takes all of it.
func (b *Budget) Take(ctx context.Context, amount int64) (release func(), err error) {
	isSmall := b.reserve != nil && amount <= b.small && amount < b.total
	amount = min(max(amount, 1), b.total)
	from := b.shares
	if !from.TryAcquire(amount) {
		if isSmall {
			from = b.reserve
		}
		if err := b.wait(ctx, from, amount); err != nil {
			return nil, err
		}
	}
	return func() { from.Release(amount) }, nil
}

// TakeUpTo is Take for work that can make do with less than it wants, as a sort can by
// spilling. It leaves some of what is free for later work, and waits only if little is.
func (b *Budget) TakeUpTo(ctx context.Context, wanted int64) (amount int64, release func(), err error) {
	least := min(max(wanted, 1), max(b.total/16, 1))
	for amount = min(wanted, b.total-b.total/4); amount > least; amount /= 2 {
		if b.shares.TryAcquire(amount) {
			taken := amount
			return taken, func() { b.shares.Release(taken) }, nil
		}
	}
	if wanted <= b.small {
		release, err = b.Take(ctx, least)
		return least, release, err
	}
	// Work that wants much runs for long, so it stays out of the reserve.
	if err := b.wait(ctx, b.shares, least); err != nil {
		return 0, nil, err
	}
	return least, func() { b.shares.Release(least) }, nil
}

func (b *Budget) wait(ctx context.Context, from *semaphore.Weighted, amount int64) error {
	b.waiters.Add(1)
	defer b.waiters.Add(-1)
	defer beginWait(ctx)()
	return from.Acquire(ctx, amount)
}

// HasWaiters reports whether work is waiting for a share. A render that is held up by an
// idle reader asks this, and then gives its share back.
func (b *Budget) HasWaiters() bool { return b.waiters.Load() > 0 }

// Budgets are the bytes that work on rows may hold.
//
// To avoid deadlock, work takes its shares in one order: a window of the spool,
// then Sorting, then Reading. It never waits for a second share or lease of one of them.
type Budgets struct {
	// Sorting is for rows that are held until they spill.
	Sorting *Budget
	// Reading is for open data files and their encoders.
	Reading *Pool
}

// NewBudgets returns the budgets for one tree.
func NewBudgets(shares Shares) Budgets {
	return Budgets{
		Sorting: newBudgetWithReserve(shares.Sorting),
		Reading: NewPool(shares.Reading, max(shares.OneFile, minOneFileBytes)),
	}
}
