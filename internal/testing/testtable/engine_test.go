//go:build servers

package testtable_test

import (
	"encoding/json"
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/testing/testserver"
	tt "bergfs/internal/testing/testtable"
)

// readAll prints, for each table, each snapshot's rows and the ids that each filter finds.
const readAll = `
import datetime, decimal, json, math, sys, uuid
from pyiceberg.table import StaticTable

def spell(value: object) -> object:
    if isinstance(value, (datetime.datetime, datetime.time)):
        return value.isoformat(timespec="microseconds")
    if isinstance(value, (datetime.date, decimal.Decimal, uuid.UUID)):
        return str(value)
    if isinstance(value, float) and math.isnan(value):
        return "NaN"
    if isinstance(value, bytes):
        return value.hex()
    if isinstance(value, dict):
        return {key: spell(item) for key, item in value.items()}
    if isinstance(value, list):
        return [spell(item) for item in value]
    return value

answers = []
for path in sys.argv[2:]:
    table = StaticTable.from_metadata(path)
    scans = {str(s.snapshot_id): table.scan(snapshot_id=s.snapshot_id) for s in table.snapshots()}
    scans |= {text: table.scan(row_filter=text) for text in json.loads(sys.argv[1])}
    answers.append({name: spell(scan.to_arrow().to_pylist(maps_as_pydicts="strict")) for name, scan in scans.items()})
print(json.dumps(answers))
`

func rows(from, to int) (rows []tt.Row) {
	for i := from; i < to; i++ {
		at := time.Unix(int64(i-20)*20*3600, 123000)
		rows = append(rows, tt.Row{
			"id": i, "n": i - 20, "name": fmt.Sprint("é", i%7, " and a tail that outgrows a bound"), "ok": i%2 == 0, "ts": at, "local": at, "day": at,
			"clock": i * 1001, "price": 130 - 13*i, "x": []any{0.5, math.NaN(), nil}[i%3], "blob": []byte{byte(i), 0xff},
			"s": tt.Row{"a": i, "b": nil}, "l": []any{i, nil}, "m": tt.Row{"k": "v", "none": nil},
		})
	}
	return append(rows, tt.Row{"id": -to, "l": []any{}, "m": tt.Row{}})
}

// PyIceberg cannot apply equality deletes, so none are written here.
func TestPyIcebergReadsTheModelsRows(t *testing.T) {
	columns := append(tt.Columns("id long", "n int", "name string", "ok boolean", "ts timestamptz", "local timestamp", "day date",
		"clock time", "price decimal(9,2)", "x double", "blob binary"),
		tt.Struct("s", tt.Columns("a int", "b string")...), tt.List("l", "long"), tt.Map("m", "string"))
	// PyIceberg finds these rows only if partitions, summaries and bounds are right.
	filters := map[string]func(id int64) bool{
		"id = 17": func(id int64) bool { return id == 17 }, "n = -3": func(id int64) bool { return id == 17 },
		"price = -0.91":                                func(id int64) bool { return id == 17 },
		"ts < '1969-12-30T00:00:00+00:00'":             func(id int64) bool { return id >= 0 && id < 18 },
		"name = 'é3 and a tail that outgrows a bound'": func(id int64) bool { return id%7 == 3 },
	}
	var texts []string
	for text := range filters {
		texts = append(texts, text)
	}
	encoded, err := json.Marshal(texts)
	require.NoError(t, err)

	args, tables := []string{string(encoded)}, []*tt.Table{}
	for i, field := range [][2]string{
		{"id", "bucket[4]"}, {"ts", "day"}, {"ts", "hour"}, {"ts", "month"}, {"ts", "year"}, {"n", "truncate[10]"},
		{"name", "truncate[2]"}, {"name", "bucket[4]"}, {"price", "bucket[4]"}, {"price", "truncate[100]"}, {"ts", "bucket[3]"}, {"ok", "identity"},
	} {
		table := tt.New(t, t.TempDir(), tt.Options{Version: 1 + i%3, Hadoop: i%2 == 0, Columns: columns, Partition: []tt.Partition{{Source: field[0], Transform: field[1]}}})
		first := table.Append(rows(0, 12)...)
		table.Commit(tt.Change{Add: []tt.Data{{Rows: rows(12, 24), GroupRows: 2}}})
		for step, method := range [][]tt.Method{1: {tt.CopyOnWrite}, 2: {tt.Positions, tt.PartitionPositions}, 3: {tt.Vectors, tt.Vectors}}[table.Version] {
			table.Commit(tt.Change{Delete: func(row tt.Row) bool { return row["id"].(int64)%5 == int64(step) }, Using: method})
		}
		table.Commit(tt.Change{RewriteManifests: true})
		table.Commit(tt.Change{Compact: tt.All, Branch: "tidy"})
		table.Tag("first", first)
		table.AddColumn(tt.Column{Name: "later", Type: "int"})
		table.Append(tt.Row{"id": -100, "later": 1})
		args, tables = append(args, table.MetadataPath), append(tables, table)
	}

	var answers []map[string][]any
	require.NoError(t, json.Unmarshal([]byte(testserver.Python(t, readAll, args...)), &answers))
	require.Len(t, answers, len(tables))
	for i, table := range tables {
		for _, s := range table.Snapshots {
			assert.ElementsMatch(t, parsed(t, s.Schema.JSON(s.Rows())), answers[i][s.Name()], "table %d, snapshot %s", i, s.Name())
		}
		for text, matches := range filters {
			var want []tt.Row
			for _, row := range table.Current().Rows() {
				if matches(row["id"].(int64)) {
					want = append(want, row)
				}
			}
			require.NotEmpty(t, want)
			assert.ElementsMatch(t, parsed(t, table.Schema().JSON(want)), answers[i][text], "table %d, where %s", i, text)
		}
	}
}

func parsed(t *testing.T, lines []json.RawMessage) []any {
	values := make([]any, len(lines))
	for i, line := range lines {
		require.NoError(t, json.Unmarshal(line, &values[i]))
	}
	return values
}
