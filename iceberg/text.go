package iceberg

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"unicode/utf16"

	"github.com/klauspost/compress/gzip"
)

// MaxMetadataBytes bounds a metadata file, stored or unzipped. A table with
// 100,000 snapshots takes under 100 MiB.
const MaxMetadataBytes = 512 << 20

// PlainText undoes what compression and editors do to a metadata file or a
// version hint: gzip, a byte order mark, UTF-16, and space around the text.
func PlainText(stored []byte) ([]byte, error) {
	if bytes.HasPrefix(stored, []byte{0x1f, 0x8b}) {
		var err error
		if stored, err = gunzip(stored); err != nil {
			return nil, fmt.Errorf("it cannot be unzipped (gzip): %w", err)
		}
	}
	switch {
	case bytes.HasPrefix(stored, []byte{0xff, 0xfe}):
		stored = fromUTF16(stored, binary.LittleEndian)
	case bytes.HasPrefix(stored, []byte{0xfe, 0xff}):
		stored = fromUTF16(stored, binary.BigEndian)
	}
	const endOfFileMark, noBreakSpace, byteOrderMark = "\x1a", "\u00a0", "\ufeff"
	return bytes.Trim(stored, " \t\r\n"+endOfFileMark+noBreakSpace+byteOrderMark), nil
}

func gunzip(stored []byte) ([]byte, error) {
	// Measure first, so that a bomb is refused without being held.
	reader, err := gzip.NewReader(bytes.NewReader(stored))
	if err != nil {
		return nil, err
	}
	size, err := io.Copy(io.Discard, io.LimitReader(reader, MaxMetadataBytes+1))
	if err != nil {
		return nil, err
	}
	if size > MaxMetadataBytes {
		return nil, fmt.Errorf("it unzips to over %d MiB", MaxMetadataBytes>>20)
	}
	if err := reader.Reset(bytes.NewReader(stored)); err != nil {
		return nil, err
	}
	plain := make([]byte, size)
	_, err = io.ReadFull(reader, plain)
	return plain, err
}

func fromUTF16(data []byte, order binary.ByteOrder) []byte {
	units := make([]uint16, len(data)/2)
	for i := range units {
		units[i] = order.Uint16(data[2*i:])
	}
	return []byte(string(utf16.Decode(units)))
}
