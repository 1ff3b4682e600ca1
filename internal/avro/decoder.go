package avro

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
)

var errShort = errors.New("an Avro value runs past the end of its block")

// maxEmptyItems is how many items that take no bytes, such as nulls, a block
// may hold. Every other count is bounded by the bytes that are left.
const maxEmptyItems = 1 << 20

// Decoder reads values from one block. After its first error every call returns
// a zero value, so a caller checks Err once a record.
type Decoder struct {
	data []byte
	at   int
	// spare is how many more array and map items the block may announce.
	spare int64
	err   error
}

// Reset starts on a block.
func (d *Decoder) Reset(data []byte) {
	*d = Decoder{data: data, spare: int64(len(data)) + maxEmptyItems}
}

// Err returns the first error.
func (d *Decoder) Err() error { return d.err }

// Remaining returns the number of unread bytes.
func (d *Decoder) Remaining() int { return len(d.data) - d.at }

// Fail stops the decoder, unless it has stopped already.
func (d *Decoder) Fail(err error) {
	if d.err == nil {
		d.err, d.at = err, len(d.data)
	}
}

// Long reads an int, a long or an enum's index.
func (d *Decoder) Long() int64 {
	if d.at < len(d.data) {
		if b := d.data[d.at]; b < 0x80 {
			d.at++
			return int64(b>>1) ^ -int64(b&1)
		}
	}
	n, size := binary.Varint(d.data[d.at:])
	if size <= 0 {
		d.Fail(errShort)
		return 0
	}
	d.at += size
	return n
}

// Fixed reads size bytes. They are valid for as long as the block is.
func (d *Decoder) Fixed(size int) []byte {
	if size < 0 || size > d.Remaining() {
		d.Fail(errShort)
		return nil
	}
	d.at += size
	return d.data[d.at-size : d.at : d.at]
}

// Bytes reads bytes or a string. They are valid for as long as the block is.
func (d *Decoder) Bytes() []byte { return d.Fixed(int(max(-1, min(d.Long(), math.MaxInt32)))) }

// Boolean reads a boolean.
func (d *Decoder) Boolean() bool {
	data := d.Fixed(1)
	return data != nil && data[0] != 0
}

// Float reads a float.
func (d *Decoder) Float() float32 {
	if data := d.Fixed(4); data != nil {
		return math.Float32frombits(binary.LittleEndian.Uint32(data))
	}
	return 0
}

// Double reads a double.
func (d *Decoder) Double() float64 {
	if data := d.Fixed(8); data != nil {
		return math.Float64frombits(binary.LittleEndian.Uint64(data))
	}
	return 0
}

var nullType = &Type{Kind: Null}

// Branch reads a union's index and returns the type that follows.
func (d *Decoder) Branch(union *Type) *Type {
	index := d.Long()
	if index < 0 || index >= int64(len(union.Branches)) {
		d.Fail(fmt.Errorf("an Avro union has no branch %d", index))
	}
	if d.err != nil {
		return nullType
	}
	return union.Branches[index]
}

// Present steps into a value of type t, and reports whether it is not null.
func (d *Decoder) Present(t *Type) bool {
	if t.Kind == Union {
		t = d.Branch(t)
	}
	return t.Kind != Null
}

// Items returns how many items the next run of an array or a map holds, or 0 at
// its end.
func (d *Decoder) Items() int {
	count, _ := d.run()
	return count
}

// run also returns the run's length in bytes, or -1 if the writer left it out.
func (d *Decoder) run() (count, size int) {
	claimed, length := d.Long(), int64(-1)
	if claimed < 0 {
		claimed, length = -claimed, d.Long()
		if length < 0 || length > int64(d.Remaining()) {
			d.Fail(errShort)
		}
	}
	if claimed < 0 || claimed > min(d.spare, int64(d.Remaining())+maxEmptyItems) {
		d.Fail(fmt.Errorf("an Avro array or map claims %d items, more than its block can hold", uint64(claimed)))
	}
	if d.err != nil {
		return 0, -1
	}
	d.spare -= claimed
	return int(claimed), int(length)
}

// WideLong reads a long that may be past the signed range, as Python's writers encode
// one. Below 2^64, it returns the negative number that has the same bits.
func (d *Decoder) WideLong() int64 {
	// This many bytes hold a number of 128 bits.
	const maxBytes = 19
	var low, high uint64
	for i := range maxBytes {
		next := d.Fixed(1)
		if d.Err() != nil {
			return 0
		}
		bits, shift := uint64(next[0]&0x7f), 7*i
		low |= bits << shift
		if shift >= 63 {
			high |= bits << (shift - 63) >> 1
		}
		switch {
		case next[0] >= 0x80:
		case high == 0:
			return int64(low>>1) ^ -int64(low&1)
		default:
			return int64(low>>1 | high<<63)
		}
	}
	d.Fail(errors.New("an Avro number is too long"))
	return 0
}
