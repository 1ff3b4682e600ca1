package rows

import (
	"compress/gzip"
	"encoding/hex"
	"encoding/json"
	"io"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	"bergfs/internal/testing/rowstest"
	"bergfs/internal/testing/testtable"
)

// retyped returns a version 3 table whose metadata gives some columns other types than
// those that its files are written with.
func retyped(t *testing.T, types map[string]string, columns ...string) *testtable.Table {
	options := testtable.Options{Version: 3, Columns: testtable.Columns(columns...), Properties: map[string]string{}}
	options.EditMetadata = func(metadata map[string]any) {
		for _, schema := range metadata["schemas"].([]map[string]any) {
			for _, field := range schema["fields"].([]map[string]any) {
				if kind, ok := types[field["name"].(string)]; ok {
					field["type"] = kind
				}
			}
		}
	}
	return testtable.New(t, t.TempDir(), options)
}

func nulls(count int) []testtable.Row { return make([]testtable.Row, count) }

func TestVariantsAsSparkReadsThem(t *testing.T) {
	t.Parallel()
	fixtures := e2e.Root("internal/format/parquet/testdata")
	unzipped, err := gzip.NewReader(open(t, fixtures+"/variant.jsonl.gz"))
	require.NoError(t, err)
	answer, err := io.ReadAll(unzipped)
	require.NoError(t, err)
	want := e2e.BagOf(t, e2e.Lines(answer))
	rows := nulls(len(e2e.Lines(answer)))

	// read checks a file as a table's only one, and returns the view.
	read := func(t *testing.T, path string) string {
		table := retyped(t, map[string]string{"v": "variant"}, "v binary")
		table.Properties["schema.name-mapping.default"] = `[{"field-id":1,"names":["v"]}]`
		appendFile(t, table, path, rows...)
		view := e2e.Mount(t, table.Dir).Path("rows/current")
		assert.Equal(t, want, e2e.BagOf(t, e2e.Lines(e2e.Read(t, view+"/all.jsonl"))), path)
		return view
	}
	for _, name := range []string{"variant-whole.parquet", "variant-shredded.parquet"} {
		t.Run(name, func(t *testing.T) {
			view := read(t, fixtures+"/"+name)
			// A SQL null is an empty field, and a JSON null is JSON.
			assert.Equal(t, "v\n\n{}\nnull\n\"\"\"text\"\"\"\n\"[1,2]\"\n", e2e.Shell(t, view, "head -n 2 all.csv; tail -n 4 all.csv"))
			assert.Equal(t, "v\n\n", string(e2e.Read(t, view+"/where/v is null/all.csv")))
			_, cells := rowstest.OpenWorkbook(t, e2e.Read(t, view+"/all.xlsx"))
			assert.Equal(t, []string{"[1,2]"}, cells[len(rows)])
			read(t, e2e.FilesUnder(t, view+"/parquet")[0])
		})
	}
}

func TestGeometryGeographyAndUnknown(t *testing.T) {
	t.Parallel()
	const point = "0101000000000000000000f03f0000000000000040" // POINT (1 2)
	wkb, err := hex.DecodeString(point)
	require.NoError(t, err)
	newPlaces := func() *testtable.Table {
		types := map[string]string{"shape": "geometry(srid:3857)", "place": "geography", "later": "unknown"}
		return retyped(t, types, "shape binary", "place binary", "later int")
	}
	table := newPlaces()
	table.Alter(func(columns []testtable.Column) []testtable.Column { return columns[:2] })
	table.Append(testtable.Row{"shape": wkb, "place": wkb}, testtable.Row{})
	table.AddColumn(testtable.Column{Name: "later", Type: "int"})
	view := e2e.Mount(t, table.Dir).Path("rows/current")

	const csv = "shape,place,later\n" + point + "," + point + ",\n,,\n"
	assert.Equal(t, csv, string(e2e.Read(t, view+"/all.csv")))
	assert.Equal(t, `{"shape":"`+point+`","place":"`+point+`","later":null}`, e2e.Lines(e2e.Read(t, view+"/all.jsonl"))[0])
	assert.Equal(t, csv, string(e2e.Read(t, view+"/where/later is null/all.csv")))

	part := e2e.FilesUnder(t, view+"/parquet")[0]
	schema := rowstest.OpenParquet(t, e2e.Read(t, part)).Metadata().Schema
	assert.Contains(t, schema[1].LogicalType.String(), "GEOMETRY")
	assert.Contains(t, schema[1].LogicalType.String(), "srid:3857")
	assert.Contains(t, schema[2].LogicalType.String(), "GEOGRAPHY")
	again := newPlaces()
	appendFile(t, again, part, nulls(2)...)
	assert.Equal(t, csv, e2e.Mount(t, again.Dir).Read("rows/current/all.csv"))
}

func TestATypeFromALaterSpecIsNotSupported(t *testing.T) {
	t.Parallel()
	table := retyped(t, map[string]string{"name": "hologram"}, "id long", "name string")
	table.Append(rowstest.Numbered(0, 2)...)
	m := e2e.Mount(t, table.Dir)
	for _, name := range append(wholeFiles, "preview.txt", "parquet/"+m.List("rows/current/parquet")[0]) {
		refused(t, m, "rows/current/"+name, syscall.ENOTSUP, "hologram")
	}
	assert.Contains(t, m.Read("rows/current/schema.json"), "hologram")
}

func TestFormatsMixInOneTable(t *testing.T) {
	t.Parallel()
	table := rowstest.NewTable(t, "id long", "label string")
	for _, format := range []string{"parquet", "orc", "avro"} {
		for _, snapshot := range e2e.AnswerFor(t, "deletes/position_"+format).Snapshots {
			if snapshot.Parent != nil {
				continue
			}
			rows := make([]testtable.Row, len(snapshot.Rows))
			for i, text := range snapshot.Rows {
				require.NoError(t, json.Unmarshal(text, &rows[i]))
				rows[i]["id"] = int(rows[i]["id"].(float64))
			}
			appendFile(t, table, stored(e2e.Warehouse, snapshot.Data[0]), rows...)
		}
	}
	table.Commit(testtable.Change{DeleteKeys: testtable.Keys{Columns: []string{"id"}, Rows: rowstest.Numbered(3, 6)}})
	require.Len(t, table.Current().Data, 3)
	require.Less(t, len(table.Current().Rows()), len(table.Current().Parent.Rows()))

	m := e2e.Mount(t, table.Dir)
	for _, snapshot := range table.Snapshots {
		e2e.CheckView(t, m.Path("rows", snapshot.Name()), table.Schema().Names(), table.Schema().JSON(snapshot.Rows()))
	}
	for _, part := range e2e.FilesUnder(t, m.Path("rows/current/parquet")) {
		assert.EqualValues(t, len(table.Current().Rows())/3, rowstest.OpenParquet(t, e2e.Read(t, part)).NumRows())
	}
}
