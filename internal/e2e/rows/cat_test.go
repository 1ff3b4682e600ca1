package rows

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	"bergfs/internal/testing/rowstest"
)

func TestCatGivesTheMountsBytesAndCachesNothing(t *testing.T) {
	t.Parallel()
	m, cache := e2e.Mount(t, e2e.Warehouse), t.TempDir()
	for _, view := range []string{
		"shop/orders/rows/1104418056286836657", "shop/orders/rows/current/where/status='paid'", "types/nested_orc/rows/current",
		"deletes/equality_avro/rows/current", "v3/vectors/rows/current", "history/empty/rows/current",
	} {
		args := []string{"cat", "--cache-dir", cache, e2e.Warehouse}
		var want strings.Builder
		for name, text := range contents(t, m.Path(view)) {
			args = append(args, view+"/"+name)
			want.WriteString(text)
		}
		result := e2e.Run(t, args...)
		assert.Equal(t, e2e.Result{}, e2e.Result{Stderr: result.Stderr, Status: result.Status}, view)
		rowstest.Same(t, want.String(), result.Stdout, view)
	}
	assert.Empty(t, e2e.List(t, cache))
}

// Rows come before the failure only if there was no sizing pass.
func TestCatStreamsUntilItFails(t *testing.T) {
	t.Parallel()
	table := rowstest.TableOfFiles(t, 2, 17_000)
	lost := table.Current().Data[1].Path
	require.NoError(t, os.Remove(lost))
	result := e2e.Run(t, "cat", table.Dir, "rows/current/all.csv")
	assert.Equal(t, 1, result.Status)
	assert.Contains(t, result.Stderr, filepath.Base(lost))
	rowstest.Same(t, rowstest.CSVOf(rowstest.Numbered(0, 17_000)), result.Stdout, "the first file's rows")
}
