package parquet

import (
	"bytes"
	"encoding/json"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/format/column"
	"bergfs/internal/testing/projecttest"
)

const corpus = "../../../testdata/corpus"

var answeredFixtures = []string{
	"encodings-delta.parquet", "encodings-dictionary.parquet", "encodings-duckdb.parquet", "encodings-fallback.parquet",
	"encodings-plain.parquet", "encodings-split.parquet", "polars.parquet", "shapes-v1.parquet", "shapes-v2.parquet",
	"spark_legacy.parquet", "types.parquet", "types-groups.parquet", "variant-shredded.parquet", "variant-whole.parquet",
}

func TestFixtures(t *testing.T) {
	for _, name := range answeredFixtures {
		t.Run(name, func(t *testing.T) {
			requireSameRows(t, answer(t, name), projecttest.Canonical(t, readAll(t, fixture(t, name))))
		})
	}
}

func corpusFile(t testing.TB, location string) []byte {
	data, err := os.ReadFile(filepath.Join(corpus, "warehouse", strings.TrimPrefix(location, "s3://lake/")))
	require.NoError(t, err)
	return data
}

type corpusSnapshot struct {
	Columns       []string
	Data, Deletes []struct{ Path string }
	Rows          []json.RawMessage
}

func corpusSnapshots(t testing.TB) map[string][]corpusSnapshot {
	paths, err := filepath.Glob(corpus + "/expected/*/*.json")
	require.NoError(t, err)
	tables := map[string][]corpusSnapshot{}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		var table struct{ Snapshots map[string]corpusSnapshot }
		require.NoError(t, json.Unmarshal(text, &table))
		name := strings.TrimSuffix(strings.TrimPrefix(path, corpus+"/expected/"), ".json")
		for _, snapshot := range table.Snapshots {
			if len(snapshot.Data) > 0 && strings.HasSuffix(snapshot.Data[0].Path, ".parquet") {
				tables[name] = append(tables[name], snapshot)
			}
		}
	}
	return tables
}

// TestCorpus reads the snapshots whose rows are just those of their files.
func TestCorpus(t *testing.T) {
	evolved := []string{"evolve/schema_parquet", "evolve/collections", "py/imported"}
	compared := 0
	for table, snapshots := range corpusSnapshots(t) {
		for _, snapshot := range snapshots {
			rows, isDirect := []string{}, len(snapshot.Deletes) == 0 && !slices.Contains(evolved, table)
			for _, data := range snapshot.Data {
				f := open(t, corpusFile(t, data.Path))
				isDirect = isDirect && len(f.Fields()) == len(snapshot.Columns)
				for i := 0; isDirect && i < len(snapshot.Columns); i++ {
					f.Fields()[i].Name = snapshot.Columns[i] // Java escapes some
				}
				read, err := readRows(f, column.PickAll(f.Fields()))
				require.NoError(t, err, data.Path)
				rows = append(rows, read...)
			}
			if isDirect {
				requireSameRows(t, slices.Sorted(slices.Values(projecttest.Canonical(t, snapshot.Rows))), slices.Sorted(slices.Values(projecttest.Canonical(t, rows))))
				compared++
			}
		}
	}
	assert.Greater(t, compared, 60)
}

func indexOf(f column.File, name string) int {
	return slices.IndexFunc(f.Fields(), func(field iceberg.Field) bool { return field.Name == name })
}

func TestFields(t *testing.T) {
	assert.Equal(t, "struct<int8: int, uint16: int, uint32: long, uint64: long, half: float, time_ms: time, time_ns: time, "+
		"ts_ms: timestamp, ts_ns: timestamptz_ns, date: date, d4: decimal(4, 2), d18: decimal(18, 0), d20: decimal(20, 1), "+
		"uuid: uuid, json: string, a,b: string, null: unknown>", structOf(open(t, fixture(t, "types.parquet")).Fields()...).String())

	shapes := open(t, fixture(t, "shapes-v1.parquet")).Fields()
	element := iceberg.Field{ID: iceberg.NoID, Name: "element", Required: true, Type: iceberg.Type{Kind: iceberg.Int}}
	assert.Equal(t, iceberg.Field{ID: 7, Name: "bare", Required: true, Type: iceberg.Type{Kind: iceberg.List, Fields: []iceberg.Field{element}}}, shapes[0])
	assert.Equal(t, iceberg.NoID, shapes[1].ID)
	assert.Equal(t, "key", shapes[8].Type.Fields[0].Name)
	assert.Equal(t, 0, open(t, fixture(t, "arrow-plain.parquet")).Fields()[0].ID)
	assert.Contains(t, open(t, fixture(t, "variant-shredded.parquet")).Fields()[0].Type.String(), "typed_value: decimal(2, 1)")
}

func TestPicks(t *testing.T) {
	f := open(t, fixture(t, "encodings-dictionary.parquet"))
	rows, err := readRows(f, []column.Pick{
		{Index: indexOf(f, "map"), Children: []column.Pick{{Index: 0}, {Index: 1}}},
		{Index: indexOf(f, "point")},
		{Index: indexOf(f, "int")},
	})
	require.NoError(t, err)
	assert.Equal(t, []string{
		`{"map":null,"point":null,"int":0}`,
		`{"map":{},"point":{},"int":-2147483648}`,
		`{"map":{"k":null,"l":{}},"point":{},"int":2147483647}`,
	}, rows[:3])

	rows, err = readRows(f, nil)
	require.NoError(t, err)
	assert.Equal(t, slices.Repeat([]string{"{}"}, 2100), rows)
}

func TestTimestampUnits(t *testing.T) {
	f := open(t, fixture(t, "types.parquet"))
	rows, err := readRows(f, []column.Pick{{Index: indexOf(f, "ts_ns")}})
	require.NoError(t, err)
	assert.Equal(t, `{"ts_ns":"1969-12-31T23:59:59.999999+00:00"}`, rows[0])
	_, err = readRows(f, []column.Pick{{Index: indexOf(f, "ts_ms"), Nanos: true}})
	require.ErrorIs(t, err, errTimestampRange)
	_, err = readRows(open(t, fixture(t, "spark_legacy.parquet")), []column.Pick{{Nanos: true}})
	require.ErrorIs(t, err, errTimestampRange)

	lastNanoOf1969 := []byte{0xff, 0xff, 0x4e, 0x91, 0x94, 0x4e, 0, 0, 0x8b, 0x3d, 0x25, 0}
	c, got := newConverter(primitive{kind: iceberg.TimestampTz}, true), []int64{0}
	require.NoError(t, c.convertInt96(got, lastNanoOf1969))
	assert.Equal(t, []int64{-1}, got)
}

func TestOnlyPickedColumnsFail(t *testing.T) {
	f := open(t, fixture(t, "beyond.parquet"))
	for _, name := range []string{"uint64", "wide", "ts_ms"} {
		_, err := readRows(f, []column.Pick{{Index: indexOf(f, name)}})
		assert.True(t, fault.Is(err, fault.Unsupported), "%v", err)
		assert.ErrorContains(t, err, name)
	}
	rows, err := readRows(f, []column.Pick{{Index: indexOf(f, "fine")}})
	require.NoError(t, err)
	assert.Equal(t, []string{`{"fine":1}`}, rows)
}

// TestRangeEnclosesValues holds every writer's statistics against its rows.
func TestRangeEnclosesValues(t *testing.T) {
	var files [][]byte
	for _, name := range answeredFixtures {
		files = append(files, fixture(t, name))
	}
	for table, snapshots := range corpusSnapshots(t) {
		for _, data := range snapshots[0].Data {
			if strings.HasPrefix(table, "types/") {
				files = append(files, corpusFile(t, data.Path))
			}
		}
	}
	files = append(files, write(t, everyType(t), randomRows(everyType(t), 1, 50)))
	bounded := 0
	for _, data := range files {
		f := open(t, data)
		f.groups = f.groups[len(f.groups)-1:]
		require.NoError(t, scan(f, column.PickAll(f.Fields()), func(batch *column.Vector) error {
			for i, v := range batch.Children {
				r := f.Range(0, []int{i})
				for row := range v.Len {
					value := v.Value(row)
					require.False(t, r.NoNulls && v.IsNull(row) || r.OnlyNulls && !v.IsNull(row) || r.NoNaNs && math.IsNaN(value.Float))
					if value.Valid && r.Lower.Valid && !math.IsNaN(value.Float) {
						require.True(t, r.Lower.Compare(value) <= 0 && value.Compare(r.Upper) <= 0, f.Fields()[i].Name)
						bounded++
					}
				}
			}
			return nil
		}))
	}
	assert.Greater(t, bounded, 10_000)
}

func TestRange(t *testing.T) {
	f := open(t, fixture(t, "types.parquet"))
	of := func(name string) iceberg.Range { return f.Range(0, []int{indexOf(f, name)}) }
	assert.Equal(t, iceberg.Range{Lower: iceberg.IntValue(1), Upper: iceberg.IntValue(math.MaxUint32), NoNaNs: true}, of("uint32"))
	assert.Equal(t, iceberg.IntValue(-1000), of("ts_ms").Lower)
	assert.Equal(t, iceberg.IntValue(-1), of("ts_ns").Lower)
	assert.Equal(t, iceberg.BytesValue("é"), of("a,b").Upper)
	assert.Equal(t, iceberg.DecimalValue(iceberg.Int128Of(-9999)), of("d4").Lower)

	f.createdBy = "parquet-cpp version 1.5.1-SNAPSHOT"
	assert.False(t, of("d4").Lower.Valid)
	f.typeOrdered = nil
	assert.False(t, of("a,b").Lower.Valid)
	assert.False(t, of("uint32").Lower.Valid)
	assert.True(t, of("date").Lower.Valid)
	f.groups[0].chunks[0].nulls = thrift.Null[int64]{}
	assert.False(t, of("int8").NoNulls, "a missing count is not 0")

	f = open(t, fixture(t, "encodings-plain.parquet"))
	assert.True(t, of("nothing").OnlyNulls)
	assert.True(t, of("rising").NoNulls)
	assert.Equal(t, iceberg.IntValue(1), f.Range(0, []int{indexOf(f, "point"), 0}).Upper)
	assert.Zero(t, f.Range(0, []int{indexOf(f, "map"), 0}))
	assert.False(t, open(t, fixture(t, "spark_legacy.parquet")).Range(0, []int{0}).Lower.Valid)
}

type countingReader struct {
	io.ReaderAt
	reads, longest int
}

func (c *countingReader) ReadAt(data []byte, offset int64) (int, error) {
	c.reads, c.longest = c.reads+1, max(c.longest, len(data))
	return c.ReaderAt.ReadAt(data, offset)
}

func TestReadsAreFewAndBounded(t *testing.T) {
	count := func(data []byte) *countingReader {
		source := &countingReader{ReaderAt: bytes.NewReader(data)}
		f, err := Open(source, int64(len(data)), nil)
		require.NoError(t, err)
		require.NoError(t, scan(f, column.PickAll(f.Fields()), func(*column.Vector) error { return nil }))
		return source
	}
	assert.Equal(t, 1, count(fixture(t, "encodings-plain.parquet")).reads)

	for _, columns := range []int{2, 2000} {
		schema := structOf(slices.Repeat([]iceberg.Field{{Name: "n", Type: iceberg.Type{Kind: iceberg.Long}}}, columns)...)
		data := write(t, schema, randomRows(schema, 1, 1_000_000/columns))
		source := count(data)
		assert.LessOrEqual(t, source.reads, len(data)>>20+5)
		assert.LessOrEqual(t, source.longest, maxReadSize)
	}
}

func TestWideRowsMakeShortBatches(t *testing.T) {
	schema := parseSchemaJSON(t, `{"id":1,"name":"flat","type":"binary"},
		{"id":2,"name":"list","type":{"type":"list","element-id":3,"element":"binary"}}`)
	batch, blob := column.New(schema), iceberg.BytesValue(strings.Repeat("x", 100_000))
	for range 150 {
		batch.Children[0].Append(blob)
		batch.Children[1].Children[0].Append(blob)
		batch.Children[1].EndRow(false)
		batch.EndRow(false)
	}
	f, rows := open(t, write(t, schema, batch)), 0
	require.NoError(t, scan(f, column.PickAll(f.Fields()), func(batch *column.Vector) error {
		rows += batch.Len
		assert.Less(t, len(batch.Children[0].Data)+len(batch.Children[1].Children[0].Data), 2*column.BatchBytes)
		return nil
	}))
	assert.Equal(t, 150, rows)
}

// The examples in this test and the next are those of the format's Encodings.md.
func TestLevelEncodings(t *testing.T) {
	read := func(encoding format.Encoding, page ...byte) []uint8 {
		encoded, rest, err := cutLevels(append(padded(len(page))[:0], page...), encoding, 8, 7)
		require.NoError(t, err)
		assert.Empty(t, rest)
		var h hybrid[uint8]
		h.reset(encoded, 3)
		levels, err := h.take(8)
		require.NoError(t, err)
		return levels
	}
	want := []uint8{0, 1, 2, 3, 4, 5, 6, 7}
	assert.Equal(t, want, read(format.RLE, 4, 0, 0, 0, 3, 0b10001000, 0b11000110, 0b11111010))
	assert.Equal(t, want, read(format.BitPacked, 0b00000101, 0b00111001, 0b01110111))
}

func TestDeltaEncoding(t *testing.T) {
	var d deltas
	require.NoError(t, d.reset(append(padded(0), 8, 1, 8, 14, 3, 2, 0b11000000, 0b00111111)))
	var got []int64
	for len(got) < 8 {
		values, err := d.take(8)
		require.NoError(t, err)
		got = append(got, values...)
	}
	assert.Equal(t, []int64{7, 5, 3, 1, 2, 3, 4, 5}, got)
	_, err := d.take(1)
	assert.Error(t, err)
}

func TestMapWithoutValues(t *testing.T) {
	f := open(t, fixture(t, "shapes-v1.parquet"))
	f.schema[slices.IndexFunc(f.schema, func(e element) bool { return e.Name == "rule4" })].Logical.Value = &format.MapType{}
	var err error
	f.root, f.columns, err = parseSchema(f.schema)
	require.NoError(t, err)
	rows, err := readRows(f, column.PickAll(f.Fields())[indexOf(f, "rule4"):][:1])
	require.NoError(t, err)
	assert.Equal(t, []string{`{"rule4":{"1":null}}`, `{"rule4":null}`, `{"rule4":{}}`}, rows)
}
