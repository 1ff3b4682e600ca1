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
	"bergfs/internal/format/column"
	"bergfs/internal/parallel"
	"bergfs/internal/rows/rowkey"
)

// keyBytes is about what a key takes in an index, beyond the text of its values.
const keyBytes = 48

// keySet is the equality delete files of a group that compare the same columns.
type keySet struct {
	ids []int
	// files are indexes into the group.
	files []int
	// bytes guesses the size of an index of them all.
	bytes int64
}

type keySetsKey struct {
	table string
	group iceberg.Digest
}

func (q *query) keySets(ctx context.Context, group *iceberg.DeleteGroup) (*[]keySet, error) {
	return cache.Load(ctx, q.options.Memory, keySetsKey{q.Identity, group.Digest()}, func(context.Context) (*[]keySet, int64, error) {
		var sets []keySet
		for file, entry := range group.Files {
			ids := slices.Compact(slices.Sorted(slices.Values(entry.Deletes.EqualityIDs)))
			i := slices.IndexFunc(sets, func(set keySet) bool { return slices.Equal(set.ids, ids) })
			if i < 0 {
				i, sets = len(sets), append(sets, keySet{ids: ids})
			}
			const maxRecords, bytesPerValue = 1 << 32, 16
			sets[i].files = append(sets[i].files, file)
			sets[i].bytes += min(max(entry.Records, 0), maxRecords) * int64(keyBytes+bytesPerValue*len(ids))
		}
		return &sets, int64(8 * len(group.Files)), nil
	})
}

// markEqual adds the positions of a data file's rows that equality deletes remove.
// The whole group shares one index, so a row costs one lookup however many delete
// files there are. An index that would not fit in memory is built a slice of its
// keys at a time.
func (q *query) markEqual(ctx context.Context, data *iceberg.Entry, run iceberg.DeleteRun, deleted *roaring64.Bitmap) error {
	sets, err := q.keySets(ctx, run.Group)
	if err != nil {
		return err
	}
	for _, set := range *sets {
		if set.files[len(set.files)-1] < run.From {
			continue
		}
		keys, err := q.keyColumns(set.ids)
		if err != nil {
			return q.Files.Blame(run.Group.Files[set.files[0]], err)
		}
		const maxSlices = 4096
		for slice := (keySlice{of: uint64(min(1+set.bytes/q.options.SortBytes, maxSlices))}); slice.number < slice.of; slice.number++ {
			index, err := q.equalityIndex(ctx, run.Group, set, keys, slice)
			if err != nil {
				return err
			}
			if err := q.probe(ctx, data, keys, index, run.From, deleted); err != nil {
				return err
			}
		}
	}
	return nil
}

func (q *query) probe(ctx context.Context, data *iceberg.Entry, keys *keyColumns, index *equalityIndex, from int, deleted *roaring64.Bitmap) error {
	var marking sync.Mutex
	return q.withFile(ctx, data, &keys.rowType, 0, func(f *dataFile) error {
		return f.eachWith(ctx, selector{}, f.workers(), func() func(context.Context, *batch) error {
			var reader keyReader
			var hits []uint64
			return func(_ context.Context, b *batch) error {
				reader.start(keys, b.rows)
				hits = hits[:0]
				for row := range b.rows.Len {
					if newest, found := index.find(&reader, row); found && int(newest) >= from {
						hits = append(hits, uint64(b.first)+uint64(row))
					}
				}
				marking.Lock()
				defer marking.Unlock()
				deleted.AddMany(hits)
				return reader.Err
			}
		})
	})
}

// keyColumns is the part of a table's schema that holds some columns.
type keyColumns struct {
	rowType iceberg.Type
	// paths lead from rowType to each column.
	paths [][]int
}

// keyColumns takes each column in its newest, and so widest, type. One that has
// been dropped still counts.
func (q *query) keyColumns(ids []int) (*keyColumns, error) {
	keys := &keyColumns{rowType: iceberg.Type{Kind: iceberg.Struct}}
	for _, id := range ids {
		found, schema, ok := q.Definitions.Column(id)
		if own, has := q.Schema.Column(id); has && ok && !found.Type.Holds(own.Type) {
			found, schema = own, q.Schema // REPLACE TABLE has given the id to another type
		}
		if !ok || found.Repeated || found.Type.Kind.IsNested() {
			return nil, fault.Damaged.Errorf("it compares field %d, which no schema of the table has as a primitive outside lists and maps", id).
				WithRemedy(deletesRemedy)
		}
		parent, fields := &keys.rowType, schema.Fields
		var path []int
		for _, index := range found.Indexes {
			field := fields[index]
			i := slices.IndexFunc(parent.Fields, func(f iceberg.Field) bool { return f.ID == field.ID })
			if fields = field.Type.Fields; i < 0 {
				field.Required, field.Type.Fields = false, nil
				i, parent.Fields = len(parent.Fields), append(parent.Fields, field)
			}
			parent, path = &parent.Fields[i].Type, append(path, i)
		}
		keys.paths = append(keys.paths, path)
	}
	return keys, nil
}

// keyReader reads the keys of a batch's rows.
type keyReader struct {
	rowkey.Encoder
	columns []*column.Vector
	// numbers is set if the key is one integer, as most are.
	numbers *column.Vector
	key     []byte
}

func (r *keyReader) start(keys *keyColumns, rows *column.Vector) {
	r.columns, r.numbers = r.columns[:0], nil
	for _, path := range keys.paths {
		r.columns = append(r.columns, descend(rows, path))
	}
	if len(r.columns) == 1 && r.columns[0].Type.Kind.Layout() == iceberg.IntLayout {
		r.numbers = r.columns[0]
	}
}

func (r *keyReader) isNumber(row int) bool { return r.numbers != nil && !r.numbers.IsNull(row) }

// bytes is valid until the next call.
func (r *keyReader) bytes(row int) []byte {
	r.key = r.key[:0]
	for _, v := range r.columns {
		r.key = r.Append(r.key, v, row)
	}
	return r.key
}

// equalityIndex gives, for each key, the newest file of the group that deletes it.
type equalityIndex struct {
	numbers map[int64]int32
	others  map[string]int32
	size    int64
}

func (x *equalityIndex) find(r *keyReader, row int) (newest int32, found bool) {
	if r.isNumber(row) {
		newest, found = x.numbers[r.numbers.Ints[row]]
	} else {
		newest, found = x.others[string(r.bytes(row))]
	}
	return newest, found
}

func (x *equalityIndex) add(r *keyReader, row int, file int32) {
	newest, found := x.find(r, row)
	switch {
	case found && newest >= file:
		return
	case r.isNumber(row):
		x.numbers[r.numbers.Ints[row]] = file
	default:
		x.others[string(r.key)] = file
	}
	if !found {
		x.size += keyBytes + int64(len(r.key))
	}
}

// keySlice is one of several equal shares of all keys.
type keySlice struct{ number, of uint64 }

type equalityIndexKey struct {
	keySetsKey
	columns string
	slice   keySlice
}

func (q *query) equalityIndex(ctx context.Context, group *iceberg.DeleteGroup, set keySet, keys *keyColumns, slice keySlice) (*equalityIndex, error) {
	key := equalityIndexKey{keySetsKey{q.Identity, group.Digest()}, fmt.Sprint(set.ids, keys.rowType), slice}
	return cache.Load(ctx, q.options.Memory, key, func(ctx context.Context) (*equalityIndex, int64, error) {
		index := &equalityIndex{numbers: map[int64]int32{}, others: map[string]int32{}}
		var adding sync.Mutex
		err := parallel.Each(ctx, len(set.files), q.workers(group.Files[0]), func(ctx context.Context, i int) error {
			return q.withFile(ctx, group.Files[set.files[i]], &keys.rowType, 0, func(f *dataFile) error {
				if missing := slices.IndexFunc(set.ids, func(id int) bool { return !f.Stores(id) }); missing >= 0 {
					return f.blame(fault.Damaged.Errorf("it lacks field %d, which it is said to compare", set.ids[missing]).WithRemedy(deletesRemedy))
				}
				var reader keyReader
				return f.each(ctx, selector{}, func(b *batch) error {
					reader.start(keys, b.rows)
					adding.Lock()
					defer adding.Unlock()
					for row := range b.rows.Len {
						if slice.of == 1 || xxhash.Sum64(reader.bytes(row))%slice.of == slice.number {
							index.add(&reader, row, int32(set.files[i]))
						}
					}
					return reader.Err
				})
			})
		})
		return index, index.size, err
	})
}
