package parquet

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"math"
	"math/big"
	"math/rand/v2"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	reference "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/format/column"
)

// everyType has all but the types of version 3 that only some readers know.
func everyType(t testing.TB) *iceberg.Type {
	return parseSchemaJSON(t, `
		{"id":0,"name":"z","required":true,"type":"long"}, {"id":1,"name":"a,b","type":"boolean"},
		{"id":2,"name":"int","type":"int"}, {"id":3,"name":"float","type":"float"}, {"id":4,"name":"double","type":"double"},
		{"id":5,"name":"d9","type":"decimal(9,2)"}, {"id":6,"name":"d18","type":"decimal(18,0)"},
		{"id":7,"name":"d19","type":"decimal(19,3)"}, {"id":8,"name":"d38","type":"decimal(38,10)"},
		{"id":9,"name":"date","type":"date"}, {"id":10,"name":"time","type":"time"},
		{"id":11,"name":"ts","type":"timestamp"}, {"id":12,"name":"tz","type":"timestamptz"},
		{"id":13,"name":"ts_ns","type":"timestamp_ns"}, {"id":14,"name":"tz_ns","type":"timestamptz_ns"},
		{"id":15,"name":"string","type":"string"}, {"id":16,"name":"uuid","type":"uuid"},
		{"id":17,"name":"fixed","type":"fixed[3]"}, {"id":18,"name":"binary","type":"binary"}, {"id":19,"name":"unknown","type":"unknown"},
		{"id":20,"name":"lists","type":{"type":"list","element-id":21,"element":
			{"type":"list","element-id":22,"element-required":true,"element":"int"}}},
		{"id":23,"name":"struct","type":{"type":"struct","fields":[
			{"id":24,"name":"n","required":true,"type":"long"},
			{"id":25,"name":"map","type":{"type":"map","key-id":26,"key":"long","value-id":27,"value":
				{"type":"struct","fields":[{"id":28,"name":"s","type":"string"},{"id":29,"name":"b","required":true,"type":"boolean"}]}}}]}}`)
}

func newTypes(t testing.TB) *iceberg.Type {
	return parseSchemaJSON(t, `{"id":1,"name":"variant","type":"variant"}, {"id":2,"name":"geometry","type":"geometry(srid:3857)"},
		{"id":3,"name":"geography","type":"geography(OGC:CRS84, karney)"},
		{"id":4,"name":"variants","type":{"type":"list","element-id":5,"element":"variant"}}`)
}

func randomRows(schema *iceberg.Type, seed uint64, rows int) *column.Vector {
	random, batch := rand.New(rand.NewPCG(seed, 0)), column.New(schema)
	for range rows {
		appendRandom(batch, random, true)
	}
	return batch
}

func appendRandom(v *column.Vector, random *rand.Rand, required bool) {
	switch kind := v.Type.Kind; {
	case kind == iceberg.Unknown || !required && random.IntN(5) == 0:
		v.Append(iceberg.Value{})
	case kind.IsNested():
		count := 1
		if kind != iceberg.Struct {
			count = random.IntN(4)
		}
		for range count {
			for i, child := range v.Children {
				appendRandom(child, random, v.Type.Fields[i].Required)
			}
		}
		v.EndRow(false)
	default:
		v.Append(randomValue(v.Type, random))
	}
}

func randomValue(t *iceberg.Type, random *rand.Rand) iceberg.Value {
	n := int64(random.Uint64())
	text := strconv.FormatUint(uint64(n)|1<<63, 16)
	switch t.Kind {
	case iceberg.Boolean:
		n &= 1
	case iceberg.Int:
		n >>= 32
	case iceberg.Date:
		n >>= 48
	case iceberg.Time:
		n = random.Int64N(86_400_000_000)
	case iceberg.Timestamp, iceberg.TimestampTz:
		n >>= 10
	case iceberg.Float:
		return iceberg.FloatValue(float64(float32(random.NormFloat64())))
	case iceberg.Double:
		return iceberg.FloatValue([]float64{math.NaN(), math.Inf(-1), 0, float64(n) / 7}[n&3])
	case iceberg.Decimal:
		limit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(t.Precision)), nil)
		unscaled, _ := iceberg.Int128FromBig(limit.Quo(limit.Sub(limit, big.NewInt(1)), big.NewInt(n%1000|1)))
		return iceberg.DecimalValue(unscaled)
	case iceberg.String, iceberg.Binary:
		return iceberg.BytesValue(strings.Repeat(text[n&15:]+"é", random.IntN(4)))
	case iceberg.UUID:
		return iceberg.BytesValue(text)
	case iceberg.Fixed:
		return iceberg.BytesValue(text[:t.Length])
	case iceberg.Variant: // {"a": an int8}
		return iceberg.BytesValue("\x01\x01\x00\x01a\x02\x01\x00\x00\x02\x0c" + text[15:])
	case iceberg.Geometry, iceberg.Geography: // POINT (0 0)
		return iceberg.BytesValue("\x01\x01" + strings.Repeat("\x00", 19))
	}
	return iceberg.IntValue(n)
}

func TestWriterRoundTrip(t *testing.T) {
	for _, schema := range []*iceberg.Type{everyType(t), newTypes(t)} {
		for _, rows := range []int{0, 1, 9, pageRows + 100} {
			batch := randomRows(schema, uint64(rows), rows)
			data := write(t, schema, batch)
			requireSameRows(t, spellRows(batch), readAll(t, data))
			assert.True(t, Portable(open(t, data)))
		}
	}
	assert.Equal(t, everyType(t).Fields, open(t, write(t, everyType(t))).Fields())
	assert.Equal(t, newTypes(t).Fields[1:3], open(t, write(t, newTypes(t))).Fields()[1:3])
}

func TestDecimalStorage(t *testing.T) {
	// The sizes are those of Java's TypeUtil.decimalRequiredBytes.
	for precision, size := range map[int]int32{19: 9, 21: 9, 22: 10, 26: 11, 27: 12, 35: 15, 36: 16, 38: 16} {
		e, _ := elementOf(&iceberg.Field{Type: iceberg.Type{Kind: iceberg.Decimal, Precision: precision}})
		assert.Equal(t, size, e.Length.V, precision)
	}
}

func TestBytesDependOnlyOnRows(t *testing.T) {
	schema := parseSchemaJSON(t, `{"id":1,"name":"s","type":"string"},{"id":2,"name":"l","type":{"type":"list","element-id":3,"element":"int"}}`)
	whole := randomRows(schema, 1, 3*pageRows)
	var pieces []*column.Vector
	for row := range whole.Len {
		if row%777 == 0 {
			pieces = append(pieces, column.New(schema))
		}
		piece := pieces[len(pieces)-1]
		if whole.Children[0].IsNull(row) { // a null's slot may hold anything
			piece.Children[0].Data = append(piece.Children[0].Data, make([]byte, 2000)...)
		}
		piece.AppendRow(whole, row)
	}
	assert.True(t, slices.Equal(write(t, schema, whole), write(t, schema, pieces...)))
}

func TestRowGroupsAreBounded(t *testing.T) {
	schema := parseSchemaJSON(t, `{"id":1,"name":"noise","type":"binary"}`)
	batch, noise, random := column.New(schema), make([]byte, 1<<20), rand.NewChaCha8([32]byte{})
	for range 4 {
		_, _ = random.Read(noise)
		batch.Children[0].Append(iceberg.BytesValue(string(noise)))
		batch.EndRow(false)
	}
	f := open(t, write(t, schema, slices.Repeat([]*column.Vector{batch}, 8)...))
	assert.Equal(t, []int64{24, 8}, f.Groups())
	rows := 0
	require.NoError(t, scan(f, column.PickAll(f.Fields()), func(read *column.Vector) error {
		for row := range read.Len {
			assert.True(t, slices.Equal(batch.Children[0].Bytes(rows%4), read.Children[0].Bytes(row)))
			rows++
		}
		return nil
	}))
	assert.Equal(t, 32, rows)
}

// repeatedRows draws rows from a few, so that their columns get dictionaries. Its runs of
// four are what parquet-go's own encoder of indexes treats differently with AVX2.
func repeatedRows(schema *iceberg.Type, rows int) *column.Vector {
	few := randomRows(schema, 7, 300)
	random := rand.New(rand.NewPCG(7, 0))
	batch := column.New(schema)
	for batch.Len < rows {
		row := random.IntN(few.Len)
		for range min(4, rows-batch.Len) {
			batch.AppendRow(few, row)
		}
	}
	return batch
}

func footerOf(t *testing.T, data []byte) *format.FileMetaData {
	opened, err := reference.OpenFile(bytes.NewReader(data), int64(len(data)))
	require.NoError(t, err)
	return opened.Metadata()
}

// rowsOf returns a batch of one optional column.
func rowsOf(t *testing.T, spelling string, values ...iceberg.Value) *column.Vector {
	batch := column.New(parseSchemaJSON(t, `{"id":1,"name":"c","type":"`+spelling+`"}`))
	for _, value := range values {
		batch.Children[0].Append(value)
		batch.EndRow(false)
	}
	return batch
}

func TestDictionariesGoToRepeatedValues(t *testing.T) {
	schema := everyType(t)
	batch := repeatedRows(schema, pageRows+101)
	data := write(t, schema, batch)
	requireSameRows(t, spellRows(batch), readAll(t, data))
	for _, chunk := range footerOf(t, data).RowGroups[0].Columns {
		metadata := chunk.MetaData
		want := metadata.Type != format.Boolean && metadata.PathInSchema[0] != "unknown"
		assert.Equal(t, want, metadata.DictionaryPageOffset > 0, metadata.PathInSchema)
	}
	unique := footerOf(t, write(t, schema, randomRows(schema, 1, 1000)))
	assert.Zero(t, unique.RowGroups[0].Columns[0].MetaData.DictionaryPageOffset)
}

func TestGrowingDictionaryEndsItsGroup(t *testing.T) {
	var values []iceberg.Value
	for i := range 600_000 {
		if i < sampleRows {
			i %= 10
		}
		values = append(values, iceberg.IntValue(int64(i)))
	}
	batch := rowsOf(t, "long", values...)
	groups := footerOf(t, write(t, batch.Type, batch)).RowGroups
	require.Len(t, groups, 2)
	assert.NotZero(t, groups[0].Columns[0].MetaData.DictionaryPageOffset)
	assert.Zero(t, groups[1].Columns[0].MetaData.DictionaryPageOffset)
}

func TestPageOfNullsInDictionaryChunk(t *testing.T) {
	values := make([]iceberg.Value, 3*pageRows)
	for i := range pageRows {
		values[i] = iceberg.FloatValue([]float64{0, math.Copysign(0, -1), 1}[i%3])
	}
	batch := rowsOf(t, "double", values...)
	requireSameRows(t, spellRows(batch), readAll(t, write(t, batch.Type, batch)))
}

func TestBoundsAreThoseOfTheValues(t *testing.T) {
	schema := everyType(t)
	for _, batch := range []*column.Vector{randomRows(schema, 2, 2*pageRows+5), repeatedRows(schema, pageRows+5)} {
		f := open(t, write(t, schema, batch))
		for i, v := range batch.Children {
			if v.Type.Kind.Layout() == iceberg.NoLayout || v.Type.Kind == iceberg.Double {
				continue
			}
			var values []iceberg.Value
			for row := range v.Len {
				if !v.IsNull(row) {
					values = append(values, v.Value(row))
				}
			}
			name := schema.Fields[i].Name
			bounds := f.Range(0, []int{i})
			assert.Equal(t, slices.MinFunc(values, iceberg.Value.Compare), bounds.Lower, name)
			assert.Equal(t, slices.MaxFunc(values, iceberg.Value.Compare), bounds.Upper, name)
			assert.EqualValues(t, v.Len-len(values), f.groups[0].chunks[i].nulls.V, name)
		}
	}
}

func TestAwkwardBounds(t *testing.T) {
	// The awkward value comes after a whole page of ordinary ones.
	statistics := func(spelling string, ordinary, last iceberg.Value) format.Statistics {
		values := slices.Repeat([]iceberg.Value{ordinary}, pageRows)
		batch := rowsOf(t, spelling, append(values, last, iceberg.Value{})...)
		chunk := footerOf(t, write(t, batch.Type, batch)).RowGroups[0].Columns[0]
		assert.Zero(t, chunk.ColumnIndexOffset)
		return chunk.MetaData.Statistics
	}
	none := format.Statistics{NullCount: 1}
	short := iceberg.BytesValue("a")
	assert.Equal(t, none, statistics("double", iceberg.FloatValue(1), iceberg.FloatValue(math.NaN())))
	assert.Equal(t, none, statistics("string", short, iceberg.BytesValue(strings.Repeat("z", maxBoundSize+1))))
	assert.Equal(t, none, statistics("geometry", short, short))
	zeros := statistics("float", iceberg.FloatValue(0), iceberg.FloatValue(0))
	assert.Equal(t, []byte{0, 0, 0, 0x80}, zeros.MinValue)
	assert.Equal(t, []byte{0, 0, 0, 0}, zeros.MaxValue)
}

func TestTableWithoutColumns(t *testing.T) {
	batch := column.New(structOf())
	batch.EndRow(false)
	assert.Equal(t, []int64{1}, open(t, write(t, batch.Type, batch)).Groups())
}

// TestBytesAreTheSameOnEveryProcessor runs itself again without vector instructions.
func TestBytesAreTheSameOnEveryProcessor(t *testing.T) {
	schema := everyType(t)
	hash := sha256.New()
	hash.Write(write(t, schema, randomRows(schema, 3, 5001)))
	hash.Write(write(t, schema, repeatedRows(schema, pageRows+3)))
	digest := hex.EncodeToString(hash.Sum(nil))
	if want := os.Getenv("PARQUET_WANTED_DIGEST"); want != "" {
		require.Equal(t, want, digest)
		return
	}
	again := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	again.Env = append(os.Environ(), "PARQUET_WANTED_DIGEST="+digest, "GODEBUG=cpu.all=off", "GOMAXPROCS=1")
	printed, err := again.CombinedOutput()
	require.NoError(t, err, "%s", printed)
}

func liveHeap() int {
	// The second collection empties the pools.
	runtime.GC()
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestWriterMemoryIsBounded(t *testing.T) {
	for name, shape := range map[string]struct{ columns, valueSize, rows, batches int }{
		"many columns": {columns: 1000, valueSize: 16, rows: 256, batches: 24},
		"long values":  {columns: 100, valueSize: 200 << 10, rows: 1, batches: 6},
	} {
		t.Run(name, func(t *testing.T) {
			schema := structOf()
			for i := range shape.columns {
				field := iceberg.Field{ID: i, Name: strconv.Itoa(i), Required: i%2 == 0, Type: iceberg.Type{Kind: iceberg.Binary}}
				schema.Fields = append(schema.Fields, field)
			}
			batch := column.New(schema)
			noise := make([]byte, shape.valueSize)
			random := rand.NewChaCha8([32]byte{})
			for range shape.rows {
				for _, child := range batch.Children {
					_, _ = random.Read(noise)
					child.Append(iceberg.BytesValue(string(noise)))
				}
				batch.EndRow(false)
			}
			before := liveHeap()
			w, err := NewWriter(io.Discard, schema)
			require.NoError(t, err)
			most := 0
			for range shape.batches {
				require.NoError(t, w.Write(batch))
				most = max(most, liveHeap()-before)
			}
			require.NoError(t, w.Close())
			t.Logf("the writer held at most %d MiB", most>>20)
			assert.Less(t, most, 64<<20)
		})
	}
}

type fullDisk struct{ room int }

var errFull = errors.New("no space left")

func (d *fullDisk) Write(data []byte) (int, error) {
	if d.room -= len(data); d.room < 0 {
		return 0, errFull
	}
	return len(data), nil
}

func TestWriterErrors(t *testing.T) {
	for spelling, value := range map[string]iceberg.Value{
		"long": {}, "int": iceberg.IntValue(1 << 31), "uuid": iceberg.BytesValue("short"), "variant": iceberg.BytesValue("\x01"),
		"decimal(9,0)": iceberg.DecimalValue(iceberg.Int128Of(1 << 40)), "decimal(19,0)": iceberg.DecimalValue(iceberg.Int128{High: 1 << 7}),
	} {
		schema := parseSchemaJSON(t, `{"id":1,"name":"c","required":true,"type":"`+spelling+`"}`)
		batch := column.New(schema)
		batch.Children[0].Append(value)
		batch.EndRow(false)
		w, err := NewWriter(io.Discard, schema)
		require.NoError(t, err)
		assert.ErrorContains(t, w.Write(batch), `column "c"`, spelling)
		assert.Error(t, w.Close(), "a failed file must not get a footer")
	}

	_, err := NewWriter(io.Discard, parseSchemaJSON(t, `{"id":1,"name":"c","type":"tensor"}`))
	assert.True(t, fault.Is(err, fault.Unsupported))

	w, err := NewWriter(&fullDisk{room: 100}, everyType(t))
	require.NoError(t, err)
	assert.ErrorIs(t, errors.Join(w.Write(randomRows(everyType(t), 1, 10)), w.Close()), errFull)
}

func TestPortable(t *testing.T) {
	// These hold Hadoop's LZ4, brotli, byte-stream-split and files with no ids.
	unusual := []string{"encodings/codecs_hadoop_lz4", "encodings/codecs_arrow", "encodings/parquet_v2", "py/imported"}
	for table, snapshots := range corpusSnapshots(t) {
		var refused []string
		for _, snapshot := range snapshots {
			for _, data := range snapshot.Data {
				if !Portable(open(t, corpusFile(t, data.Path))) {
					refused = append(refused, data.Path)
				}
			}
		}
		assert.Equal(t, slices.Contains(unusual, table), len(refused) > 0, "%s: %v", table, refused)
	}
	for name, want := range map[string]bool{"arrow-plain": true, "arrow-zone": false, "arrow-category": false} {
		assert.Equal(t, want, Portable(open(t, fixture(t, name+".parquet"))), name)
	}

	var portable []string
	for _, name := range []string{"types", "shapes-v1", "spark_legacy", "variant-shredded", "variant-whole"} {
		f := open(t, fixture(t, name+".parquet"))
		for i := range f.schema {
			f.schema[i].ID.Valid = f.schema[i].Type.V != format.ByteArray || f.schema[i].annotation() != nil
		}
		root, _, err := parseSchema(f.schema)
		require.NoError(t, err)
		for _, n := range root.children {
			if n.isPortable() {
				portable = append(portable, name+"."+n.field.Name)
			}
		}
	}
	assert.Equal(t, []string{
		"types.ts_ns", "types.date", "types.d4", "types.d18", "types.d20", "types.uuid", "types.a,b", "types.null",
		"spark_legacy.decimal", // Spark puts a variant's value first, so pyarrow sees another struct
	}, portable)
}

func TestVariantTextIsMadeValid(t *testing.T) {
	// The value is a short string of one byte.
	batch := rowsOf(t, "variant", iceberg.BytesValue("\x01\x00\x00\x05\xff"))
	f := open(t, write(t, batch.Type, batch))
	var stored []byte
	require.NoError(t, scan(f, column.PickAll(f.Fields()), func(read *column.Vector) error {
		stored = slices.Clone(read.Children[0].Children[1].Bytes(0))
		return nil
	}))
	assert.Equal(t, "\x40\x03\x00\x00\x00\uFFFD", string(stored))
}
