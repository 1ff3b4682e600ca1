package report

import (
	"context"
	"io"
	"maps"
	"slices"
	"strings"

	"bergfs/iceberg"
	"bergfs/resolver"
)

// Files writes files.jsonl, which has a line for each live data file and delete file.
// A Puffin file has a line for each of its vectors, as it does in engines.
func Files(ctx context.Context, w io.Writer, version *resolver.Version) error {
	entries, err := version.Entries(ctx)
	if err != nil {
		return err
	}
	data, err := version.Folder(ctx, false, nil)
	if err != nil {
		return err
	}
	deletes, err := version.Folder(ctx, true, nil)
	if err != nil {
		return err
	}
	var l jsonLine
	for _, entry := range entries {
		l.start()
		if entry.Content == iceberg.Data {
			l.key("path").string("data/" + data.PathOf(entry))
		} else {
			l.key("path").string("deletes/" + deletes.PathOf(entry))
		}
		l.file(entry)
		l.origin(entry)
		l.optionalNumber("first-row-id", entry.FirstRowID)
		if err := l.end(w); err != nil {
			return err
		}
	}
	return nil
}

// Partitions writes partitions.jsonl, which adds up the files of each partition.
func Partitions(ctx context.Context, w io.Writer, version *resolver.Version) error {
	entries, err := version.Entries(ctx)
	if err != nil {
		return err
	}
	var l jsonLine
	for _, sum := range totalsByPartition(entries) {
		l.start()
		l.key("path").string(strings.Join(resolver.PartitionPath(sum.partition), "/"))
		l.partition(sum.partition)
		l.key("record-count").number(sum.Data.Records)
		l.key("file-count").number(sum.Data.Files)
		l.key("total-data-file-size-in-bytes").number(sum.Data.Bytes)
		l.key("position-delete-record-count").number(sum.PositionDeletes.Records)
		l.key("position-delete-file-count").number(sum.PositionDeletes.Files)
		l.key("equality-delete-record-count").number(sum.EqualityDeletes.Records)
		l.key("equality-delete-file-count").number(sum.EqualityDeletes.Files)
		if err := l.end(w); err != nil {
			return err
		}
	}
	return nil
}

type partitionTotals struct {
	partition *iceberg.Partition
	contentTotals
}

// totalsByPartition returns the partitions in their order.
func totalsByPartition(entries []*iceberg.Entry) []*partitionTotals {
	byKey := map[string]*partitionTotals{}
	for _, entry := range entries {
		sum := byKey[entry.Partition.Key]
		if sum == nil {
			sum = &partitionTotals{partition: entry.Partition}
			byKey[entry.Partition.Key] = sum
		}
		sum.add(entry)
	}
	return slices.SortedFunc(maps.Values(byKey), func(a, b *partitionTotals) int {
		return a.partition.Compare(b.partition)
	})
}
