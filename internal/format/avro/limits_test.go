package avro

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/format/column"
	"bergfs/internal/memory"
	"bergfs/internal/testing/avrotest"
	"bergfs/internal/testing/projecttest"
	"bergfs/internal/testing/testalloc"
)

const (
	// loweredLimit stands in for a limit that is reached only by holding that much.
	loweredLimit = 1 << 20
	// smallCost is what a refusal may allocate.
	smallCost = 16 << 20
)

func lowerLimits(f column.File) { f.(*file).heldLimit = loweredLimit }

func long(n int) []byte { return binary.AppendVarint(nil, int64(n)) }

func sized(text string) []byte { return append(long(len(text)), text...) }

// oneRow is a file with one column.
func oneRow(t *testing.T, name, schema string, row ...[]byte) *file {
	schema = fmt.Sprintf(`{"type":"record","name":"row","fields":[{"name":%q,"type":%s}]}`, name, schema)
	sync := make([]byte, 16)
	f, err := open.OpenBytes(slices.Concat([]byte("Obj\x01"), long(1), sized("avro.schema"), sized(schema), long(0), sync,
		long(1), sized(string(slices.Concat(row...))), sync))
	require.NoError(t, err)
	return f.(*file)
}

// wideRecord has one field of the first type, and many of the other.
func wideRecord(first, other string) string {
	fields := []string{`{"name":"f","type":` + first + `}`}
	for i := range 500 {
		fields = append(fields, fmt.Sprintf(`{"name":"f%d","type":%s}`, i, other))
	}
	return `{"type":"record","name":"wide","fields":[` + strings.Join(fields, ",") + `]}`
}

func arrayOf(items string) string { return `{"type":"array","items":` + items + `}` }

func readCost(f *file) (cost int, err error) {
	batch := column.New(&iceberg.Type{Kind: iceberg.Struct, Fields: f.Fields()})
	cost = testalloc.Bytes(func() {
		err = projecttest.Scan(f, column.PickAll(f.Fields()), batch, func(int) error { return nil })
	})
	return cost, err
}

func TestRowsPastTheLimitAreRefusedCheaply(t *testing.T) {
	enum := `{"type":"enum","name":"e","symbols":["` + strings.Repeat("s", 100_000) + `"]}`
	nullStructs := arrayOf(`["null",` + wideRecord(`"long"`, `"long"`) + `]`)
	lowered := func(f *file) *file {
		lowerLimits(f)
		return f
	}
	for name, test := range map[string]struct {
		file    *file
		message string
	}{
		"count of wide items": {oneRow(t, "c", nullStructs, long(1<<20)), "over 1024 MiB"},
		"runs of wide nulls":  {lowered(oneRow(t, "c", nullStructs, slices.Repeat([]byte{2, 0}, 5000), long(0))), "over 1 MiB"},
		"symbols in a list":   {lowered(oneRow(t, "c", arrayOf(enum), long(500), make([]byte, 501))), "over 1 MiB"},
		"symbols in a struct": {lowered(oneRow(t, "c", wideRecord(enum, `"e"`), make([]byte, 501))), "over 1 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			cost, err := readCost(test.file)
			assert.Less(t, cost, smallCost)
			assert.ErrorContains(t, err, test.message)
			assert.Equal(t, fault.TooLarge, fault.KindOf(err))
		})
	}
}

func TestALongNameIsNotCopiedForEachMember(t *testing.T) {
	cost, err := readCost(oneRow(t, strings.Repeat("n", 100_000), wideRecord(`"long"`, `"long"`), make([]byte, 501)))
	require.NoError(t, err)
	assert.Less(t, cost, smallCost)
}

func TestABlockIsChargedAndRefusedBeforeItIsHeld(t *testing.T) {
	const valueBytes = 20 << 20
	schema := `{"type":"record","name":"row","fields":[{"name":"a","type":"string"},{"name":"b","type":"string"}]}`
	value := strings.Repeat("x", valueBytes)
	for _, codec := range []string{"deflate", "snappy"} {
		data, err := avrotest.Write([]byte(schema), nil, []avrotest.Record{{"a": value, "b": value}}, avrotest.Layout{Codec: codec})
		require.NoError(t, err)
		read := func(limit int64) (int64, error) {
			return projecttest.ReadWithin(t, Open, bytes.NewReader(data), int64(len(data)), limit)
		}

		peak, err := read(1 << 30)
		require.NoError(t, err)
		assert.Greater(t, peak, int64(4*valueBytes), "the block and the batch each hold both values")

		cost := testalloc.Bytes(func() { _, err = read(valueBytes) })
		require.ErrorIs(t, err, memory.ErrOverLimit)
		assert.Equal(t, fault.TooLarge, fault.KindOf(err))
		assert.Less(t, cost, 2*valueBytes)
	}
}
