package blame_test

import (
	"cmp"
	"encoding/json"
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"bergfs/internal/testing/testcorpus"
	"bergfs/internal/testing/testhistory"
	"bergfs/internal/testing/testtable"
	"bergfs/internal/testing/testtree"
)

// blamedTransactions adds to the known ones an append to a table with files, whose parent has expired.
func blamedTransactions(h *testhistory.History, head *testtable.Snapshot) []testhistory.Transaction {
	known := h.KnownTransactions(head)
	oldest := head
	if len(known) > 0 {
		oldest = known[0].Before()
	}
	if oldest == nil || h.Remains(oldest.Parent) || oldest.Summary["operation"] != "append" || len(oldest.Parent.Data) == 0 {
		return known
	}
	return slices.Insert(known, 0, testhistory.Transaction{oldest})
}

// modelBlame returns a version's rows with their labels, by comparing whole states.
func modelBlame(h *testhistory.History, head *testtable.Snapshot, schema *testtable.Schema) (lines []testcorpus.Object) {
	transactions := blamedTransactions(h, head)
	before := make([]map[int64]testtable.Row, len(transactions))
	for i, transaction := range transactions {
		before[i] = testhistory.ByID(transaction.Before(), schema)
	}
	for id, row := range testhistory.ByID(head, schema) {
		line := testtable.Struct("", schema.Columns...).Spell(row).(testcorpus.Object)
		for _, name := range []string{"_snapshot_id", "_committed_at", "_engine", "_user", "_changed_columns"} {
			line[name] = nil
		}
		for i, transaction := range slices.Backward(transactions) {
			if old := before[i][id]; !reflect.DeepEqual(old, row) {
				label(line, transaction)
				if old != nil {
					line["_changed_columns"] = testhistory.Differing(schema, old, row)
				}
				break
			}
		}
		lines = append(lines, line)
	}
	return lines
}

func label(line testcorpus.Object, transaction testhistory.Transaction) {
	line["_snapshot_id"] = transaction.After().Name()
	line["_committed_at"] = transaction.After().Time.Format("2006-01-02T15:04:05.000000-07:00")
	for _, snapshot := range transaction {
		for column, key := range map[string]string{"_engine": "engine-name", "_user": "trino_user"} {
			if value := snapshot.Summary[key]; value != "" {
				line[column] = value
			}
		}
	}
}

func canonical[Line any](t *testing.T, lines []Line) (texts []string) {
	for _, line := range lines {
		text, err := json.Marshal(line)
		require.NoError(t, err)
		texts = append(texts, testcorpus.Canonical(testcorpus.Parse(t, text)))
	}
	return texts
}

var modelViews = map[string]func(line testcorpus.Object) bool{
	"blame/id":                        func(testcorpus.Object) bool { return true },
	"blame/id/where/id<9":             func(line testcorpus.Object) bool { return line["id"].(int64) < 9 },
	"blame/id/where/id=4":             func(line testcorpus.Object) bool { return line["id"] == int64(4) },
	"where/region='north'/blame/id":   func(line testcorpus.Object) bool { return line["region"] == "north" },
	"blame/id/where/n=1 or n is null": func(line testcorpus.Object) bool { return line["n"] == nil || line["n"] == int64(1) },
}

func TestBlameAgreesWithTheModel(t *testing.T) {
	t.Parallel()
	testhistory.EachSeed(t, testhistory.Seeds, func(t *testing.T, seed int) {
		h := testhistory.New(t, seed, testhistory.Operations)
		tree := testtree.Open(t, h.Dir)
		some := testhistory.Pick(h, h.Snapshots...)
		for _, revision := range []string{"main", "side", some.Name()} {
			head := some
			schema := some.Schema
			if ref, isRef := h.Refs[revision]; isRef {
				head = ref.Snapshot
				schema = h.Schema()
			} else if revision != some.Name() {
				continue
			}
			all := modelBlame(h, head, schema)
			for view, matches := range modelViews {
				want := slices.DeleteFunc(slices.Clone(all), func(line testcorpus.Object) bool { return !matches(line) })
				got := tree.ReadObjects("rows", revision, view, "all.jsonl")
				require.ElementsMatch(t, canonical(t, want), canonical(t, got), "%s/%s", revision, view)
			}
			whole := tree.ReadObjects("rows", revision, "blame/id/all.jsonl")
			limited := tree.ReadObjects("rows", revision, "blame/id/limit/3/all.jsonl")
			require.Equal(t, canonical(t, whole[:min(3, len(whole))]), canonical(t, limited), revision)
			slices.SortFunc(all, func(a, b testcorpus.Object) int { return cmp.Compare(b["id"].(int64), a["id"].(int64)) })
			got := tree.ReadObjects("rows", revision, "limit/5/blame/id/order/id desc/all.jsonl")
			require.Equal(t, canonical(t, all[:min(5, len(all))]), canonical(t, got), revision)
		}
		tree.IsQuiet()
	})
}
