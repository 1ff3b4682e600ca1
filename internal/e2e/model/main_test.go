// Package model compares mounts of random tables and catalogs with a plain model of
// them, and counts the work that they do. BERGFS_SEEDS=300 tries more seeds.
package model

import (
	"math/rand/v2"
	"os"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
)

func TestMain(m *testing.M) { e2e.Main(m) }

// dice is one seed's random choices.
type dice struct {
	*rand.Rand
	seed int
}

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func pick[T any](d dice, items ...T) T { return items[d.IntN(len(items))] }

// eachSeed runs a test for the usual number of seeds, unless more are asked for.
func eachSeed(t *testing.T, seeds int, test func(t *testing.T, d dice)) {
	t.Parallel()
	if text := os.Getenv("BERGFS_SEEDS"); text != "" {
		var err error
		seeds, err = strconv.Atoi(text)
		require.NoError(t, err, "BERGFS_SEEDS")
	}
	for seed := range seeds {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			t.Parallel()
			test(t, dice{rand.New(rand.NewPCG(uint64(seed), 1)), seed})
		})
	}
}

// mount is e2e.Mount for a source on which nothing may fail.
func mount(t *testing.T, source string, flags ...string) *e2e.Mounted {
	m := e2e.Mount(t, source, flags...)
	t.Cleanup(func() { require.NotContains(t, m.Log(), "level=ERROR") })
	return m
}
