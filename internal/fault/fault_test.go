package fault

import (
	"errors"
	"fmt"
	"io/fs"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheOutermostKindAndRemedyWin(t *testing.T) {
	inner := Denied.Errorf("inner").WithRemedy("ask %s", "nicely")
	for _, c := range []struct {
		err    error
		kind   Kind
		remedy string
	}{
		{errors.New("plain"), Damaged, ""},
		{fs.ErrNotExist, Damaged, ""},
		{ErrNoEntry, NotFound, ""},
		{fmt.Errorf("wrapped: %w", inner), Denied, "ask nicely"},
		{errors.Join(errors.New("joined"), inner), Denied, "ask nicely"},
		{Unavailable.Errorf("outer: %w", inner), Unavailable, "ask nicely"},
		{Damaged.Errorf("outer: %w", inner).WithRemedy("restore it"), Damaged, "restore it"},
	} {
		assert.Equal(t, c.kind, KindOf(c.err), c.err)
		assert.True(t, Is(c.err, c.kind), c.err)
		assert.Equal(t, c.remedy, Remedy(c.err), c.err)
	}
	assert.False(t, Is(nil, Damaged))
}

func TestARemedyChangesNeitherTheMessageNorTheOriginal(t *testing.T) {
	original := Invalid.Errorf("reading %s: %w", "x", fs.ErrInvalid)
	advised := original.WithRemedy("try again")
	assert.EqualError(t, advised, "reading x: invalid argument")
	assert.ErrorIs(t, advised, fs.ErrInvalid)
	assert.Empty(t, Remedy(original))
}

func TestAdviceFallsBackOnTheKind(t *testing.T) {
	for _, kind := range []Kind{Unavailable, Denied, Unsupported} {
		assert.NotEmpty(t, Advice(kind.Errorf("cause")))
		assert.Equal(t, "own", Advice(kind.Errorf("cause").WithRemedy("own")))
	}
	assert.Empty(t, Advice(ErrNoEntry))
}

func TestRecover(t *testing.T) {
	run := func(work func() error) (err error) {
		defer Recover(&err)
		return work()
	}
	assert.ErrorIs(t, run(func() error { return fs.ErrClosed }), fs.ErrClosed)

	err := run(func() error { panic(ErrNoEntry) })
	var crash *Panic
	require.ErrorAs(t, err, &crash)
	assert.Contains(t, string(crash.Stack), "TestRecover")
	assert.Equal(t, Damaged, KindOf(err), "a panic never passes for a miss")
	assert.Contains(t, Advice(err), "bug")
}
