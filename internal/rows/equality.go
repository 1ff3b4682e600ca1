package rows

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/cespare/xxhash/v2"

	"bergfs/cache"
	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/parallel"
)

const (
	// maxKeySlices bounds the passes over a data file, whatever the manifests claim.
	maxKeySlices = 4096
	// minSpilledBytes is the size below which an index is quicker to build again than to spill.
	minSpilledBytes = 256 << 10
)

// equalityDeletes applies a run of equality delete files. Their whole group shares one
// index, so a row costs one lookup however many delete files there are. An index that
// does not fit in memory goes to disk, or failing that is built a slice of its keys at a time.
type equalityDeletes struct {
	files *fileOpener
	run   iceberg.DeleteRun
}

func equalityDeletesOf(files *fileOpener, task *iceberg.Task) (all []equalityDeletes) {
	for _, run := range []iceberg.DeleteRun{task.Equality, task.Global} {
		if run.Group != nil {
			all = append(all, equalityDeletes{files: files, run: run})
		}
	}
	return all
}

// keySet is the files of a group that compare the same columns.
type keySet struct {
	ids []int
	// files are indexes into the group.
	files []int
	// bytes guesses the size of an index of them all.
	bytes int64
	// storedBytes adds up the sizes of the files.
	storedBytes int64
}

// keySlice is one of several equal shares of all keys.
type keySlice struct{ number, of uint64 }

type keySetsKey struct {
	table string
	group iceberg.Digest
}

type equalityIndexKey struct {
	sets    keySetsKey
	columns string
	slice   keySlice
}

// eachKeySet visits the sets that have a file in the run.
func (d equalityDeletes) eachKeySet(ctx context.Context, visit func(keySet, *keyColumns) error) error {
	sets, err := d.loadKeySets(ctx)
	if err != nil {
		return err
	}
	for _, set := range *sets {
		if set.files[len(set.files)-1] < d.run.From {
			continue
		}
		keys, err := findKeyColumns(d.files.dataset, set.ids)
		if err != nil {
			return d.files.blame(d.run.Group.Files[set.files[0]], err)
		}
		if err := visit(set, keys); err != nil {
			return err
		}
	}
	return nil
}

// mark adds the positions of a data file's rows that the deletes remove.
func (d equalityDeletes) mark(ctx context.Context, data *iceberg.Entry, deleted *roaring64.Bitmap) error {
	return d.eachKeySet(ctx, func(set keySet, keys *keyColumns) error {
		index, err := d.loadIndexIfItFits(ctx, set, keys)
		if err != nil {
			return err
		}
		if index != nil {
			return d.probe(ctx, data, keys, index, deleted)
		}
		spilled, err := d.loadSpilledIndex(ctx, set, keys)
		if err != nil {
			return err
		}
		if spilled.keys != nil {
			return d.probeSpilled(ctx, data, keys, spilled, deleted)
		}
		return d.probeInSlices(ctx, data, set, keys, deleted)
	})
}

func (d equalityDeletes) probeInSlices(ctx context.Context, data *iceberg.Entry, set keySet, keys *keyColumns, deleted *roaring64.Bitmap) error {
	key := d.indexKey(set, keys)
	key.slice.of = uint64(min(1+max(set.bytes, set.storedBytes)/d.maxIndexBytes(), maxKeySlices))
	for number := range key.slice.of {
		key.slice.number = number
		slice := key.slice
		index, err := cache.Load(ctx, d.files.engine.options.Memory, key, func(ctx context.Context) (*equalityIndex, int64, error) {
			index := newEqualityIndex()
			err := d.eachKey(ctx, set, keys, func(reader *keyReader, row int, file int32) error {
				if xxhash.Sum64(reader.bytes(row))%slice.of == slice.number {
					index.add(reader, row, file)
				}
				return nil
			})
			return index, index.size, err
		})
		if err != nil {
			return err
		}
		if err := d.probe(ctx, data, keys, index, deleted); err != nil {
			return err
		}
	}
	return nil
}

func (d equalityDeletes) maxIndexBytes() int64 { return d.files.engine.options.Budgets.Sorting.Total() }

// indexKey is that of the whole index.
func (d equalityDeletes) indexKey(set keySet, keys *keyColumns) equalityIndexKey {
	return equalityIndexKey{sets: d.groupKey(), columns: fmt.Sprint(set.ids, keys.rowType)}
}

func (d equalityDeletes) groupKey() keySetsKey {
	return keySetsKey{table: d.files.dataset.Identity, group: d.run.Group.Digest()}
}

func (d equalityDeletes) loadKeySets(ctx context.Context) (*[]keySet, error) {
	// The limits keep a manifest's claims from overflowing the sums.
	const (
		maxRecords    = 1 << 32
		maxFileBytes  = 1 << 40
		bytesPerValue = 16
	)
	entries := d.run.Group.Files
	return cache.Load(ctx, d.files.engine.options.Memory, d.groupKey(), func(context.Context) (*[]keySet, int64, error) {
		var sets []keySet
		for file, entry := range entries {
			ids := slices.Compact(slices.Sorted(slices.Values(entry.Deletes.EqualityIDs)))
			i := slices.IndexFunc(sets, func(set keySet) bool { return slices.Equal(set.ids, ids) })
			if i < 0 {
				i = len(sets)
				sets = append(sets, keySet{ids: ids})
			}
			sets[i].files = append(sets[i].files, file)
			sets[i].bytes += min(max(entry.Records, 0), maxRecords) * int64(keyBytes+bytesPerValue*len(ids))
			sets[i].storedBytes += min(max(entry.Size, 0), maxFileBytes)
		}
		return &sets, int64(8 * len(entries)), nil
	})
}

// probe looks each of a data file's rows up in an index.
func (d equalityDeletes) probe(ctx context.Context, data *iceberg.Entry, keys *keyColumns, index *equalityIndex, deleted *roaring64.Bitmap) error {
	var marking sync.Mutex
	newVisitor := func() fileVisitor {
		var reader keyReader
		var hits []uint64
		return func(_ context.Context, batch *fileBatch) error {
			reader.start(keys, batch.Rows)
			hits = hits[:0]
			for row := range batch.Rows.Len {
				newest, found := index.find(&reader, row)
				if found && int(newest) >= d.run.From {
					hits = append(hits, uint64(batch.Position)+uint64(row))
				}
			}
			marking.Lock()
			defer marking.Unlock()
			deleted.AddMany(hits)
			return reader.Err
		}
	}
	return d.files.withFile(ctx, data, &keys.rowType, 0, func(file *dataFile) error {
		return file.eachInParallel(ctx, selector{}, file.workers(), newVisitor)
	})
}

var errIndexTooLarge = errors.New("the index does not fit in memory")

// loadIndexIfItFits returns nil for an index that belongs on disk. So does one that was
// built and then evicted, since it does not fit beside the others that are in use.
func (d equalityDeletes) loadIndexIfItFits(ctx context.Context, set keySet, keys *keyColumns) (*equalityIndex, error) {
	if set.bytes > d.maxIndexBytes() {
		return nil, nil
	}
	engine := d.files.engine
	key := d.indexKey(set, keys)
	index, err := cache.Load(ctx, engine.options.Memory, key, func(ctx context.Context) (*equalityIndex, int64, error) {
		if engine.builtIndexes.Contains(key) {
			return nil, 0, errIndexTooLarge
		}
		index := newEqualityIndex()
		err := d.eachKey(ctx, set, keys, func(reader *keyReader, row int, file int32) error {
			index.add(reader, row, file)
			if index.size > d.maxIndexBytes() {
				return errIndexTooLarge
			}
			return nil
		})
		if errors.Is(err, errIndexTooLarge) || err == nil && index.size > minSpilledBytes {
			engine.builtIndexes.Add(key, struct{}{})
		}
		return index, index.size, err
	})
	if errors.Is(err, errIndexTooLarge) {
		return nil, nil
	}
	return index, err
}

// eachKey reads a set's files side by side, and gives add one key at a time, with the number
// that its file has in the group.
func (d equalityDeletes) eachKey(ctx context.Context, set keySet, keys *keyColumns, add func(reader *keyReader, row int, file int32) error) error {
	entries := d.run.Group.Files
	var adding sync.Mutex
	return parallel.Each(ctx, len(set.files), d.files.workers(entries[0]), func(ctx context.Context, i int) error {
		number := set.files[i]
		var reader keyReader
		addBatch := func(batch *fileBatch) error {
			reader.start(keys, batch.Rows)
			adding.Lock()
			defer adding.Unlock()
			for row := range batch.Rows.Len {
				if err := add(&reader, row, int32(number)); err != nil {
					return err
				}
			}
			return reader.Err
		}
		return d.files.withFile(ctx, entries[number], &keys.rowType, 0, func(file *dataFile) error {
			for _, id := range set.ids {
				if !file.Stores(id) {
					return file.blame(fault.Damaged.Errorf("it lacks field %d, which it is said to compare", id).WithRemedy(deletesRemedy))
				}
			}
			return file.each(ctx, selector{}, addBatch)
		})
	})
}
