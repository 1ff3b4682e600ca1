package parquet

import (
	"errors"
	"fmt"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"bergfs/iceberg"
	"bergfs/internal/format/column"
	"bergfs/internal/memory"
)

//nolint:staticcheck // Java still writes it.
const plainDictionary = format.PlainDictionary

// maxIndexWidth is the format's limit, in bits.
const maxIndexWidth = 32

var errIndex = errors.New("a page refers to a value that its dictionary does not have")

// loadDictionary converts each entry once, so that a row costs only a copy. The page is
// the one that from has just read.
func (d *values) loadDictionary(h *pageHeader, page []byte, from *pages) error {
	switch {
	case d.dictionary != nil:
		return errors.New("a column chunk has two dictionaries")
	case h.encoding != format.Plain && h.encoding != plainDictionary:
		return unsupportedEncoding(h.encoding, "a dictionary")
	case h.count > len(page)*8: // Even a boolean takes a bit.
		return errPageShort
	}
	v, err := newDictionary(d.kind.Layout(), h.count, from.memory)
	if err != nil {
		return err
	}
	if d.kind.Layout() == iceberg.BytesLayout && d.width == 0 {
		err = d.packEntries(v, h.count, page, from)
	} else {
		err = d.convertEntries(v, h.count, page, from.memory)
	}
	if err != nil {
		return fmt.Errorf("its dictionary: %w", err)
	}
	d.dictionary = v
	d.plain = nil
	for i := 1; i < len(v.Offsets); i++ {
		d.longestEntry = max(d.longestEntry, v.Offsets[i]-v.Offsets[i-1])
	}
	from.trim()
	return nil
}

var spareDictionaries memory.Spares[column.Vector]

// newDictionary returns a vector with room for count slots, and for little more.
func newDictionary(layout iceberg.Layout, count int, held *budget) (*column.Vector, error) {
	width := slotSize / 2
	if layout == iceberg.DecimalLayout {
		width = slotSize
	}
	if err := held.spend(count * width); err != nil {
		return nil, err
	}
	v := spareDictionaries.Get()
	switch layout {
	case iceberg.IntLayout:
		*v = column.Vector{Ints: reuseSlots(v.Ints, count)}
	case iceberg.FloatLayout:
		*v = column.Vector{Floats: reuseSlots(v.Floats, count)}
	case iceberg.DecimalLayout:
		*v = column.Vector{Decimals: reuseSlots(v.Decimals, count)}
	default:
		*v = column.Vector{Offsets: append(reuseSlots(v.Offsets, count+1), 0)}
	}
	return v, nil
}

// reuseSlots empties spare if it has about the capacity for count, and else makes another.
func reuseSlots[T any](spare []T, count int) []T {
	if cap(spare) >= count && cap(spare) <= count+count/8 {
		return spare[:0]
	}
	return make([]T, 0, count)
}

func (d *values) convertEntries(v *column.Vector, count int, page []byte, held *budget) error {
	if d.kind.Layout() == iceberg.BytesLayout {
		if err := held.spend(len(page)); err != nil {
			return err
		}
		v.Data = padded(len(page))[:0]
	}
	if err := d.reset(format.Plain, page, count); err != nil {
		return err
	}
	return d.append(v, count)
}

// packEntries moves byte arrays together within their page, over their lengths. A writer
// checks a dictionary's size only every thousand values, so one of documents is too large to copy.
func (d *values) packEntries(v *column.Vector, count int, page []byte, from *pages) (err error) {
	d.entries, err = from.detach(page)
	if err != nil {
		return err
	}
	rest := d.entries.sized(len(page))
	v.Data = rest[:0]
	for range count {
		var entry []byte
		entry, rest, err = cutSized(rest)
		if err != nil {
			return err
		}
		v.Data = append(v.Data, entry...)
		v.Offsets = append(v.Offsets, len(v.Data))
	}
	return nil
}

func (d *values) close() {
	if d.dictionary != nil {
		d.dictionary.Data = nil
		spareDictionaries.Put(d.dictionary)
		d.dictionary = nil
	}
	d.entries.release()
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
