package resolver_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"bergfs/internal/fault"
	"bergfs/internal/testing/testcorpus"
	"bergfs/internal/testing/testtree"
)

// resolves checks times under each directory that takes them.
func resolves(t *testing.T, tree *testtree.Tree, table string, spellings map[string][]string) {
	t.Helper()
	for id, times := range spellings {
		for _, text := range times {
			assert.Equal(t, "../snapshots/"+id, tree.Readlink(table+"/at/"+text), text)
			assert.Equal(t, id, tree.Readlink(table+"/rows/@"+text), text)
			assert.Equal(t, "empty.."+id, tree.Readlink(table+"/diff/empty..@"+text), text)
		}
	}
}

// logAt replaces the snapshot log.
func logAt(c *testcorpus.Copy, entries ...testcorpus.Object) {
	c.Commit(func(metadata testcorpus.Object) { metadata["snapshot-log"] = entries })
}

func logEntry(moment time.Time, id string) testcorpus.Object {
	return testcorpus.Object{"timestamp-ms": moment.UnixMilli(), "snapshot-id": testcorpus.Number(id)}
}

// The deletion was committed at 2026-03-05T16:45:31.228Z, which is 1772729131228.
func TestTimeSpellings(t *testing.T) {
	t.Parallel()
	tree := testtree.Open(t, testcorpus.Warehouse)
	resolves(t, tree, testcorpus.Orders, map[string][]string{
		testcorpus.Load3: {
			"2026-03-05", "20260305", "2026-03-05T16", "2026-03-05T16:45", "2026-03-05T16:45:31", "2026-03-05T16:45:31.227Z",
			"2026-03-05T16:45:31.227999999Z", "20260305T1645", "20260305164531", "2026-03-05T17:45:31.227+01:00",
			"2026-03-05 16:45:31.227 UTC", "1772729131", "1772729131227", "1772729131.227",
		},
		testcorpus.Deletion: {
			"2026-03-05T16:45:31.228Z", "2026-03-05t16:45:31.228z", "2026-03-05 16:45:31.228", "2026-03-05_16:45:31,228",
			"2026-03-05T16:45:31.228000", "2026-03-05T16:45:31.3", "2026-03-05T16:46", "2026-03-05T16:46Z", "2026-03-05T17", "2026-03-06",
			"20260305T164531.228Z", "20260305_164532", "20260305 1646", "20260305164532", "20260305T174532+0100",
			"2026-03-05T17:45:31.228+01:00", "2026-03-05T17:46+01", "2026-03-05T13:15:31.228-03:30", "2026-03-05 17:45:31.228 +01:00",
			"2026-03-05 16:45:31.228 UTC", "2026-03-05 16:45:31.228 utc", "2026-03-05 17:45:31.228 Europe%2FBerlin",
			"2026-03-05T16%3A46", "2026-03-05%2016:46", "1772729132", "1772729131228", "1772729131.228",
		},
		testcorpus.Load1:     {"2026-03-02T09:00", "1772442000"},
		testcorpus.Compacted: {"2026-03-10T12:00", "9999-12-31"}, // the audit branch is newer, but is not in the log
	})
	tree.IsQuiet()
}

func TestTimesThatAreRefused(t *testing.T) {
	t.Parallel()
	tree := testtree.Open(t, testcorpus.Warehouse)
	for _, text := range []string{"2026-03-02", "2026-03-02T08:59:59.999Z", "1772441999", "1970-01-01", "0"} {
		tree.FailsAloud(testtree.LookingUp(testcorpus.Orders, "at", text), fault.NotFound, "before", "2026-03-02T09:00:00.000Z")
	}
	tree.FailsAloud(testtree.LookingUp("history/empty/at/now"), fault.NotFound, "log is empty")
	for _, text := range []string{
		"03-04-2026", "04.03.2026", "26-03-05", "2026", "202603", "2026-03", "2026-02-30", "2026-13-01", "20261301", "2026-03-05T25:00",
		"2026-03-05T09:60", "2026-03-05-09", "2026-03-05 09:00 CST", "2026-03-05T09:00+25:00", "202603051700", "3M-ago", "3-ago", "soon", testcorpus.Compacted,
	} {
		tree.FailsAloud(testtree.LookingUp(testcorpus.Orders, "at", text), fault.Invalid, text)
		assert.Equal(t, fault.Invalid, tree.FailureOf(testtree.LookingUp(testcorpus.Orders, "rows", "@"+text)), text)
	}
}

func TestRelativeTimes(t *testing.T) {
	t.Parallel()
	c, now := testcorpus.CopyOf(t, testcorpus.Orders), time.Now()
	logAt(c, logEntry(now.Add(-60*time.Hour), testcorpus.Load4), logEntry(now.Add(-25*time.Hour), testcorpus.Repair), logEntry(now.Add(-2*time.Hour), testcorpus.Compacted))
	tree := testtree.Open(t, c.Dir)
	resolves(t, tree, ".", map[string][]string{
		testcorpus.Compacted: {"now", "NOW", "90s-ago", "30m-ago", "1h-ago"},
		testcorpus.Repair:    {"yesterday", "Yesterday", "3h-ago", "3H-AGO", "3 hours ago", "1h90m-ago", "1d-ago"},
		testcorpus.Load4:     {"26h-ago", "2d-ago", "2_days_ago"},
	})
	assert.Equal(t, fault.NotFound, tree.FailureOf(testtree.LookingUp("at/1w-ago")))
}

func TestTimesFollowTheSnapshotLog(t *testing.T) {
	t.Parallel()
	const expired = "42"
	day := func(n int) time.Time { return time.Date(2026, time.April, n, 0, 0, 0, 0, time.UTC) }
	c := testcorpus.CopyOf(t, testcorpus.Orders)
	logAt(c,
		logEntry(day(1), testcorpus.Load1), logEntry(day(3), expired), logEntry(day(5), testcorpus.Load2),
		logEntry(day(7), testcorpus.Load3), logEntry(day(7), testcorpus.Deletion), // one transaction
		logEntry(day(9), testcorpus.Load2),                                                               // a rollback
		logEntry(day(11), testcorpus.Load3), logEntry(day(11).Add(-30*time.Second), testcorpus.Deletion), // a slow clock
	)
	tree := testtree.Open(t, c.Dir)
	resolves(t, tree, ".", map[string][]string{
		testcorpus.Load1:    {"2026-04-02"},
		testcorpus.Load2:    {"2026-04-06", "2026-04-09", "2026-04-10"},
		testcorpus.Deletion: {"2026-04-07", "2026-04-08", "2026-04-10T23:59:45"},
	})
	tree.FailsAloud(testtree.LookingUp("at/2026-04-04"), fault.NotFound, "expired")
	assert.Equal(t, []string{
		"2026-04-01T00:00:00.000Z", "2026-04-05T00:00:00.000Z", "2026-04-07T00:00:00.000Z", "2026-04-09T00:00:00.000Z",
		"2026-04-10T23:59:30.000Z", "2026-04-11T00:00:00.000Z",
	}, tree.List("at"))
}
