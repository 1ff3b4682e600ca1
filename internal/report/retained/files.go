package retained

import (
	"context"
	"encoding/binary"
	"slices"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"

	"bergfs/iceberg"
	"bergfs/internal/parallel"
	"bergfs/internal/progress"
	"bergfs/internal/sorted"
)

// maxFetchedBytes bounds the manifests that are in memory at once, undecoded.
const maxFetchedBytes = 32 << 20

// Describer is shown every entry of every manifest, by several goroutines. It returns the
// note to keep with the entry, appended to dst. The note of a deleted entry is dropped.
type Describer func(dst []byte, manifest *Manifest, entry *iceberg.Entry, details *iceberg.Details) []byte

// Files are the data files and delete files of a History. They spill to disk.
type Files struct {
	history *History
	runs    []sorted.Range
}

// File is one stored file. It is valid during the call that is given it.
type File struct {
	Location string
	// Snapshots are all that hold it. The set may be kept, but not modified.
	Snapshots *roaring.Bitmap
	// Claims has one member for each distinct note about the file.
	Claims []Claim
}

// Claim is what some snapshots' manifests say about a file.
type Claim struct {
	Note      string
	Snapshots *roaring.Bitmap
}

// Scan reads each manifest, with the statistics of some columns. Columns may be nil.
func (h *History) Scan(ctx context.Context, columns func(id int) bool, describe Describer) (*Files, error) {
	version := h.Table.Version(nil)
	sorter := h.Table.Files.Lists().NewSorter()
	var sorting sync.Mutex
	progress.From(ctx).Expect(int64(len(h.Manifests)))
	err := parallel.Each(ctx, len(h.Manifests), h.manifestWorkers(), func(ctx context.Context, i int) error {
		defer progress.From(ctx).Add(1)
		manifest := h.Manifests[i]
		var key, value []byte
		err := version.Scan(ctx, &manifest.ManifestFile, columns, func(entry *iceberg.Entry, details *iceberg.Details) error {
			value = describe(binary.BigEndian.AppendUint32(value[:0], uint32(i)), manifest, entry, details)
			if entry.Status == iceberg.Deleted {
				return nil
			}
			key = append(key[:0], h.Table.Files.Locate(entry.Path)...)
			sorting.Lock()
			defer sorting.Unlock()
			sorter.Add(key, value)
			return nil
		})
		if err == nil || ctx.Err() != nil {
			return ctx.Err()
		}
		return h.onFailure(h.Table.Files.Locate(manifest.Path), err)
	})
	if err != nil {
		return nil, err
	}
	return &Files{history: h, runs: sorter.Runs()}, nil
}

func (h *History) manifestWorkers() int {
	const minWorkers = 2
	largest := int64(1)
	for _, m := range h.Manifests {
		largest = max(largest, m.Length)
	}
	return int(min(int64(h.Workers()), minWorkers+maxFetchedBytes/largest))
}

// Each visits the files in the order of their locations.
func (f *Files) Each(ctx context.Context, visit func(*File) error) error {
	var file File
	sets := unions{}
	err := f.history.Table.Files.Lists().Merge(ctx, f.runs, func(key, value []byte) error {
		if file.Snapshots != nil && file.Location != string(key) {
			if err := visit(&file); err != nil {
				return err
			}
			file = File{Claims: file.Claims[:0]}
		}
		if file.Snapshots == nil {
			file.Location = string(key)
		}
		const indexBytes = 4
		manifest := f.history.Manifests[binary.BigEndian.Uint32(value)]
		file.add(value[indexBytes:], manifest.Snapshots, sets)
		return nil
	})
	if err != nil || file.Snapshots == nil {
		return err
	}
	return visit(&file)
}

func (f *File) add(note []byte, snapshots *roaring.Bitmap, sets unions) {
	f.Snapshots = sets.of(f.Snapshots, snapshots)
	i := slices.IndexFunc(f.Claims, func(c Claim) bool { return c.Note == string(note) })
	if i < 0 {
		f.Claims = append(f.Claims, Claim{Note: string(note), Snapshots: snapshots})
		return
	}
	f.Claims[i].Snapshots = sets.of(f.Claims[i].Snapshots, snapshots)
}

// unions remembers the latest unions, since most files share their history with many others.
type unions map[[2]*roaring.Bitmap]*roaring.Bitmap

func (u unions) of(a, b *roaring.Bitmap) *roaring.Bitmap {
	const remembered = 1 << 15
	if a == nil {
		return b
	}
	pair := [2]*roaring.Bitmap{a, b}
	if u[pair] == nil {
		if len(u) == remembered {
			clear(u)
		}
		u[pair] = Union(a, b)
	}
	return u[pair]
}
