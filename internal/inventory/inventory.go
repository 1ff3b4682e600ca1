// Package inventory keeps the entries of manifests as sorted lists, at under 100 bytes a
// file, and on disk once memory has had its share. A manifest is packed once, into a Batch.
// Batches are merged into a Tree, for listing, or into a Sequence, for reading.
package inventory

import (
	"bergfs/iceberg"
	"bergfs/internal/sorted"
)

// Naming gives files their places. No name may have a control character.
type Naming interface {
	// Dirs returns the directories of a partition.
	Dirs(partition *iceberg.Partition) []string
	// Name returns the name of the file at a recorded path.
	Name(path string) string
	// UniqueName replaces a name that several files of one directory have.
	UniqueName(name, path string) string
}

// Packer makes batches, trees and sequences. It is safe for concurrent use.
type Packer struct {
	store  *sorted.Store
	naming Naming
	shapes shapes
}

// NewPacker returns a packer that keeps its lists in a store.
func NewPacker(store *sorted.Store, naming Naming) *Packer {
	return &Packer{store: store, naming: naming}
}

// A file's key is each of its directories followed by dirEnd, then fileStart and its name.
// So a directory's files are adjacent, and so is all that is below it.
const (
	fileStart = "\x00"
	dirEnd    = "\x01"
)

func dirKey(dirs []string) string {
	var key []byte
	for _, dir := range dirs {
		key = append(key, dir...)
		key = append(key, dirEnd...)
	}
	return string(key)
}

// Batch is some entries, sorted by directory and name. It never changes.
type Batch struct{ runs []sorted.Range }

// Weight is what a cache should count for the batch.
func (b *Batch) Weight() int64 {
	var weight int64
	for _, run := range b.runs {
		weight += run.List.Weight()
	}
	return weight
}

// BatchWriter collects a batch.
type BatchWriter struct {
	packer  *Packer
	sorter  *sorted.Sorter
	encoder encoder
	count   int
	// prefixes have the start of the keys of recent partitions.
	prefixes   map[*iceberg.Partition]string
	last       *iceberg.Partition
	lastPrefix string
	key        []byte
}

// recentPartitions bounds what is remembered about partitions while packing.
const recentPartitions = 1024

// NewBatchWriter starts an empty batch.
func (p *Packer) NewBatchWriter() *BatchWriter {
	return &BatchWriter{
		packer:   p,
		sorter:   p.store.NewSorter(),
		encoder:  encoder{shapes: &p.shapes},
		prefixes: map[*iceberg.Partition]string{},
	}
}

// Add copies an entry, all but its DeleteDetails. It keeps no part of the path.
func (w *BatchWriter) Add(entry *iceberg.Entry) {
	name := w.packer.naming.Name(entry.Path)
	w.key = append(w.key[:0], w.prefixOf(entry.Partition)...)
	w.key = append(w.key, name...)
	w.sorter.Add(w.key, w.encoder.encode(entry, name, w.count))
	w.count++
}

func (w *BatchWriter) prefixOf(partition *iceberg.Partition) string {
	if partition == w.last {
		return w.lastPrefix
	}
	prefix, isKnown := w.prefixes[partition]
	if !isKnown {
		if len(w.prefixes) == recentPartitions {
			clear(w.prefixes)
		}
		prefix = dirKey(w.packer.naming.Dirs(partition)) + fileStart
		w.prefixes[partition] = prefix
	}
	w.last = partition
	w.lastPrefix = prefix
	return prefix
}

// Finish returns the batch.
func (w *BatchWriter) Finish() *Batch { return &Batch{runs: w.sorter.Runs()} }

// Len returns the number of entries.
func (b *Batch) Len() int {
	count := 0
	for _, run := range b.runs {
		count += run.Len()
	}
	return count
}
