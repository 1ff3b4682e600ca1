package rows

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	"bergfs/internal/testing/rowstest"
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
	table := rowstest.TableOfFiles(t, 1, 40_000)
	table.Commit(testtable.Change{Delete: rowstest.WithID(20_000)})
	m := e2e.Mount(t, table.Dir)
	rowstest.Same(t, rowstest.CSVOf(table.Current().Rows()), m.Read("rows/current/all.csv"), "all.csv")
	for _, path := range []string{"rows/current/all.csv", "rows/current/parquet/" + m.List("rows/current/parquet")[0]} {
		for _, cores := range []string{"1", "8"} {
			rowstest.Same(t, m.Read(path), e2e.Shell(t, table.Dir, "GOMAXPROCS="+cores+" bergfs cat . "+path), path)
		}
	}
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
				part := rowstest.OpenParquet(t, e2e.Read(t, path))
				require.Equal(t, want, storedLeaves("", part.Root()), path)
				rows += int(part.NumRows())
			}
			assert.Len(t, wantRows, rows, view)
		}
	})
}
