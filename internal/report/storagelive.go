package report

import (
	"cmp"
	"context"
	"encoding/binary"
	"slices"
	"strings"
	"sync"

	"bergfs/iceberg"
	"bergfs/internal/sorted"
	"bergfs/internal/spelling"
	"bergfs/resolver"
)

const (
	// A file is small below this part of the target size: 32 MiB, by default.
	smallFileDivisor = 16
	// A partition is skewed from so many times the median's bytes.
	skewFactor = 4
	// shownPartitions is as many of the largest as are named.
	shownPartitions = 10
)

// SmallFiles are the current snapshot's data files that are far below the target size.
type SmallFiles struct {
	Amount
	UnderBytes  int64 `json:"under-bytes"`
	TargetBytes int64 `json:"target-bytes"`
	// AfterCompaction is how many files they would make, since partitions do not merge.
	AfterCompaction int64 `json:"files-after-compaction"`
}

// PartitionSpread describes the partitions in which the current snapshot has data files.
type PartitionSpread struct {
	Count       int   `json:"count"`
	MedianBytes int64 `json:"median-bytes"`
	// Skewed counts those with at least four times the median's bytes.
	Skewed  int              `json:"skewed"`
	Largest []PartitionUsage `json:"largest"`
}

// PartitionUsage is one partition's data files.
type PartitionUsage struct {
	// Partition is its directory under data/, which is "" for unpartitioned files.
	Partition string `json:"partition"`
	Amount
	Skewed bool `json:"skewed"`

	small Amount
}

// liveFiles takes the current snapshot's entries. It sorts them by partition and by data
// file, as there can be too many of either for a map.
type liveFiles struct {
	mu          sync.Mutex
	lists       *sorted.Store
	byPartition *sorted.Sorter
	byDataFile  *sorted.Sorter
	small       SmallFiles
	rows        DeletedRows
	// The entries of one partition mostly follow each other, so its name is kept.
	partition     *iceberg.Partition
	partitionName []byte
}

// What a record of byDataFile counts.
const (
	storedRecords byte = iota
	vectorRecords
	positionRecords
)

func newLiveFiles(lists *sorted.Store, targetBytes int64) *liveFiles {
	return &liveFiles{
		lists:       lists,
		byPartition: lists.NewSorter(),
		byDataFile:  lists.NewSorter(),
		small:       SmallFiles{TargetBytes: targetBytes, UnderBytes: targetBytes / smallFileDivisor},
		rows:        DeletedRows{Exact: true},
	}
}

func (l *liveFiles) add(entry *iceberg.Entry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	records := max(entry.Records, 0)
	switch {
	case entry.Content == iceberg.Data:
		l.rows.Stored += records
		l.addRecords(entry.Path, storedRecords, records)
		l.byPartition.Add(l.nameOf(entry.Partition), binary.AppendVarint(nil, max(entry.Size, 0)))
	case entry.Content == iceberg.EqualityDeletes:
		l.rows.EqualityKeys += records
		l.rows.Exact = false
	case entry.IsVector():
		l.addRecords(entry.Deletes.DataFile, vectorRecords, records)
	case entry.Deletes.DataFile != "":
		l.addRecords(entry.Deletes.DataFile, positionRecords, records)
	default:
		l.rows.Deleted += records
		l.rows.Exact = false
	}
}

func (l *liveFiles) addRecords(dataFile string, kind byte, records int64) {
	l.byDataFile.Add([]byte(spelling.BarePath(dataFile)), binary.AppendVarint([]byte{kind}, records))
}

func (l *liveFiles) nameOf(partition *iceberg.Partition) []byte {
	if partition != l.partition {
		l.partition = partition
		l.partitionName = []byte(strings.Join(resolver.PartitionPath(partition), "/"))
	}
	return l.partitionName
}

// describe fills in the small files, the partitions and the deleted rows.
func (l *liveFiles) describe(ctx context.Context, storage *Storage) error {
	partitions := &partitionTally{small: l.small, largest: []PartitionUsage{}}
	if err := eachGroup(ctx, l.lists, l.byPartition, partitions); err != nil {
		return err
	}
	storage.SmallFiles = partitions.small
	storage.Partitions = partitions.finish()

	deletes := &deleteTally{rows: l.rows}
	if err := eachGroup(ctx, l.lists, l.byDataFile, deletes); err != nil {
		return err
	}
	storage.DeletedRows = deletes.finish()
	return nil
}

// groupTally is given the values that share a key, and then the key.
type groupTally interface {
	add(value []byte)
	endGroup(key string)
}

func eachGroup(ctx context.Context, lists *sorted.Store, sorter *sorted.Sorter, tally groupTally) error {
	var group *string
	err := lists.Merge(ctx, sorter.Runs(), func(key, value []byte) error {
		if group != nil && *group != string(key) {
			tally.endGroup(*group)
			group = nil
		}
		if group == nil {
			group = new(string(key))
		}
		tally.add(value)
		return nil
	})
	if group != nil {
		tally.endGroup(*group)
	}
	return err
}

type partitionTally struct {
	current PartitionUsage
	small   SmallFiles
	sizes   []int64
	largest []PartitionUsage
}

func (t *partitionTally) add(value []byte) {
	size, _ := binary.Varint(value)
	file := Amount{Files: 1, Bytes: size}
	t.current.add(file)
	if size < t.small.UnderBytes {
		t.current.small.add(file)
	}
}

func (t *partitionTally) endGroup(name string) {
	partition := t.current
	partition.Partition = name
	t.current = PartitionUsage{}
	if partition.small.Files > 0 {
		t.small.add(partition.small)
		t.small.AfterCompaction += 1 + (partition.small.Bytes-1)/t.small.TargetBytes
	}
	t.sizes = append(t.sizes, partition.Bytes)
	t.largest = append(t.largest, partition)
	slices.SortStableFunc(t.largest, func(a, b PartitionUsage) int { return cmp.Compare(b.Bytes, a.Bytes) })
	t.largest = t.largest[:min(len(t.largest), shownPartitions)]
}

func (t *partitionTally) finish() PartitionSpread {
	partitions := PartitionSpread{Count: len(t.sizes), Largest: t.largest}
	if len(t.sizes) == 0 {
		return partitions
	}
	slices.Sort(t.sizes)
	partitions.MedianBytes = t.sizes[(len(t.sizes)-1)/2]
	skewedFrom := skewFactor * max(partitions.MedianBytes, 1)
	even, _ := slices.BinarySearch(t.sizes, skewedFrom)
	partitions.Skewed = len(t.sizes) - even
	for i := range t.largest {
		t.largest[i].Skewed = t.largest[i].Bytes >= skewedFrom
	}
	return partitions
}
