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

// peek returns at least the next 16 bits.
func (r *bitReader) peek() uint64 {
	if r.count < 16 {
		data, at := r.words()
		r.bits |= binary.LittleEndian.Uint64(data[at:]) << r.count
		r.at, r.count = r.at+int(63-r.count)>>3, r.count|56
	}
	return r.bits
}

func (r *bitReader) take(count uint) int {
	value := r.peek() & (1<<count - 1)
	r.bits, r.count = r.bits>>count, r.count-count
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
