package extsort

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"slices"
)

// checkEvery is how many keys pass between two looks at the context.
const checkEvery = 4096

// A source yields keys in order, then io.EOF. A key is valid until the next call.
type source func() (key []byte, count int64, err error)

type cursor struct {
	next source
	key  []byte
	// head decides most comparisons.
	head  uint64
	count int64
}

// headOf returns a key's first bytes as a number.
func headOf(key []byte) uint64 {
	var head [8]byte
	if len(key) >= len(head) {
		return binary.BigEndian.Uint64(key)
	}
	copy(head[:], key)
	return binary.BigEndian.Uint64(head[:])
}

// advance reports whether there was another key.
func (c *cursor) advance() (found bool, err error) {
	c.key, c.count, err = c.next()
	if err == nil {
		c.head = headOf(c.key)
		return true, nil
	}
	if errors.Is(err, io.EOF) {
		return false, nil
	}
	return false, err
}

func (c *cursor) compare(other *cursor) int {
	if c.head != other.head {
		return cmp.Compare(c.head, other.head)
	}
	return bytes.Compare(c.key, other.key)
}

// cursors are in the order of their keys. They are few, so moving them is cheap, and a
// search compares half as many keys as a heap does.
type cursors []*cursor

// advance moves the first cursor on to its next key and its new place, or drops it.
func (c *cursors) advance() error {
	first := (*c)[0]
	rest := (*c)[1:]
	found, err := first.advance()
	if !found {
		*c = rest
		return err
	}
	// Input that was nearly in order leaves long stretches in one run.
	if len(rest) == 0 || first.compare(rest[0]) <= 0 {
		return nil
	}
	place, _ := slices.BinarySearchFunc(rest, first, (*cursor).compare)
	copy(*c, rest[:place])
	(*c)[place] = first
	return nil
}

// merge adds up the counts of equal keys, and leaves out those that come to zero.
func merge(ctx context.Context, sources []source, visit func(key []byte, total int64) error) error {
	var open cursors
	for _, next := range sources {
		opened := &cursor{next: next}
		found, err := opened.advance()
		if err != nil {
			return err
		}
		if found {
			open = append(open, opened)
		}
	}
	slices.SortFunc(open, (*cursor).compare)
	var key []byte
	for seen := 0; len(open) > 0; seen++ {
		if seen%checkEvery == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		key = append(key[:0], open[0].key...)
		var total int64
		for len(open) > 0 && bytes.Equal(open[0].key, key) {
			total += open[0].count
			if err := open.advance(); err != nil {
				return err
			}
		}
		if total != 0 {
			if err := visit(key, total); err != nil {
				return err
			}
		}
	}
	return nil
}
