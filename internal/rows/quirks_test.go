package rows_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hamba/avro/v2/ocf"
	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	"bergfs/internal/fault"
	"bergfs/internal/testing/rowstest"
	"bergfs/internal/testing/testtable"
	"bergfs/internal/testing/testtree"
)

// partRows reads a view's Parquet parts with parquet-go.
func partRows[Row any](t *testing.T, tree *testtree.Tree, view string) []Row {
	var all []Row
	for _, path := range tree.FilesUnder(view + "/parquet") {
		data := tree.Read(path)
		part, err := parquet.Read[Row](strings.NewReader(data), int64(len(data)))
		require.NoError(t, err)
		all = append(all, part...)
	}
	return all
}

// writeBareAvro replaces a file by one in Avro that has no field ids.
func writeBareAvro(t *testing.T, path, fields string, rows ...testtable.Row) {
	var file bytes.Buffer
	encoder, err := ocf.NewEncoder(`{"type":"record","name":"row","fields":[`+fields+`]}`, &file)
	require.NoError(t, err)
	for _, row := range rows {
		require.NoError(t, encoder.Encode(row))
	}
	require.NoError(t, encoder.Close())
	require.NoError(t, os.WriteFile(path, file.Bytes(), 0o644))
}

// claim makes the table's next commit replace one field of its new entries.
func claim(table *testtable.Table, name string, value any) {
	table.EditEntry = func(_, dataFile map[string]any) { dataFile[name] = value }
}

type namedRow struct {
	ID   int64  `parquet:"id,optional"`
	Name string `parquet:"name,optional"`
}

func TestTextThatIsNotUTF8IsReplacedInEveryView(t *testing.T) {
	t.Parallel()
	table := rowstest.NewTable(t)
	// The last two rows hold the halves of one character.
	first := table.Append(testtable.Row{"id": 1, "name": "caf\xe9"}, testtable.Row{"id": 2, "name": "\xf0\x9f\xa7é"})
	second := table.Append(testtable.Row{"id": 3, "name": "a\xc3"}, testtable.Row{"id": 4, "name": "\xa9b"})
	tree := testtree.Open(t, table.Dir)

	assert.Equal(t, "id,name\n1,caf�\n2,���é\n3,a�\n4,�b\n", tree.Read("rows/current/all.csv"))
	assert.Contains(t, tree.Read("rows/current/all.jsonl"), `{"id":2,"name":"���é"}`)
	assert.Contains(t, tree.Read("rows/current/preview.txt"), "2  ���é\n")
	assert.ElementsMatch(t, []namedRow{{ID: 1, Name: "caf�"}, {ID: 2, Name: "���é"}, {ID: 3, Name: "a�"}, {ID: 4, Name: "�b"}},
		partRows[namedRow](t, tree, "rows/current"))
	_, cells := rowstest.OpenWorkbook(t, tree.Read("rows/current/all.xlsx"))
	assert.Equal(t, []string{"2", "���é"}, cells[2])
	assert.Equal(t, "_change_type,id,name\nINSERT,3,a�\nINSERT,4,�b\n", tree.Read("diff", first.Name()+".."+second.Name(), "changes.csv"))
	assert.Equal(t, 1, strings.Count(tree.Warnings(), "not UTF-8"))
}

func TestNestedTextThatIsNotUTF8IsReplacedInParquetParts(t *testing.T) {
	t.Parallel()
	table := testtable.New(t, t.TempDir(), testtable.Options{Columns: []testtable.Column{
		testtable.List("list", "string"), testtable.Map("map", "long"), testtable.Struct("struct", testtable.Columns("n long", "text string")...),
	}})
	table.Append(testtable.Row{"list": []any{"ok", "l\xff"}})
	table.Append(testtable.Row{"map": testtable.Row{"k\xff": 1}})
	table.Append(testtable.Row{"struct": testtable.Row{"text": "s\xff"}})
	var texts []string
	tree := testtree.Open(t, table.Dir)
	for _, path := range tree.FilesUnder("rows/current/parquet") {
		rows := make([]parquet.Row, 1)
		count, _ := parquet.NewReader(rowstest.OpenParquet(t, tree.Read(path))).ReadRows(rows)
		require.Equal(t, 1, count)
		for _, value := range rows[0] {
			if value.Kind() == parquet.ByteArray {
				texts = append(texts, string(value.ByteArray()))
			}
		}
	}
	assert.ElementsMatch(t, []string{"ok", "l�", "k�", "s�"}, texts)
}

func TestEqualityDeletesCompareStoredBytes(t *testing.T) {
	t.Parallel()
	table := rowstest.NewTable(t)
	table.Append(testtable.Row{"id": 1, "name": "caf\xe9"}, testtable.Row{"id": 2, "name": "caf\xe8"})
	table.Commit(testtable.Change{DeleteKeys: testtable.Keys{Columns: []string{"name"}, Rows: []testtable.Row{{"name": "caf\xe9"}}}})
	assert.Equal(t, "id,name\n2,caf�\n", testtree.Open(t, table.Dir).Read("rows/current/all.csv"))
}

func TestThePartitionValueWinsInEveryView(t *testing.T) {
	t.Parallel()
	for name, stored := range map[string][]testtable.Row{
		"nulls":         {{"id": 1}, {"id": 2}},
		"another value": {{"id": 1, "name": "us"}, {"id": 2, "name": "us"}},
		"a late row":    {{"id": 1, "name": "eu"}, {"id": 2, "name": "us"}},
		"Avro":          {{"id": int64(1), "name": "eu"}, {"id": int64(2), "name": "us"}},
	} {
		t.Run(name, func(t *testing.T) {
			// A table without partitions supplies the file and its statistics.
			statistics := map[string]any{}
			donor := rowstest.NewTable(t)
			donor.EditEntry = func(_, dataFile map[string]any) {
				for _, field := range []string{"file_size_in_bytes", "null_value_counts", "lower_bounds", "upper_bounds"} {
					statistics[field] = dataFile[field]
				}
			}
			donated := donor.Commit(testtable.Change{Add: []testtable.Data{{Rows: stored, GroupRows: 1}}}).Data[0]
			if name == "Avro" {
				statistics["file_format"] = "AVRO"
				writeBareAvro(t, donated.Path, `{"name":"name","type":"string"},{"name":"id","type":"long"}`, stored...)
			}
			table := testtable.New(t, t.TempDir(), testtable.Options{Partition: []testtable.Partition{{Source: "name"}}})
			file := rowstest.AppendClaiming(table, statistics, testtable.Row{"id": 1, "name": "eu"}, testtable.Row{"id": 2, "name": "eu"}).Data[0]
			require.NoError(t, os.WriteFile(file.Path, e2e.Read(t, donated.Path), 0o644))

			tree := testtree.Open(t, table.Dir)
			for _, view := range []string{"rows/current", "rows/current/where/name='eu'", "rows/current/where/name is not null"} {
				assert.Equal(t, "id,name\n1,eu\n2,eu\n", tree.Read(view, "all.csv"), view)
				assert.Equal(t, []namedRow{{ID: 1, Name: "eu"}, {ID: 2, Name: "eu"}}, partRows[namedRow](t, tree, view), view)
			}
			assert.Equal(t, "id,name\n", tree.Read("rows/current/where/name='us' or name is null/all.csv"))
			assert.Equal(t, 1, strings.Count(tree.Warnings(), "differ from its partition value"))
			assert.Contains(t, tree.Warnings(), filepath.Base(file.Path)+" column=name")
		})
	}
}

// A float's statistics prove nothing, so its values are compared.
func TestAFileThatAgreesWithItsPartitionIsServedAsStored(t *testing.T) {
	t.Parallel()
	table := testtable.New(t, t.TempDir(), testtable.Options{
		Columns:   testtable.Columns("a double", "b string", "c long"),
		Partition: []testtable.Partition{{Source: "a"}, {Source: "b"}, {Source: "c"}},
	})
	file := table.Append(testtable.Row{"a": 1.5, "b": "é"}).Data[0]
	tree := testtree.Open(t, table.Dir)
	assert.Equal(t, string(e2e.Read(t, file.Path)), tree.Read(tree.FilesUnder("rows/current/parquet")[0]))
	assert.NotContains(t, tree.Warnings(), "WARN")
}

func TestDeleteFilesWithoutIDsGoByName(t *testing.T) {
	t.Parallel()
	table := testtable.New(t, t.TempDir(), testtable.Options{
		Columns:    testtable.Columns("pos long", "name string"),
		Properties: map[string]string{"schema.name-mapping.default": `[{"field-id":1,"names":["pos"]}]`},
	})
	rows := []testtable.Row{{"pos": int64(7), "name": "ash"}, {"pos": int64(8), "name": "elm"}, {"pos": int64(9), "name": "oak"}}
	data := table.Append(rows...).Data[0]

	claim(table, "file_format", "AVRO")
	positions := table.Commit(testtable.Change{Delete: func(row testtable.Row) bool { return row["name"] == "ash" }}).Deletes[0]
	writeBareAvro(t, positions.Path, `{"name":"pos","type":"long"},{"name":"file_path","type":"string"}`,
		testtable.Row{"pos": int64(0), "file_path": data.Location})

	table.EditEntry = nil
	keys := table.Commit(testtable.Change{DeleteKeys: testtable.Keys{Columns: []string{"name"}, Rows: rows[1:2]}}).Deletes[1]
	type key struct {
		Name string `parquet:"name"`
	}
	require.NoError(t, parquet.WriteFile(keys.Path, []key{{Name: "elm"}}))
	assert.Equal(t, "pos,name\n9,oak\n", testtree.Open(t, table.Dir).Read("rows/current/all.csv"))
}

// An equality delete reads only its own columns of a data file, and must find the same ones.
func TestADataFileWithoutIDsKeepsItsColumnsThroughARename(t *testing.T) {
	t.Parallel()
	table := rowstest.NewTable(t)
	rows := []testtable.Row{{"id": int64(1), "name": "ash"}, {"id": int64(2), "name": "elm"}}
	file := rowstest.AppendClaiming(table, map[string]any{"file_format": "AVRO"}, rows...).Data[0]
	writeBareAvro(t, file.Path, `{"name":"name","type":"string"},{"name":"id","type":"long"}`, rows...)
	table.Alter(func(columns []testtable.Column) []testtable.Column {
		columns[1].Name = "tree"
		return columns
	})
	table.Commit(testtable.Change{DeleteKeys: testtable.Keys{Columns: []string{"tree"}, Rows: []testtable.Row{{"tree": "ash"}}}})
	assert.Equal(t, "id,tree\n2,elm\n", testtree.Open(t, table.Dir).Read("rows/current/all.csv"))
}

func TestPositionDeletesThatSpellThePathAnotherWay(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		method  testtable.Method
		respell func(path string) string
		refused bool
	}{
		"tied, with a scheme":      {method: testtable.Positions, respell: func(path string) string { return "file://" + path }},
		"tied, from before a move": {method: testtable.Positions, respell: func(path string) string { return "s3://old/" + filepath.Base(path) }},
		"tied, to another file":    {method: testtable.Positions, respell: func(path string) string { return path + ".other" }, refused: true},
		"shared, with a scheme":    {method: testtable.PartitionPositions, respell: func(path string) string { return "file:" + path }},
	} {
		t.Run(name, func(t *testing.T) {
			table := rowstest.TableOfFiles(t, 2, 2)
			table.EditEntry = func(_, dataFile map[string]any) {
				dataFile["file_format"] = "AVRO"
				dataFile["lower_bounds"] = nil
				dataFile["upper_bounds"] = nil
			}
			snapshot := table.Commit(testtable.Change{Delete: rowstest.WithID(3), Using: c.method})
			writeBareAvro(t, snapshot.Deletes[0].Path, `{"name":"file_path","type":"string"},{"name":"pos","type":"long"}`,
				testtable.Row{"file_path": c.respell(snapshot.Data[1].Location), "pos": int64(1)})
			tree := testtree.Open(t, table.Dir)
			if c.refused {
				tree.Fails("rows/current/all.csv", fault.Damaged, "its rows name", "delete the rows again")
				return
			}
			assert.Equal(t, rowstest.CSVOf(rowstest.Numbered(0, 3)), tree.Read("rows/current/all.csv"))
		})
	}
}

func TestDeletesThatAreTiedToAnotherSpelling(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		version  int
		method   testtable.Method
		byBounds bool
	}{
		"by reference": {version: 2, method: testtable.Positions},
		"by bounds":    {version: 2, method: testtable.Positions, byBounds: true},
		"a vector":     {version: 3, method: testtable.Vectors},
	} {
		table := testtable.New(t, t.TempDir(), testtable.Options{Version: c.version})
		table.EditEntry = func(_, dataFile map[string]any) { dataFile["file_path"] = "file:" + dataFile["file_path"].(string) }
		before := table.Append(rowstest.Numbered(0, 3)...)
		table.EditEntry = nil
		if c.byBounds {
			claim(table, "referenced_data_file", nil)
		}
		after := table.Commit(testtable.Change{Delete: rowstest.WithID(2), Using: c.method})
		tree := testtree.Open(t, table.Dir)
		assert.Equal(t, rowstest.CSVOf(rowstest.Numbered(0, 2)), tree.Read("rows/current/all.csv"), name)
		assert.Contains(t, tree.Read("diff", before.Name()+".."+after.Name(), "changes.csv"), "DELETE,2,", name)
	}
}

func TestPlainFilesWithKeyMetadataAreRead(t *testing.T) {
	t.Parallel()
	for version, method := range map[int]testtable.Method{2: testtable.Positions, 3: testtable.Vectors} {
		table := testtable.New(t, t.TempDir(), testtable.Options{Version: version})
		claim(table, "key_metadata", []byte("unused"))
		table.Append(rowstest.Numbered(0, 3)...)
		table.Commit(testtable.Change{Delete: rowstest.WithID(2), Using: method})
		assert.Equal(t, rowstest.CSVOf(rowstest.Numbered(0, 2)), testtree.Open(t, table.Dir).Read("rows/current/all.csv"))
	}
}

func TestVersion3Promotions(t *testing.T) {
	t.Parallel()
	table := testtable.New(t, t.TempDir(), testtable.Options{Version: 3, Columns: testtable.Columns("a date", "b date")})
	table.Append(testtable.Row{"a": testtable.Epoch, "b": testtable.Epoch})
	table.AddColumn(testtable.Column{Name: "c", Type: "unknown"})
	table.Alter(func(columns []testtable.Column) []testtable.Column {
		columns[0].Type = "timestamp"
		columns[1].Type = "timestamp_ns"
		columns[2].Type = "string"
		return columns
	})
	assert.Equal(t, "a,b,c\n2026-03-01T00:00:00.000000,2026-03-01T00:00:00.000000000,\n",
		testtree.Open(t, table.Dir).Read("rows/current/where/a='2026-03-01' and b<'2026-03-02'/all.csv"))
}
