package parquet

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/parquet-go/parquet-go/format"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/rows/column"
)

// slotSize is the memory that one row of a vector takes, at most, apart from its bytes.
const slotSize = 16

//nolint:staticcheck // Java still writes it.
const plainDictionary = format.PlainDictionary

var errIndex = errors.New("a page refers to a value that its dictionary does not have")

// transcoder reads one of the rarer encodings, a few values at a time, by turning
// them into plain ones.
type transcoder interface {
	appendPlain(dst []byte, n int) ([]byte, error)
}

// values decodes the values of one column, which do not include its nulls.
type values struct {
	converter
	// The page is read from whichever of these is set, or else from plain.
	isIndexed  bool
	transcoder transcoder

	plain   []byte
	indexes hybrid[uint32]
	scratch []byte

	dictionary   *column.Vector
	longestEntry int
	// length is about the most bytes that a value of this page adds to a batch,
	// beyond what the page itself takes.
	length int
}

func unsupportedEncoding(encoding format.Encoding, what string) error {
	return fault.Unsupported.Errorf("a page stores %s in encoding %d (%s), which bergfs cannot read", what, encoding, encoding).
		WithRemedy("rewrite the table's files with the default encodings")
}

// reset starts on a page of count entries. The page must be padded.
func (d *values) reset(encoding format.Encoding, page []byte, count int) (err error) {
	d.isIndexed, d.transcoder, d.plain, d.length = false, nil, page, len(page)/max(count, 1)
	isBytes := d.physical == format.ByteArray || d.physical == format.FixedLenByteArray
	switch {
	case len(page) == 0: // all are null, or append will say that it is short
	case encoding == format.RLEDictionary || encoding == plainDictionary:
		if page[0] > 32 {
			return errIndex
		}
		d.isIndexed, d.length = true, d.longestEntry
		d.indexes.reset(page[1:], int(page[0]))
	case d.physical == format.Boolean && (encoding == format.Plain || encoding == format.RLE):
		d.transcoder, err = newBooleans(page, encoding)
	case encoding == format.Plain:
	case encoding == format.ByteStreamSplit && d.width > 0 && d.physical != format.Boolean:
		if len(page)%d.width != 0 {
			return errPageShort
		}
		d.transcoder = &byteStreams{data: page, width: d.width}
	case encoding == format.DeltaBinaryPacked && (d.physical == format.Int32 || d.physical == format.Int64):
		integers := &deltaIntegers{width: d.width}
		d.transcoder, err = integers, integers.reset(page)
	case (encoding == format.DeltaLengthByteArray || encoding == format.DeltaByteArray) && isBytes:
		arrays, err := newDeltaBytes(page, encoding == format.DeltaByteArray, d.width)
		if err != nil {
			return err
		}
		d.transcoder, d.length = arrays, d.length+arrays.longestPrefix(count)
	default:
		return unsupportedEncoding(encoding, d.physical.String())
	}
	return err
}

// append adds the page's next n values to the slots of v.
func (d *values) append(v *column.Vector, n int) (err error) {
	switch {
	case n == 0:
	case d.isIndexed:
		return d.appendIndexed(v, n)
	case d.transcoder == nil:
		d.plain, err = d.converter.append(v, d.plain, n)
	default:
		if d.scratch, err = d.transcoder.appendPlain(d.scratch[:0], n); err == nil {
			d.scratch = slices.Grow(d.scratch, padding)
			_, err = d.converter.append(v, d.scratch, n)
		}
	}
	return err
}

var dictionaries = sync.Pool{New: func() any { return new(column.Vector) }}

// loadDictionary converts each entry once, so that a row costs only a copy.
func (d *values) loadDictionary(h *pageHeader, page []byte, memory *budget) error {
	switch {
	case d.dictionary != nil:
		return errors.New("a column chunk has two dictionaries")
	case h.encoding != format.Plain && h.encoding != plainDictionary:
		return unsupportedEncoding(h.encoding, "a dictionary")
	case h.count > len(page)*8:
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
	if d.dictionary = v; d.kind.Layout() == iceberg.BytesLayout {
		v.Data = slices.Grow(v.Data, len(page)+padding)
	}
	if err := d.append(v, h.count); err != nil {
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
	ends, dst := extend(&v.Offsets, len(indexes)), v.Data
	offsets, src := dictionary.Offsets, dictionary.Data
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

// booleans unpacks each bit to a byte.
type booleans struct{ hybrid[uint8] }

func newBooleans(page []byte, encoding format.Encoding) (*booleans, error) {
	if encoding == format.Plain { // one packed run, with no header
		return &booleans{hybrid[uint8]{width: 1, packed: page, run: len(page) * packedGroup}}, nil
	}
	runs, _, err := cutSized(page)
	return &booleans{hybrid[uint8]{width: 1, data: runs}}, err
}

func (b *booleans) appendPlain(dst []byte, n int) ([]byte, error) {
	unpacked, err := b.take(n)
	return append(dst, unpacked...), err
}

// byteStreams decodes BYTE_STREAM_SPLIT: all first bytes, then all second bytes, and so on.
type byteStreams struct {
	data        []byte
	width, done int
}

func (b *byteStreams) appendPlain(dst []byte, n int) ([]byte, error) {
	count := len(b.data) / b.width
	if n > count-b.done {
		return nil, errPageShort
	}
	plain := extend(&dst, n*b.width)
	for stream := range b.width {
		for i, part := range b.data[stream*count+b.done:][:n] {
			plain[i*b.width+stream] = part
		}
	}
	b.done += n
	return dst, nil
}
