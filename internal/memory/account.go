package memory

import (
	"context"
	"sync"

	"bergfs/cache"
)

// Account adds up the memory that one value keeps alive. It travels in the context of
// the work that makes the value, so that whoever allocates or hands out memory can
// charge for it, and no caller passes sizes along. It is safe for concurrent use.
type Account struct {
	// parent is the account of the enclosing work, which is charged too. It may be nil.
	parent *Account
	// value is set by Load, which stores the account in the cache.
	value any

	mu     sync.Mutex
	bytes  int64
	pinned map[any]struct{}
}

type accountKey struct{}

// Open starts an account for a part of some work. What is charged to it is also
// charged to the account that the context had.
func Open(ctx context.Context) (context.Context, *Account) {
	account := &Account{parent: AccountOf(ctx)}
	return context.WithValue(ctx, accountKey{}, account), account
}

// AccountOf returns the account of a context, or nil.
func AccountOf(ctx context.Context) *Account {
	account, _ := ctx.Value(accountKey{}).(*Account)
	return account
}

// Untracked returns a context without an account, for using values that are not kept.
func Untracked(ctx context.Context) context.Context {
	return context.WithValue(ctx, accountKey{}, (*Account)(nil))
}

// Bytes returns the sum so far.
func (a *Account) Bytes() int64 {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.bytes
}

// Charge adds bytes that the value being made has to itself.
func Charge(ctx context.Context, bytes int64) {
	for account := AccountOf(ctx); account != nil; account = account.parent {
		account.mu.Lock()
		account.bytes += bytes
		account.mu.Unlock()
	}
}

// Pin charges for a shared value, given by its pointer, once however often it is pinned.
// The account keeps the value alive, so that the cache can still find it after evicting it.
func Pin(ctx context.Context, pointer any, bytes int64) {
	for account := AccountOf(ctx); account != nil; account = account.parent {
		account.pin(pointer, bytes)
	}
}

func (a *Account) pin(pointer any, bytes int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if _, isPinned := a.pinned[pointer]; isPinned {
		return
	}
	if a.pinned == nil {
		a.pinned = map[any]struct{}{}
	}
	a.pinned[pointer] = struct{}{}
	a.bytes += bytes
}

// Keep pins the value that another account is for. That account may be nil.
func Keep(ctx context.Context, other *Account) {
	if other != nil {
		Pin(ctx, other, other.Bytes())
	}
}

// Load is cache.Load for a value whose size is whatever load charges to its context.
// If the caller is itself making such a value, that one is taken to keep this one.
func Load[T any](ctx context.Context, values *cache.Memory, key any, load func(context.Context) (T, error)) (T, error) {
	account, err := cache.Load(ctx, values, key, func(ctx context.Context) (*Account, int64, error) {
		ctx, account := Open(ctx)
		value, err := load(ctx)
		account.value = value
		return account, account.Bytes(), err
	})
	if err != nil {
		var none T
		return none, err
	}
	Keep(ctx, account)
	return account.value.(T), nil
}
