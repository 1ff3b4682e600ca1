package parquet

import (
	"errors"
	"math/bits"

	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/format"
)

var errLevel = errors.New("a page has a level that its column cannot have")

// cutLevels splits count levels off a page of version 1, in the hybrid encoding.
func cutLevels(page []byte, encoding format.Encoding, count int, highest uint8) (levels, rest []byte, err error) {
	switch {
	case highest == 0:
		return nil, page, nil
	case encoding == format.RLE:
		return cutSized(page)
	case encoding == format.BitPacked:
		return cutBitPackedLevels(page, count, bits.Len8(highest))
	}
	return nil, nil, unsupportedEncoding(encoding, "levels")
}

// cutBitPackedLevels converts the deprecated encoding, which packs from the high bit
// down, to the hybrid one.
func cutBitPackedLevels(page []byte, count, width int) (levels, rest []byte, err error) {
	size := (count*width + 7) / 8
	if size > len(page) {
		return nil, nil, errPageShort
	}
	if count > maxPageSize {
		return nil, nil, tooLarge("a page", maxPageSize)
	}
	values := make([]uint8, count)
	for bit := range count * width {
		values[bit/width] = values[bit/width]<<1 | page[bit/8]>>(7-bit%8)&1
	}
	levels, err = (&rle.Encoding{BitWidth: width}).EncodeLevels(nil, values)
	return append(padded(len(levels))[:0], levels...), page[size:], err
}

func (l *leafReader) checkLevels(defs, reps []uint8) error {
	if fillsWidth := l.maxDef&(l.maxDef+1) == 0; !fillsWidth { // Otherwise no level can be too high.
		for _, def := range defs {
			if def > l.maxDef {
				return errLevel
			}
		}
	}
	for i, rep := range reps {
		// An item can be added only to a list that has one.
		if rep > l.maxRep || min(defs[i], l.lastDef) < l.itemDefs[rep] {
			return errLevel
		}
		l.lastDef = defs[i]
	}
	return nil
}
