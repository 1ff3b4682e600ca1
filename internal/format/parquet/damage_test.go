package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/format/column"
	"bergfs/internal/testing/testalloc"
)

func withFooter(pages, footer []byte) []byte {
	return slices.Concat(pages, footer, binary.LittleEndian.AppendUint32(nil, uint32(len(footer))), []byte(magic))
}

func edited(t *testing.T, data []byte, edit func(*format.FileMetaData)) []byte {
	var metadata format.FileMetaData
	pagesEnd := open(t, data).pagesEnd
	require.NoError(t, thrift.Unmarshal(new(thrift.CompactProtocol), data[pagesEnd:len(data)-trailerSize], &metadata))
	edit(&metadata)
	footer, err := thrift.Marshal(new(thrift.CompactProtocol), &metadata)
	require.NoError(t, err)
	return withFooter(data[:pagesEnd], footer)
}

func readError(data []byte) error {
	f, err := Open(bytes.NewReader(data), int64(len(data)), nil)
	if err != nil {
		return err
	}
	return scan(f, column.PickAll(f.Fields()), func(*column.Vector) error { return nil })
}

func TestWrongRowCounts(t *testing.T) {
	for rows, want := range map[int64]error{0: errMoreRows, 777: errMoreRows, 2099: errMoreRows, 2101: errFewerRows, 1 << 60: errFewerRows} {
		f := open(t, edited(t, fixture(t, "encodings-dictionary.parquet"), func(m *format.FileMetaData) {
			m.NumRows, m.RowGroups[0].NumRows = rows, rows
		}))
		all := column.PickAll(f.Fields())
		for _, picks := range [][]column.Pick{nil, all, all[indexOf(f, "lists"):][:1]} {
			assert.ErrorIs(t, scan(f, picks, func(*column.Vector) error { return nil }), want, rows)
		}
	}
}

func TestBadFiles(t *testing.T) {
	good := fixture(t, "encodings-dictionary.parquet")
	edit := func(edit func(*format.FileMetaData)) []byte { return edited(t, good, edit) }
	flipped := slices.Clone(good)
	flipped[open(t, good).groups[0].chunks[1].start-1] ^= 1
	hugePage := dataPageHeader{InflatedSize: math.MaxInt32, Size: 1}
	hugeHeader, err := thrift.Marshal(new(thrift.CompactProtocol), &hugePage)
	require.NoError(t, err)
	huge := slices.Concat(good[:4], hugeHeader, good[4+len(hugeHeader):])

	for _, test := range []struct {
		data    []byte
		kind    fault.Kind
		message string
	}{
		{nil, fault.Damaged, "too few"},
		{good[:len(good)-1], fault.Damaged, "cut short"},
		{[]byte("PAR1....\xff\xff\xff\xffPAR1"), fault.Damaged, "claims"},
		{[]byte("PARE....\x00\x00\x00\x00PARE"), fault.Unsupported, "encrypted"},
		{edit(func(m *format.FileMetaData) { m.EncryptionAlgorithm.Value = &format.AesGcmV1{} }), fault.Unsupported, "encrypted"},
		{edit(func(m *format.FileMetaData) { m.RowGroups[0].Columns[1].MetaData.Codec = 99 }), fault.Unsupported, "codec 99"},
		{edit(func(m *format.FileMetaData) { m.RowGroups[0].Columns[1].MetaData.Codec = format.LZO }), fault.Damaged, "LZO page"},
		{edit(func(m *format.FileMetaData) { m.RowGroups[0].Columns[1].MetaData.Codec = format.Gzip }), fault.Damaged, "GZIP page"},
		{edit(func(m *format.FileMetaData) { m.RowGroups[0].Columns[1].MetaData.TotalCompressedSize = math.MaxInt64 }), fault.Damaged, "outside"},
		{edit(func(m *format.FileMetaData) { m.RowGroups[0].Columns[1].MetaData.TotalCompressedSize-- }), fault.Damaged, "past the end"},
		{edit(func(m *format.FileMetaData) { m.RowGroups[0].Columns = m.RowGroups[0].Columns[1:] }), fault.Damaged, "the schema has"},
		{edit(func(m *format.FileMetaData) { m.RowGroups = nil }), fault.Damaged, "no row groups for its 2100 rows"},
		{edit(func(m *format.FileMetaData) { m.Schema[0].NumChildren.V = math.MaxInt32 }), fault.Damaged, "ends early"},
		{edit(func(m *format.FileMetaData) { m.Schema[1].LogicalType.Value = &format.DecimalType{Precision: 9} }), fault.Unsupported, "BOOLEAN (DECIMAL"},
		{withFooter([]byte(magic), []byte("\x49\xfc\xff\xff\xff\xff\x07\x00\x00")), fault.Damaged, "footer"},
		{withFooter([]byte(magic), bytes.Repeat([]byte{0xfc}, 100_000)), fault.Damaged, "not valid Thrift"},
		{flipped, fault.Damaged, "checksum"},
		{huge, fault.Damaged, "claims 2147483647 bytes"},
		{edited(t, huge, func(m *format.FileMetaData) { m.RowGroups[0].Columns[0].MetaData.TotalUncompressedSize = 1 << 40 }), fault.TooLarge, "512 MiB"},
	} {
		err := readError(test.data)
		assert.ErrorContains(t, err, test.message)
		assert.True(t, fault.Is(err, test.kind), "%v", err)
	}
}

type failingReader struct {
	io.ReaderAt
	err error
}

func (f *failingReader) ReadAt(data []byte, offset int64) (int, error) {
	if f.err != nil {
		return 0, f.err
	}
	return f.ReaderAt.ReadAt(data, offset)
}

func TestFailedReadIsNotTheEnd(t *testing.T) {
	schema := parseSchemaJSON(t, `{"id":1,"name":"n","type":"long"}`)
	data := write(t, schema, randomRows(schema, 1, 400_000))
	for _, cause := range []error{io.EOF, fault.Unavailable.Errorf("connection lost: %w", io.EOF), fault.Denied.Errorf("refused")} {
		source := &failingReader{ReaderAt: bytes.NewReader(data)}
		f, err := Open(source, int64(len(data)), nil)
		require.NoError(t, err)
		source.err = cause
		_, err = readRows(f, column.PickAll(f.Fields()))
		assert.True(t, fault.Is(err, fault.KindOf(cause)), "%v", err)
	}
}

// checkShape finds vectors that break the contract of package column.
func checkShape(v *column.Vector) error {
	slots, childRows := len(v.Ints)+len(v.Floats)+len(v.Decimals)+len(v.Offsets)-1, v.Len
	switch kind := v.Type.Kind; {
	case kind == iceberg.Struct || kind == iceberg.Unknown:
		slots += v.Len
	case kind.IsNested():
		childRows = v.Offsets[len(v.Offsets)-1]
	case v.Offsets[len(v.Offsets)-1] != len(v.Data):
		return errors.New("stray bytes")
	}
	if slots != v.Len || len(v.Nulls) != 0 && len(v.Nulls) != v.Len || !slices.IsSorted(v.Offsets) {
		return fmt.Errorf("%s has %d rows, %d slots and %d null flags", v.Type, v.Len, slots, len(v.Nulls))
	}
	for _, child := range v.Children {
		if child.Len != childRows {
			return fmt.Errorf("%s has a child of the wrong length", v.Type)
		}
		if err := checkShape(child); err != nil {
			return err
		}
	}
	return nil
}

// survive reads anything, and demands well-formed batches or an orderly error.
func survive(t *testing.T, data []byte) {
	f, err := Open(bytes.NewReader(data), int64(len(data)), nil)
	if err == nil {
		lowerLimits(f, 2*column.BatchBytes)
		Portable(f)
		for group := range f.Groups() {
			for i := range f.Fields() {
				f.Range(group, []int{i})
			}
		}
		batches := 0
		err = scan(f, column.PickAll(f.Fields()), func(batch *column.Vector) error {
			require.NoError(t, checkShape(batch))
			require.True(t, batch.Len > 0 && batch.Len <= column.BatchRows)
			if batches++; batches > 10 {
				return errors.New("enough")
			}
			return nil
		})
	}
	if panicked, ok := errors.AsType[*fault.Panic](err); ok {
		t.Fatalf("%v\n%s", panicked, panicked.Stack)
	}
}

func TestRandomDamage(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, name := range answeredFixtures {
		good := fixture(t, name)
		survive(t, good)
		for range 200 {
			data := slices.Clone(good)
			data[random.IntN(len(data))] = byte(random.Uint32())
			survive(t, data)
		}
	}
}

func FuzzFile(f *testing.F) {
	for _, name := range []string{"arrow-zone", "shapes-v1", "shapes-v2", "spark_legacy", "types", "variant-whole"} {
		f.Add(fixture(f, name+".parquet"))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		require.Less(t, testalloc.Bytes(func() { survive(t, data) }), testalloc.Allowance(data))
	})
}

// FuzzValues reaches the decoders, which compression and checksums hide from FuzzFile.
func FuzzValues(f *testing.F) {
	for encoding := range uint8(10) {
		for kind := range uint8(8) {
			f.Add(encoding, kind, []byte{8, 1, 3, 2, 0, 1, 0, 8, 1, 3, 2, 0, 1, 0, 'a', 'b', 'c', 'd'})
		}
	}
	f.Fuzz(func(t *testing.T, encoding, kind uint8, page []byte) {
		require.Less(t, testalloc.Bytes(func() { decodeSome(t, encoding, kind, page) }), testalloc.Allowance(page))
	})
}

func decodeSome(t *testing.T, encoding, kind uint8, page []byte) {
	p, typ := primitiveOf(&element{Type: thrift.New(format.Type(kind % 8)), Length: thrift.New[int32](3)})
	if kind&8 != 0 && p.physical >= format.ByteArray {
		p.kind, typ.Kind = iceberg.Decimal, iceberg.Decimal
	}
	d, v := values{converter: newConverter(p, false)}, column.New(&typ)
	defer d.close()
	page = append(padded(len(page))[:0], page...)
	_ = d.loadDictionary(&pageHeader{count: 2}, page, &pages{memory: new(newBudget(nil)), readSize: minReadSize})
	err := d.reset(format.Encoding(encoding), page, 1000)
	for n := 1; n < 500 && err == nil; n *= 3 {
		if err = d.append(v, n); err == nil {
			v.Len += n
			require.NoError(t, checkShape(v))
		}
	}
}
