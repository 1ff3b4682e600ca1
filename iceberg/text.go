package iceberg

import (
	"bytes"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"

	"bergfs/internal/plaintext"
)

// MaxMetadataBytes bounds a metadata file, stored or unzipped. A table with
// 100,000 snapshots takes under 100 MiB.
const MaxMetadataBytes = 512 << 20

// PlainText undoes what compression and editors do to a metadata file or a
// version hint: gzip, a byte order mark, UTF-16, and space around the text.
func PlainText(stored []byte) ([]byte, error) {
	if !bytes.HasPrefix(stored, []byte{0x1f, 0x8b}) {
		return plaintext.Decode(stored), nil
	}
	unzipped, err := gunzip(stored)
	if err != nil {
		return nil, fmt.Errorf("it cannot be unzipped (gzip): %w", err)
	}
	return plaintext.Decode(unzipped), nil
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
