package rows

import (
	"context"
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

// maxKeySlices bounds the passes over a data file, whatever the manifests claim.
const maxKeySlices = 4096

// equalityDeletes applies a run of equality delete files. Their whole group shares one
// index, so a row costs one lookup however many delete files there are. An index that
// would not fit in memory is built a slice of its keys at a time.
type equalityDeletes struct {
	files *fileOpener
	run   iceberg.DeleteRun
}

// keySet is the files of a group that compare the same columns.
type keySet struct {
	ids []int
	// files are indexes into the group.
	files []int
	// bytes guesses the size of an index of them all.
	bytes int64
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

// mark adds the positions of a data file's rows that the deletes remove.
func (d equalityDeletes) mark(ctx context.Context, data *iceberg.Entry, deleted *roaring64.Bitmap) error {
	sets, err := d.loadKeySets(ctx)
	if err != nil {
		return err
	}
	maxIndexBytes := d.files.engine.options.Budgets.Sorting.Total()
	for _, set := range *sets {
		if set.files[len(set.files)-1] < d.run.From {
			continue
		}
		keys, err := findKeyColumns(d.files.dataset, set.ids)
		if err != nil {
			return d.files.blame(d.run.Group.Files[set.files[0]], err)
		}
		sliceCount := uint64(min(1+set.bytes/maxIndexBytes, maxKeySlices))
		for number := range sliceCount {
			index, err := d.loadIndex(ctx, set, keys, keySlice{number: number, of: sliceCount})
			if err != nil {
				return err
			}
			if err := d.probe(ctx, data, keys, index, deleted); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d equalityDeletes) groupKey() keySetsKey {
	return keySetsKey{table: d.files.dataset.Identity, group: d.run.Group.Digest()}
}

func (d equalityDeletes) loadKeySets(ctx context.Context) (*[]keySet, error) {
	const maxRecords, bytesPerValue = 1 << 32, 16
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

func (d equalityDeletes) loadIndex(ctx context.Context, set keySet, keys *keyColumns, slice keySlice) (*equalityIndex, error) {
	entries := d.run.Group.Files
	key := equalityIndexKey{sets: d.groupKey(), columns: fmt.Sprint(set.ids, keys.rowType), slice: slice}
	return cache.Load(ctx, d.files.engine.options.Memory, key, func(ctx context.Context) (*equalityIndex, int64, error) {
		index := &equalityIndex{numbers: map[int64]int32{}, others: map[string]int32{}}
		builder := &indexBuilder{ids: set.ids, keys: keys, slice: slice, index: index}
		err := parallel.Each(ctx, len(set.files), d.files.workers(entries[0]), func(ctx context.Context, i int) error {
			number := set.files[i]
			return d.files.withFile(ctx, entries[number], &keys.rowType, 0, func(file *dataFile) error {
				return builder.addFile(ctx, file, int32(number))
			})
		})
		return index, index.size, err
	})
}

// indexBuilder adds one slice of the keys of several files to an index, side by side.
type indexBuilder struct {
	ids   []int
	keys  *keyColumns
	slice keySlice

	mu    sync.Mutex
	index *equalityIndex
}

// addFile adds the keys of the file that has a number in its group.
func (b *indexBuilder) addFile(ctx context.Context, file *dataFile, number int32) error {
	for _, id := range b.ids {
		if !file.Stores(id) {
			return file.blame(fault.Damaged.Errorf("it lacks field %d, which it is said to compare", id).WithRemedy(deletesRemedy))
		}
	}
	var reader keyReader
	return file.each(ctx, selector{}, func(batch *fileBatch) error {
		reader.start(b.keys, batch.Rows)
		b.mu.Lock()
		defer b.mu.Unlock()
		for row := range batch.Rows.Len {
			if b.slice.of == 1 || xxhash.Sum64(reader.bytes(row))%b.slice.of == b.slice.number {
				b.index.add(&reader, row, number)
			}
		}
		return reader.Err
	})
}
