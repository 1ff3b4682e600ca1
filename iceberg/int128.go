package iceberg

import (
	"cmp"
	"encoding/binary"
	"math/big"
)

// Int128 is a two's complement integer: a decimal's unscaled value.
type Int128 struct {
	High int64
	Low  uint64
}

// Int128Of widens n.
func Int128Of(n int64) Int128 { return Int128{High: n >> 63, Low: uint64(n)} }

// Int128FromBytes reads big-endian two's complement of any length. It fails if
// there are no bytes, or the value needs more than 128 bits.
func Int128FromBytes(data []byte) (Int128, bool) {
	if len(data) == 0 {
		return Int128{}, false
	}
	n := Int128Of(int64(int8(data[0])))
	for _, b := range data[1:] {
		if n.High<<8>>8 != n.High {
			return Int128{}, false
		}
		n = Int128{High: n.High<<8 | int64(n.Low>>56), Low: n.Low<<8 | uint64(b)}
	}
	return n, true
}

// Int128FromBig narrows n, if it fits.
func Int128FromBig(n *big.Int) (Int128, bool) {
	high := new(big.Int).Rsh(n, 64)
	low := new(big.Int).Sub(n, new(big.Int).Lsh(high, 64))
	return Int128{High: high.Int64(), Low: low.Uint64()}, high.IsInt64()
}

// Big widens n.
func (n Int128) Big() *big.Int {
	wide := big.NewInt(n.High)
	return wide.Lsh(wide, 64).Add(wide, new(big.Int).SetUint64(n.Low))
}

// Int64 narrows n, if it fits.
func (n Int128) Int64() (int64, bool) { return int64(n.Low), n.High == int64(n.Low)>>63 }

// Bytes returns n as big-endian two's complement.
func (n Int128) Bytes() (data [16]byte) {
	binary.BigEndian.PutUint64(data[:], uint64(n.High))
	binary.BigEndian.PutUint64(data[8:], n.Low)
	return data
}

// Compare orders two integers.
func (n Int128) Compare(other Int128) int {
	return cmp.Or(cmp.Compare(n.High, other.High), cmp.Compare(n.Low, other.Low))
}
