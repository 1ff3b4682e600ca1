package rows

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"bergfs/iceberg"
	"bergfs/internal/fault"
)

const (
	vectorMagic = "\xd1\xd3\x39\x64"
	// A vector is its length, the magic, a bitmap and a checksum.
	vectorFrame = 4 + len(vectorMagic) + crc32.Size
	// maxVectorBytes holds any set of positions in a file of two billion rows.
	maxVectorBytes = 256 << 20
)

// readVector reads a deletion vector where the manifest says it is. It needs no
// Puffin footer, which some writers leave out.
func (q *query) readVector(ctx context.Context, entry *iceberg.Entry) (*roaring64.Bitmap, error) {
	file, err := q.openStored(ctx, entry)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	offset, length := entry.Deletes.Offset, entry.Deletes.Length
	blame := func(err error) error {
		return q.Files.Blame(entry, fmt.Errorf("the deletion vector at byte %d: %w", offset, err))
	}
	if offset < 0 || length < 0 || length > min(maxVectorBytes, file.Size()-offset) {
		return nil, blame(fmt.Errorf("its %d bytes are past the file's end at %d, or over %d MiB", length, file.Size(), maxVectorBytes>>20))
	}
	blob := make([]byte, length)
	if n, err := file.ReadAt(ctx, blob, offset); n < len(blob) {
		return nil, blame(err)
	}
	positions, err := decodeVector(blob)
	if err != nil {
		return nil, blame(err)
	}
	return positions, nil
}

func decodeVector(blob []byte) (_ *roaring64.Bitmap, err error) {
	defer fault.Recover(&err)
	if len(blob) < vectorFrame || int(binary.BigEndian.Uint32(blob)) != len(blob)-4-crc32.Size {
		return nil, errors.New("its length is not what the manifest says")
	}
	body, checksum := blob[4:len(blob)-crc32.Size], blob[len(blob)-crc32.Size:]
	bitmap, ok := bytes.CutPrefix(body, []byte(vectorMagic))
	if !ok {
		return nil, errors.New("it does not start as one")
	}
	if crc32.ChecksumIEEE(body) != binary.BigEndian.Uint32(checksum) {
		return nil, errors.New("its checksum is wrong")
	}
	// The library allocates for the count of 32-bit bitmaps before it reads any.
	const countBytes, smallestBitmap = 8, 12
	if len(bitmap) < countBytes || binary.LittleEndian.Uint64(bitmap) > uint64(len(bitmap)/smallestBitmap) {
		return nil, errors.New("it claims more bitmaps than it holds")
	}
	stored := roaring64.New()
	if _, err := stored.ReadFrom(bytes.NewReader(bitmap)); err != nil {
		return nil, err
	}
	return stored, stored.Validate()
}
