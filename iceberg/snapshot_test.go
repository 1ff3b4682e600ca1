package iceberg

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"bergfs/internal/fault"
)

func TestTimesFollowTheSnapshotLog(t *testing.T) {
	type commit struct{ id, parent, ms int64 }
	const none = 0
	line := []commit{{1, -1, 10}, {2, 1, 20}, {3, 2, 30}}
	for name, c := range map[string]struct {
		commits []commit
		log     []LogEntry
		want    map[int64]int64
	}{
		"plain":               {line, []LogEntry{{10, 1}, {20, 2}, {30, 3}}, map[int64]int64{9: none, 10: 1, 19: 1, 20: 2, 99: 3}},
		"no log":              {line, nil, map[int64]int64{30: none}},
		"a commit off main":   {line, []LogEntry{{10, 1}, {20, 2}}, map[int64]int64{99: 2}},
		"rollback":            {line, []LogEntry{{10, 1}, {20, 2}, {40, 1}}, map[int64]int64{39: 2, 40: 1}},
		"clock skew":          {line, []LogEntry{{10, 1}, {30, 2}, {20, 3}}, map[int64]int64{19: 1, 20: 3, 30: 2}},
		"equal times":         {line, []LogEntry{{10, 1}, {10, 3}, {10, 2}}, map[int64]int64{10: 2}},
		"tagged, not logged":  {line, []LogEntry{{30, 3}}, map[int64]int64{10: none, 30: 3}},
		"expired, logged":     {[]commit{line[0], line[2]}, []LogEntry{{10, 1}, {20, 2}, {30, 3}}, map[int64]int64{19: 1, 20: none, 29: none, 30: 3}},
		"expired, cut out":    {[]commit{line[0], line[2]}, []LogEntry{{10, 1}, {30, 3}}, map[int64]int64{10: 1, 25: none, 30: 3}},
		"rollback to the end": {line[1:], []LogEntry{{30, 3}, {40, 2}}, map[int64]int64{35: 3, 40: 2}},
	} {
		var snapshots []object
		for _, s := range c.commits {
			snapshots = append(snapshots, object{"snapshot-id": s.id, "parent-snapshot-id": s.parent, "timestamp-ms": s.ms})
		}
		m := parsedWith(t, object{"current-snapshot-id": nil, "snapshots": snapshots, "snapshot-log": c.log})
		for ms, id := range c.want {
			got, err := m.AsOf(time.UnixMilli(ms).Add(time.Millisecond - 1))
			assert.Equal(t, m.Snapshot(id), got, "%s at %d", name, ms)
			assert.Equal(t, id == none, fault.Is(err, fault.NotFound), "%s at %d", name, ms)
		}
	}
}

func TestAncestryEndsAtAGapAndInACycle(t *testing.T) {
	m := parsedWith(t, object{"current-snapshot-id": 2, "snapshots": []object{
		{"snapshot-id": 1, "parent-snapshot-id": 99}, {"snapshot-id": 2, "parent-snapshot-id": 1}, {"snapshot-id": 3, "parent-snapshot-id": 3}}})
	assert.Equal(t, []*Snapshot{m.Snapshot(2), m.Snapshot(1)}, slices.Collect(m.Ancestry(m.Current)))
	assert.Empty(t, slices.Collect(m.Ancestry(nil)))
	assert.LessOrEqual(t, len(slices.Collect(m.Ancestry(m.Snapshot(3)))), 3)
}

func TestASnapshotHasItsOwnSchemaOrElseTheCurrent(t *testing.T) {
	m := parsedWith(t, object{"current-snapshot-id": 1, "current-schema-id": 1,
		"schemas":   []object{idSchema, {"schema-id": 1, "fields": []object{}}},
		"snapshots": []object{{"snapshot-id": 1, "schema-id": 0}, {"snapshot-id": 2}}})
	assert.Equal(t, []int{0, 1, 1}, []int{m.SchemaOf(m.Snapshot(1)).ID, m.SchemaOf(m.Snapshot(2)).ID, m.SchemaOf(nil).ID})
}

func TestSummaries(t *testing.T) {
	for _, c := range []struct {
		stored, operation string
		added             int64
		author            Author
	}{
		{``, "", 0, Author{}},
		{`null`, "", 0, Author{}},
		{`"text"`, "", 0, Author{}},
		{`{"added-records":"3"}`, "overwrite", 3, Author{}}, // Snowflake
		{`{"operation":"append","added-records":3}`, "append", 3, Author{}},
		{`{"operation":"delete","engine-name":"spark","engine-version":"4.0","spark.app.id":"a"}`, "delete", 0, Author{Engine: "spark 4.0", Application: "a"}},
		{`{"operation":"replace","trino_query_id":"q","trino_user":"etl"}`, "replace", 0, Author{"trino", "q", "etl"}},
	} {
		summary := (&Snapshot{StoredSummary: []byte(c.stored)}).Summary()
		assert.Equal(t, []any{c.operation, c.added, c.author}, []any{summary.Operation(), summary.Count("added-records"), summary.Author()}, c.stored)
	}
}
