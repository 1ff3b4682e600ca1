package access

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"hash/maphash"
	"net/netip"
	"runtime"
	"strings"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/crypto/bcrypt"
	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"bergfs/internal/fault"
	"bergfs/internal/serve/listen"
)

// Failures are counted for each pair of a client and a name, so a guesser stops nobody
// who has another address or another name. They are also counted for the client alone,
// which is only slowed, as many people may share its address. The slow hash runs only for
// a real user whose password has not been seen yet, so guesses at other names cost nothing.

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
	WithRemedy("check the password, and try again in %s", failureInterval)

// passwords checks passwords, and bounds the guessing of them.
type passwords struct {
	digestKey []byte
	seed      maphash.Seed
	pairs     *lru.Cache[pair, *attempts]
	clients   *lru.Cache[netip.Prefix, *allowance]
	// hashing leaves half of the cores to those who are logged in.
	hashing *semaphore.Weighted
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

// knownPassword spares a user's later logins the slow hash.
type knownPassword struct {
	// turn guards the digest, and lets only one of the user's logins wait for the hash.
	turn   *semaphore.Weighted
	digest []byte
}

func newPasswords() *passwords {
	p := &passwords{
		digestKey: []byte(rand.Text()),
		seed:      maphash.MakeSeed(),
		hashing:   semaphore.NewWeighted(int64(max(1, runtime.GOMAXPROCS(0)/2))),
		delay:     failureDelay,
	}
	// The constructor fails only for a size below 1.
	p.pairs, _ = lru.New[pair, *attempts](rememberedPairs)
	p.clients, _ = lru.New[netip.Prefix, *allowance](rememberedPairs)
	return p
}

// check takes a nil view for an unknown name.
func (p *passwords) check(ctx context.Context, client netip.Addr, name string, view *View, password string) error {
	answerAt := time.Now().Add(p.delay)
	network := listen.Network(client)
	past := getOrAdd(p.pairs, pair{client: network, name: maphash.String(p.seed, name)}, &attempts{own: newAllowance(freeFailures, failureInterval)})
	shared := getOrAdd(p.clients, network, newAllowance(freeClientFailures, time.Second))
	err := p.try(ctx, past, shared, view, password)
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

func (p *passwords) try(ctx context.Context, past *attempts, shared *allowance, view *View, password string) error {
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
	isRight, err := p.isRight(ctx, view, password)
	if err != nil {
		return err
	}
	if isRight {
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

func (p *passwords) isRight(ctx context.Context, view *View, password string) (bool, error) {
	// bcrypt would take other spellings for the password, which are longer or have a NUL.
	if view == nil || view.account.passwordHash == "" || len(password) > maxPasswordBytes || strings.Contains(password, "\x00") {
		return false, nil
	}
	mac := hmac.New(sha256.New, p.digestKey)
	mac.Write([]byte(password))
	digest := mac.Sum(nil)

	known := &view.password
	if err := known.turn.Acquire(ctx, 1); err != nil {
		return false, err
	}
	defer known.turn.Release(1)
	if known.digest != nil {
		return hmac.Equal(digest, known.digest), nil
	}
	if err := p.hashing.Acquire(ctx, 1); err != nil {
		return false, err
	}
	defer p.hashing.Release(1)
	isRight := bcrypt.CompareHashAndPassword([]byte(view.account.passwordHash), []byte(password)) == nil
	if isRight {
		known.digest = digest
	}
	return isRight, nil
}
