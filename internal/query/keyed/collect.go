package keyed

import (
	"context"
	"encoding/binary"

	"bergfs/internal/parallel"
	"bergfs/internal/sorted"
)

// Collector sorts the records that jobs make side by side. Its sorters spill by themselves
// and take no share of the sorting budget, which the diffs that the jobs read need.
type Collector struct{ idle chan *sorted.Sorter }

// NewCollector returns a collector that runs so many jobs at a time.
func NewCollector(store *sorted.Store, workers int) *Collector {
	idle := make(chan *sorted.Sorter, workers)
	for range workers {
		idle <- store.NewSorter()
	}
	return &Collector{idle: idle}
}

// Each runs the jobs from 0 to count-1, and lends each a sorter.
func (c *Collector) Each(ctx context.Context, count int, job func(ctx context.Context, i int, sorter *sorted.Sorter) error) error {
	return parallel.Each(ctx, count, cap(c.idle), func(ctx context.Context, i int) error {
		sorter := <-c.idle
		defer func() { c.idle <- sorter }()
		return job(ctx, i, sorter)
	})
}

// Finish returns all records as sorted runs. The collector must not be used again.
func (c *Collector) Finish() (runs []sorted.Range) {
	close(c.idle)
	for sorter := range c.idle {
		runs = append(runs, sorter.Runs()...)
	}
	return runs
}

// orderBytes is the length of what AppendNewestFirst adds.
const orderBytes = 4

// AppendNewestFirst adds a transaction's index to a key. No key is the start of another, so
// the result sorts directly after the bare key, and after those of later transactions.
func AppendNewestFirst(key []byte, transaction int) []byte {
	return binary.BigEndian.AppendUint32(key, ^uint32(transaction))
}

// CutTransaction undoes AppendNewestFirst.
func CutTransaction(labelled []byte) (key []byte, transaction int) {
	end := len(labelled) - orderBytes
	return labelled[:end], int(^binary.BigEndian.Uint32(labelled[end:]))
}
