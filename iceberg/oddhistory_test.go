package iceberg

import (
	"encoding/json"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/fault"
)

// withOldSnapshot has a snapshot at 10 ms, an old one at 20, and the current one at 30.
func withOldSnapshot(id, old any) object {
	return object{
		"snapshots": []any{
			object{"snapshot-id": int64(math.MaxInt64), "sequence-number": 1, "timestamp-ms": 10, "manifest-list": "first"},
			old,
			object{"snapshot-id": oddID, "parent-snapshot-id": id, "sequence-number": 3, "timestamp-ms": 30, "manifest-list": "last"},
		},
		"snapshot-log": []object{
			{"timestamp-ms": 10, "snapshot-id": int64(math.MaxInt64)}, {"timestamp-ms": 20, "snapshot-id": id}, {"timestamp-ms": 30, "snapshot-id": oddID},
		},
		"refs":       object{"old": object{"snapshot-id": id, "type": "tag", "max-ref-age-ms": json.Number("1e30")}},
		"statistics": []object{{"snapshot-id": id, "statistics-path": "s"}},
	}
}

func oldSnapshot(id any) object {
	return object{"snapshot-id": id, "sequence-number": "2", "timestamp-ms": json.Number("20.0"), "manifest-list": "old"}
}

func TestIDsThatAreNotLongsGetAStandIn(t *testing.T) {
	for _, id := range []json.Number{"9223372036854775808", "18446744073709551615", "18446744073709551616", "-9223372036854775809", "1.5", "1e30"} {
		changes := withOldSnapshot(id, oldSnapshot(id))
		m := parsedWith(t, changes)
		old := m.SnapshotNamed(string(id))
		require.NotNil(t, old, id)
		assert.Equal(t, "old", old.ManifestList)
		assert.Equal(t, "last", m.Current.ManifestList)
		assert.Same(t, old, m.Parent(m.Current))
		assert.Same(t, old, m.Snapshot(m.Refs["old"].SnapshotID))
		assert.Same(t, old, m.Snapshot(m.StatisticsFiles[0].SnapshotID))
		then, err := m.AsOf(time.UnixMilli(25))
		require.NoError(t, err)
		assert.Same(t, old, then)
		require.Len(t, m.Warnings, 1)
		assert.Contains(t, m.Warnings[0], string(id))

		changes["current-snapshot-id"] = id
		assert.Equal(t, "old", parsedWith(t, changes).Current.ManifestList)
	}
}

func TestAStandInTakesNoRealID(t *testing.T) {
	const id = json.Number("9223372036854775808")
	changes := withOldSnapshot(id, oldSnapshot(id))
	assert.EqualValues(t, math.MinInt64, parsedWith(t, changes).SnapshotNamed(string(id)).ID)
	changes["snapshots"] = append(changes["snapshots"].([]any), object{"snapshot-id": int64(math.MinInt64), "manifest-list": "real"})
	m := parsedWith(t, changes)
	assert.Equal(t, "real", m.Snapshot(math.MinInt64).ManifestList)
	assert.Equal(t, "old", m.SnapshotNamed(string(id)).ManifestList)
}

func TestAnUnreadableSnapshotCostsOnlyItself(t *testing.T) {
	for name, old := range map[string]any{
		"null":          nil,
		"not an object": "snapshot",
		"no id":         object{"manifest-list": "old"},
		"odd time":      merged(oldSnapshot(8), object{"timestamp-ms": "yesterday"}),
		"odd sequence":  merged(oldSnapshot(8), object{"sequence-number": json.Number("1e30")}),
		"odd list":      merged(oldSnapshot(8), object{"manifest-list": []int{1}}),
	} {
		changes := withOldSnapshot(8, old)
		m := parsedWith(t, changes)
		assert.Len(t, m.Snapshots, 2, name)
		assert.Equal(t, 1, m.UnreadableSnapshots, name)
		assert.Contains(t, strings.Join(m.Warnings, "\n"), "left out", name)
		_, err := m.AsOf(time.UnixMilli(25))
		assert.True(t, fault.Is(err, fault.NotFound), name)

		changes["current-snapshot-id"] = 8
		_, err = ParseMetadata(metadataWith(t, changes))
		assert.ErrorContains(t, err, "its current snapshot, 8", name)
		assert.NotContains(t, fault.Remedy(err), "restore", name)
	}
}

func TestSnapshotsListedTwice(t *testing.T) {
	for list, want := range map[string]int{"old": 3, "another": 2} {
		changes := withOldSnapshot(8, oldSnapshot(8))
		changes["snapshots"] = append(changes["snapshots"].([]any), merged(oldSnapshot(8), object{"manifest-list": list}))
		m := parsedWith(t, changes)
		assert.Len(t, m.Snapshots, want)
		assert.Contains(t, m.Warnings[0], "listed twice")
	}
}

func TestAnOddLogEntryIsNotAnsweredByItsNeighbour(t *testing.T) {
	for _, moment := range []any{"noon", nil} {
		changes := withOldSnapshot(8, object{"snapshot-id": 8, "manifest-list": "old"})
		changes["snapshot-log"].([]object)[1]["timestamp-ms"] = moment
		m := parsedWith(t, changes)
		assert.Equal(t, []LogEntry{{TimestampMs: 30, SnapshotID: oddID}}, m.SnapshotLog)
		assert.Contains(t, m.Warnings[0], "entry 2 of the snapshot log")
	}
}
