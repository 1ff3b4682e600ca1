package testtree

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"bergfs/internal/stack"
)

// FeedsFile writes a feeds file that lasts until the test ends, and returns its path.
func FeedsFile(t testing.TB, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "feeds.yaml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}

// WithFeeds is an edit that puts the feeds of a file's text in place of the tables.
func WithFeeds(t testing.TB, text string) func(*stack.Config) {
	path := FeedsFile(t, text)
	return func(config *stack.Config) { config.Feeds = path }
}
