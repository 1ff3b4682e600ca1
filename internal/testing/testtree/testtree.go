// Package testtree opens a tree in the test's own process, without a mount.
package testtree

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/catalog/connect"
	"bergfs/internal/fault"
	"bergfs/internal/monitor"
	"bergfs/internal/stack"
	"bergfs/internal/vfs"
	"bergfs/nodes"
)

// Tree is an open source. Its methods take paths from the top, and follow links.
type Tree struct {
	*stack.Stack
	Files *vfs.FS
	// Context is that of every call. A test may replace it.
	Context context.Context

	t testing.TB
}

// Open opens a source until the test ends. It has a cache of its own and sees every
// commit at once, unless an edit of the Config says otherwise.
func Open(t testing.TB, source string, edits ...func(*stack.Config)) *Tree {
	t.Helper()
	resolved, err := connect.Resolve(source, nil)
	require.NoError(t, err)
	config := stack.Config{
		Source:    resolved,
		Timeout:   time.Minute,
		Zone:      time.UTC,
		CacheDir:  t.TempDir(),
		CacheSize: 1 << 30,
		Memory:    256 << 20,
		MaxRender: 1 << 30,
		Monitor:   monitor.New(monitor.Options{Output: t.Output()}),
	}
	for _, edit := range edits {
		edit(&config)
	}
	opened, err := stack.Open(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(opened.Close)
	files := vfs.New(opened.Root(), vfs.Options{Monitor: opened.Monitor, Lists: opened.Lists, Code: func(kind fault.Kind) string { return fmt.Sprint(kind) }})
	return &Tree{Stack: opened, Files: files, Context: t.Context(), t: t}
}

// For returns the same tree for use in a subtest.
func (tree *Tree) For(t testing.TB) *Tree {
	same := *tree
	same.t = t
	return &same
}

// TryStat returns what is at a path, with its size.
func (tree *Tree) TryStat(path ...string) (*vfs.Item, error) {
	item, err := tree.Files.Walk(tree.Context, strings.Join(path, "/"), true)
	if err != nil {
		return nil, err
	}
	return tree.Files.Stat(tree.Context, item)
}

// Stat is TryStat for a path that must exist.
func (tree *Tree) Stat(path ...string) vfs.Attributes {
	tree.t.Helper()
	item, err := tree.TryStat(path...)
	require.NoError(tree.t, err, path)
	return item.Attributes()
}

// Resolve returns a path without its links.
func (tree *Tree) Resolve(path ...string) string {
	tree.t.Helper()
	item, err := tree.Files.Walk(tree.Context, strings.Join(path, "/"), true)
	require.NoError(tree.t, err, path)
	return item.Path()
}

// Readlink returns the target of a link that must exist.
func (tree *Tree) Readlink(path ...string) string {
	tree.t.Helper()
	item, err := tree.Files.Walk(tree.Context, strings.Join(path, "/"), false)
	require.NoError(tree.t, err, path)
	require.Equal(tree.t, nodes.TypeLink, item.Type(), path)
	target, err := tree.Files.ReadLink(item)
	require.NoError(tree.t, err, path)
	return target
}

// TryRead reads a file as a mount does: it learns the size, opens it and reads.
func (tree *Tree) TryRead(path ...string) (string, error) {
	item, err := tree.Files.Walk(tree.Context, strings.Join(path, "/"), true)
	if err != nil {
		return "", err
	}
	file, err := tree.Files.OpenLatest(tree.Context, item)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := file.Read(tree.Context, make([]byte, file.Size()), 0)
	return string(data), err
}

// Read is TryRead for a file that must open. It checks that streaming gives the same.
func (tree *Tree) Read(path ...string) string {
	tree.t.Helper()
	text, err := tree.TryRead(path...)
	require.NoError(tree.t, err, path)
	item, err := tree.Files.Walk(tree.Context, strings.Join(path, "/"), true)
	require.NoError(tree.t, err, path)
	var streamed bytes.Buffer
	require.NoError(tree.t, tree.Files.Copy(tree.Context, &streamed, item), path)
	require.Equal(tree.t, text, streamed.String(), "%s, streamed", path)
	return text
}

// TryList returns a directory's entries in its own order.
func (tree *Tree) TryList(path ...string) ([]nodes.Entry, error) {
	item, err := tree.Files.Walk(tree.Context, strings.Join(path, "/"), true)
	if err != nil {
		return nil, err
	}
	listing, _, err := tree.Files.List(tree.Context, item)
	entries := make([]nodes.Entry, listing.Len)
	for i := range entries {
		entries[i] = listing.At(i)
	}
	return entries, err
}

// List returns the names in a directory that must open.
func (tree *Tree) List(path ...string) []string {
	tree.t.Helper()
	entries, err := tree.TryList(path...)
	require.NoError(tree.t, err, path)
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name
	}
	return names
}

// FilesUnder returns the paths of all files below a directory, without following links.
func (tree *Tree) FilesUnder(dir string) []string {
	tree.t.Helper()
	entries, err := tree.TryList(dir)
	require.NoError(tree.t, err, dir)
	var paths []string
	for _, entry := range entries {
		switch entry.Type {
		case nodes.TypeDir:
			paths = append(paths, tree.FilesUnder(dir+"/"+entry.Name)...)
		case nodes.TypeFile:
			paths = append(paths, dir+"/"+entry.Name)
		}
	}
	return paths
}

// Fails checks that reading a path fails with an error of some kind, and that the cause
// or the remedy has each of some phrases.
func (tree *Tree) Fails(path string, kind fault.Kind, phrases ...string) {
	tree.t.Helper()
	_, err := tree.TryRead(path)
	require.Error(tree.t, err, path)
	assert.Equal(tree.t, kind, fault.KindOf(err), "%s: %v", path, err)
	assert.NotErrorIs(tree.t, err, fault.ErrNoEntry, "%s does not explain itself", path)
	for _, phrase := range phrases {
		assert.Contains(tree.t, err.Error()+"; "+fault.Advice(err), phrase, path)
	}
}

// Misses checks that a path is a plain miss, which is not logged.
func (tree *Tree) Misses(path ...string) {
	tree.t.Helper()
	_, err := tree.TryStat(path...)
	assert.ErrorIs(tree.t, err, fault.ErrNoEntry, path)
}

// Warnings returns what errors.log holds.
func (tree *Tree) Warnings() string { return string(tree.Monitor.RecentErrors()) }

// Counter returns one of the figures of status.json.
func (tree *Tree) Counter(name string) int64 {
	tree.t.Helper()
	for _, metric := range tree.Monitor.Metrics() {
		if metric.Name == name {
			return metric.Value()
		}
	}
	require.Failf(tree.t, "no such counter", name)
	return 0
}
