package undo_test

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"bergfs/internal/testing/testcorpus"
	"bergfs/internal/testing/testhistory"
	"bergfs/internal/testing/testtable"
	"bergfs/internal/testing/testtree"
)

type state = map[int64]testtable.Row

// model takes back changes by comparing whole states.
type model struct {
	schema *testtable.Schema
	before state
	// since are the states from the bad one to the present, and names those of their snapshots.
	since []state
	names []string
	// files has the lines of upserts, deletes and conflicts.
	files map[string][]any
}

func (m *model) spell(row testtable.Row) any {
	if row == nil {
		return nil
	}
	return testtable.Struct("", m.schema.Columns...).Spell(row)
}

func (m *model) add(file string, line any) { m.files[file] = append(m.files[file], line) }

// lastEdit returns "" if no transaction has changed a row since.
func (m *model) lastEdit(id int64) string {
	for i := len(m.since) - 1; i > 0; i-- {
		if !reflect.DeepEqual(m.since[i-1][id], m.since[i][id]) {
			return m.names[i]
		}
	}
	return ""
}

// edited returns the columns in which a row has ever differed from the bad one.
func (m *model) edited(id int64) (names []string) {
	for _, name := range m.schema.Names() {
		differs := func(s state) bool { return s[id] != nil && !reflect.DeepEqual(s[id][name], m.since[0][id][name]) }
		if slices.ContainsFunc(m.since, differs) {
			names = append(names, name)
		}
	}
	return names
}

func (m *model) takeBack(id int64) {
	before := m.before[id]
	bad := m.since[0][id]
	now := m.since[len(m.since)-1][id]
	switch {
	case reflect.DeepEqual(before, bad) || reflect.DeepEqual(before, now):
	case before != nil && bad != nil && now != nil:
		m.takeBackCells(id, before, bad, now)
	case m.lastEdit(id) == "" && before == nil:
		m.add("deletes", testcorpus.Object{"id": id})
	case m.lastEdit(id) == "":
		m.add("upserts", m.spell(before))
	case before == nil:
		m.conflict(id, m.edited(id))
	case now != nil:
		m.conflict(id, testhistory.Differing(m.schema, before, now))
	case bad != nil:
		m.conflict(id, testhistory.Differing(m.schema, before, bad))
	default:
		m.conflict(id, nil)
	}
}

func (m *model) takeBackCells(id int64, before, bad, now testtable.Row) {
	repaired := maps.Clone(now)
	var conflicting []string
	for _, name := range testhistory.Differing(m.schema, before, bad) {
		if !slices.Contains(m.edited(id), name) {
			repaired[name] = before[name]
		} else if !reflect.DeepEqual(now[name], before[name]) {
			conflicting = append(conflicting, name)
		}
	}
	if !reflect.DeepEqual(repaired, now) {
		m.add("upserts", m.spell(repaired))
	}
	if conflicting != nil {
		m.conflict(id, conflicting)
	}
}

func (m *model) conflict(id int64, columns []string) {
	now := m.since[len(m.since)-1][id]
	fate := "updated"
	if now == nil {
		fate = "deleted"
	} else if slices.ContainsFunc(m.since, func(s state) bool { return s[id] == nil }) {
		fate = "reinserted"
	}
	m.add("conflicts", testcorpus.Object{
		"id": id, "_conflict": fate, "_columns": columns, "_snapshot_id": m.lastEdit(id),
		"_before": m.spell(m.before[id]), "_bad": m.spell(m.since[0][id]), "_now": m.spell(now),
	})
}

func canonical[Line any](t *testing.T, lines []Line) (texts []string) {
	for _, line := range lines {
		text, err := json.Marshal(line)
		require.NoError(t, err)
		texts = append(texts, testcorpus.Canonical(testcorpus.Parse(t, text)))
	}
	return texts
}

func TestUndoAgreesWithTheModel(t *testing.T) {
	t.Parallel()
	testhistory.EachSeed(t, testhistory.Seeds, func(t *testing.T, seed int) {
		h := testhistory.New(t, seed, testhistory.Operations)
		tree := testtree.Open(t, h.Dir)
		for branch, ref := range h.Refs {
			known := h.KnownTransactions(ref.Snapshot)
			for last := len(known) - 1; last >= 0; last -= 1 + seed%3 {
				first := max(last-last%3, 0)
				m := &model{schema: h.Schema(), before: testhistory.ByID(known[first].Before(), h.Schema()), files: map[string][]any{}}
				for _, transaction := range known[last:] {
					m.since = append(m.since, testhistory.ByID(transaction.After(), h.Schema()))
					m.names = append(m.names, transaction.After().Name())
				}
				for id := range int64(testhistory.IDs) {
					m.takeBack(id)
				}
				changes := known[first].Before().Name() + ".." + known[last].After().Name()
				if first == last {
					changes = known[last][0].Name()
				}
				for _, file := range []string{"upserts", "deletes", "conflicts"} {
					got := tree.ReadObjects("rows", branch, "undo", changes, "by/id", file+".jsonl")
					require.Equal(t, canonical(t, m.files[file]), canonical(t, got), "%s of %s from %s", file, changes, branch)
				}
			}
		}
		tree.IsQuiet()
	})
}
