//go:build servers

package parquet

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/iceberg"
	"bergfs/internal/format/column"
	"bergfs/internal/testing/projecttest"
	"bergfs/internal/testing/testserver"
)

// pythonPrelude defines readers, each of which reads a directory as an Arrow table.
const pythonPrelude = `
import json, sys
import duckdb, pandas, polars, pyarrow as pa, pyarrow.parquet as pq
sys.dont_write_bytecode = True
sys.path.insert(0, sys.argv[1])
from parquet_fixtures import spell_rows
duckdb.sql("SET TimeZone = 'UTC'")
readers = {
    "pyarrow": lambda path: pq.read_table(path, page_checksum_verification=True),
    "duckdb": lambda path: duckdb.read_parquet(path + "/*").to_arrow_table(),
    "polars": lambda path: polars.read_parquet(path + "/*").to_arrow(),
}
`

func python(t *testing.T, program string, args ...string) string {
	scripts, err := filepath.Abs("../../../scripts/fixtures")
	require.NoError(t, err)
	return testserver.Python(t, pythonPrelude+program, append([]string{scripts}, args...)...)
}

func directoryOf(t *testing.T, files ...[]byte) string {
	dir := t.TempDir()
	for i, data := range files {
		require.NoError(t, os.WriteFile(filepath.Join(dir, string(rune('a'+i))+".parquet"), data, 0o600))
	}
	return dir
}

func TestEnginesReadWriter(t *testing.T) {
	for reader, leftOut := range map[string][]string{
		"pyarrow": nil,
		"duckdb":  {"tz_ns"},          // which it reads in microseconds
		"polars":  {"uuid", "struct"}, // which it reads as binary, and with a list for the map
	} {
		t.Run(reader, func(t *testing.T) {
			schema := everyType(t)
			batch := randomRows(schema, 1, 1000)
			repeated := repeatedRows(schema, 1001)
			dir := directoryOf(t, write(t, schema), write(t, schema, batch), write(t, schema, repeated))
			for row := range repeated.Len {
				batch.AppendRow(repeated, row)
			}
			printed := python(t, `
for row in spell_rows(readers[sys.argv[2]](sys.argv[3]).drop_columns(sys.argv[4:])):
    print(json.dumps(row))`, append([]string{reader, dir}, leftOut...)...)
			for _, name := range leftOut {
				i := slices.IndexFunc(schema.Fields, func(f iceberg.Field) bool { return f.Name == name })
				schema.Fields, batch.Children = slices.Delete(slices.Clone(schema.Fields), i, i+1), slices.Delete(batch.Children, i, i+1)
			}
			requireSameRows(t, projecttest.Canonical(t, spellRows(batch)), projecttest.Canonical(t, slices.Collect(strings.Lines(printed))))
		})
	}
}

func TestEnginesReadPageOfNullsInDictionaryChunk(t *testing.T) {
	values := make([]iceberg.Value, 3*pageRows)
	for i := range pageRows {
		values[i] = iceberg.BytesValue([]string{"a", "b"}[i%2])
	}
	values[len(values)-1] = iceberg.BytesValue("z")
	batch := rowsOf(t, "string", values...)
	python(t, `
for name, read in readers.items():
    assert read(sys.argv[2])["c"].to_pylist() == ["a", "b"] * 10_000 + [None] * 39_999 + ["z"], name`, directoryOf(t, write(t, batch.Type, batch)))
}

// Polars 1.44 refuses any file with a variant or geospatial annotation, Spark's too.
func TestEnginesReadNewTypes(t *testing.T) {
	batch := randomRows(newTypes(t), 1, 50)
	printed := python(t, `
assert pq.read_table(sys.argv[2]).shape == (50, 4)
assert len(duckdb.read_parquet(sys.argv[2] + "/*").fetchall()) == 50
for text, in duckdb.sql(f"SELECT variant::JSON FROM '{sys.argv[2]}/*.parquet'").fetchall():
    print(text or "null")`, directoryOf(t, write(t, batch.Type, batch)))
	assert.Equal(t, spellRows(batch.Children[0]), strings.Fields(printed))
}

// TestPortableFilesMix puts each kind of stored file beside its rewritten copy, in both orders.
func TestPortableFilesMix(t *testing.T) {
	var dirs []string
	for _, snapshots := range corpusSnapshots(t) {
		stored := corpusFile(t, snapshots[0].Data[0].Path)
		f := open(t, stored)
		if !Portable(f) {
			continue
		}
		rows := column.New(structOf(f.Fields()...))
		require.NoError(t, scan(f, column.PickAll(f.Fields()), func(batch *column.Vector) error {
			for row := range batch.Len {
				rows.AppendRow(batch, row)
			}
			return nil
		}))
		rewritten := write(t, rows.Type, rows)
		dirs = append(dirs, directoryOf(t, stored, rewritten), directoryOf(t, rewritten, stored))
	}
	require.Greater(t, len(dirs), 40)
	python(t, `
for path in sys.argv[2:]:
    for name, read in readers.items():
        rows = spell_rows(read(path))
        assert rows and rows == rows[: len(rows) // 2] * 2, (name, rows)
    assert len(pandas.read_parquet(path)) == len(rows)`, dirs...)
}
