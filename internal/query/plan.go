package query

import (
	"bytes"
	"context"
	"encoding/binary"
	"runtime"
	"slices"
	"sync"

	"bergfs/internal/parallel"
	"bergfs/internal/rows"
	"bergfs/internal/sorted"
)

// Plan is how to read the rows of a query. It is safe for concurrent use.
type Plan struct {
	// Source yields the rows that the view shows.
	Source rows.Source
	// Scan is the reading of data files that Source is made from. Under a limit, it may have
	// only the first files.
	Scan *rows.Scan
}

// Parts is the names of a source's parts, in order and without extensions.
type Parts struct {
	// names have the indexes of the parts as their values.
	names *sorted.List
}

// Len returns the number of parts.
func (p *Parts) Len() int { return p.names.Len() }

// PartReader is quickest when it is asked for names in order. It is safe for concurrent use.
type PartReader struct {
	// parts is held so that the cache can find it again, however large it is.
	parts  *Parts
	mu     sync.Mutex
	cursor *sorted.Cursor
}

// Reader reads nothing.
func (p *Parts) Reader() *PartReader { return &PartReader{parts: p, cursor: p.names.Cursor()} }

// At returns a name by its place among the names.
func (r *PartReader) At(i int) (string, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	err := r.cursor.Read(i)
	return string(r.cursor.Key), err
}

// Find returns the place of a name among the names.
func (r *PartReader) Find(name string) (place int, found bool, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	place, err = r.cursor.Search(name)
	if err != nil || place == r.parts.Len() {
		return 0, false, err
	}
	err = r.cursor.Read(place)
	return place, err == nil && string(r.cursor.Key) == name, err
}

// IndexAt returns the index in the source of the part whose name is at a place.
func (r *PartReader) IndexAt(place int) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	err := r.cursor.Read(place)
	return partIndex(r.cursor.Value), err
}

func partIndex(value []byte) int {
	index, _ := binary.Uvarint(value)
	return int(index)
}

// nameParts gives each part a name of its own.
func nameParts(ctx context.Context, store *sorted.Store, source rows.Source) (*Parts, error) {
	runs, err := sortPartNames(ctx, store, source)
	if err != nil {
		return nil, err
	}
	distinct := store.NewWriter()
	repeated := store.NewSorter()
	var last []byte
	repeat := 0
	err = store.Merge(ctx, runs, func(name, value []byte) error {
		if !bytes.Equal(name, last) {
			last = append(last[:0], name...)
			repeat = 0
			distinct.Add(name, value)
			return nil
		}
		repeat++
		other, err := source.PartName(partIndex(value), repeat)
		repeated.Add([]byte(other), value)
		return err
	})
	if err != nil {
		return nil, err
	}
	names, err := store.Join(ctx, append(repeated.Runs(), distinct.Finish().All()))
	return &Parts{names: names}, err
}

// sortPartNames gives each core consecutive parts, so that equal names stay in order.
func sortPartNames(ctx context.Context, store *sorted.Store, source rows.Source) ([]sorted.Range, error) {
	const partsPerWorker = 1000
	count := source.Len()
	workers := min(runtime.GOMAXPROCS(0), count/partsPerWorker+1)
	runs := make([][]sorted.Range, workers)
	err := parallel.Each(ctx, workers, workers, func(ctx context.Context, worker int) error {
		sorter := store.NewSorter()
		var value []byte
		for i := count * worker / workers; i < count*(worker+1)/workers; i++ {
			name, err := source.PartName(i, 0)
			if err != nil {
				return err
			}
			if err := ctx.Err(); err != nil {
				return err
			}
			value = binary.AppendUvarint(value[:0], uint64(i))
			sorter.Add([]byte(name), value)
		}
		runs[worker] = sorter.Runs()
		return nil
	})
	return slices.Concat(runs...), err
}
