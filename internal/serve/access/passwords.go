package access

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"runtime"
	"strings"

	"golang.org/x/crypto/bcrypt"
	"golang.org/x/sync/semaphore"
)

// passwords checks passwords. The slow hash runs only for a real user whose password has
// not been seen yet, so guesses at other names cost nothing.
type passwords struct {
	digestKey []byte
	// hashing leaves half of the cores to those who are logged in.
	hashing *semaphore.Weighted
}

// knownPassword spares a user's later logins the slow hash.
type knownPassword struct {
	// turn guards the digest, and lets only one of the user's logins wait for the hash.
	turn   *semaphore.Weighted
	digest []byte
}

func newPasswords() *passwords {
	return &passwords{digestKey: []byte(rand.Text()), hashing: semaphore.NewWeighted(int64(max(1, runtime.GOMAXPROCS(0)/2)))}
}

// isRight takes a nil view for an unknown name.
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
