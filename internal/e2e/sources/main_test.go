//go:build servers

// Package sources mounts real stores and catalogs, which real clients have filled.
package sources

import (
	"encoding/json"
	"maps"
	"os"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/fs"
	"bergfs/internal/e2e"
	"bergfs/internal/storage"
	"bergfs/internal/testing/testserver"
)

// wrongSecret is long enough to be masked, and also valid as an Azure key.
const wrongSecret = "NotTheSecret"

func TestMain(m *testing.M) { e2e.Main(m) }

// with returns the union of some properties, of which later ones win.
func with(all ...storage.Properties) storage.Properties {
	union := storage.Properties{}
	for _, properties := range all {
		maps.Copy(union, properties)
	}
	return union
}

// mount checks at the end that no secret has been shown.
func mount(t *testing.T, source string, properties storage.Properties, flags ...string) *e2e.Mounted {
	t.Helper()
	m := e2e.Mount(t, source, append(e2e.Properties(properties), flags...)...)
	t.Cleanup(func() {
		mounts, err := os.ReadFile("/proc/mounts")
		require.NoError(t, err)
		for _, text := range []string{string(mounts), m.Log(), m.Read("README.txt"), e2e.Shell(t, m.Dir, "cat .bergfs/*")} {
			assert.NotContains(t, text, testserver.Secret)
		}
	})
	return m
}

// checkTable compares a table's directory with what the client that wrote it says.
func checkTable(t *testing.T, dir string, want testserver.Table) {
	t.Helper()
	var snapshots []string
	for _, id := range want.Snapshots {
		snapshots = append(snapshots, strconv.FormatInt(id, 10))
	}
	assert.ElementsMatch(t, snapshots, e2e.List(t, dir+"/snapshots"))

	var wantNames, names []string
	for _, location := range want.DataFiles {
		wantNames = append(wantNames, storage.Base(location))
	}
	for _, path := range e2e.FilesUnder(t, dir+"/current/data") {
		names = append(names, storage.Base(path))
		assert.Regexp(t, `^PAR1(?s).*PAR1$`, string(e2e.Read(t, path)))
	}
	assert.ElementsMatch(t, wantNames, names)

	rows := make([]json.RawMessage, len(want.Rows))
	for i, row := range want.Rows {
		rows[i], _ = json.Marshal(row)
	}
	e2e.CheckView(t, dir+"/rows/current", []string{"id", "city"}, rows)
}

// checkRefused expects a mount to fail with a message that matches a pattern, and a
// remedy on the next line. The timeout is so long that waiting for it counts as a hang.
// It returns the message.
func checkRefused(t *testing.T, pattern, source string, properties storage.Properties) string {
	t.Helper()
	e2e.NeedFUSE(t)
	dir := t.TempDir()
	result := e2e.Run(t, append([]string{"mount", source, dir, "--daemon", "--timeout", "1h"}, e2e.Properties(properties)...)...)
	if result.Status == 0 {
		assert.NoError(t, fs.Unmount(dir, true))
	}
	assert.NotZero(t, result.Status, source)
	assert.Regexp(t, pattern+`.*\n.+`, result.Stderr)
	assert.NotContains(t, result.Stderr, testserver.Secret)
	assert.NotContains(t, result.Stderr, wrongSecret)
	return result.Stderr
}
