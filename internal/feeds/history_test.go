package feeds_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/fault"
	"bergfs/internal/testing/testtable"
)

func namesOf(snapshots ...*testtable.Snapshot) (names []string) {
	for _, snapshot := range snapshots {
		names = append(names, snapshot.Name())
	}
	return names
}

func TestAVersionStaysForItsHistoryAfterItWasCurrent(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	gone := s.appendAt(daysAgo(30), row{"id": 1})
	longCurrent := s.appendAt(daysAgo(20), row{"id": 2})
	recent := s.appendAt(daysAgo(6), row{"id": 3})
	current := s.appendAt(daysAgo(2), row{"id": 4})
	for history, want := range map[string][]*testtable.Snapshot{
		"0": {current}, "36h": {current}, "2d 1h": {recent, current}, "3 Weeks": s.Snapshots, "Forever": s.Snapshots,
	} {
		assert.ElementsMatch(t, namesOf(want...), s.open("history: "+history).List("f/snapshots"), history)
	}

	tree := s.open("key: id")
	assert.ElementsMatch(t, namesOf(longCurrent, recent, current), tree.List("f/snapshots"))
	assert.ElementsMatch(t, namesOf(longCurrent, recent, current), tree.List("f/since"))
	assert.Len(t, tree.List("f/at"), 3)
	assert.Equal(t, "../snapshots/"+recent.Name(), tree.Readlink("f/at/3d-ago"))
	for _, path := range []string{
		"snapshots/" + gone.Name(), "since/" + gone.Name(), "at/25d-ago", "since/@25d-ago", "since/@40d-ago",
		"changes/" + gone.Name() + ".." + current.Name(), "changes/" + current.Name() + ".." + gone.Name(), "changes/empty.." + gone.Name(),
	} {
		tree.Fails("f/"+path, fault.NotFound, "its history is 7d")
	}
}

func TestSinceATimeBeforeTheFirstCommitHasEveryRow(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	first := s.appendAt(daysAgo(2), row{"id": 1})
	s.appendAt(daysAgo(1), row{"id": 2})
	tree := s.open("select: id", "key: id")
	assert.Equal(t, "id\n1\n2\n", tree.Read("f/since/@3d-ago/upserts.csv"))
	tree.Fails("f/since/@8d-ago", fault.NotFound, "no version")

	// Once that commit has expired, nothing tells what the table held then.
	s.Expire(first)
	tree.Fails("f/since/@3d-ago", fault.NotFound, "no version")
}

func TestADirectoryThatIsHeldEndsWithItsHistory(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.appendAt(daysAgo(2), row{"id": 1})
	tree := s.open("history: 0")
	file, err := tree.TryStat("f/current/all.csv")
	require.NoError(t, err)
	s.appendAt(daysAgo(1), row{"id": 2})
	tree.List("f/snapshots")

	_, err = tree.Files.Open(t.Context(), file)
	assert.True(t, fault.Is(err, fault.Stale), err)
	_, _, err = tree.Files.List(t.Context(), file.Parent())
	assert.True(t, fault.Is(err, fault.Stale), err)
}

func TestOnlyWhatWasCurrentIsAVersion(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	first := s.Append(row{"id": 1})
	s.Transaction(func() {
		s.Commit(testtable.Change{Remove: testtable.All})
		s.Append(row{"id": 2})
	})
	afterTransaction := s.Current()
	s.Commit(testtable.Change{Staged: true, Add: []testtable.Data{{Rows: []row{{"id": 3}}}}})
	side := s.Commit(testtable.Change{Branch: "side", Add: []testtable.Data{{Rows: []row{{"id": 4}}}}})
	undone := s.Append(row{"id": 5})
	s.Rollback(first)
	s.Tag("audited", afterTransaction)

	tree := s.open("select: id", "key: id", "history: forever")
	assert.ElementsMatch(t, namesOf(first, afterTransaction, undone), tree.List("f/snapshots"))
	assert.Equal(t, "id\n1\n", tree.Read("f/current/all.csv"))
	assert.Equal(t, "id\n2\n5\n", tree.Read("f/since", undone.Name(), "deletes.csv"))
	assert.Equal(t, "../snapshots/"+undone.Name(), tree.Readlink("f/at", undone.Time.Add(time.Second).Format(time.RFC3339)))

	tree = s.open("select: id", "revision: side", "history: forever")
	assert.ElementsMatch(t, namesOf(first, afterTransaction, side), tree.List("f/snapshots"))
	assert.Equal(t, "id\n2\n4\n", tree.Read("f/current/all.csv"))
	s.DropRef("side")
	tree.Fails("f/current/all.csv", fault.Damaged, "branch or tag is gone")

	assert.Equal(t, namesOf(afterTransaction), s.open("revision: audited", "history: forever").List("f/snapshots"))
}
