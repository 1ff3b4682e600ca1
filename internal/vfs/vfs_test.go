package vfs

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/fault"
	"bergfs/internal/monitor"
	"bergfs/internal/sorted"
	"bergfs/internal/storage"
	"bergfs/nodes"
)

type fakeDir struct {
	nodes.Place
	children map[string]nodes.Node
}

func (fakeDir) List(context.Context) (nodes.Listing, error) { return nodes.Listing{}, nil }

func (d fakeDir) Lookup(_ context.Context, name string) (nodes.Node, error) {
	if node, ok := d.children[name]; ok {
		return node, nil
	}
	return nil, fault.ErrNoEntry
}

// fakeFile claims a size until it is first opened, as a remote file does.
type fakeFile struct {
	nodes.Place
	contents string
	claimed  int64
	err      error
}

func (f *fakeFile) Stat(context.Context) (nodes.Stat, error) {
	return nodes.Stat{Size: f.claimed}, f.err
}

func (f *fakeFile) Open(_ context.Context, stat nodes.Stat) (storage.File, error) {
	f.claimed = int64(len(f.contents))
	if stat.Size != f.claimed {
		return nil, errReplaced
	}
	return storage.Bytes([]byte(f.contents)), nil
}

func newFS(children map[string]nodes.Node) *FS {
	code := func(kind fault.Kind) string { return fmt.Sprint("kind", int(kind)) }
	return New(fakeDir{children: children}, Options{Monitor: monitor.New(monitor.Options{Output: io.Discard}), Code: code})
}

func TestWalkReturnsThePathWithoutLinks(t *testing.T) {
	f := newFS(map[string]nodes.Node{
		"refs":      fakeDir{children: map[string]nodes.Node{"main": &nodes.Link{Target: "../snapshots/1"}}},
		"snapshots": fakeDir{children: map[string]nodes.Node{"1": fakeDir{children: map[string]nodes.Node{"f": &fakeFile{}}}}},
		"loop":      &nodes.Link{Target: "loop"},
	})
	for path, want := range map[string]string{"": ".", "../..": ".", "refs/main//./f": "snapshots/1/f", "refs/main/..": "snapshots"} {
		item, err := f.Walk(t.Context(), path, true)
		require.NoError(t, err)
		assert.Equal(t, want, item.Path())
	}
	link, err := f.Walk(t.Context(), "refs/main", false)
	require.NoError(t, err)
	assert.Equal(t, nodes.TypeLink, link.Type())
	_, err = f.Walk(t.Context(), "loop", true)
	assert.ErrorContains(t, err, "too many levels")
	_, err = f.Walk(t.Context(), "refs/main/f/", true)
	assert.ErrorContains(t, err, "not a directory")
}

func TestAFileThatCannotBeServedHasASizeAndFailsToOpen(t *testing.T) {
	denied := fault.Denied.Errorf("no")
	f := newFS(map[string]nodes.Node{"f": &fakeFile{err: denied}})
	found, err := f.Find(t.Context(), f.Root(), "f")
	require.NoError(t, err)
	item, err := f.Stat(t.Context(), found)
	require.NoError(t, err)
	assert.Equal(t, Attributes{Size: 1, NameLife: nodes.Momentary, Life: nodes.Momentary}, item.Attributes())
	assert.NotEqual(t, found.Identity(), item.Identity())
	_, err = f.Open(t.Context(), item)
	assert.ErrorIs(t, err, denied)
}

func TestCopyGetsPastACorrectedSize(t *testing.T) {
	f := newFS(map[string]nodes.Node{"f": &fakeFile{contents: "longer", claimed: 2}})
	item, err := f.Walk(t.Context(), "f", true)
	require.NoError(t, err)
	var out bytes.Buffer
	require.NoError(t, f.Copy(t.Context(), &out, item))
	assert.Equal(t, "longer", out.String())
}

func TestAReadIsFullOrFails(t *testing.T) {
	cut := &File{contents: storage.FileOf(bytes.NewReader([]byte("abc")), io.NopCloser(nil), 5)}
	_, err := cut.Read(t.Context(), make([]byte, 4), 1)
	assert.EqualError(t, err, "the file ends at byte 3, not at 5")

	whole := &File{contents: storage.Bytes([]byte("abc"))}
	for offset, want := range map[int64]string{0: "ab", 2: "c", 3: "", 9: ""} {
		data, err := whole.Read(t.Context(), make([]byte, 2), offset)
		require.NoError(t, err)
		assert.Equal(t, want, string(data))
	}
}

func TestServeLogsAllButRoutineFailures(t *testing.T) {
	f := newFS(nil)
	for _, routine := range []error{nil, fault.ErrNoEntry, errReplaced} {
		assert.Equal(t, routine, f.Serve(t.Context(), f.Root(), "name", func() error { return routine }))
	}
	assert.Empty(t, f.options.Monitor.RecentErrors())

	assert.Error(t, f.Serve(t.Context(), f.Root(), "crash", func() error { panic("boom") }))
	assert.Error(t, f.Serve(t.Context(), f.Root(), "part", func() error { return movedError(route{link: &movingLink{path: "current"}}, "") }))
	log := string(f.options.Monitor.RecentErrors())
	assert.Contains(t, log, `path=crash errno=kind0 cause="panic: boom"`)
	assert.Contains(t, log, "realpath -e current/.")
}

func TestRememberedNamesAreBoundedAndTheLatestStay(t *testing.T) {
	const names = minRememberedNames / 4
	m := newLinkMemory(0, sorted.InMemory())
	for version := range 20 {
		target := fmt.Sprint(version)
		m.followed("current", target)
		routes := m.routesTo(target, time.Now())
		require.NoError(t, m.listed(routes, "csv", nil, numberedNames(version, names)))
		assert.LessOrEqual(t, m.names, 2*minRememberedNames)
		past, err := m.lastListing(routes[0], m.hash("csv", fmt.Sprint(max(version-1, 0), "-0")))
		require.NoError(t, err)
		assert.NotNil(t, past)
	}
}

func numberedNames(version, count int) *digestedListing {
	entryAt := func(i int) nodes.Entry { return nodes.Entry{Name: fmt.Sprint(version, "-", i)} }
	return &digestedListing{Listing: nodes.Listing{Len: count, At: entryAt}}
}

func TestTheLastTwoTargetsAreRememberedPastTheLimit(t *testing.T) {
	const names = 5 * minRememberedNames
	m := newLinkMemory(0, sorted.InMemory())
	var last route
	for version := range 3 {
		m.followed("current", fmt.Sprint(version))
		routes := m.routesTo(fmt.Sprint(version), time.Now())
		require.NoError(t, m.listed(routes, "csv", nil, numberedNames(version, names)))
		assert.LessOrEqual(t, m.held.Load(), int64(minRememberedNames+namesAtOnce))
		last = routes[0]
	}
	for i := 0; i < 2*names; i += 997 {
		for version := range 3 {
			past, err := m.lastListing(last, m.hash("csv", fmt.Sprint(version, "-", i)))
			require.NoError(t, err)
			if version == 0 || i >= names {
				require.Nil(t, past)
			} else {
				require.Equal(t, &pastListing{move: version + 1}, past)
			}
		}
	}
}

func TestARequestLongAfterALinkWasFollowedDidNotComeThroughIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newLinkMemory(0, sorted.InMemory())
		m.followed("current", "1")
		assert.Len(t, m.routesTo("1", time.Now()), 1)
		time.Sleep(routeAge + time.Second)
		assert.Empty(t, m.routesTo("1", time.Now()))
	})
}
