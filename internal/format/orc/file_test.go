package orc

import (
	"bytes"
	"compress/gzip"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/format/column"
	"bergfs/internal/rows/project"
	"bergfs/internal/testing/projecttest"
)

func fixture(t testing.TB, name string) column.File {
	f, err := open.OpenBytes(projecttest.ReadFile(t, "testdata/"+name+".orc"))
	require.NoError(t, err)
	return f
}

// values spells one column of a file that has no ids.
func values(t *testing.T, f column.File, index int, want iceberg.Type) (string, error) {
	rows, err := projecttest.Projected(t, f, []iceberg.Field{{ID: index + 1, Type: want}}, project.Origin{})
	for i, row := range rows {
		rows[i] = strings.Trim(row[len(`{"":`):len(row)-1], `"`)
	}
	return strings.Join(rows, "|"), err
}

func TestFilesFromTheCppWriter(t *testing.T) {
	unzipped, err := gzip.NewReader(bytes.NewReader(projecttest.ReadFile(t, "testdata/arrow.jsonl.gz")))
	require.NoError(t, err)
	text, err := io.ReadAll(unzipped)
	require.NoError(t, err)
	want := projecttest.Canonical(t, bytes.Split(bytes.TrimSpace(text), []byte("\n")))
	for name, stripes := range map[string]int{"arrow_v1": 1, "arrow_v2": 3} {
		f := fixture(t, name)
		assert.Len(t, f.Groups(), stripes)
		rows, err := projecttest.Stored(f)
		require.NoError(t, err)
		require.Equal(t, want, projecttest.Canonical(t, rows), name)
		for i, field := range f.Fields() {
			if !field.Type.Kind.IsNested() {
				_, err := values(t, f, i, field.Type) // checks the ranges
				require.NoError(t, err)
			}
		}
	}
}

func TestRanges(t *testing.T) {
	between := func(lower, upper iceberg.Value) iceberg.Range {
		return iceberg.Range{Lower: lower, Upper: upper, NoNulls: true, NoNaNs: true}
	}
	arrow, labelled, hive := fixture(t, "arrow_v2"), fixture(t, "iceberg"), fixture(t, "hive")
	assert.Equal(t, between(iceberg.IntValue(200), iceberg.IntValue(399)), arrow.Range(1, []int{0}))
	assert.Equal(t, iceberg.Range{OnlyNulls: true}, arrow.Range(1, []int{14}))
	assert.False(t, arrow.Range(1, []int{12, 0}).NoNulls)
	assert.Equal(t, between(iceberg.BytesValue("aa"), iceberg.BytesValue("ab")), labelled.Range(0, []int{4}))
	assert.Equal(t, between(iceberg.FloatValue(-0.5), iceberg.FloatValue(0.5)), labelled.Range(0, []int{5}))
	for index, why := range map[int]string{0: "a local zone", 1: "Julian days", 2: "padding", 5: "a NaN"} {
		assert.Equal(t, iceberg.Range{NoNulls: true}, hive.Range(0, []int{index}), why)
	}
}

func TestAFileAsHiveWritesIt(t *testing.T) {
	f := fixture(t, "hive")
	for index, want := range map[int]string{
		0: "2021-07-01T12:00:00.123456|2021-01-01T12:00:00.000000|1969-12-31T15:59:58.500000|1950-06-01T00:00:00.000001|" +
			"1850-01-01T00:00:00.000000|1582-10-04T23:00:00.000000|1000-02-28T01:02:03.000000|0001-01-01T00:00:00.000000",
		1: "2021-07-01|2021-01-01|1969-12-31|1950-06-01|1850-01-01|1582-10-04|1000-02-28|0001-01-01",
		2: "|| a| ab| abc||| a",
		3: "1.000|1.500|-1.250|0.000|100.000|-9999999999999999999999999.500|0.001|12345678901234567890.000",
		5: "0.0|1.0|2.0|NaN|4.0|5.0|6.0|7.0",
	} {
		got, err := values(t, f, index, f.Fields()[index].Type)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	_, err := values(t, f, 0, iceberg.Type{Kind: iceberg.TimestampNs})
	assert.ErrorContains(t, err, `column "at": the timestamp 1582-10-04T23:00:00Z is out of`)
	_, err = projecttest.Stored(f)
	assert.ErrorContains(t, err, `column "either": an ORC union`)
	assert.True(t, fault.Is(err, fault.Unsupported))
}

func TestAFileAsIcebergWritesIt(t *testing.T) {
	f := fixture(t, "iceberg")
	assert.Equal(t, "struct<day: date, nanos: timestamptz_ns, pair: fixed[2], shape: geometry, name: string, size: double>",
		iceberg.Type{Kind: iceberg.Struct, Fields: f.Fields()}.String())
	rows, err := projecttest.Projected(t, f, f.Fields()[:4], project.Origin{})
	require.NoError(t, err)
	assert.Equal(t, []string{
		`{"day":"0001-01-01","nanos":"1969-12-31T23:59:58.999999999+00:00","pair":"6161","shape":"6161"}`,
		`{"day":"2024-02-29","nanos":"2262-04-11T23:47:16.854775807+00:00","pair":"6162","shape":"6162"}`,
	}, rows)
}

func TestUnsupportedFeaturesAreNamed(t *testing.T) {
	_, err := open.OpenBytes(projecttest.ReadFile(t, "testdata/encrypted.orc"))
	assert.ErrorContains(t, err, "encryption")
	assert.True(t, fault.Is(err, fault.Unsupported))

	_, err = newCompression(7, 0)
	assert.ErrorContains(t, err, "codec number 7")
	assert.True(t, fault.Is(err, fault.Unsupported))
}

func TestZoneNames(t *testing.T) {
	for name, want := range map[string]int{"": 0, "GMT-03:30": -12600, "+08:00": 28800, "GMT+8": 28800, "PST": -28800, "Asia/Kolkata": 19800} {
		location, err := findLocation(name)
		require.NoError(t, err)
		_, offset := time.Unix(0, 0).In(location).Zone()
		assert.Equal(t, want, offset, name)
	}
	for _, name := range []string{"Local", "Mars/Olympus"} {
		_, err := findLocation(name)
		assert.ErrorContains(t, err, name)
	}
}

func TestWideRowsMakeShortBatches(t *testing.T) {
	f := fixture(t, "wide_rows")
	batch, total := column.New(&iceberg.Type{Kind: iceberg.Struct, Fields: f.Fields()}), 0
	require.NoError(t, projecttest.Scan(f, column.PickAll(f.Fields()), batch, func(int) error {
		assert.Less(t, len(batch.Children[0].Data), 3*column.BatchBytes)
		total += len(batch.Children[0].Data)
		return nil
	}))
	assert.Equal(t, 1000*100_000, total)
}

type countingReader struct {
	io.ReaderAt
	reads int
	err   error
}

func (c *countingReader) ReadAt(p []byte, offset int64) (int, error) {
	if c.reads++; c.err != nil {
		return 0, c.err
	}
	return c.ReaderAt.ReadAt(p, offset)
}

func TestReadsAreFew(t *testing.T) {
	data := projecttest.ReadFile(t, "testdata/arrow_v2.orc")
	source := &countingReader{ReaderAt: bytes.NewReader(data)}
	f, err := Open(source, int64(len(data)), nil)
	require.NoError(t, err)
	_, err = projecttest.Stored(f)
	require.NoError(t, err)
	assert.Equal(t, 1, source.reads, "a small file")

	f.(*file).tail, source.reads = nil, 0
	_, err = projecttest.Stored(f)
	require.NoError(t, err)
	assert.Equal(t, 2*len(f.Groups()), source.reads, "a footer and the streams of each stripe")

	source.err = fault.Unavailable.Errorf("the store is down")
	_, err = projecttest.Stored(f)
	assert.True(t, fault.Is(err, fault.Unavailable))
	source.err = io.EOF
	_, err = projecttest.Stored(f)
	assert.ErrorIs(t, err, io.ErrUnexpectedEOF)
}

func TestDamageNeverGivesFewerRows(t *testing.T) {
	data := projecttest.ReadFile(t, "testdata/iceberg.orc")
	for at := range data {
		_, err := open.OpenBytes(data[:at])
		require.Error(t, err, "cut at %d", at)
		damaged := bytes.Clone(data)
		damaged[at] ^= 0x55
		if f, err := open.OpenBytes(damaged); err == nil {
			if rows, err := projecttest.Stored(f); err == nil {
				require.Len(t, rows, 2, "byte %d", at)
			}
		}
	}
}
