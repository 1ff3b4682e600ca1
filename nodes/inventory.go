package nodes

import (
	"context"
	"io"
	"maps"
	"slices"
	"strings"

	"bergfs/iceberg"
	"bergfs/resolver"
)

// writeFiles gives a Puffin file a line for each of its vectors, as engines do.
func writeFiles(ctx context.Context, w io.Writer, version *resolver.Version) error {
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
	var l line
	for _, entry := range entries {
		l.start()
		if entry.Content == iceberg.Data {
			l.key("path").string("data/" + data.PathOf(entry))
		} else {
			l.key("path").string("deletes/" + deletes.PathOf(entry))
		}
		l.file(entry)
		l.origin(entry)
		if err := l.end(w); err != nil {
			return err
		}
	}
	return nil
}

// tally adds up files as their manifests describe them.
type tally struct {
	Files   int64 `json:"files"`
	Records int64 `json:"records"`
	Bytes   int64 `json:"bytes"`
}

func (t *tally) add(entry *iceberg.Entry) {
	size := entry.Size
	if entry.IsVector() {
		size = entry.Deletes.Length
	}
	t.Files, t.Records, t.Bytes = t.Files+1, t.Records+entry.Records, t.Bytes+size
}

type partitionTally struct {
	*iceberg.Partition
	byContent [iceberg.EqualityDeletes + 1]tally
}

func writePartitions(ctx context.Context, w io.Writer, version *resolver.Version) error {
	entries, err := version.Entries(ctx)
	if err != nil {
		return err
	}
	tallies := map[string]*partitionTally{}
	for _, entry := range entries {
		if tallies[entry.Partition.Key] == nil {
			tallies[entry.Partition.Key] = &partitionTally{Partition: entry.Partition}
		}
		tallies[entry.Partition.Key].byContent[entry.Content].add(entry)
	}
	var l line
	for _, p := range slices.SortedFunc(maps.Values(tallies), func(a, b *partitionTally) int { return a.Compare(b.Partition) }) {
		data, position, equality := p.byContent[iceberg.Data], p.byContent[iceberg.PositionDeletes], p.byContent[iceberg.EqualityDeletes]
		l.start()
		l.key("path").string(strings.Join(resolver.PartitionPath(p.Partition), "/"))
		l.partition(p.Partition)
		l.key("record-count").number(data.Records)
		l.key("file-count").number(data.Files)
		l.key("total-data-file-size-in-bytes").number(data.Bytes)
		l.key("position-delete-record-count").number(position.Records)
		l.key("position-delete-file-count").number(position.Files)
		l.key("equality-delete-record-count").number(equality.Records)
		l.key("equality-delete-file-count").number(equality.Files)
		if err := l.end(w); err != nil {
			return err
		}
	}
	return nil
}
