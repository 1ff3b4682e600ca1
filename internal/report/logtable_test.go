package report_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/testing/testcorpus"
	"bergfs/internal/testing/testtable"
	"bergfs/internal/testing/testtree"
)

// logOf returns the lines of a table's log.txt after its heading, with single spaces.
func logOf(t *testing.T, table *testtable.Table) []string {
	_, text, _ := strings.Cut(testtree.Open(t, table.Dir).Read("log.txt"), "\n\n")
	return testcorpus.Lines(regexp.MustCompile(" +").ReplaceAllString(text, " "))
}

// appendAs commits one row under a snapshot id.
func appendAs(table *testtable.Table, id int64) {
	table.Commit(testtable.Change{ID: id, Add: []testtable.Data{{Rows: []testtable.Row{{"id": id}}}}})
}

func TestLogBracketsTransactionsAfterTheCounts(t *testing.T) {
	t.Parallel()
	table := testtable.New(t, t.TempDir(), testtable.Options{})
	appendAs(table, 1)
	table.Transaction(func() {
		table.Commit(testtable.Change{ID: 2, Remove: testtable.All})
		appendAs(table, 3)
		appendAs(table, 4)
	})
	assert.Equal(t, []string{
		"* 4 2026-03-01 09:04:00 append +1 row, +1 file ┐ current, branch main, transaction of 3",
		"* 3 2026-03-01 09:03:00 append +1 row, +1 file ┤",
		"* 2 2026-03-01 09:02:00 delete -1 row, -1 file ┘",
		"* 1 2026-03-01 09:01:00 append +1 row, +1 file",
	}, logOf(t, table))
}

func TestLogShowsChangesOfSchemaAndPartitioning(t *testing.T) {
	t.Parallel()
	table := testtable.New(t, t.TempDir(), testtable.Options{Columns: testtable.Columns("id long", "n int", "old string")})
	appendAs(table, 1)
	table.Alter(func(columns []testtable.Column) []testtable.Column {
		columns[1].Name = "count"
		return append(columns[:2], testtable.Struct("a\x1b", testtable.Columns("b long")...))
	})
	appendAs(table, 2)
	table.Repartition(testtable.Partition{Source: "id", Transform: "truncate[10]"})
	appendAs(table, 3)
	table.AddColumn(testtable.Column{Name: "note", Type: "string"})
	table.Repartition(testtable.Partition{Source: "note", Transform: "identity"})

	lines := logOf(t, table)
	want := []string{
		"schema, since main's last commit: added note (string)",
		"partitioning, for new files: note",
		"* 3 ", "│ partitioning: truncate[10](id)", "* 2 ", "│ schema: ", "* 1 ",
	}
	require.Len(t, lines, len(want))
	for i, line := range lines {
		assert.Contains(t, line, want[i])
	}
	for _, change := range []string{"renamed n to count", "dropped old", `added a\x1b`} {
		assert.Equal(t, 1, strings.Count(lines[5], change), lines[5])
	}
}

func TestLogFindsAChangeOfPartitioningInFewManifestLists(t *testing.T) {
	t.Parallel()
	table := testtable.New(t, t.TempDir(), testtable.Options{})
	table.Transaction(func() {
		for id := range int64(64) {
			if id == 41 {
				table.Repartition(testtable.Partition{Source: "name", Transform: "identity"})
			}
			appendAs(table, 100+id)
		}
	})
	tree := testtree.Open(t, table.Dir)
	assert.Regexp(t, `\* +141 .*\n│ +partitioning: name\n\* +140 `, tree.Read("log.txt"))
	assert.LessOrEqual(t, tree.Counter("manifest-lists-read"), int64(8))
}

// The keys are those that each engine's source sets.
func TestLogSaysWhoWrote(t *testing.T) {
	t.Parallel()
	const library = "Apache Iceberg 1.9.1"
	for want, summary := range map[string]map[string]string{
		"spark 3.5.1 app-17 app-name=nightly": {
			"engine-name": "spark", "engine-version": "3.5.1", "iceberg-version": library,
			"app-id": "app-17", "spark.app.id": "app-17", "app-name": "nightly",
		},
		"spark local-1": {"spark.app.id": "local-1"},
		"flink 1.20.0 28ea9f": {
			"engine-name": "flink", "engine-version": "1.20.0", "iceberg-version": library,
			"flink.job-id": "28ea9f", "flink.operator-id": "13ec98", "flink.max-committed-checkpoint-id": "1",
		},
		"trino etl 20260301_0901":          {"trino_query_id": "20260301_0901", "trino_user": "etl", "iceberg-version": library},
		library:                            {"iceberg-version": library, "partitions.a=1": "added-records=1"},
		"hive hive_2026_ab":                {"iceberg-version": library, "hive.query.id": "hive_2026_ab"},
		"etl dag_id=load deleted-by=sweep": {"username": "etl", "dag_id": "load", "deleted-by": "sweep", "deleted-duplicate-files": "2"},
	} {
		table := testtable.New(t, t.TempDir(), testtable.Options{})
		table.Commit(testtable.Change{Summary: summary})
		_, author, _ := strings.Cut(logOf(t, table)[0], "branch main ")
		assert.Equal(t, want, author)
	}
}
