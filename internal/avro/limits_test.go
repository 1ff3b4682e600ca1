package avro

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// smallCost is what a file of a few kilobytes may make the reader allocate.
const smallCost = 32 << 20

func oneRecord(schema string, record ...[]byte) []byte {
	return rawFile(schema, "null", rawBlock(1, slices.Concat(record...)))
}

func nestedArrays(depth int) string {
	return strings.Repeat(`{"type":"array","items":`, depth) + `"int"` + strings.Repeat("}", depth)
}

// zstdZeros is a frame of runs of 128 KiB, four bytes each, that does not tell its size.
func zstdZeros(size int) []byte {
	frame := append([]byte("\x28\xb5\x2f\xfd\x00\x38"), bytes.Repeat([]byte{0x02, 0x00, 0x10, 0}, size>>17)...)
	frame[len(frame)-4] |= 1
	return frame
}

func TestHostileFilesAreRefusedCheaply(t *testing.T) {
	const (
		longArray = `{"type":"array","items":"long"}`
		nullArray = `{"type":"array","items":"null"}`
		longMap   = `{"type":"map","values":"long"}`
	)
	header := func(rest ...[]byte) []byte { return append([]byte(magic), slices.Concat(rest...)...) }
	for name, file := range map[string][]byte{
		// GO-2026-5046: loops that trust a count, and go on after an error.
		"array count":         oneRecord(longArray, longs(math.MaxInt64)),
		"map count":           oneRecord(longMap, longs(math.MaxInt64)),
		"count of nulls":      oneRecord(nullArray, longs(1<<40, 0)),
		"many runs of nulls":  oneRecord(nullArray, bytes.Repeat(longs(1<<20), 1000), longs(0)),
		"nested counts":       oneRecord(`{"type":"array","items":`+nullArray+`}`, longs(1000), bytes.Repeat(longs(1<<20, 0), 1000), longs(0)),
		"records in a block":  rawFile(`"null"`, "null", rawBlock(1<<28, nil)),
		"records beyond ints": rawFile(`"null"`, "null", rawBlock(math.MaxInt64, nil)),

		// GO-2026-5047: counts and sizes that wrap.
		"smallest count":        oneRecord(longArray, longs(math.MinInt64, 0, 0)),
		"counts that wrap":      oneRecord(nullArray, longs(math.MaxInt64, math.MaxInt64, 2, 0)),
		"negative run size":     oneRecord(longArray, longs(-1, -5, 1, 0)),
		"huge run size":         oneRecord(longArray, longs(-1, math.MaxInt64, 1, 0)),
		"negative block size":   rawFile(`"long"`, "null", longs(1, -1), []byte(testSync)),
		"huge block size":       rawFile(`"long"`, "null", longs(1, math.MaxInt64), []byte(testSync)),
		"negative record count": rawFile(`"long"`, "null", rawBlock(-1, nil)),
		"negative length":       oneRecord(`"bytes"`, longs(-1)),
		"length above 32 bits":  oneRecord(`"bytes"`, longs(1<<32+1), []byte("x")),
		"endless varint":        oneRecord(`"long"`, bytes.Repeat([]byte{0xff}, 11), longs(0)),
		"union index":           oneRecord(`["null","long"]`, longs(2)),
		"negative union index":  oneRecord(`["null","long"]`, longs(-1)),
		"huge fixed":            oneRecord(`{"type":"fixed","name":"f","size":1000000000}`),

		// GO-2026-5048: maps without a limit, the header among them.
		"header count":      header(longs(1 << 40)),
		"header keys":       header(longs(maxHeaderKeys+1), make([]byte, 2*maxHeaderKeys+3), []byte(testSync)),
		"header runs":       header(bytes.Repeat(longs(1, 0, 0), maxHeaderKeys+1), longs(0), []byte(testSync)),
		"header value size": header(longs(1), sized("k"), longs(1<<40)),

		"snappy size": rawFile(`"long"`, "snappy", rawBlock(1, append(binary.AppendUvarint(nil, 400<<20), "01234567"...))),
		"zstd size":   rawFile(`"long"`, "zstandard", rawBlock(1, []byte("\x28\xb5\x2f\xfd\x80\x38\x00\x00\x00\x19\x01\x00\x00"))),
		"zstd bomb":   rawFile(`"long"`, "zstandard", rawBlock(1, zstdZeros(maxBlockBytes+1<<20))),

		"recursive schema":  rawFile(`{"type":"record","name":"r","fields":[{"name":"next","type":["null","r"]}]}`, "null"),
		"deep schema":       rawFile(nestedArrays(maxDepth+1), "null"),
		"very deep schema":  rawFile(nestedArrays(9000), "null"),
		"too deep for JSON": rawFile(strings.Repeat("[", 100_000)+strings.Repeat("]", 100_000), "null"),
		"exploding schema":  rawFile(doublingSchema(60, ""), "null"),
	} {
		t.Run(name, func(t *testing.T) {
			var err error
			assert.Less(t, allocatedBy(t, func() { _, err = skipFile(file) }), smallCost)
			assert.Error(t, err)
		})
	}
}

// These files are legal, so reading them is as good as refusing them.
func TestSmallFilesCostLittle(t *testing.T) {
	for name, file := range map[string][]byte{
		"default of a huge fixed": rawFile(`{"type":"record","name":"r","fields":[
			{"name":"f","default":"","type":{"type":"fixed","name":"f","size":100000000}}]}`, "null"),
		"defaults that double":   rawFile(doublingSchema(40, `,"default":{}`), "null"),
		"wide empty records":     rawFile(doublingSchema(14, ""), "null", rawBlock(1<<20, nil)),
		"wide empty items":       oneRecord(`{"type":"array","items":`+doublingSchema(14, "")+`}`, longs(1<<20, 0)),
		"deepest schema allowed": oneRecord(nestedArrays(maxDepth), longs(0)),
	} {
		t.Run(name, func(t *testing.T) {
			assert.Less(t, allocatedBy(t, func() { _, _ = skipFile(file) }), smallCost)
		})
	}
}
