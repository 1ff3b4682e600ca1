package rows

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/RoaringBitmap/roaring/v2"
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
func readVector(ctx context.Context, files *fileOpener, entry *iceberg.Entry) (*roaring64.Bitmap, error) {
	file, err := files.openStored(ctx, entry)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	offset := entry.Deletes.Offset
	length := entry.Deletes.Length
	blame := func(err error) error {
		return files.blame(entry, fmt.Errorf("the deletion vector at byte %d: %w", offset, explainEncrypted(ctx, entry, err)))
	}
	if offset < 0 || length < 0 || length > min(maxVectorBytes, file.Size()-offset) {
		return nil, blame(fmt.Errorf("its %d bytes are past the file's end at %d, or over %d MiB", length, file.Size(), maxVectorBytes>>20))
	}
	blob := make([]byte, length)
	n, err := file.ReadAt(ctx, blob, offset)
	if n < len(blob) {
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
	body := blob[4 : len(blob)-crc32.Size]
	checksum := blob[len(blob)-crc32.Size:]
	bitmap, ok := bytes.CutPrefix(body, []byte(vectorMagic))
	if !ok {
		return nil, errors.New("it does not start as one")
	}
	if crc32.ChecksumIEEE(body) != binary.BigEndian.Uint32(checksum) {
		return nil, errors.New("its checksum is wrong")
	}
	return decodeBitmaps(bitmap)
}

// decodeBitmaps reads the portable 64-bit format: a 32-bit bitmap for each value of
// the upper half. The library's own reader trusts their count, and keeps the empty
// ones that Java writes, which its other functions do not expect. So it is given
// only those that have been checked.
func decodeBitmaps(data []byte) (*roaring64.Bitmap, error) {
	const countBytes, upperBytes = 8, 4
	if len(data) < countBytes {
		return nil, errors.New("it holds no bitmap")
	}
	checked := make([]byte, countBytes, len(data))
	kept := uint64(0)
	rest := data[countBytes:]
	previous := int64(-1)
	for range binary.LittleEndian.Uint64(data) {
		if len(rest) < upperBytes || int64(binary.LittleEndian.Uint32(rest)) <= previous {
			return nil, errors.New("its bitmaps are cut short, or out of order")
		}
		previous = int64(binary.LittleEndian.Uint32(rest))
		lower := roaring.New()
		size, err := lower.FromBuffer(rest[upperBytes:])
		if err == nil {
			err = lower.Validate()
		}
		if err != nil {
			return nil, fmt.Errorf("a bitmap is malformed: %w", err)
		}
		if !lower.IsEmpty() {
			checked = append(checked, rest[:upperBytes+size]...)
			kept++
		}
		rest = rest[upperBytes+size:]
	}
	binary.LittleEndian.PutUint64(checked, kept)
	positions := roaring64.New()
	_, err := positions.ReadFrom(bytes.NewReader(checked))
	return positions, err
}
