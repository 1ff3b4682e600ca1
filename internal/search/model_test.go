package search_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/search"
	"bergfs/internal/testing/testhistory"
	"bergfs/internal/testing/testtable"
	"bergfs/internal/testing/testtree"
)

// question is a filter, and the same as a test of a row in any schema.
type question struct {
	filter string
	onRow  func(*testtable.Schema, row) bool
	// onKey is nil if the filter says nothing about id.
	onKey func(id int64) bool
}

func questions(h *testhistory.History) []question {
	id := h.Random.Int64N(testhistory.IDs)
	name := "note"
	var noteIDs []int
	for _, schema := range h.Schemas() {
		for _, column := range schema.Columns {
			if column.Name == name {
				noteIDs = append(noteIDs, column.ID())
			}
		}
	}
	hasNote := func(schema *testtable.Schema, r row) bool {
		return slices.ContainsFunc(schema.Columns, func(c testtable.Column) bool { return slices.Contains(noteIDs, c.ID()) && r[c.Name] == "a" })
	}
	return []question{
		{filter: "id >= 0", onRow: func(*testtable.Schema, row) bool { return true }, onKey: func(int64) bool { return true }},
		{filter: fmt.Sprint("id = ", id), onRow: func(_ *testtable.Schema, r row) bool { return r["id"] == id }, onKey: func(key int64) bool { return key == id }},
		{filter: "note = 'a'", onRow: hasNote},
		{filter: "n = 2 or x between 2 and 3", onRow: func(_ *testtable.Schema, r row) bool { return r["n"] == int64(2) || r["x"] == 2.25 }},
		{filter: "region is null", onRow: func(_ *testtable.Schema, r row) bool { return r["region"] == nil }},
		{
			filter: "not (id > 15 or region != 'north')",
			onRow:  func(_ *testtable.Schema, r row) bool { return r["id"].(int64) <= 15 && r["region"] == "north" },
			onKey:  func(key int64) bool { return key <= 15 },
		},
	}
}

func spell(file string, position int, id any, state string, held, visible []string) string {
	return fmt.Sprintln(file, position, "id", id, state, "held by", held, "shown by", visible)
}

// expected looks at every row of every file in every snapshot.
func expected(h *testhistory.History, q question) (want []string) {
	holders := map[*testtable.File][]*testtable.Snapshot{}
	for _, snapshot := range h.Snapshots {
		for _, file := range slices.Concat(snapshot.Data, snapshot.Deletes) {
			holders[file] = append(holders[file], snapshot)
		}
	}
	for file, snapshots := range holders {
		for position, stored := range file.Stored(h.Schema()) {
			matches := slices.ContainsFunc(h.Schemas(), func(s *testtable.Schema) bool { return q.onRow(s, file.Stored(s)[position]) })
			if file.IsEquality() {
				matches = q.onKey != nil && q.onKey(stored["id"].(int64))
			}
			if !matches {
				continue
			}
			var held, visible []string
			for _, snapshot := range snapshots {
				held = append(held, snapshot.Name())
				if snapshot.IsLive(file, position) {
					visible = append(visible, snapshot.Name())
				}
			}
			state := "history"
			if slices.Contains(visible, h.Current().Name()) {
				state = "live"
			} else if visible == nil || slices.Contains(snapshots, h.Current()) {
				state = "deleted"
			}
			want = append(want, spell(file.Path, position, stored["id"], state, held, visible))
		}
	}
	return want
}

func TestRandomHistoriesMatchTheModel(t *testing.T) {
	testhistory.EachSeed(t, 12, func(t *testing.T, seed int) {
		h := testhistory.New(t, seed, 22)
		h.Tag("old", testhistory.Pick(h, h.Snapshots...))
		tree := testtree.Open(t, h.Dir)
		// Half of the searches have so little memory that they take many rounds.
		memory := func(options *search.Options) { options.Memory = []int64{1 << 30, 20 << 10}[seed/6%2] }
		require.NotEmpty(t, expected(h, questions(h)[0]))
		for _, q := range questions(h) {
			var got []string
			for _, l := range find(t, tree, q.filter, memory).lines {
				if l.Position == nil {
					continue
				}
				var stored struct{ ID int64 }
				require.NoError(t, json.Unmarshal(l.Row, &stored))
				got = append(got, spell(l.File, *l.Position, stored.ID, l.State, l.Held, l.Visible))
			}
			want := expected(h, q)
			slices.Sort(want)
			slices.Sort(got)
			assert.Equal(t, want, got, q.filter)
		}
	})
}
