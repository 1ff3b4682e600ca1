package extsort

import (
	"bufio"
	"bytes"
	"container/heap"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/klauspost/compress/s2"
)

const (
	// blockBytes keeps the memory for reading a run small, as many are read at once.
	blockBytes = 128 << 10
	// checkEvery is how many keys pass between two looks at the context.
	checkEvery = 4096
)

// A source yields keys in order, then io.EOF. A key is valid until the next call.
type source func() (key []byte, count int64, err error)

// run is sorted keys in a file: compressed, and so also checksummed.
type run struct {
	Spill
	keys  int64
	level int
}

func writeRun(ctx context.Context, spill Spill, level int, sources []source) (*run, error) {
	r := &run{Spill: spill, level: level}
	writer := s2.NewWriter(spill, s2.WriterBlockSize(blockBytes), s2.WriterConcurrency(1))
	var record []byte
	err := merge(ctx, sources, func(key []byte, total int64) error {
		r.keys++
		record = append(binary.AppendUvarint(binary.AppendVarint(record[:0], total), uint64(len(key))), key...)
		_, err := writer.Write(record)
		return err
	})
	if closed := writer.Close(); err == nil {
		err = closed
	}
	return r, err
}

func (r *run) source() source {
	reader := bufio.NewReader(s2.NewReader(io.NewSectionReader(r, 0, math.MaxInt64), s2.ReaderMaxBlockSize(blockBytes)))
	left := r.keys
	var key []byte
	return func() ([]byte, int64, error) {
		if left--; left < 0 {
			return nil, 0, io.EOF
		}
		count, err := binary.ReadVarint(reader)
		var length uint64
		if err == nil {
			length, err = binary.ReadUvarint(reader)
		}
		if err == nil {
			key = slices.Grow(key[:0], int(length))[:length]
			_, err = io.ReadFull(reader, key)
		}
		if err != nil { // not wrapped, so that an early end cannot pass for the real one
			return nil, 0, fmt.Errorf("a temporary file in the disk cache is damaged: %s", err.Error())
		}
		return key, count, nil
	}
}

func sourcesOf(runs []*run) []source {
	sources := make([]source, len(runs))
	for i, r := range runs {
		sources[i] = r.source()
	}
	return sources
}

func closeRuns(runs []*run) (err error) {
	for _, r := range runs {
		err = errors.Join(err, r.Close())
	}
	return err
}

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
	if at.key, at.count, err = at.next(); err == nil {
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
