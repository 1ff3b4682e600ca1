package extsort

import (
	"bytes"
	"container/heap"
	"context"
	"errors"
	"io"
)

// checkEvery is how many keys pass between two looks at the context.
const checkEvery = 4096

// A source yields keys in order, then io.EOF. A key is valid until the next call.
type source func() (key []byte, count int64, err error)

type cursor struct {
	next  source
	key   []byte
	count int64
}

// cursors is a heap with the least key on top.
type cursors []*cursor

func (c cursors) Len() int           { return len(c) }
func (c cursors) Less(i, j int) bool { return bytes.Compare(c[i].key, c[j].key) < 0 }
func (c cursors) Swap(i, j int)      { c[i], c[j] = c[j], c[i] }
func (c *cursors) Push(item any)     { *c = append(*c, item.(*cursor)) }

func (c *cursors) Pop() any {
	last := (*c)[len(*c)-1]
	*c = (*c)[:len(*c)-1]
	return last
}

// advance moves one cursor on, and drops it at its end.
func (c *cursors) advance(i int) (err error) {
	at := (*c)[i]
	at.key, at.count, err = at.next()
	if err == nil {
		heap.Fix(c, i)
	} else if errors.Is(err, io.EOF) {
		heap.Remove(c, i)
		return nil
	}
	return err
}

// merge adds up the counts of equal keys, and leaves out those that come to zero.
func merge(ctx context.Context, sources []source, visit func(key []byte, total int64) error) error {
	var open cursors
	for _, next := range sources {
		open = append(open, &cursor{next: next})
		if err := open.advance(len(open) - 1); err != nil {
			return err
		}
	}
	var key []byte
	for seen := 0; len(open) > 0; seen++ {
		if seen%checkEvery == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		key = append(key[:0], open[0].key...)
		var total int64
		for len(open) > 0 && bytes.Equal(open[0].key, key) {
			total += open[0].count
			if err := open.advance(0); err != nil {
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
