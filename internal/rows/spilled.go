package rows

import (
	"context"
	"errors"
	"runtime"
	"time"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"bergfs/cache"
	"bergfs/iceberg"
	"bergfs/internal/rows/extsort"
	"bergfs/internal/rows/keyfile"
)

// spilledIdleTime is how long an unused index may keep its space in the disk cache. It
// takes so little memory that it might never be evicted.
const spilledIdleTime = 15 * time.Second

// spilledIndex is an index of equality deletes in a temporary file, which goes when the
// value is collected.
type spilledIndex struct {
	// keys is nil if the disk cache had no room.
	keys *keyfile.Index
	idle *time.Timer
}

type spilledIndexKey equalityIndexKey

func (d equalityDeletes) loadSpilledIndex(ctx context.Context, set keySet, keys *keyColumns) (*spilledIndex, error) {
	values := d.files.engine.options.Memory
	key := spilledIndexKey(d.indexKey(set, keys))
	index, err := cache.Load(ctx, values, key, func(ctx context.Context) (*spilledIndex, int64, error) {
		spilled, err := d.spill(ctx, set, keys)
		if err != nil {
			return nil, 0, err
		}
		index := &spilledIndex{keys: spilled, idle: time.AfterFunc(spilledIdleTime, func() { values.Remove(key) })}
		if spilled == nil {
			return index, 0, nil
		}
		runtime.AddCleanup(index, func(spilled *keyfile.Index) { _ = spilled.Close() }, spilled)
		return index, spilled.Footprint(), nil
	})
	if err != nil {
		return nil, err
	}
	index.idle.Reset(spilledIdleTime)
	return index, nil
}

var errNoRoom = errors.New("the disk cache has no room for the keys")

// spill returns nil, and no error, if the disk cache cannot take the index.
func (d equalityDeletes) spill(ctx context.Context, set keySet, keys *keyColumns) (*keyfile.Index, error) {
	// A key takes about so many times more in memory than in a file.
	const shrinkage = 4
	disk := d.files.engine.options.Disk
	if disk == nil {
		return nil, nil
	}
	builder, err := keyfile.NewBuilder(func() (extsort.Spill, error) { return disk.Scratch() }, max(set.bytes/shrinkage, set.storedBytes))
	if err != nil {
		return nil, d.doWithoutDisk(ctx, err)
	}
	defer builder.Close()
	var writeErr error
	err = d.eachKey(ctx, set, keys, func(reader *keyReader, row int, file int32) error {
		if err := builder.Add(reader.bytes(row), file); err != nil {
			writeErr = err
			return errNoRoom
		}
		return nil
	})
	if errors.Is(err, errNoRoom) {
		return nil, d.doWithoutDisk(ctx, writeErr)
	}
	if err != nil {
		return nil, err
	}
	index, err := builder.Finish(ctx)
	if err != nil {
		return nil, d.doWithoutDisk(ctx, err)
	}
	return index, nil
}

// doWithoutDisk logs why reading is going to be slow, unless the work was cancelled.
func (d equalityDeletes) doWithoutDisk(ctx context.Context, cause error) error {
	if ctx.Err() == nil {
		d.files.engine.options.Monitor.Notice("equality deletes fit neither in memory nor in the disk cache; reading them many times over",
			"file", d.run.Group.Files[0].Path, "cause", cause, "remedy", "raise --cache-size or --memory")
	}
	return ctx.Err()
}

// probeSpilled looks each of a data file's rows up in an index on disk.
func (d equalityDeletes) probeSpilled(ctx context.Context, data *iceberg.Entry, keys *keyColumns, index *spilledIndex, deleted *roaring64.Bitmap) error {
	defer runtime.KeepAlive(index)
	defer index.idle.Reset(spilledIdleTime)
	lookup := index.keys.NewLookup(func(position uint64, newest int32) {
		if int(newest) >= d.run.From {
			deleted.Add(position)
		}
	})
	var reader keyReader
	ask := func(batch *fileBatch) error {
		index.idle.Reset(spilledIdleTime)
		reader.start(keys, batch.Rows)
		for row := range batch.Rows.Len {
			if err := lookup.Add(reader.bytes(row), uint64(batch.Position)+uint64(row)); err != nil {
				return err
			}
		}
		return reader.Err
	}
	lookupBytes := keyfile.BytesPerKey * min(max(data.Records, 0), keyfile.LookupBytes/keyfile.BytesPerKey)
	return d.files.withFile(ctx, data, &keys.rowType, lookupBytes, func(file *dataFile) error {
		if err := file.each(ctx, selector{}, ask); err != nil {
			return err
		}
		return lookup.Flush()
	})
}
