package parquet

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/parquet-go/parquet-go/format"

	"bergfs/iceberg"
	"bergfs/internal/format/column"
)

//nolint:staticcheck // Java still writes it.
const plainDictionary = format.PlainDictionary

// maxIndexWidth is the format's limit, in bits.
const maxIndexWidth = 32

var errIndex = errors.New("a page refers to a value that its dictionary does not have")

var dictionaries = sync.Pool{New: func() any { return new(column.Vector) }}

// loadDictionary converts each entry once, so that a row costs only a copy.
func (d *values) loadDictionary(h *pageHeader, page []byte, memory *budget) error {
	switch {
	case d.dictionary != nil:
		return errors.New("a column chunk has two dictionaries")
	case h.encoding != format.Plain && h.encoding != plainDictionary:
		return unsupportedEncoding(h.encoding, "a dictionary")
	case h.count > len(page)*8: // Even a boolean takes a bit.
		return errPageShort
	}
	if err := memory.spend(h.count*slotSize + len(page)); err != nil {
		return err
	}
	if err := d.reset(format.Plain, page, h.count); err != nil {
		return err
	}
	v := dictionaries.Get().(*column.Vector)
	v.Reset()
	d.dictionary = v
	if d.kind.Layout() == iceberg.BytesLayout {
		v.Data = slices.Grow(v.Data, len(page)+padding)
	}
	if err := d.append(v, h.count); err != nil {
		d.close() // Half a dictionary has offsets that lead nowhere.
		return fmt.Errorf("its dictionary: %w", err)
	}
	for i := 1; i < len(v.Offsets); i++ {
		d.longestEntry = max(d.longestEntry, v.Offsets[i]-v.Offsets[i-1])
	}
	return nil
}

func (d *values) close() {
	if d.dictionary != nil {
		dictionaries.Put(d.dictionary)
		d.dictionary = nil
	}
}

func (d *values) appendIndexed(v *column.Vector, n int) error {
	indexes, err := d.indexes.take(n)
	switch layout := d.kind.Layout(); {
	case err != nil:
		return err
	case d.dictionary == nil:
		return errIndex
	case layout == iceberg.IntLayout:
		return gather(extend(&v.Ints, n), d.dictionary.Ints, indexes)
	case layout == iceberg.FloatLayout:
		return gather(extend(&v.Floats, n), d.dictionary.Floats, indexes)
	case layout == iceberg.DecimalLayout:
		return gather(extend(&v.Decimals, n), d.dictionary.Decimals, indexes)
	}
	return gatherBytes(v, d.dictionary, indexes)
}

func gather[T any](dst, dictionary []T, indexes []uint32) error {
	dst = dst[:len(indexes)]
	for i, index := range indexes {
		if int(index) >= len(dictionary) {
			return errIndex
		}
		dst[i] = dictionary[index]
	}
	return nil
}

func gatherBytes(v, dictionary *column.Vector, indexes []uint32) error {
	offsets := dictionary.Offsets
	src := dictionary.Data
	// A guess at the room spares a small file most of its allocations.
	usual := min(len(src)/max(dictionary.Len, 1)+1, shortValue)
	ends := extend(&v.Offsets, len(indexes))
	dst := slices.Grow(v.Data, usual*len(indexes)+shortValue)
	for i, index := range indexes {
		if int(index)+1 >= len(offsets) {
			return errIndex
		}
		start := offsets[index]
		dst = appendPadded(dst, src, start, offsets[int(index)+1]-start)
		ends[i] = len(dst)
	}
	v.Data = dst
	return nil
}
