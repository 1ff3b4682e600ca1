package search

import (
	"cmp"
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"bergfs/iceberg"
)

// trace is matching values that a manifest's entry keeps about a file.
type trace struct {
	manifest  string
	snapshots *roaring.Bitmap
	// isRemoved is set if the entry only records that its file was removed.
	isRemoved bool
	// mayRepeatRows is set if the values may be those of a data file's rows. If that file is
	// read too, isSettled is set, since its rows give the exact answer.
	mayRepeatRows, isSettled bool
	partition                string
	clues                    []clue
}

// traceIn returns nil unless an entry's own values satisfy the filter. A data file's bounds
// and partition only repeat its rows, which are searched, until the file is removed.
func (b *binding) traceIn(entry *iceberg.Entry, details *iceberg.Details, mayMatch bool) *trace {
	isRemoved := entry.Status == iceberg.Deleted
	if mayMatch && !isRemoved && entry.Content == iceberg.Data && entry.Records != 0 {
		return nil
	}
	var clues []clue
	if mayMatch {
		clues = b.partitionClues(entry.Partition)
	}
	if mayMatch && isRemoved {
		clues = append(clues, b.boundClues(details)...)
	}
	clues = b.satisfying(append(clues, b.pathClues(entry.Path)...))
	if clues == nil {
		return nil
	}
	return &trace{
		isRemoved:     isRemoved,
		mayRepeatRows: mayMatch && entry.Content == iceberg.Data && entry.Records != 0,
		partition:     entry.Partition.Key,
		clues:         clues,
	}
}

// settleTraces notes that a data file's own rows are read.
func (x *fileIndex) settleTraces(location string) {
	for _, t := range x.traces[location] {
		t.isSettled = t.mayRepeatRows
	}
}

// printTraces prints those that no matching row has accounted for.
func (s *tableSearch) printTraces() error {
	for _, location := range slices.Sorted(maps.Keys(s.index.traces)) {
		traces := s.index.traces[location]
		slices.SortFunc(traces, func(a, b *trace) int { return cmp.Compare(a.manifest, b.manifest) })
		for _, t := range traces {
			if t.isSettled || s.matchedFiles[location] || !t.isRemoved && s.matchedPartitions[t.partition] {
				continue
			}
			if err := s.print(s.holders.traceMatch(t, location)); err != nil {
				return err
			}
		}
	}
	return nil
}
