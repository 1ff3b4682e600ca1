package access

import (
	"context"
	"hash/maphash"
	"net/netip"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"

	"bergfs/internal/fault"
	"bergfs/internal/serve/listen"
)

// Failures are counted for each pair of a client and a name, so a guesser stops nobody
// who has another address or another name. They are also counted for the client alone,
// which is only slowed, as many people may share its address.

const (
	// After freeFailures, a client may try a name once in each failureInterval.
	freeFailures    = 10
	failureInterval = 10 * time.Second
	// freeClientFailures is for all names together, and refills by one a second.
	freeClientFailures = 30
	// failureDelay is longer than a hash takes, and so hides whether there was one.
	failureDelay = 500 * time.Millisecond
	// sharedPace is how many passwords are checked in a second for a guesser who may share
	// an address with a real user, since both must be answered.
	sharedPace = 50
	// rememberedPairs takes about 5 MB.
	rememberedPairs = 1 << 14
)

var errTooManyFailures error = fault.Unavailable.Errorf("%w failed logins", ErrBusy).
	WithRemedy("check the password or the secret, and try again in %s", failureInterval)

// guesses bounds the guessing of passwords and S3 secrets.
type guesses struct {
	seed    maphash.Seed
	pairs   *lru.Cache[pair, *attempts]
	clients *lru.Cache[netip.Prefix, *allowance]
	delay   time.Duration
}

type pair struct {
	client netip.Prefix
	name   uint64
}

// allowance is how many more logins may fail, and the pace of those after that.
type allowance struct{ failures, pace *rate.Limiter }

func newAllowance(free int, interval time.Duration) *allowance {
	return &allowance{failures: rate.NewLimiter(rate.Every(interval), free), pace: rate.NewLimiter(sharedPace, 1)}
}

func (a *allowance) isSpent() bool { return a.failures.Tokens() < 1 }

// attempts are those of one pair.
type attempts struct {
	// mu puts them in a row, or many could start before the first had failed.
	mu           sync.Mutex
	own          *allowance
	hasSucceeded bool
}

func newGuesses() *guesses {
	g := &guesses{seed: maphash.MakeSeed(), delay: failureDelay}
	// The constructor fails only for a size below 1.
	g.pairs, _ = lru.New[pair, *attempts](rememberedPairs)
	g.clients, _ = lru.New[netip.Prefix, *allowance](rememberedPairs)
	return g
}

// check runs a test of a login, unless the client has failed too many.
func (g *guesses) check(ctx context.Context, client netip.Addr, name string, isRight func() (bool, error)) error {
	answerAt := time.Now().Add(g.delay)
	network := listen.Network(client)
	past := getOrAdd(g.pairs, pair{client: network, name: maphash.String(g.seed, name)}, &attempts{own: newAllowance(freeFailures, failureInterval)})
	shared := getOrAdd(g.clients, network, newAllowance(freeClientFailures, time.Second))
	err := try(ctx, past, shared, isRight)
	if err == nil {
		return nil
	}
	select {
	case <-time.After(time.Until(answerAt)):
	case <-ctx.Done():
	}
	return err
}

func getOrAdd[K comparable, V any](cache *lru.Cache[K, V], key K, fresh V) V {
	known, isKnown := cache.Get(key)
	if !isKnown {
		known, isKnown, _ = cache.PeekOrAdd(key, fresh)
	}
	if isKnown {
		return known
	}
	return fresh
}

func try(ctx context.Context, past *attempts, shared *allowance, isRight func() (bool, error)) error {
	past.mu.Lock()
	defer past.mu.Unlock()
	var spent *allowance
	switch {
	case past.own.isSpent() && !past.hasSucceeded:
		return errTooManyFailures
	case past.own.isSpent():
		spent = past.own
	case shared.isSpent() && !past.hasSucceeded:
		spent = shared
	}
	if spent != nil {
		if err := spent.pace.Wait(ctx); err != nil {
			return err
		}
	}
	hasPassed, err := isRight()
	if err != nil {
		return err
	}
	if hasPassed {
		past.hasSucceeded = true
		return nil
	}
	past.own.failures.Allow()
	shared.failures.Allow()
	if spent != nil {
		return errTooManyFailures
	}
	return ErrLogin
}
