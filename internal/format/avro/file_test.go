package avro

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/hamba/avro/v2/ocf"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/format/column"
	"bergfs/internal/rows/project"
	"bergfs/internal/testing/projecttest"
)

func TestAnImportedFile(t *testing.T) {
	f, err := open.OpenBytes(projecttest.ReadFile(t, "testdata/imported.avro"))
	require.NoError(t, err)
	want := slices.Clone(f.Fields())
	for i := range want {
		require.Equal(t, iceberg.NoID, want[i].ID)
		want[i].ID = i + 1
	}
	read := func(fields ...iceberg.Field) ([]string, error) {
		return projecttest.Projected(t, f, fields, project.Origin{})
	}
	as := func(index int, kind iceberg.Kind) iceberg.Field {
		return iceberg.Field{ID: index + 1, Name: want[index].Name, Type: iceberg.Type{Kind: kind}}
	}

	rows, err := read(slices.Concat(want[:7], want[8:])...)
	require.NoError(t, err)
	assert.Equal(t, []string{
		`{"millis":"2000-01-01T10:00:00.123000+00:00","local":"2017-11-16T22:31:08.123456","nanos":"1970-01-01T00:00:01.000000001+00:00",` +
			`"clock":"22:31:08.123000","id":"f79c3e09-677c-4bbd-a479-3f349cb785e7","amount":"14.20","suit":"hearts",` +
			`"nothing":null,"counts":{"a":[1,null]},"last":"end"}`,
		`{"millis":"9999-12-31T23:59:59.999000+00:00","local":"1969-12-31T23:59:59.999999","nanos":"1969-12-31T23:59:59.999999999+00:00",` +
			`"clock":"00:00:00.000000","id":"00000000-0000-0000-0000-000000000000","amount":"-1234567890123456789012345678.90","suit":"clubs",` +
			`"nothing":null,"counts":{},"last":null}`,
	}, rows)

	rows, err = read(want[10], as(2, iceberg.Timestamp), as(1, iceberg.TimestampNs))
	require.NoError(t, err)
	assert.Equal(t, []string{
		`{"last":"end","nanos":"1970-01-01T00:00:01.000000","local":"2017-11-16T22:31:08.123456000"}`,
		`{"last":null,"nanos":"1969-12-31T23:59:59.999999","local":"1969-12-31T23:59:59.999999000"}`,
	}, rows)

	_, err = read(as(0, iceberg.TimestampTzNs))
	assert.ErrorContains(t, err, `column "millis": the timestamp-millis 253402300799999 is out of`)
	_, err = projecttest.Stored(f)
	assert.ErrorContains(t, err, `column "either" is stored as an Avro union`)
	assert.True(t, fault.Is(err, fault.Unsupported))
}

func TestEscapedNamesAreRestored(t *testing.T) {
	f, err := open.OpenBytes(numbered(t, 1, 1, 1))
	require.NoError(t, err)
	assert.Equal(t, iceberg.Field{ID: 7, Name: "row #", Required: true, Type: iceberg.Type{Kind: iceberg.Long}}, f.Fields()[0])
}

func numbered(t testing.TB, rows, blockRows, textLength int) []byte {
	var data bytes.Buffer
	encoder, err := ocf.NewEncoder(`{"type": "record", "name": "r", "fields": [
		{"name": "row_x20_x23", "type": "long", "field-id": 7, "iceberg-field-name": "row #"},
		{"name": "text", "type": "string", "field-id": 8}]}`,
		&data, ocf.WithBlockLength(blockRows), ocf.WithSchemaMarshaler(ocf.FullSchemaMarshaler))
	require.NoError(t, err)
	for row := range int64(rows) {
		require.NoError(t, encoder.Encode(map[string]any{"row_x20_x23": row, "text": strings.Repeat("x", textLength)}))
	}
	require.NoError(t, encoder.Close())
	return data.Bytes()
}

type countingReader struct {
	io.ReaderAt
	reads int
}

func (c *countingReader) ReadAt(p []byte, offset int64) (int, error) {
	c.reads++
	return c.ReaderAt.ReadAt(p, offset)
}

func TestGroupsAreRunsOfBlocks(t *testing.T) {
	for _, c := range []struct{ rows, blockRows, textLength, groups int }{
		{10_000, 60, 1000, 3}, {100, 100, 100_000, 1}, {0, 1, 0, 0},
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			data := numbered(t, c.rows, c.blockRows, c.textLength)
			source := &countingReader{ReaderAt: bytes.NewReader(data)}
			f, err := Open(source, int64(len(data)), nil)
			require.NoError(t, err)
			assert.Len(t, f.Groups(), c.groups)
			batch, next := column.New(&iceberg.Type{Kind: iceberg.Struct, Fields: f.Fields()}), int64(0)
			require.NoError(t, projecttest.Scan(f, column.PickAll(f.Fields()), batch, func(int) error {
				require.LessOrEqual(t, len(batch.Children[1].Data), column.BatchBytes+c.textLength)
				for _, row := range batch.Children[0].Ints {
					require.Equal(t, next, row)
					next++
				}
				return nil
			}))
			assert.EqualValues(t, c.rows, next)
			assert.LessOrEqual(t, source.reads, 2+2*c.groups)
		})
	}
}

// A cut between blocks cannot be seen here: only the manifest's count shows it.
func TestDamageNeverGivesFewerRows(t *testing.T) {
	data := numbered(t, 3, 3, 4)
	header := bytes.Index(data, data[len(data)-16:]) + 16
	for at := range data {
		if _, err := open.OpenBytes(data[:at]); at != header {
			require.Error(t, err, "cut at %d", at)
		}
		for _, flip := range []byte{0x02, 0x55} {
			damaged := bytes.Clone(data)
			damaged[at] ^= flip
			if f, err := open.OpenBytes(damaged); err == nil {
				if rows, err := projecttest.Stored(f); err == nil {
					require.Len(t, rows, 3, "byte %d", at)
				}
			}
		}
	}
}

func BenchmarkRead(b *testing.B) {
	f, err := open.OpenBytes(numbered(b, 100_000, 2000, 20))
	require.NoError(b, err)
	projecttest.Benchmark(b, f)
}
