//go:build servers

package pages_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"bergfs/internal/demo"
	"bergfs/internal/serve/pages"
	"bergfs/internal/testing/testserve"
	"bergfs/internal/testing/testtable"
)

// TestInChromium starts the servers for the tests in chromium/, which is a module of its own
// to keep the browser's driver out of ours. With no patience, the script fetches every part.
func TestInChromium(t *testing.T) {
	demoDir := t.TempDir()
	require.NoError(t, demo.Extract(demoDir))
	demoServer := testserve.Open(t, demoDir, testserve.Options{})

	crowded, table := newTable(t, testtable.Options{})
	table.Append(row(1, "a"))
	for i := range 99 {
		require.NoError(t, os.Symlink("orders", filepath.Join(crowded, "shop", fmt.Sprintf("t%02d", i))))
	}

	command := exec.CommandContext(t.Context(), "go", "test", "-count=1", ".")
	command.Dir = "chromium"
	command.Env = append(os.Environ(),
		"PAGES_DEMO="+demoServer.Web(pages.New(pages.Options{})),
		"PAGES_DEMO_TOKEN="+demoServer.Gate.Secrets().Password,
		"PAGES_HOSTILE="+openSite(t, hostileWarehouse(t), testserve.Options{}, 0).url,
		"PAGES_MARKUP="+markup,
		"PAGES_CROWDED="+openSite(t, crowded, testserve.Options{}, 0).url,
	)
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s", output)
}
