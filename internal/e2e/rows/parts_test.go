package rows

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	"bergfs/internal/testing/testtable"
)

func TestEveryHostHasTheSameNamesAndBytes(t *testing.T) {
	t.Parallel()
	tables := []string{"deletes/equality_scope", "deletes/position_orc", "evolve/schema_avro", "partitions/awkward", "types/nested_parquet", "v3/vectors", "py/imported"}
	first := e2e.Mount(t, e2e.Warehouse)
	others := []*e2e.Mounted{e2e.Mount(t, e2e.Warehouse, "--memory", "32M", "--timezone", "+09:00"), e2e.Mount(t, e2e.CopyTables(t, tables...))}
	for _, table := range tables {
		for _, view := range []string{"rows/current", "rows/current/where/id>2"} {
			want := contents(t, first.Path(table, view))
			for _, other := range others {
				assert.Equal(t, want, contents(t, other.Path(table, view)), "%s/%s", table, view)
			}
		}
	}
}

// A file of many batches is shared among workers, and a rewritten one has many pages.
func TestTheNumberOfCoresChangesNoByte(t *testing.T) {
	t.Parallel()
	table := tableOfFiles(t, 1, 40_000)
	table.Commit(testtable.Change{Delete: withID(20_000)})
	m := e2e.Mount(t, table.Dir)
	same(t, csvOf(table.Current().Rows()), m.Read("rows/current/all.csv"), "all.csv")
	for _, path := range []string{"rows/current/all.csv", "rows/current/parquet/" + m.List("rows/current/parquet")[0]} {
		for _, cores := range []string{"1", "8"} {
			same(t, m.Read(path), e2e.Shell(t, table.Dir, "GOMAXPROCS="+cores+" bergfs cat . "+path), path)
		}
	}
}

func TestPartNamesChangeExactlyWhenTheyMust(t *testing.T) {
	t.Parallel()
	table := testtable.New(t, t.TempDir(), testtable.Options{
		Version: 3, Partition: []testtable.Partition{{Source: "name"}}, Properties: map[string]string{},
	})
	row := func(id int, name string) testtable.Row { return testtable.Row{"id": id, "name": name} }
	table.Append(row(1, "a"), row(2, "a"), row(3, "a"), row(4, "b"), row(5, "b"), row(6, "c"))
	m := e2e.Mount(t, table.Dir, "--refresh", "0")
	before := contents(t, m.Path("rows/current/csv"))
	expect := func(what string, wantKept, wantNew int) {
		t.Helper()
		after, kept := contents(t, m.Path("rows/current/csv")), 0
		for name, text := range after {
			if old, ok := before[name]; ok {
				assert.Equal(t, old, text, "%s: %s", what, name)
				kept++
			}
		}
		assert.Equal(t, []int{wantKept, wantNew}, []int{kept, len(after) - kept}, what)
		e2e.CheckView(t, m.Path("rows/current"), table.Schema().Names(), table.Schema().JSON(table.Current().RowsAs(table.Schema())))
		before = after
	}

	table.Append(row(7, "a"))
	expect("an append", 3, 1)
	table.Commit(testtable.Change{RewriteManifests: true})
	expect("rewritten manifests", 4, 0)
	table.Properties["owner"] = "sales"
	table.Alter(func(columns []testtable.Column) []testtable.Column { return columns })
	expect("a property, and an equal schema", 4, 0)
	vector := table.Commit(testtable.Change{Delete: withID(1), Using: testtable.Vectors})
	expect("a vector", 3, 1)
	table.Commit(testtable.Change{Delete: withID(2), Using: testtable.Vectors})
	expect("its replacement", 3, 1)
	table.Rollback(vector)
	expect("a rollback", 3, 1)
	table.Commit(testtable.Change{DeleteKeys: testtable.Keys{Columns: []string{"id"}, Rows: []testtable.Row{row(4, "b")}}})
	expect("an equality delete in one partition", 3, 1)
	table.Expire(slices.Clone(table.Snapshots[:len(table.Snapshots)-1])...)
	expect("expiry", 4, 0)
	table.Properties["schema.name-mapping.default"] = `[{"field-id":1,"names":["id"]}]`
	table.Publish()
	expect("a name mapping", 0, 4)
	table.Alter(func(columns []testtable.Column) []testtable.Column { columns[0].Name = "key"; return columns })
	expect("a rename", 0, 4)

	filtered := m.List("rows/current/where/key>2/csv")
	assert.Equal(t, filtered, m.List("rows/current/where/(KEY %3E 2)/csv"))
	for _, name := range filtered {
		assert.NotContains(t, before, name)
		assert.NotContains(t, m.List("rows/current/where/key>=2/csv"), name)
	}
}

func TestPartNamesAreFlatDistinctAndVisibleToEngines(t *testing.T) {
	t.Parallel()
	table := newTable(t)
	names := []string{"a=1/same.parquet", "a=2/same.parquet", "_hidden.parquet", ".dot.parquet", "[x] *?.parquet", "東京", strings.Repeat("n", 240) + ".parquet"}
	var files []testtable.Data
	for id, name := range names {
		files = append(files, testtable.Data{Name: name, Rows: numbered(id, id+1)})
	}
	snapshot := table.Commit(testtable.Change{Add: files})
	m := e2e.Mount(t, table.Dir)
	for _, format := range partFormats {
		parts := m.List("rows/current", format)
		assert.Len(t, parts, len(names))
		for _, name := range parts {
			assert.Regexp(t, `^[0-9A-Za-z][\w.-]{0,200}\.`+format+`$`, name)
		}
	}
	e2e.CheckView(t, m.Path("rows/current"), table.Schema().Names(), table.Schema().JSON(snapshot.Rows()))
}

func openParquet(t *testing.T, path string) *parquet.File {
	data := e2e.Read(t, path)
	file, err := parquet.OpenFile(bytes.NewReader(data), int64(len(data)))
	require.NoError(t, err, path)
	return file
}

func TestAViewWithNoRowsHasOnePartWithItsColumns(t *testing.T) {
	t.Parallel()
	table := newTable(t, "name string", "id long")
	some := table.Append(testtable.Row{"id": 1}, testtable.Row{"id": 3})
	deleted := table.Commit(testtable.Change{Delete: func(testtable.Row) bool { return true }})
	removed := table.Commit(testtable.Change{Remove: testtable.All})
	m := e2e.Mount(t, table.Dir)
	for _, view := range []string{"empty", deleted.Name(), removed.Name(), some.Name() + "/where/id=2", some.Name() + "/where/id=9"} {
		dir := m.Path("rows", view)
		for _, format := range partFormats {
			require.Len(t, m.List("rows", view, format), 1, view)
		}
		assert.Equal(t, "name,id\nname,id\n", e2e.Shell(t, dir, "cat all.csv csv/* all.jsonl jsonl/*"), view)
		assert.Equal(t, "name  id\n----  --\n(0 rows)\n", m.Read("rows", view, "preview.txt"), view)
		_, rows := openWorkbook(t, dir+"/all.xlsx")
		assert.Equal(t, [][]string{{"name", "id"}}, rows, view)
		part := openParquet(t, e2e.FilesUnder(t, dir+"/parquet")[0])
		assert.Zero(t, part.NumRows(), view)
		assert.Equal(t, [][]string{{"name"}, {"id"}}, part.Schema().Columns(), view)
	}
}

func TestAParquetFileThatNeedsNoChangeIsServedAsStored(t *testing.T) {
	t.Parallel()
	const table = "shop/orders"
	answer, m := e2e.AnswerFor(t, table), e2e.Mount(t, e2e.Warehouse)
	countStored := func(snapshot, filter string) (count int) {
		for _, part := range contents(t, m.Path(table, "rows", snapshot+filter, "parquet")) {
			sum := fmt.Sprintf("%x", sha256.Sum256([]byte(part)))
			if slices.ContainsFunc(answer.Snapshots[snapshot].Data, func(file e2e.FileAnswer) bool { return file.SHA256 == sum }) {
				count++
			}
		}
		return count
	}
	const twoLoads, newColumn = "4403814191113500359", "4554076437178409345"
	assert.Equal(t, 2, countStored(twoLoads, ""))
	assert.Equal(t, 2, countStored(twoLoads, "/where/order_id>0"))
	assert.Zero(t, m.Counter("parts-rendered"))
	assert.Equal(t, 1, countStored(twoLoads, "/where/order_id>1001"))
	assert.Equal(t, 1, countStored(newColumn, ""))
}

// An equality delete applies to both files, and matches a row of one.
func TestOnlyAFileWithDeletedRowsIsRewritten(t *testing.T) {
	t.Parallel()
	table := tableOfFiles(t, 2, 10)
	snapshot := table.Commit(testtable.Change{DeleteKeys: testtable.Keys{Columns: []string{"id"}, Rows: numbered(3, 4)}})
	parts := e2e.FilesUnder(t, e2e.Mount(t, table.Dir).Path("rows/current/parquet"))
	assert.EqualValues(t, 9, openParquet(t, parts[0]).NumRows())
	assert.Equal(t, e2e.Read(t, snapshot.Data[1].Path), e2e.Read(t, parts[1]))
}

// wantedLeaves lists an Iceberg type's primitives in order, as "1:a.2:b! type", where
// the mark means required.
func wantedLeaves(path string, kind any) (leaves []string) {
	nested, ok := kind.(map[string]any)
	if !ok {
		return []string{path + " " + strings.ReplaceAll(kind.(string), " ", "")}
	}
	add := func(id, name, required, kind any) {
		leaves = append(leaves, wantedLeaves(path+step(id, name, required == true), kind)...)
	}
	for _, member := range []string{"element", "key", "value"} {
		if nested[member] != nil {
			add(nested[member+"-id"], member, member == "key" || nested[member+"-required"] == true, nested[member])
		}
	}
	fields, _ := nested["fields"].([]any)
	for _, field := range fields {
		field := field.(map[string]any)
		add(field["id"], field["name"], field["required"], field["type"])
	}
	return leaves
}

func step(id, name any, required bool) string {
	return fmt.Sprintf(".%v:%v%s", id, name, map[bool]string{true: "!"}[required])
}

// icebergTypes follows the spec's mapping, from parquet-go's spelling of a type.
var icebergTypes = strings.NewReplacer(
	"BOOLEAN", "boolean", "INT(32,true)", "int", "INT32", "int", "INT(64,true)", "long", "INT64", "long", "FLOAT", "float", "DOUBLE", "double",
	"DECIMAL", "decimal", "DATE", "date", "STRING", "string", "UUID", "uuid", "FIXED_LEN_BYTE_ARRAY(4)", "fixed[4]", "BYTE_ARRAY", "binary",
	"TIME(isAdjustedToUTC=false,unit=MICROS)", "time",
	"TIMESTAMP(isAdjustedToUTC=false,unit=MICROS)", "timestamp", "TIMESTAMP(isAdjustedToUTC=true,unit=MICROS)", "timestamptz",
	"TIMESTAMP(isAdjustedToUTC=false,unit=NANOS)", "timestamp_ns", "TIMESTAMP(isAdjustedToUTC=true,unit=NANOS)", "timestamptz_ns",
)

// storedLeaves is wantedLeaves for a Parquet schema.
func storedLeaves(path string, column *parquet.Column) (leaves []string) {
	if column.Leaf() {
		return []string{path + " " + icebergTypes.Replace(column.Type().String())}
	}
	for _, child := range column.Columns() {
		if child.Repeated() {
			return storedLeaves(path, child)
		}
		leaves = append(leaves, storedLeaves(path+step(child.ID(), child.Name(), child.Required()), child)...)
	}
	return leaves
}

func TestEveryParquetPartHasTheTablesOrderNamesTypesAndIDs(t *testing.T) {
	t.Parallel()
	e2e.CheckCorpus(t, e2e.Mount(t, e2e.Warehouse), func(t *testing.T, table string, answer e2e.Answer) {
		views := map[string][]json.RawMessage{"current": answer.CurrentRows}
		for id, snapshot := range answer.Snapshots {
			views[id] = snapshot.Rows
		}
		for view, wantRows := range views {
			dir, rows := table+"/rows/"+view, 0
			want := wantedLeaves("", e2e.Parse(t, e2e.Read(t, dir+"/schema.json")))
			for _, path := range e2e.FilesUnder(t, dir+"/parquet") {
				part := openParquet(t, path)
				require.Equal(t, want, storedLeaves("", part.Root()), path)
				rows += int(part.NumRows())
			}
			assert.Len(t, wantRows, rows, view)
		}
	})
}

func TestAPartOfAnotherViewIsNotFound(t *testing.T) {
	t.Parallel()
	table := tableOfFiles(t, 1, 10)
	before := table.Current()
	table.Commit(testtable.Change{Delete: withID(3)})
	m := e2e.Mount(t, table.Dir)
	old := m.List("rows", before.Name(), "csv")[0]
	for _, path := range []string{"current/csv/" + old, before.Name() + "/jsonl/" + old} {
		_, err := os.Stat(m.Path("rows", path))
		assert.ErrorIs(t, err, os.ErrNotExist)
	}
}
