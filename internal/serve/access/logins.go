package access

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"net/netip"
	"slices"

	"golang.org/x/crypto/ssh"

	"bergfs/internal/fault"
)

var (
	// ErrLogin does not say whether it was the name or the secret that was wrong.
	ErrLogin error = fault.Denied.Errorf("the name or the secret is wrong").WithRemedy("check both with whoever runs this server")
	// ErrBusy is wrapped by each refusal past a limit that time will lift.
	ErrBusy = errors.New("too many")

	errRevoked error = fault.Denied.Errorf("your access has changed").WithRemedy("log in again")
)

// Password logs in with a password. A wrong one is answered after a delay, with ErrLogin,
// and after too many from one client with ErrBusy.
func (g *Gate) Password(ctx context.Context, client netip.Addr, name, password string) (*View, error) {
	if g.public != nil {
		return g.public, nil
	}
	// A random password cannot be guessed, so nobody can make it wait.
	if g.secrets != nil && name == g.secrets.Name && IsSameSecret(password, g.secrets.Password) {
		return g.view(name), nil
	}
	view := g.view(name)
	isRight := func() (bool, error) { return g.passwords.isRight(ctx, view, password) }
	if err := g.guesses.check(ctx, client, name, isRight); err != nil {
		return nil, err
	}
	return view, nil
}

// Key logs in with an SSH key, of which the caller must check that the client has the
// private half.
func (g *Gate) Key(name string, key ssh.PublicKey) (*View, error) {
	if g.public != nil {
		return g.public, nil
	}
	view := g.view(name)
	if view == nil || !slices.Contains(view.account.sshKeys, string(key.Marshal())) {
		return nil, ErrLogin
	}
	return view, nil
}

// Signature logs in with an S3 signature; the access key is the user's name. A wrong one
// counts as a wrong password does.
func (g *Gate) Signature(ctx context.Context, client netip.Addr, name string, isSignedWith func(secret string) bool) (*View, error) {
	if g.public != nil {
		return g.public, nil
	}
	view := g.view(name)
	isRight := view != nil && view.account.s3Secret != "" && isSignedWith(view.account.s3Secret)
	// A random secret cannot be guessed, so nobody can make it wait.
	if isRight && g.secrets != nil {
		return view, nil
	}
	if err := g.guesses.check(ctx, client, name, func() (bool, error) { return isRight, nil }); err != nil {
		return nil, err
	}
	return view, nil
}

// IsSameSecret compares in a time that depends on neither text nor their lengths' difference.
func IsSameSecret(a, b string) bool {
	first := sha256.Sum256([]byte(a))
	second := sha256.Sum256([]byte(b))
	return subtle.ConstantTimeCompare(first[:], second[:]) == 1
}
