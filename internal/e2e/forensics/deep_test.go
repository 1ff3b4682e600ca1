package forensics

import (
	"encoding/binary"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	"bergfs/internal/testing/testtable"
)

// requireOnlyDeepFinds checks that a table has one problem, and returns the text report.
func requireOnlyDeepFinds(t *testing.T, table *testtable.Table, want, file string) string {
	t.Helper()
	verify(t, 0, table.Dir)
	got := verify(t, 1, table.Dir, "--deep")
	require.Len(t, got.Problems, 1)
	assert.Equal(t, want, got.Problems[0].Problem)
	assert.Equal(t, file, got.Problems[0].File)
	text := e2e.Run(t, "verify", table.Dir, "--deep").Stdout
	assert.Contains(t, text, "remedy: ")
	assert.NotContains(t, text, "restore")
	return text
}

func TestVerifyDeepComparesPartitionValues(t *testing.T) {
	t.Parallel()
	noon := time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		column, transform string
		value, wrong      any
	}{
		{"string", "identity", "a", "b"},
		{"string", "identity", "a", nil},
		{"string", "identity", nil, "a"},
		{"string", "truncate[2]", "ice", "ib"},
		{"long", "truncate[10]", 19, int64(20)},
		{"long", "bucket[16]", 34, 4},
		{"timestamp", "year", noon, 55},
		{"timestamp", "month", noon, 1},
		{"timestamp", "day", noon, 20517},
		{"timestamptz", "hour", noon, nil},
	} {
		table := testtable.New(t, scratch(t), testtable.Options{
			Columns:   testtable.Columns("c " + c.column),
			Partition: []testtable.Partition{{Source: "c", Transform: c.transform, Name: "p"}},
		})
		table.Append(testtable.Row{"c": c.value})
		table.EditEntry = func(_, file map[string]any) { file["partition"] = map[string]any{"p": c.wrong} }
		wrong := addedBy(table.Append(testtable.Row{"c": c.value}))
		assert.Contains(t, requireOnlyDeepFinds(t, table, "wrong-partition", wrong.Path), `column "c" has 1 value outside the partition p=`)
	}
}

func TestVerifyDeepComparesStatistics(t *testing.T) {
	t.Parallel()
	long := func(n uint64) []byte { return binary.LittleEndian.AppendUint64(nil, n) }
	for want, c := range map[string]struct {
		field string
		id    int
		value any
	}{
		`"n" has 1 value below its lower bound 2, such as 1 in row 1`: {"lower_bounds", 1, long(2)},
		`"n" has 1 value above its upper bound 4, such as 5 in row 2`: {"upper_bounds", 1, long(4)},
		`"n" has 2 values below its lower bound 9`:                    {"lower_bounds", 1, long(9)},
		`"s" has 1 value above its upper bound "ice"`:                 {"upper_bounds", 2, []byte("ice")},
		`"n" has 1 null, not the recorded 0`:                          {"null_value_counts", 1, 0},
		`"n" has 3 values, not the recorded 1`:                        {"value_counts", 1, 1},
		`"f" has 1 NaN, not the recorded 0`:                           {"nan_value_counts", 3, 0},
	} {
		table := testtable.New(t, scratch(t), testtable.Options{Columns: testtable.Columns("n int", "s string", "f float")})
		rows := []testtable.Row{{"n": 1, "s": strings.Repeat("iceberg", 9), "f": 0.5}, {"n": 5, "f": math.NaN()}, {"s": "a"}}
		table.Append(rows...)
		table.EditEntry = func(_, file map[string]any) { file[c.field] = []map[string]any{{"key": c.id, "value": c.value}} }
		wrong := addedBy(table.Append(rows...))
		assert.Contains(t, requireOnlyDeepFinds(t, table, "wrong-statistics", wrong.Path), want)
	}
}

func TestVerifyDeepFindsStrayDeletes(t *testing.T) {
	t.Parallel()
	for prefix, want := range map[string]string{"file:": "but the manifests spell that data file", "/nowhere": "no data file of the table"} {
		table := testtable.New(t, scratch(t), testtable.Options{Version: 3})
		data := table.Append(row(1, "a"), row(2, "b")).Data[0]
		table.EditEntry = func(_, file map[string]any) { file["referenced_data_file"] = prefix + data.Location }
		deleted := table.Commit(testtable.Change{Delete: hasID(1), Using: testtable.Vectors})
		assert.Contains(t, requireOnlyDeepFinds(t, table, "stray-delete", deleted.Deletes[0].Path), want)
	}
	for _, using := range []testtable.Method{testtable.Positions, testtable.PartitionPositions} {
		table := testtable.New(t, scratch(t), testtable.Options{})
		table.EditEntry = func(_, file map[string]any) { file["file_path"] = "file://" + file["file_path"].(string) }
		table.Append(row(1, "a"))
		table.EditEntry = nil
		table.Append(row(1, "b"))
		deleted := table.Commit(testtable.Change{Delete: hasID(1), Using: using})
		got := verify(t, 1, table.Dir, "--deep")
		assert.Equal(t, []problem{{Problem: "stray-delete", Kind: "delete-file", File: deleted.Deletes[0].Path, Snapshots: names(deleted)}}, got.Problems)
	}
}

func TestVerifyDeepComparesSummaries(t *testing.T) {
	t.Parallel()
	for _, key := range []string{"total-data-files", "total-delete-files", "total-records"} {
		table := testtable.New(t, scratch(t), testtable.Options{})
		wrong := table.Commit(testtable.Change{Add: []testtable.Data{{Rows: []testtable.Row{row(1, "a")}}}, Summary: map[string]string{key: "9"}})
		assert.Contains(t, requireOnlyDeepFinds(t, table, "wrong-summary", wrong.ListPath), key+" is 9")
	}
}
