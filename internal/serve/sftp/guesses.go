package sftp

import (
	"context"
	"time"

	"github.com/cespare/xxhash/v2"
	lru "github.com/hashicorp/golang-lru/v2"
)

// A file that cannot be served stats with a size of 1. If it then opens after all, a kernel
// above sshfs still has that size, and would end the file there without an error. So the
// open waits until the kernel must ask again.

const (
	// kernelMemory is longer than the second for which sshfs lets the kernel keep a size.
	kernelMemory      = 1200 * time.Millisecond
	rememberedGuesses = 1 << 14
)

// guesses are the files of which a session was told a size that is not theirs.
type guesses struct {
	paths *lru.Cache[uint64, struct{}]
}

func newGuesses() *guesses {
	// The constructor fails only for a size below 1.
	paths, _ := lru.New[uint64, struct{}](rememberedGuesses)
	return &guesses{paths: paths}
}

func (g *guesses) note(path string) { g.paths.Add(xxhash.Sum64String(path), struct{}{}) }

// outwait returns once no kernel can have a guessed size of a file.
func (g *guesses) outwait(ctx context.Context, path string) {
	hash := xxhash.Sum64String(path)
	if !g.paths.Contains(hash) {
		return
	}
	select {
	case <-time.After(kernelMemory):
		g.paths.Remove(hash)
	case <-ctx.Done():
	}
}
