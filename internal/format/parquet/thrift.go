package parquet

import (
	"encoding/binary"
	"errors"
	"iter"
)

// These are the types of Thrift's compact protocol.
const (
	wireTrue = iota + 1
	wireFalse
	wireByte
	wireInt16
	wireInt32
	wireInt64
	wireDouble
	wireBinary
	wireList
	wireSet
	wireMap
	wireStruct
	wireUUID
)

// maxThriftDepth bounds recursion. Parquet's own structures nest 8 deep.
const maxThriftDepth = 32

var (
	errThriftShort = errors.New("it ends early")
	errThrift      = errors.New("it is not valid Thrift")
)

// compact reads Thrift's compact protocol in place. parquet-go's decoder allocates
// whatever a list claims, and cannot tell a missing field id or null count from 0.
//
// After the first error, every loop ends and every value is zero.
type compact struct {
	data []byte
	// wire is the type of the value at the front of data, or 0 once it is read.
	wire  byte
	depth int
	err   error
}

func newCompact(data []byte) *compact { return &compact{data: data, wire: wireStruct} }

func (c *compact) fail(err error) {
	if c.err == nil {
		c.data = nil
		c.err = err
	}
}

func (c *compact) take(n uint64) []byte {
	if n > uint64(len(c.data)) {
		c.fail(errThriftShort)
		return nil
	}
	taken := c.data[:n:n]
	c.data = c.data[n:]
	return taken
}

func (c *compact) byte() byte {
	taken := c.take(1)
	if taken != nil {
		return taken[0]
	}
	return 0
}

func (c *compact) varint() uint64 {
	n, size := binary.Uvarint(c.data)
	switch {
	case size == 0:
		c.fail(errThriftShort)
	case size < 0:
		c.fail(errThrift)
	default:
		c.data = c.data[size:]
	}
	return n
}

func unzigzag(n uint64) int64 { return int64(n>>1) ^ -int64(n&1) }

// expect starts on the next value, which must have a type from first to last.
func (c *compact) expect(first, last byte) byte {
	wire := c.wire
	c.wire = 0
	if wire < first || wire > last {
		c.fail(errThrift)
	}
	return wire
}

func (c *compact) bool() bool { return c.expect(wireTrue, wireFalse) == wireTrue }

func (c *compact) int64() int64 {
	if c.expect(wireByte, wireInt64) == wireByte {
		return int64(int8(c.byte()))
	}
	return unzigzag(c.varint())
}

func (c *compact) int32() int32 {
	n := c.int64()
	if n != int64(int32(n)) {
		c.fail(errThrift)
	}
	return int32(n)
}

func (c *compact) bytes() []byte {
	c.expect(wireBinary, wireBinary)
	return c.take(c.varint())
}

// fields yields the ids of a struct's fields, and skips those that are not read.
func (c *compact) fields() iter.Seq[int] {
	return func(yield func(int) bool) {
		c.expect(wireStruct, wireStruct)
		c.descend()
		for id := 0; c.err == nil; c.skip() {
			head := c.byte()
			if head == 0 {
				break
			}
			id += int(head >> 4)
			if head>>4 == 0 {
				id = int(unzigzag(c.varint()))
			}
			c.wire = head & 0x0f
			if !yield(id) {
				return
			}
		}
		c.depth--
	}
}

// items yields once for each item of a list, and skips those that are not read.
func (c *compact) items() iter.Seq[int] {
	return func(yield func(int) bool) {
		c.expect(wireList, wireSet)
		c.descend()
		count, wire := c.listHead()
		for i := 0; uint64(i) < count && c.err == nil; i++ {
			c.startItem(wire)
			if !yield(i) {
				return
			}
			c.skip()
		}
		c.depth--
	}
}

func (c *compact) listHead() (count uint64, wire byte) {
	head := c.byte()
	count = uint64(head >> 4)
	if count == 0x0f {
		count = c.varint()
	}
	return count, head & 0x0f
}

// claimedItems returns the length of the next list, and leaves it unread.
func (c *compact) claimedItems() uint64 {
	ahead := *c
	count, _ := ahead.listHead()
	return count
}

func (c *compact) descend() {
	c.depth++
	if c.depth > maxThriftDepth {
		c.fail(errThrift)
	}
}

// startItem allows for booleans, which take a byte only inside a collection.
func (c *compact) startItem(wire byte) {
	if wire == 0 {
		c.fail(errThrift)
	}
	c.wire = max(wire, wireByte)
}

func (c *compact) skip() {
	switch c.wire {
	case 0, wireTrue, wireFalse:
	case wireByte, wireInt16, wireInt32, wireInt64:
		c.int64()
	case wireDouble:
		c.take(8)
	case wireUUID:
		c.take(16)
	case wireBinary:
		c.bytes()
	case wireList, wireSet:
		c.items()(func(int) bool { return true })
	case wireStruct:
		c.fields()(func(int) bool { return true })
	case wireMap:
		c.skipMap()
	default:
		c.fail(errThrift)
	}
	c.wire = 0
}

func (c *compact) skipMap() {
	count := c.varint()
	if count == 0 {
		return
	}
	c.descend()
	for types := c.byte(); count > 0 && c.err == nil; count-- {
		c.startItem(types >> 4)
		c.skip()
		c.startItem(types & 0x0f)
		c.skip()
	}
	c.depth--
}
