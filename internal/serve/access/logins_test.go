package access

import (
	"fmt"
	"net/netip"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/bcrypt"
	"golang.org/x/crypto/ssh"
)

const password = "correct horse"

// These addresses only label logins. Nothing connects to them.
var (
	office    = netip.MustParseAddr("192.0.2.1")
	elsewhere = netip.MustParseAddr("192.0.2.2")
)

func openGate(t *testing.T, users string) *Gate {
	gate, err := NewGate(Options{UsersFile: saved(t, users)})
	require.NoError(t, err)
	gate.guesses.delay = 0
	return gate
}

// quickUsers has a hash of the lowest cost.
func quickUsers(t *testing.T) string {
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
	require.NoError(t, err)
	return strings.Replace(releasedUsers, horseHash, string(hash), 1)
}

func logIn(t *testing.T, gate *Gate, client netip.Addr, name, password string) error {
	_, err := gate.Password(t.Context(), client, name, password)
	return err
}

// guessUntilRefused returns how many guesses were answered before one was refused.
func guessUntilRefused(t *testing.T, gate *Gate, name func(guess int) string) int {
	for guess := range 1000 {
		err := logIn(t, gate, office, name(guess), "wrong")
		if err != ErrLogin { //nolint:errorlint // it is never wrapped
			require.ErrorIs(t, err, ErrBusy)
			return guess
		}
	}
	require.Fail(t, "guesses are never refused")
	return 0
}

func TestAReleasedHashStillLogsIn(t *testing.T) {
	assert.NoError(t, logIn(t, openGate(t, releasedUsers), office, "alice", password))
}

func TestEachWayToLogIn(t *testing.T) {
	gate := openGate(t, quickUsers(t))
	// The second round is checked against the remembered password.
	for range 2 {
		for _, wrong := range []string{"", password + "\x00" + password, s3Secret} {
			assert.ErrorIs(t, logIn(t, gate, office, "alice", wrong), ErrLogin)
		}
		assert.NoError(t, logIn(t, gate, office, "alice", password))
	}
	assert.ErrorIs(t, logIn(t, gate, office, "loader@partner.example", ""), ErrLogin, "they have no password")

	key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(publicKey))
	require.NoError(t, err)
	view, err := gate.Key("alice", key)
	require.NoError(t, err)
	assert.Equal(t, "alice", view.User())
	_, err = gate.Key("nobody", key)
	assert.ErrorIs(t, err, ErrLogin)

	_, err = gate.Signature(t.Context(), office, "alice", func(secret string) bool { return secret == s3Secret })
	assert.NoError(t, err)
	for _, name := range []string{"nobody", "loader@partner.example"} {
		_, err = gate.Signature(t.Context(), office, name, func(string) bool { return true })
		assert.ErrorIs(t, err, ErrLogin, name)
	}
}

func TestGuessesAtOneNameAreRefused(t *testing.T) {
	gate := openGate(t, quickUsers(t))
	for _, name := range []string{"alice", "nobody"} {
		assert.InDelta(t, freeFailures, guessUntilRefused(t, gate, func(int) string { return name }), 2, name)
	}
	assert.ErrorIs(t, logIn(t, gate, office, "alice", password), ErrBusy, "a right guess is refused too")
	assert.NoError(t, logIn(t, gate, elsewhere, "alice", password))
}

func TestGuessesAtASecretAreRefused(t *testing.T) {
	gate := openGate(t, quickUsers(t))
	sign := func(client netip.Addr, guess string) error {
		_, err := gate.Signature(t.Context(), client, "alice", func(secret string) bool { return secret == guess })
		return err
	}
	for range 2 * freeFailures {
		require.Error(t, sign(office, "wrong"))
	}
	assert.ErrorIs(t, sign(office, s3Secret), ErrBusy, "a right guess is refused too")
	assert.NoError(t, sign(elsewhere, s3Secret))
}

func TestAGuesserLocksOutNobodyWhoSharesTheirAddress(t *testing.T) {
	gate := openGate(t, quickUsers(t))
	assert.GreaterOrEqual(t, guessUntilRefused(t, gate, func(guess int) string { return fmt.Sprint("user", guess) }), freeClientFailures)
	assert.NoError(t, logIn(t, gate, office, "alice", password))
	guessUntilRefused(t, gate, func(int) string { return "alice" })
	assert.NoError(t, logIn(t, gate, office, "alice", password))
}

func TestReloadEndsOnlyTheSessionsOfChangedUsers(t *testing.T) {
	users := quickUsers(t)
	gate := openGate(t, users)
	alice := gate.view("alice")
	loader := gate.view("loader@partner.example")
	reload := func(text string) error {
		require.NoError(t, os.WriteFile(gate.options.UsersFile, []byte(text), 0o600))
		return gate.Reload()
	}
	assert.Error(t, reload("users:\n"))
	assert.NoError(t, logIn(t, gate, office, "alice", password), "a mistake changes nothing")

	require.NoError(t, reload(strings.Replace(users, "    password-hash", "    #", 1)))
	assert.ErrorIs(t, logIn(t, gate, office, "alice", password), ErrLogin)
	assert.Error(t, alice.life.Err())
	assert.NoError(t, loader.life.Err())

	require.NoError(t, reload("users: {}"))
	assert.Error(t, loader.life.Err())
}
