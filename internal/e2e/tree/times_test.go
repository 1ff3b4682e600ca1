package tree

import (
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"bergfs/internal/e2e"
)

// resolves checks times under each directory that takes them.
func resolves(t *testing.T, table string, spellings map[string][]string) {
	t.Helper()
	for id, times := range spellings {
		for _, text := range times {
			assert.Equal(t, "../snapshots/"+id, readlink(t, table+"/at/"+text), text)
			assert.Equal(t, id, readlink(t, table+"/rows/@"+text), text)
			assert.Equal(t, "empty.."+id, readlink(t, table+"/diff/empty..@"+text), text)
		}
	}
}

// logAt replaces the snapshot log.
func logAt(c *copied, entries ...object) {
	c.commit(func(metadata object) { metadata["snapshot-log"] = entries })
}

func logEntry(moment time.Time, id string) object {
	return object{"timestamp-ms": moment.UnixMilli(), "snapshot-id": number(id)}
}

// The deletion was committed at 2026-03-05T16:45:31.228Z, which is 1772729131228.
func TestTimeSpellings(t *testing.T) {
	t.Parallel()
	m := e2e.Mount(t, e2e.Warehouse)
	resolves(t, m.Path(orders), map[string][]string{
		load3: {
			"2026-03-05", "20260305", "2026-03-05T16", "2026-03-05T16:45", "2026-03-05T16:45:31", "2026-03-05T16:45:31.227Z",
			"2026-03-05T16:45:31.227999999Z", "20260305T1645", "20260305164531", "2026-03-05T17:45:31.227+01:00",
			"2026-03-05 16:45:31.227 UTC", "1772729131", "1772729131227", "1772729131.227",
		},
		deletion: {
			"2026-03-05T16:45:31.228Z", "2026-03-05t16:45:31.228z", "2026-03-05 16:45:31.228", "2026-03-05_16:45:31,228",
			"2026-03-05T16:45:31.228000", "2026-03-05T16:45:31.3", "2026-03-05T16:46", "2026-03-05T16:46Z", "2026-03-05T17", "2026-03-06",
			"20260305T164531.228Z", "20260305_164532", "20260305 1646", "20260305164532", "20260305T174532+0100",
			"2026-03-05T17:45:31.228+01:00", "2026-03-05T17:46+01", "2026-03-05T13:15:31.228-03:30", "2026-03-05 17:45:31.228 +01:00",
			"2026-03-05 16:45:31.228 UTC", "2026-03-05 16:45:31.228 utc", "2026-03-05 17:45:31.228 Europe%2FBerlin",
			"2026-03-05T16%3A46", "2026-03-05%2016:46", "1772729132", "1772729131228", "1772729131.228",
		},
		load1:     {"2026-03-02T09:00", "1772442000"},
		compacted: {"2026-03-10T12:00", "9999-12-31"}, // the audit branch is newer, but is not in the log
	})
	isQuiet(t, m)
}

func TestTimesThatAreRefused(t *testing.T) {
	t.Parallel()
	m := e2e.Mount(t, e2e.Warehouse)
	for _, text := range []string{"2026-03-02", "2026-03-02T08:59:59.999Z", "1772441999", "1970-01-01", "0"} {
		failsAloud(t, m, lookingUp(m.Path(orders, "at", text)), syscall.ENOENT, "before", "2026-03-02T09:00:00.000Z")
	}
	failsAloud(t, m, lookingUp(m.Path("history/empty/at/now")), syscall.ENOENT, "log is empty")
	for _, text := range []string{
		"03-04-2026", "04.03.2026", "26-03-05", "2026", "202603", "2026-03", "2026-02-30", "2026-13-01", "20261301", "2026-03-05T25:00",
		"2026-03-05T09:60", "2026-03-05-09", "2026-03-05 09:00 CST", "2026-03-05T09:00+25:00", "202603051700", "3M-ago", "3-ago", "soon", compacted,
	} {
		failsAloud(t, m, lookingUp(m.Path(orders, "at", text)), syscall.EINVAL, text)
		assert.ErrorIs(t, lookingUp(m.Path(orders, "rows", "@"+text))(), syscall.EINVAL, text)
	}
}

func TestTimezone(t *testing.T) {
	t.Parallel()
	for zone, spellings := range map[string]map[string][]string{
		"Europe/Berlin": {
			load3:     {"2026-03-05T17:45:31.227", "2026-03-05T17:00"},
			deletion:  {"2026-03-05T17:45:31.228", "2026-03-05T16:46Z", "2026-03-05 16:46 UTC", "1772729132"},
			compacted: {"2026-10-25T02:30+01:00"},
		},
		"-10:00": {load3: {"2026-03-04", "20260304"}, deletion: {"2026-03-05T06:46"}},
	} {
		m := e2e.Mount(t, e2e.Warehouse, "--timezone", zone)
		resolves(t, m.Path(orders), spellings)
		assert.Equal(t, "2026-03-02T09:00:00.000Z", m.List(orders, "at")[0])
		if zone == "Europe/Berlin" {
			failsAloud(t, m, lookingUp(m.Path(orders, "at/2026-10-25T02:30")), syscall.EINVAL, zone, "offset")
			failsAloud(t, m, lookingUp(m.Path(orders, "at/2026-03-29T02:30")), syscall.EINVAL, zone, "offset")
		}
	}
}

func TestRelativeTimes(t *testing.T) {
	t.Parallel()
	c, now := copyOf(t, orders), time.Now()
	logAt(c, logEntry(now.Add(-60*time.Hour), load4), logEntry(now.Add(-25*time.Hour), repair), logEntry(now.Add(-2*time.Hour), compacted))
	m := e2e.Mount(t, c.dir)
	resolves(t, m.Dir, map[string][]string{
		compacted: {"now", "NOW", "90s-ago", "30m-ago", "1h-ago"},
		repair:    {"yesterday", "Yesterday", "3h-ago", "3H-AGO", "3 hours ago", "1h90m-ago", "1d-ago"},
		load4:     {"26h-ago", "2d-ago", "2_days_ago"},
	})
	assert.ErrorIs(t, lookingUp(m.Path("at/1w-ago"))(), syscall.ENOENT)
}

func TestTimesFollowTheSnapshotLog(t *testing.T) {
	t.Parallel()
	const expired = "42"
	day := func(n int) time.Time { return time.Date(2026, time.April, n, 0, 0, 0, 0, time.UTC) }
	c := copyOf(t, orders)
	logAt(c,
		logEntry(day(1), load1), logEntry(day(3), expired), logEntry(day(5), load2),
		logEntry(day(7), load3), logEntry(day(7), deletion), // one transaction
		logEntry(day(9), load2),                                                    // a rollback
		logEntry(day(11), load3), logEntry(day(11).Add(-30*time.Second), deletion), // a slow clock
	)
	m := e2e.Mount(t, c.dir)
	resolves(t, m.Dir, map[string][]string{
		load1:    {"2026-04-02"},
		load2:    {"2026-04-06", "2026-04-09", "2026-04-10"},
		deletion: {"2026-04-07", "2026-04-08", "2026-04-10T23:59:45"},
	})
	failsAloud(t, m, lookingUp(m.Path("at/2026-04-04")), syscall.ENOENT, "expired")
	assert.Equal(t, []string{
		"2026-04-01T00:00:00.000Z", "2026-04-05T00:00:00.000Z", "2026-04-07T00:00:00.000Z", "2026-04-09T00:00:00.000Z",
		"2026-04-10T23:59:30.000Z", "2026-04-11T00:00:00.000Z",
	}, m.List("at"))
}
