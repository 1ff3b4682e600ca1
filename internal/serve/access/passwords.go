package access

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"hash/maphash"
	"net/netip"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/crypto/bcrypt"
	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"bergfs/internal/fault"
	"bergfs/internal/serve/listen"
)

// Failures are counted for each pair of a client and a name, so a guesser stops nobody
// who has another address or another name. The slow hash runs only for a real user whose
// password has not been seen yet, so guesses at other names cost nothing.

const (
	// hashCost takes about a tenth of a second, and maxHashCost a few seconds.
	hashCost    = 11
	maxHashCost = 15
	// maxPasswordBytes is all that bcrypt looks at.
	maxPasswordBytes = 72
	// After freeFailures, a client may try a name once in each failureInterval.
	freeFailures    = 10
	failureInterval = 10 * time.Second
	// failureDelay is longer than a hash takes, and so hides whether there was one.
	failureDelay = 500 * time.Millisecond
	// sharedPace is how many passwords are checked in a second for a guesser who shares an
	// address with the real user, since both must be answered.
	sharedPace = 50
	// rememberedPairs takes about 5 MB.
	rememberedPairs = 1 << 14
)

var (
	bcryptHash = regexp.MustCompile(`^\$2[aby]\$\d\d\$[./A-Za-z0-9]{53}$`)

	errTooManyFailures error = fault.Unavailable.Errorf("%w failed logins", ErrBusy).WithRemedy("check the password, and try again in %s", failureInterval)
)

// HashPassword returns what goes into the users file.
func HashPassword(password string) (string, error) {
	if password == "" || len(password) > maxPasswordBytes {
		return "", fault.Invalid.Errorf("the password has %d bytes", len(password)).WithRemedy("give one of 1 to %d bytes", maxPasswordBytes)
	}
	hash, err := bcrypt.GenerateFromPassword([]byte(password), hashCost)
	return string(hash), err
}

func checkHash(hash string) error {
	const remedy = "make one with: bergfs password"
	cost, err := bcrypt.Cost([]byte(hash))
	if err != nil || !bcryptHash.MatchString(hash) {
		return fault.Invalid.Errorf("it is not a bcrypt hash").WithRemedy(remedy)
	}
	if cost > maxHashCost {
		return fault.Invalid.Errorf("its cost is %d, and the most is %d", cost, maxHashCost).WithRemedy(remedy)
	}
	return nil
}

// passwords checks passwords, and bounds the guessing of them.
type passwords struct {
	digestKey []byte
	seed      maphash.Seed
	pairs     *lru.Cache[pair, *attempts]
	// hashing leaves half of the cores to those who are logged in.
	hashing *semaphore.Weighted
	delay   time.Duration
	hashes  atomic.Int64
}

type pair struct {
	client netip.Prefix
	name   uint64
}

// attempts are those of one pair.
type attempts struct {
	// mu puts them in a row, or many could start before the first had failed.
	mu           sync.Mutex
	failures     *rate.Limiter
	pace         *rate.Limiter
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
	return p
}

// check takes a nil view for an unknown name.
func (p *passwords) check(ctx context.Context, client netip.Addr, name string, view *View, password string) error {
	answerAt := time.Now().Add(p.delay)
	err := p.try(ctx, p.attemptsOf(client, name), view, password)
	if err == nil {
		return nil
	}
	select {
	case <-time.After(time.Until(answerAt)):
	case <-ctx.Done():
	}
	return err
}

func (p *passwords) attemptsOf(client netip.Addr, name string) *attempts {
	key := pair{client: listen.Network(client), name: maphash.String(p.seed, name)}
	if known, isKnown := p.pairs.Get(key); isKnown {
		return known
	}
	fresh := &attempts{failures: rate.NewLimiter(rate.Every(failureInterval), freeFailures), pace: rate.NewLimiter(sharedPace, 1)}
	if known, isKnown, _ := p.pairs.PeekOrAdd(key, fresh); isKnown {
		return known
	}
	return fresh
}

func (p *passwords) try(ctx context.Context, past *attempts, view *View, password string) error {
	past.mu.Lock()
	defer past.mu.Unlock()
	isThrottled := past.failures.Tokens() < 1
	if isThrottled && !past.hasSucceeded {
		return errTooManyFailures
	}
	if isThrottled {
		if err := past.pace.Wait(ctx); err != nil {
			return err
		}
	}
	isRight, err := p.isRight(ctx, view, password)
	switch {
	case err != nil:
		return err
	case isRight:
		past.hasSucceeded = true
		return nil
	case isThrottled:
		return errTooManyFailures
	}
	past.failures.Allow()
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
	p.hashes.Add(1)
	isRight := bcrypt.CompareHashAndPassword([]byte(view.account.passwordHash), []byte(password)) == nil
	if isRight {
		known.digest = digest
	}
	return isRight, nil
}
