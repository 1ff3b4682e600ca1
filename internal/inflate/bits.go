package inflate

import "encoding/binary"

// bitReader reads the lowest bit first. Past the end it reads zeros, so that callers
// need to ask isOverrun only now and then.
type bitReader struct {
	data []byte
	at   int
	// bits holds count bits of input. Any above those are the ones that follow.
	bits  uint64
	count uint
	tail  [16]byte
}

// words returns the input and a position in it that at least eight bytes follow.
func (r *bitReader) words() (data []byte, at int) {
	if r.at+8 <= len(r.data) {
		return r.data, r.at
	}
	clear(r.tail[copy(r.tail[:], r.data[min(r.at, len(r.data)):]):])
	return r.tail[:], 0
}

// refill makes bits hold at least 56.
func (r *bitReader) refill() {
	data, at := r.words()
	r.bits |= binary.LittleEndian.Uint64(data[at:]) << (r.count & 63)
	r.at, r.count = r.at+int(63-r.count)>>3, r.count|56
}

// take reads at most 16 bits.
func (r *bitReader) take(count uint) int {
	if r.count < 16 {
		r.refill()
	}
	return r.takeHeld(count)
}

// takeHeld reads bits that a refill has brought.
func (r *bitReader) takeHeld(count uint) int {
	value := r.bits & (1<<(count&63) - 1)
	r.bits, r.count = r.bits>>(count&63), r.count-count
	return int(value)
}

// takeBytes starts at a whole byte.
func (r *bitReader) takeBytes(length int) []byte {
	start := r.at - int(r.count/8)
	r.at, r.bits, r.count = start+length, 0, 0
	if r.isOverrun() {
		return nil
	}
	return r.data[start:r.at]
}

func (r *bitReader) isOverrun() bool { return r.at-int(r.count/8) > len(r.data) }
