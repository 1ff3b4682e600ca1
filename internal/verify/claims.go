package verify

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"

	"bergfs/iceberg"
)

// The kinds of file, as reports name them.
const (
	metadataFile   = "metadata-file"
	manifestList   = "manifest-list"
	manifest       = "manifest"
	dataFile       = "data-file"
	deleteFile     = "delete-file"
	statisticsFile = "statistics-file"
)

// statement is what metadata says about a file. There can be several about one file:
// one for each deletion vector in it, or manifests that disagree.
type statement struct {
	location string
	// size is 0 if none is recorded.
	size, records, offset int64
	// The rest is set only for a deep check. Path is as recorded, and tie is the data
	// file that a delete file is about.
	path, tie, partition string
	statistics           packedStatistics
}

// claim is a statement, with the snapshots that rely on it.
type claim struct {
	statement
	kind string
	// snapshots are indexes into the table's. Claims share sets, so none is modified.
	snapshots *roaring.Bitmap

	// What it takes to decode the file: at most one of these is set.
	snapshot *iceberg.Snapshot
	manifest *iceberg.ManifestFile
	entry    *iceberg.Entry

	// deletedPaths are what a position delete file's rows name, once it has been read.
	deletedPaths []string
}

// claims holds each statement once, however many snapshots and manifests make it.
type claims map[statement]*claim

// inventory holds a table's claims by level: lists name manifests, and manifests name
// most of the others.
type inventory struct{ lists, manifests, others claims }

func newInventory() inventory { return inventory{claims{}, claims{}, claims{}} }

// add notes that some snapshots rely on each of the claims. Files with one history
// end up with one set, and a run of snapshots takes a few bytes in it.
func (set claims) add(snapshots *roaring.Bitmap, found ...*claim) {
	unions := map[*roaring.Bitmap]*roaring.Bitmap{snapshots: snapshots}
	for _, c := range found {
		known := set[c.statement]
		if known == nil {
			c.snapshots, set[c.statement] = snapshots, c
			continue
		}
		if unions[known.snapshots] == nil {
			unions[known.snapshots] = union(known.snapshots, snapshots)
		}
		known.snapshots = unions[known.snapshots]
	}
}

func union(a, b *roaring.Bitmap) *roaring.Bitmap {
	both := roaring.Or(a, b)
	both.RunOptimize()
	return both
}

// file is all the claims about one location.
type file []*claim

// files returns the files, by location.
func (set claims) files() (files []file) {
	sorted := slices.SortedFunc(maps.Values(set), func(a, b *claim) int {
		return cmp.Or(strings.Compare(a.location, b.location), cmp.Compare(a.size, b.size), cmp.Compare(a.offset, b.offset), cmp.Compare(a.records, b.records))
	})
	for start, end := 0, 1; start < len(sorted); end++ {
		if end == len(sorted) || sorted[end].location != sorted[start].location {
			files, start = append(files, sorted[start:end]), end
		}
	}
	return files
}

func (f file) location() string { return f[0].location }

func (f file) snapshots() *roaring.Bitmap {
	all := f[0].snapshots
	for _, c := range f[1:] {
		all = union(all, c.snapshots)
	}
	return all
}
