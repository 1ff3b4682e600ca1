package corpus

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	"bergfs/internal/rows"
	"bergfs/internal/testing/testtree"
)

var repin = flag.Bool("repin", false, "write the hashes for a new renderer version")

// TestRenderedBytesArePinned fails when any rendered byte changes. Cached parts and the
// names of parts depend on the renderer's version, so that must change with them.
func TestRenderedBytesArePinned(t *testing.T) {
	t.Parallel()
	tree := testtree.Open(t, e2e.Warehouse)
	metadataDirs, err := filepath.Glob(e2e.Warehouse + "/*/*/metadata")
	require.NoError(t, err)
	require.NotEmpty(t, metadataDirs)
	lines := []string{fmt.Sprint("renderer version ", rows.RendererVersion)}
	for _, dir := range metadataDirs {
		table := strings.TrimPrefix(filepath.Dir(dir), e2e.Warehouse+"/")
		lines = append(lines, hashTable(tree, table)...)
	}
	lines = append(lines, hashFormats(tree)...)

	path := e2e.Root("testdata/rendered.txt")
	pinned := e2e.Lines(string(e2e.Read(t, path)))
	if *repin && pinned[0] != lines[0] {
		require.NoError(t, os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o644))
		return
	}
	require.Equal(t, pinned, lines, "if the change is meant, raise the renderer's version and run this test with -repin")
}

// hashTable returns a line for each kind of file, with one hash over all versions.
func hashTable(tree *testtree.Tree, table string) []string {
	contents := map[string][]string{}
	for _, revision := range append(tree.List(table, "snapshots"), "current") {
		view := table + "/rows/" + revision + "/"
		for _, name := range []string{"all.csv", "all.jsonl", "all.xlsx", "preview.txt"} {
			contents[name] = append(contents[name], tree.Read(view+name))
		}
		for _, dir := range []string{"csv", "jsonl", "parquet"} {
			var parts []string
			for _, path := range tree.FilesUnder(view + dir) {
				parts = append(parts, tree.Read(path))
			}
			// The names of parts, and so their order, change with the version.
			slices.Sort(parts)
			contents[dir+"/"] = append(contents[dir+"/"], parts...)
		}
	}
	for _, name := range []string{"changes.csv", "changes.jsonl", "changelog.csv", "changelog.jsonl"} {
		for _, commit := range tree.List(table, "diff") {
			contents[name] = append(contents[name], tree.Read(table, "diff", commit, name))
		}
	}
	var lines []string
	for name, files := range contents {
		hash := sha256.Sum256([]byte(strings.Join(files, "\x00")))
		lines = append(lines, fmt.Sprintf("%s %s %x", table, name, hash[:8]))
	}
	slices.Sort(lines)
	return lines
}
