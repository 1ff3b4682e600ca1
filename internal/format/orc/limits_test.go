package orc

import (
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protowire"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/format/column"
	"bergfs/internal/memory"
	"bergfs/internal/testing/projecttest"
	"bergfs/internal/testing/testalloc"
)

const (
	// loweredLimit stands in for a limit that is reached only by holding that much.
	loweredLimit = 1 << 20
	// smallCost is what a refusal may allocate.
	smallCost = 16 << 20
)

func lowerLimits(f column.File, chunks int64) {
	f.(*file).limits = limits{footer: loweredLimit, held: loweredLimit, chunks: chunks}
}

func numberField[N ~int | ~uint64](tag protowire.Number, n N) []byte {
	return protowire.AppendVarint(protowire.AppendTag(nil, tag, protowire.VarintType), uint64(n))
}

func bytesField(tag protowire.Number, parts ...[]byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, tag, protowire.BytesType), slices.Concat(parts...))
}

func postscriptFor(footerLength int) []byte {
	const postscriptMagic = 8000
	postscript := slices.Concat(numberField(postscriptFooterLength, footerLength), numberField(postscriptCompression, codecZstd),
		numberField(postscriptBlockSize, loweredLimit), bytesField(postscriptMagic, []byte(magic)))
	return append(postscript, byte(len(postscript)))
}

func compressed(plain []byte) (chunks []byte) {
	for piece := range slices.Chunk(plain, loweredLimit) {
		chunk := zstd.EncodeTo(nil, piece)
		chunks = append(append(chunks, binary.LittleEndian.AppendUint32(nil, uint32(len(chunk))<<1)[:chunkHeaderBytes]...), chunk...)
	}
	return chunks
}

// repeated is a run of 130 equal numbers, in the first encoding of integers.
func repeated(n uint64) []byte { return binary.AppendUvarint([]byte{127, 0}, n) }

type storedColumn struct {
	name           string
	kind           kind
	dictionarySize int
	// streams are compressed.
	streams map[streamKind][]byte
	members []storedColumn
}

func structOf(members ...storedColumn) storedColumn {
	return storedColumn{kind: kindStruct, members: members}
}

func listOf(length uint64, item storedColumn) storedColumn {
	return storedColumn{kind: kindList, members: []storedColumn{item}, streams: map[streamKind][]byte{lengthStream: compressed(repeated(length))}}
}

type fileBuilder struct {
	types              [][]byte
	body, stripeFooter []byte
}

func (b *fileBuilder) add(c storedColumn) {
	index, stored, encoding := len(b.types), numberField(typeKind, c.kind), []byte(nil)
	b.types = append(b.types, nil)
	if c.dictionarySize > 0 {
		encoding = append(numberField(encodingKind, dictionaryEncoded), numberField(encodingDictionarySize, c.dictionarySize)...)
	}
	b.stripeFooter = append(b.stripeFooter, bytesField(stripeEncodings, encoding)...)
	for kind, data := range c.streams {
		b.body = append(b.body, data...)
		b.stripeFooter = append(b.stripeFooter,
			bytesField(stripeStreams, numberField(streamKindField, kind), numberField(streamColumn, index), numberField(streamLength, len(data)))...)
	}
	for _, member := range c.members {
		stored = slices.Concat(stored, numberField(typeSubtypes, len(b.types)), bytesField(typeFieldNames, []byte(member.name)))
		b.add(member)
	}
	b.types[index] = bytesField(footerTypes, stored)
}

// oneRow is a file whose stripe's footer ends with the chunks in extra.
func oneRow(extra []byte, columns ...storedColumn) testalloc.SparseFile {
	var b fileBuilder
	b.add(structOf(columns...))
	stripeFooter := append(compressed(b.stripeFooter), extra...)
	return withFooter(append(b.body, stripeFooter...), slices.Concat(b.types...), bytesField(footerStripes,
		numberField(stripeDataLength, len(b.body)), numberField(stripeFooterLength, len(stripeFooter)), numberField(stripeRows, 1)))
}

func withFooter(body []byte, fields ...[]byte) testalloc.SparseFile {
	footer := compressed(slices.Concat(fields...))
	return testalloc.SparseFile{Tail: slices.Concat(body, footer, postscriptFor(len(footer)))}
}

func tooMany(tag protowire.Number) []byte { return slices.Repeat(bytesField(tag), maxEntries+1) }

func readCost(source testalloc.SparseFile, lowered bool) (cost int, err error) {
	cost = testalloc.Bytes(func() {
		var f column.File
		if f, err = Open(source, source.Size(), nil); err != nil {
			return
		}
		if lowered {
			lowerLimits(f, 4*loweredLimit)
		}
		batch := column.New(&iceberg.Type{Kind: iceberg.Struct, Fields: f.Fields()})
		err = projecttest.Scan(f, column.PickAll(f.Fields()), batch, func(int) error { return nil })
	})
	return cost, err
}

func TestFilesPastALimitAreRefusedCheaply(t *testing.T) {
	zeros := compressed(make([]byte, loweredLimit))
	deep := structOf()
	for range maxDepth {
		deep = structOf(deep)
	}
	numbers := storedColumn{kind: kindDouble, streams: map[streamKind][]byte{dataStream: slices.Repeat(zeros, 40)}}
	text := func(length uint64) storedColumn {
		return storedColumn{kind: kindString, streams: map[streamKind][]byte{lengthStream: compressed(repeated(length)), dataStream: slices.Repeat(zeros, 40)}}
	}
	dictionary := func(size int, length uint64) storedColumn {
		return storedColumn{kind: kindString, dictionarySize: size, streams: map[streamKind][]byte{
			lengthStream: compressed(repeated(length)), dictionaryStream: zeros, dataStream: compressed(repeated(0)),
		}}
	}
	root := func(fields ...[]byte) []byte {
		return bytesField(footerTypes, numberField(typeKind, kindStruct), slices.Concat(fields...))
	}
	const rows, dictionaries, entries = "a few rows claim over ", "dictionaries claim over ", "more than 1048576 entries"
	for name, test := range map[string]struct {
		source  testalloc.SparseFile
		lowered bool
		kind    fault.Kind
		message string
	}{
		"stored footer":     {testalloc.SparseFile{Gap: maxFooterBytes + 1, Tail: postscriptFor(maxFooterBytes + 1)}, false, fault.TooLarge, "is over 64 MiB"},
		"inflated footer":   {oneRow(slices.Repeat(zeros, 40)), true, fault.TooLarge, "is over 1 MiB"},
		"stripes":           {withFooter(nil, root(), tooMany(footerStripes)), false, fault.TooLarge, entries},
		"types":             {withFooter(nil, root(), tooMany(footerTypes)), false, fault.TooLarge, entries},
		"names":             {withFooter(nil, root(tooMany(typeFieldNames))), false, fault.TooLarge, entries},
		"attributes":        {withFooter(nil, root(tooMany(typeAttributes))), false, fault.TooLarge, entries},
		"members":           {withFooter(nil, root(bytesField(typeSubtypes, make([]byte, maxEntries)))), false, fault.Damaged, "more members than"},
		"streams":           {oneRow(compressed(tooMany(stripeStreams))), false, fault.TooLarge, entries},
		"encodings":         {oneRow(compressed(tooMany(stripeEncodings))), false, fault.TooLarge, entries},
		"depth":             {oneRow(nil, deep), false, fault.Damaged, "more than 200 deep"},
		"string":            {oneRow(nil, text(maxHeldBytes+1)), false, fault.TooLarge, rows + "1024 MiB"},
		"length that wraps": {oneRow(nil, listOf(4, text(1<<62))), false, fault.TooLarge, rows + "1024 MiB"},
		"list":              {oneRow(nil, listOf(maxHeldBytes/slotBytes+1, numbers)), false, fault.TooLarge, rows + "1024 MiB"},
		"wide items":        {oneRow(nil, listOf(100_000, structOf(numbers, numbers))), true, fault.TooLarge, rows + "1 MiB"},
		"repeated entry":    {oneRow(nil, listOf(130, dictionary(1, loweredLimit/2))), true, fault.TooLarge, rows + "1 MiB"},
		"dictionary size":   {oneRow(nil, dictionary(maxHeldBytes/slotBytes+1, 0)), false, fault.TooLarge, dictionaries + "1024 MiB"},
		"dictionary text":   {oneRow(nil, dictionary(2, maxHeldBytes/2)), false, fault.TooLarge, dictionaries + "1024 MiB"},
		"many dictionaries": {oneRow(nil, slices.Repeat([]storedColumn{dictionary(1, loweredLimit/2)}, 40)...), true, fault.TooLarge, dictionaries + "1 MiB"},
		"open chunks":       {oneRow(nil, slices.Repeat([]storedColumn{numbers}, 40)...), true, fault.TooLarge, "all columns claim over 4 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			cost, err := readCost(test.source, test.lowered)
			assert.Less(t, cost, smallCost)
			assert.ErrorContains(t, err, test.message)
			assert.Equal(t, test.kind, fault.KindOf(err))
		})
	}
}

func TestTooManyStatisticsAreIgnored(t *testing.T) {
	for count, stripes := range map[int]int{1: 1, maxStatistics + 1: 0} {
		data := compressed(bytesField(metadataStripes, slices.Repeat(bytesField(stripeColumnStats), count)))
		f := &file{footers: new(memory.Meter), size: int64(len(data)), tail: data, stripes: make([]stripe, 1), limits: limits{footer: maxFooterBytes}}
		f.compression = compression{codecZstd, loweredLimit}
		assert.Equal(t, stripes, len(f.readStatistics(span{0, f.size})))
	}
}

func TestALongNameIsNotCopiedForEachMember(t *testing.T) {
	wide := structOf(slices.Repeat([]storedColumn{structOf()}, 500)...)
	wide.name = strings.Repeat("n", 100_000)
	cost, err := readCost(oneRow(nil, wide), false)
	require.NoError(t, err)
	assert.Less(t, cost, smallCost)
}

func TestTextIsChargedAndRefusedByItsLengths(t *testing.T) {
	const columns, valueBytes = 20, 3 * loweredLimit
	text := storedColumn{kind: kindString, streams: map[streamKind][]byte{
		lengthStream: compressed(repeated(valueBytes)),
		dataStream:   compressed(make([]byte, valueBytes)),
	}}
	source := oneRow(nil, slices.Repeat([]storedColumn{text}, columns)...)

	peak, err := projecttest.ReadWithin(t, Open, source, source.Size(), 1<<30)
	require.NoError(t, err)
	assert.Greater(t, peak, int64(columns*valueBytes))

	cost := testalloc.Bytes(func() { _, err = projecttest.ReadWithin(t, Open, source, source.Size(), (columns-1)*valueBytes) })
	require.ErrorIs(t, err, memory.ErrOverLimit)
	assert.Less(t, cost, valueBytes)
}
