package keybounds

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"
	"unsafe"

	"bergfs/cache"
	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/parallel"
)

// maxPartitionChecks is where trying each partition on each manifest stops paying.
const maxPartitionChecks = 1000

// boundsReader reads the bounds of some columns from a version's manifests.
type boundsReader struct {
	Pruner
	columns []iceberg.Column
}

// fileBounds is what one manifest entry tells about its keys.
type fileBounds struct {
	file iceberg.Digest
	keys box
}

// eachBox visits each of some entries once, with its box. They must be all data files or
// all delete files. It holds only a few manifests' bounds at a time.
func (r boundsReader) eachBox(ctx context.Context, entries []*iceberg.Entry, visit func(i int, keys box)) error {
	manifests, err := r.manifestsOf(ctx, entries)
	if err != nil {
		return err
	}
	waiting := make(map[iceberg.Digest][]int, len(entries))
	for i, entry := range entries {
		digest := digestOf(entry)
		waiting[digest] = append(waiting[digest], i)
	}
	workers := runtime.GOMAXPROCS(0) + 1
	if r.Version.Files.IsRemote(entries[0]) {
		workers = parallel.Requests
	}
	columns := r.columnsKey()
	load := func(ctx context.Context, i int) (*[]fileBounds, error) { return r.load(ctx, manifests[i], columns) }
	err = parallel.InOrder(ctx, len(manifests), workers, load, func(_ context.Context, _ int, files *[]fileBounds) error {
		for _, bounds := range *files {
			for _, i := range waiting[bounds.file] {
				visit(i, bounds.keys)
			}
			delete(waiting, bounds.file)
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, unfound := range waiting {
		for _, i := range unfound {
			visit(i, nil)
		}
	}
	return nil
}

// manifestsOf returns the manifests that can list some entries.
func (r boundsReader) manifestsOf(ctx context.Context, entries []*iceberg.Entry) ([]*iceberg.ManifestFile, error) {
	if len(r.columns) == 0 {
		return nil, nil
	}
	all, err := r.Version.Manifests(ctx)
	if err != nil {
		return nil, err
	}
	oldest := int64(math.MaxInt64)
	newest := int64(0)
	partitions := map[string]*iceberg.Partition{}
	for _, entry := range entries {
		oldest = min(oldest, entry.Sequence)
		newest = max(newest, entry.Sequence)
		partitions[entry.Partition.Key] = entry.Partition
	}
	areDeletes := entries[0].Content != iceberg.Data
	var chosen []*iceberg.ManifestFile
	for i := range all {
		m := &all[i]
		switch {
		case m.HoldsDeletes != areDeletes:
		case m.MinSequence > newest || m.Sequence != 0 && m.Sequence < oldest:
		case r.Filter != nil && !r.Filter.MayMatchManifest(m, r.Version.Definitions):
		case mayHoldAny(m, partitions):
			chosen = append(chosen, m)
		}
	}
	return chosen, nil
}

func mayHoldAny(m *iceberg.ManifestFile, partitions map[string]*iceberg.Partition) bool {
	if len(partitions) > maxPartitionChecks {
		return true
	}
	for _, partition := range partitions {
		if m.MayHoldPartition(partition) {
			return true
		}
	}
	return false
}

// columnsKey covers all about the columns that decides a box.
func (r boundsReader) columnsKey() string {
	var key []byte
	for _, column := range r.columns {
		key = fmt.Appendln(key, column.ID, column.Type.String(), len(column.Indexes), column.InitialDefault != nil)
	}
	return string(key)
}

type boundsKey struct {
	table, path, columns string
	spec                 int
}

func (r boundsReader) load(ctx context.Context, m *iceberg.ManifestFile, columns string) (*[]fileBounds, error) {
	key := boundsKey{table: r.Version.Files.Identity, path: m.Path, columns: columns, spec: m.SpecID}
	return cache.Load(ctx, r.Memory, key, func(ctx context.Context) (*[]fileBounds, int64, error) {
		files, err := r.read(ctx, m)
		bytes := cap(files) * int(unsafe.Sizeof(fileBounds{}))
		for _, bounds := range files {
			for _, keys := range bounds.keys {
				bytes += int(unsafe.Sizeof(keys)) + len(keys.Lower.Bytes) + len(keys.Upper.Bytes)
			}
		}
		return &files, int64(bytes), err
	})
}

// doubt is a column of a delete file that has bounds, but may or may not hold a null.
type doubt struct {
	entry    iceberg.Entry
	columnID int
	keys     *iceberg.Range
}

func (r boundsReader) read(ctx context.Context, m *iceberg.ManifestFile) ([]fileBounds, error) {
	var files []fileBounds
	var doubts []doubt
	isKey := func(id int) bool {
		return slices.ContainsFunc(r.columns, func(column iceberg.Column) bool { return column.ID == id })
	}
	err := r.Version.Scan(ctx, m, isKey, func(entry *iceberg.Entry, details *iceberg.Details) error {
		if entry.Status == iceberg.Deleted || entry.Content == iceberg.PositionDeletes {
			return nil
		}
		isDelete := entry.Content == iceberg.EqualityDeletes
		keys := make(box, len(r.columns))
		for i, column := range r.columns {
			// A delete file may store whole rows, but only the columns that it compares count.
			if isDelete && !slices.Contains(triedIDs(entry), column.ID) {
				continue
			}
			keys[i] = details.KeyRange(entry, column)
			if isDelete && keys[i].Lower.Valid && !keys[i].NoNulls && !countsNulls(details, column.ID) {
				doubts = append(doubts, doubt{entry: *entry, columnID: column.ID, keys: &keys[i]})
			}
		}
		files = append(files, fileBounds{file: digestOf(entry), keys: keys})
		return nil
	})
	if err != nil {
		return nil, err
	}
	err = parallel.Each(ctx, len(doubts), runtime.GOMAXPROCS(0), func(ctx context.Context, i int) error {
		return r.settle(ctx, &doubts[i])
	})
	return files, err
}

// countsNulls reports whether statistics say that a column has some nulls.
func countsNulls(details *iceberg.Details, id int) bool {
	return slices.ContainsFunc(details.Columns, func(stats iceberg.ColumnStats) bool { return stats.ID == id && stats.Nulls > 0 })
}

// settle asks the delete file itself, because bounds alone show nothing while both files
// may hold a null. A file that cannot be read keeps the doubt, and fails the rows later.
func (r boundsReader) settle(ctx context.Context, d *doubt) error {
	hasNull, err := r.HasNull(ctx, &d.entry, d.columnID)
	if ctx.Err() != nil || fault.Is(err, fault.Unavailable) {
		return err
	}
	d.keys.NoNulls = err == nil && !hasNull
	return nil
}
