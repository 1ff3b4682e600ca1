// Package corpus compares a mount of the corpus with what real engines read from it.
package corpus

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"bergfs/internal/e2e"
)

func TestMain(m *testing.M) { e2e.Main(m) }

func TestCorpus(t *testing.T) {
	m := e2e.Mount(t, e2e.Warehouse)
	t.Run("files", func(t *testing.T) { e2e.CheckCorpus(t, m, e2e.CheckFiles) })
	t.Run("rows", func(t *testing.T) { e2e.CheckCorpus(t, m, e2e.CheckRows) })
	t.Run("diff", func(t *testing.T) { e2e.CheckCorpus(t, m, e2e.CheckDiffs) })
	assert.NotContains(t, m.Log(), "level=ERROR")
}
