package report_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/testing/testcorpus"
	"bergfs/internal/testing/testtable"
	"bergfs/internal/testing/testtree"
)

type summary struct {
	Commits []struct {
		Engine, Application, User string
	}
	SchemaChanges []struct {
		ID                           int `json:"field-id"`
		Change, Name, Type, From, To string
	} `json:"schema-changes"`
	Hidden      json.RawMessage `json:"hidden-columns"`
	SpecChanges json.RawMessage `json:"partition-spec-changes"`
}

func decodeSummary(t *testing.T, text string) (value summary) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &value), text)
	return value
}

func row(id int, name any) testtable.Row { return testtable.Row{"id": id, "name": name} }

func TestSummaryOfACommit(t *testing.T) {
	t.Parallel()
	table := testtable.New(t, t.TempDir(), testtable.Options{Partition: []testtable.Partition{{Source: "name"}}})
	first := table.Commit(testtable.Change{ID: 1, Add: []testtable.Data{{Rows: []testtable.Row{row(1, "a b"), row(2, "kept"), row(3, nil), row(4, nil)}}}})
	isAB := func(f *testtable.File) bool { return f.Partition[0] == "a b" }
	isThird := func(r testtable.Row) bool { return r["id"] == int64(3) }
	last := table.Commit(testtable.Change{
		ID: 9007199254740993, Remove: isAB, Delete: isThird, Add: []testtable.Data{{Rows: []testtable.Row{row(5, "new"), row(6, "new")}}},
		Summary: map[string]string{"operation": "overwrite", "engine-name": "spark", "engine-version": "3.5.1", "app-id": "app-7", "user": "etl"},
	})
	var removed int64
	for _, file := range first.Data {
		if isAB(file) {
			removed = file.Size
		}
	}
	var added int64
	for _, file := range last.Data {
		if file.AddedBy == last {
			added = file.Size
		}
	}
	const none = `{"files": 0, "records": 0, "bytes": 0}`
	assert.JSONEq(t, fmt.Sprintf(`{
		"from": {"snapshot-id": "1", "committed-at": "2026-03-01T09:01:00.000Z", "schema-id": 0},
		"to": {"snapshot-id": "9007199254740993", "committed-at": "2026-03-01T09:02:00.000Z", "schema-id": 0},
		"relation": "ancestor",
		"transaction": {"from": "1", "to": "9007199254740993"},
		"commits": [{"snapshot-id": "9007199254740993", "parent-snapshot-id": "1", "committed-at": "2026-03-01T09:02:00.000Z",
			"operation": "overwrite", "engine": "spark 3.5.1", "application": "app-7", "user": "etl"}],
		"added": {"data": {"files": 1, "records": 2, "bytes": %d}, "position-deletes": {"files": 1, "records": 1, "bytes": %d}, "equality-deletes": %[4]s},
		"removed": {"data": {"files": 1, "records": 1, "bytes": %[3]d}, "position-deletes": %[4]s, "equality-deletes": %[4]s},
		"partitions": ["name=__HIVE_DEFAULT_PARTITION__", "name=a%%20b", "name=new"],
		"schema-changes": [], "hidden-columns": [], "partition-spec-changes": []
	}`, added, last.Deletes[0].Size, removed, none), testtree.Open(t, table.Dir).Read("diff/main/summary.json"))
}

func TestSummaryNamesWriters(t *testing.T) {
	t.Parallel()
	table := testtable.New(t, t.TempDir(), testtable.Options{})
	for _, recorded := range []map[string]string{
		{"trino_query_id": "q1", "trino_user": "analyst"},
		{"spark.app.id": "local-1"},
		{"flink.job-id": "j1", "engine-name": "flink", "engine-version": "1.20"},
	} {
		table.Commit(testtable.Change{Summary: recorded})
	}
	var got [][3]string
	for _, c := range decodeSummary(t, testtree.Open(t, table.Dir).Read("diff/empty..main/summary.json")).Commits {
		got = append(got, [3]string{c.Engine, c.Application, c.User})
	}
	assert.Equal(t, [][3]string{{"trino", "q1", "analyst"}, {"spark", "local-1", ""}, {"flink 1.20", "j1", ""}}, got)
}

// The expected changes are read from the schemas and specs in the tables' metadata files.
func TestSummaryOfEvolution(t *testing.T) {
	t.Parallel()
	tree := testtree.Open(t, testcorpus.Warehouse+"/evolve")
	read := func(table, pair string) summary {
		return decodeSummary(t, tree.Read(table, "diff", pair, "summary.json"))
	}
	changes := func(table, pair string) (changes []string) {
		for _, c := range read(table, pair).SchemaChanges {
			changes = append(changes, fmt.Sprintf("%d %s %s: %s%s>%s", c.ID, c.Change, c.Name, c.Type, c.From, c.To))
		}
		return changes
	}
	assert.ElementsMatch(t, []string{
		"1 widened id: int>long", "2 renamed full_name: name>full_name", "3 dropped note: string>", "4 widened ratio: float>double",
		"5 widened cost: decimal(5, 2)>decimal(22, 2)", "7 renamed loc.east: loc.x>loc.east", "8 widened loc.y: int>long",
		"9 dropped loc.tag: string>", "10 added city: string>", "11 added note: string>", "12 added loc.z: double>",
	}, changes("schema_parquet", "main~2..main~0"))
	assert.JSONEq(t, `[{"field-id": 3, "name": "note"}, {"field-id": 9, "name": "loc.tag"}]`, string(read("schema_parquet", "main~2..main~0").Hidden))
	assert.ElementsMatch(t, []string{"10 renamed note: city>note", "11 renamed city: note>city", "13 added added_last: date>"},
		changes("schema_parquet", "main~0..main"))
	assert.ElementsMatch(t, []string{
		"6 renamed items.element.sku: items.element.code>items.element.sku", "7 narrowed items.element.qty: long>int",
		"8 added items.element.gone: string>", "11 narrowed spots.value.lat: double>float", "13 narrowed counts.element: long>int",
		"14 dropped items.element.gift: boolean>", "15 dropped spots.value.alt: int>",
	}, changes("collections", "main..main~1"))
	assert.Empty(t, changes("schema_parquet", "main~2"), "a first commit changes no schema")

	const buckets = `{"spec-id": 2, "change": %q, "fields": [
		{"field-id": 1001, "name": "id_bucket_2", "transform": "bucket[2]", "source-id": 1},
		{"field-id": 1002, "name": "kind_trunc_2", "transform": "truncate[2]", "source-id": 2}]}`
	require.JSONEq(t, fmt.Sprintf("["+buckets+"]", "added"), string(read("partitions", "main~5").SpecChanges))
	assert.JSONEq(t, fmt.Sprintf("["+buckets+"]", "removed"), string(read("partitions", "main~5..main~6").SpecChanges))
	assert.JSONEq(t, "[]", string(read("partitions", "main").SpecChanges))
}
