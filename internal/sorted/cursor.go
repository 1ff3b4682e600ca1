package sorted

import (
	"encoding/binary"
	"sort"
)

// Cursor reads a list. It is quickest from each record to the next, and is for one
// goroutine at a time.
type Cursor struct {
	// Key and Value are those of the record that was read last, until another is.
	Key, Value []byte

	list *List
	// data is the block of the records from first up to end.
	data       []byte
	first, end int
	// The record at offset has the index next.
	offset, next int
}

// Cursor reads nothing.
func (l *List) Cursor() *Cursor { return &Cursor{list: l} }

// Read moves to the record at an index, which the list must have.
func (c *Cursor) Read(index int) error {
	if index < c.first || index >= c.end {
		blocks := c.list.blocks
		after := sort.Search(len(blocks), func(i int) bool { return blocks[i].first > index })
		if err := c.load(after - 1); err != nil {
			return err
		}
	}
	if index < c.next-1 || index >= c.next+restartEvery {
		c.restart((index - c.first) / restartEvery)
	}
	for c.next <= index {
		c.step()
	}
	return nil
}

func (c *Cursor) load(number int) error {
	blocks := c.list.blocks
	data, err := c.list.store.read(&blocks[number])
	if err != nil {
		return err
	}
	c.data = data
	c.first = blocks[number].first
	c.end = c.list.length
	if number+1 < len(blocks) {
		c.end = blocks[number+1].first
	}
	c.restart(0)
	return nil
}

func (c *Cursor) restarts() int { return (c.end - c.first + restartEvery - 1) / restartEvery }

// restart makes one of the block's restarts the next record.
func (c *Cursor) restart(number int) {
	place := len(c.data) - offsetBytes*(c.restarts()-number)
	c.offset = int(binary.LittleEndian.Uint32(c.data[place:]))
	c.next = c.first + number*restartEvery
}

func (c *Cursor) step() {
	c.Key = c.field(c.Key)
	c.Value = c.field(c.Value)
	c.next++
}

func (c *Cursor) field(last []byte) []byte {
	shared := c.number()
	length := c.number()
	c.offset += length
	return append(last[:shared], c.data[c.offset-length:c.offset]...)
}

func (c *Cursor) number() int {
	n, size := binary.Uvarint(c.data[c.offset:])
	c.offset += size
	return int(n)
}

// Search returns the index of the first record whose key is not less than key, or the
// list's length.
func (c *Cursor) Search(key string) (int, error) {
	blocks := c.list.blocks
	before := sort.Search(len(blocks), func(i int) bool { return blocks[i].firstKey >= key })
	if before == 0 {
		return 0, nil
	}
	if err := c.load(before - 1); err != nil {
		return 0, err
	}
	restartsBefore := sort.Search(c.restarts(), func(i int) bool {
		c.restart(i)
		c.Key = c.field(c.Key)
		return string(c.Key) >= key
	})
	c.restart(restartsBefore - 1)
	for c.next < c.end {
		c.step()
		if string(c.Key) >= key {
			return c.next - 1, nil
		}
	}
	return c.end, nil
}

// Find moves to the first record that has a key, and reports whether there is one.
func (c *Cursor) Find(key string) (bool, error) {
	index, err := c.Search(key)
	if err != nil || index == c.list.length {
		return false, err
	}
	err = c.Read(index)
	return err == nil && string(c.Key) == key, err
}
