package report

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/iceberg"
	"bergfs/internal/commits"
)

type object = map[string]any

// history describes a table's metadata. Snapshot N is made at hour N of one day.
type history struct {
	// parents gives each snapshot's parent, or 0 for none.
	parents map[int]int
	main    int
	refs    object
	// log has pairs of an hour and the snapshot that became current then.
	log       [][2]int
	summaries map[int]map[string]string
}

func (h history) parse(t *testing.T) *iceberg.Metadata {
	hour := func(n int) int64 { return time.Date(2026, time.March, 1, n, 0, 0, 0, time.UTC).UnixMilli() }
	var snapshots, log []object
	for id, parent := range h.parents {
		snapshot := object{"snapshot-id": id, "timestamp-ms": hour(id), "summary": h.summaries[id]}
		if parent != 0 {
			snapshot["parent-snapshot-id"] = parent
		}
		snapshots = append(snapshots, snapshot)
	}
	for _, entry := range h.log {
		log = append(log, object{"timestamp-ms": hour(entry[0]), "snapshot-id": entry[1]})
	}
	metadata := object{
		"format-version":    2,
		"current-schema-id": 0,
		"schemas":           []object{{"schema-id": 0, "fields": []object{}}},
		"snapshots":         snapshots,
		"snapshot-log":      log,
		"refs":              h.refs,
	}
	if h.main != 0 {
		metadata["current-snapshot-id"] = h.main
	}
	text, err := json.Marshal(metadata)
	require.NoError(t, err)
	parsed, err := iceberg.ParseMetadata(text)
	require.NoError(t, err)
	return parsed
}

func noTransactions(metadata *iceberg.Metadata) *commits.Transactions {
	return new(commits.Index).In(metadata)
}

// The expected graphs are drawn by hand.
func TestGraph(t *testing.T) {
	for name, test := range map[string]struct {
		history history
		want    []string
	}{
		"one line": {
			history: history{parents: map[int]int{1: 0, 2: 1}, main: 2},
			want:    []string{"* 2", "* 1"},
		},
		"a branch that is newer than main": {
			history: history{parents: map[int]int{1: 0, 2: 1, 3: 1}, main: 2},
			want:    []string{"  * 3", "* │ 2", "├─╯", "* 1"},
		},
		"a branch from the head of main": {
			history: history{parents: map[int]int{1: 0, 2: 1}, main: 1},
			want:    []string{"  * 2", "╭─╯", "* 1"},
		},
		"a join across another lane": {
			history: history{parents: map[int]int{1: 0, 2: 1, 3: 2, 4: 1, 5: 2}, main: 5},
			want:    []string{"* 5", "│ * 4", "│ │ * 3", "├─┼─╯", "* │ 2", "├─╯", "* 1"},
		},
		"a lane that is used again": {
			history: history{parents: map[int]int{1: 0, 2: 1, 3: 1, 4: 1}, main: 4},
			want:    []string{"* 4", "│ * 3", "├─╯", "│ * 2", "├─╯", "* 1"},
		},
		"an expired parent": {
			history: history{parents: map[int]int{1: 0, 3: 2}, main: 3},
			want:    []string{"* 3", "~ 2 expired", "* 1"},
		},
		"no current snapshot": {
			history: history{parents: map[int]int{1: 0, 2: 1}},
			want:    []string{"* 2", "* 1"},
		},
		"a commit after a rollback": {
			history: history{parents: map[int]int{1: 0, 2: 1, 4: 1}, main: 4, log: [][2]int{{1, 1}, {2, 2}, {3, 1}, {4, 4}}},
			want:    []string{"* 4", "↩ rollback main to 1", "│ * 2", "├─╯", "* 1"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			var got []string
			metadata := test.history.parse(t)
			for _, row := range layOut(metadata, noTransactions(metadata), &partitionChanges{}) {
				cells := cellsOf(row)
				got = append(got, joinNonEmpty(" ", cells.graph, cells.id, cells.operation, cells.details))
			}
			assert.Equal(t, test.want, got)
		})
	}
}

func TestMoves(t *testing.T) {
	// 1 - 2 - 3 is one line, and 4 is another child of 1.
	parents := map[int]int{1: 0, 2: 1, 3: 2, 4: 1}
	for name, test := range map[string]struct {
		log  [][2]int
		want string
	}{
		"only commits":            {log: [][2]int{{1, 1}, {2, 2}, {3, 3}}},
		"the same snapshot twice": {log: [][2]int{{1, 1}, {5, 1}}},
		"past an expired entry":   {log: [][2]int{{1, 1}, {2, 9}, {5, 3}}},
		"back and forth":          {log: [][2]int{{2, 2}, {3, 3}, {5, 2}, {6, 3}}, want: "rollback 3>2, fast-forward 2>3"},
		"a child published later": {log: [][2]int{{1, 1}, {5, 2}}, want: "fast-forward 1>2"},
		"past a commit":           {log: [][2]int{{1, 1}, {3, 3}}, want: "fast-forward 1>3"},
		"to another branch":       {log: [][2]int{{3, 3}, {4, 4}}, want: "set-current 3>4"},
	} {
		metadata := history{parents: parents, main: test.log[len(test.log)-1][1], log: test.log}.parse(t)
		var got []string
		for _, m := range findMoves(metadata, noTransactions(metadata)) {
			got = append(got, fmt.Sprintf("%s %d>%d", m.kind, m.from.ID, m.to.ID))
		}
		assert.Equal(t, test.want, strings.Join(got, ", "), name)
	}
}

func TestLabels(t *testing.T) {
	line := map[int]int{1: 0, 2: 1, 3: 2}
	head := []string{"current", "branch main"}
	for name, test := range map[string]struct {
		history history
		want    labels
	}{
		"refs by name": {
			history: history{parents: line, main: 2, refs: object{
				"v1":    object{"type": "tag", "snapshot-id": 2},
				"audit": object{"type": "branch", "snapshot-id": 3},
			}},
			want: labels{2: {"current", "branch main", "tag v1"}, 3: {"branch audit"}},
		},
		"rolled back twice": {
			history: history{parents: line, main: 1, log: [][2]int{{3, 3}, {4, 1}, {5, 3}, {6, 1}}},
			want:    labels{1: head, 2: {"rolled back", "on no branch"}, 3: {"rolled back"}},
		},
		"rolled back and partly restored": {
			history: history{parents: line, main: 2, log: [][2]int{{1, 1}, {2, 2}, {3, 3}, {4, 1}, {5, 2}}},
			want:    labels{2: head, 3: {"rolled back"}},
		},
		"staged": {
			history: history{parents: line, main: 1, log: [][2]int{{1, 1}}, summaries: map[int]map[string]string{3: {"wap.id": "job"}}},
			want:    labels{1: head, 2: {"staged"}, 3: {"staged job"}},
		},
		"staged and published": {
			history: history{
				parents:   map[int]int{1: 0, 2: 1, 3: 1},
				main:      3,
				log:       [][2]int{{1, 1}, {3, 3}},
				summaries: map[int]map[string]string{2: {"wap.id": "job"}, 3: {"source-snapshot-id": "2"}},
			},
			want: labels{2: {"staged job, published as 3"}, 3: head},
		},
		"older than the log": {
			history: history{parents: map[int]int{1: 0, 2: 1, 3: 1}, main: 3, log: [][2]int{{3, 3}}},
			want:    labels{2: {"on no branch"}, 3: head},
		},
	} {
		metadata := test.history.parse(t)
		assert.Equal(t, test.want, findLabels(metadata, findMoves(metadata, noTransactions(metadata))), name)
	}
}

func TestCounts(t *testing.T) {
	for want, counts := range map[string]map[string]int{
		"":                              {"added-records": 0},
		"+1 row, +1 file":               {"added-records": 1, "added-data-files": 1},
		"+1,200 -61 rows, +1 -1 files":  {"added-records": 1200, "deleted-records": 61, "added-data-files": 1, "deleted-data-files": 1},
		"+5 deletes":                    {"added-position-deletes": 2, "added-equality-deletes": 3},
		"-1 row, -3 deletes, -20 files": {"deleted-records": 1, "removed-position-deletes": 1, "removed-equality-deletes": 2, "deleted-data-files": 20},
	} {
		summary := iceberg.Summary{}
		for key, count := range counts {
			summary[key] = strconv.Itoa(count)
		}
		assert.Equal(t, want, describeCounts(summary))
	}
}
