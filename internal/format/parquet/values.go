package parquet

import (
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"bergfs/internal/fault"
	"bergfs/internal/format/column"
)

// slotSize is the memory that one row of a vector takes, at most, apart from its bytes.
const slotSize = 16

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
	// entries is the memory of a dictionary of byte arrays.
	entries buffer
	// valueSize is about the most bytes that a value of this page adds to a batch,
	// beyond what the page itself takes.
	valueSize int
}

func unsupportedEncoding(encoding format.Encoding, what string) error {
	return fault.Unsupported.Errorf("a page stores %s in encoding %d (%s), which bergfs cannot read", what, encoding, encoding).
		WithRemedy("rewrite the table's files with the default encodings")
}

// reset starts on a page of count entries. The page must be padded.
func (d *values) reset(encoding format.Encoding, page []byte, count int) (err error) {
	d.isIndexed = false
	d.transcoder = nil
	d.plain = page
	d.valueSize = len(page) / max(count, 1)
	isBytes := d.physical == format.ByteArray || d.physical == format.FixedLenByteArray
	switch {
	case len(page) == 0: // All values are null, or append will say that the page is short.
	case encoding == format.RLEDictionary || encoding == plainDictionary:
		if page[0] > maxIndexWidth {
			return errIndex
		}
		d.isIndexed = true
		d.valueSize = d.longestEntry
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
		d.transcoder = integers
		err = integers.reset(page)
	case (encoding == format.DeltaLengthByteArray || encoding == format.DeltaByteArray) && isBytes:
		arrays, err := newDeltaBytes(page, encoding == format.DeltaByteArray, d.width)
		if err != nil {
			return err
		}
		d.transcoder = arrays
		d.valueSize += arrays.longestPrefix(count)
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
		d.scratch, err = d.transcoder.appendPlain(d.scratch[:0], n)
		if err == nil {
			d.scratch = slices.Grow(d.scratch, padding)
			_, err = d.converter.append(v, d.scratch, n)
		}
	}
	return err
}
