package orc

import (
	"errors"
	"math/big"
	"math/bits"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/format/column"
)

// maxDecimalBytes of a varint hold 128 bits.
const maxDecimalBytes = 19

var errDecimal = errors.New("a decimal is cut short, or is over 128 bits")

// decimals reads values that each have a scale of their own: Hive's writers
// drop trailing zeros.
type decimals struct {
	data   *stream
	scales *runs[int64]
	scale  int64
	buffer []int64
}

func (d *decimals) values(v *column.Vector, s slots) (err error) {
	v.Decimals, err = appendSlots(v.Decimals, s, d.read)
	return err
}

func (d *decimals) read(dst []iceberg.Int128) error {
	d.buffer = resize(d.buffer, len(dst))
	if err := d.scales.read(d.buffer); err != nil {
		return err
	}
	if err := d.data.fill(len(dst) * maxDecimalBytes); err != nil {
		return err
	}
	data := d.data.plain
	for i, scale := range d.buffer {
		n, size := wideVarint(data)
		if size == 0 {
			return errDecimal
		}
		dst[i] = n
		data = data[size:]
		if scale != d.scale {
			var ok bool
			dst[i], ok = rescale(n, d.scale-scale)
			if !ok {
				return fault.Damaged.Errorf("the decimal %se%d does not fit its column's scale of %d", n.Big(), -scale, d.scale).WithRemedy(rewriteRemedy)
			}
		}
	}
	d.data.plain = data
	return nil
}

// wideVarint reads a zigzag varint of up to 128 bits. A size of 0 is a failure.
func wideVarint(data []byte) (n iceberg.Int128, size int) {
	var high, low uint64
	for i, b := range data {
		if i == maxDecimalBytes-1 && b > 3 {
			break
		}
		part := uint64(b & 0x7f)
		shift := uint(7 * i)
		// A shift of 64 or more gives zero, so each line adds only what is its own.
		low |= part << shift
		high |= part>>(64-shift) | part<<(shift-64)
		if b < 0x80 {
			sign := -(low & 1)
			return iceberg.Int128{High: int64(high>>1 ^ sign), Low: (low>>1 | high<<63) ^ sign}, i + 1
		}
	}
	return n, 0
}

// rescale multiplies by a power of ten, if the result is whole and fits.
func rescale(n iceberg.Int128, exponent int64) (iceberg.Int128, bool) {
	const maxSmallExponent = 18 // This is the last power of ten that fits in 64 bits.
	if small, ok := n.Int64(); ok && exponent >= 0 && exponent <= maxSmallExponent {
		factor := uint64(1)
		for range exponent {
			factor *= 10
		}
		high, low := bits.Mul64(uint64(small), factor)
		return iceberg.Int128{High: int64(high) + n.High*int64(factor), Low: low}, true
	}
	if exponent < -column.MaxPrecision || exponent > column.MaxPrecision {
		return n, n == iceberg.Int128{}
	}
	wide := n.Big()
	rest := new(big.Int)
	factor := new(big.Int).Exp(big.NewInt(10), big.NewInt(max(exponent, -exponent)), nil)
	if exponent > 0 {
		wide.Mul(wide, factor)
	} else {
		wide.QuoRem(wide, factor, rest)
	}
	n, fits := iceberg.Int128FromBig(wide)
	return n, fits && rest.Sign() == 0
}
