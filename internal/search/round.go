package search

import (
	"cmp"
	"slices"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"bergfs/iceberg"
	"bergfs/internal/report/retained"
	"bergfs/internal/spelling"
)

// anyPartition is the scope of a global delete. No partition has it as its key.
const anyPartition = ""

// round is some matching rows, and the deletes that hit them. A row shows in the snapshots
// that hold its file, less those that hold such a delete. So the work follows the number
// of deletes, and no snapshot is ever looked at by itself.
type round struct {
	rows []*foundRow
	// byPath has each file's rows in order, by the file's bare path.
	byPath map[string]map[*storedFile][]*foundRow
	// oldest has the lowest sequence number in each scope.
	oldest map[string]int64
	byKey  map[string]*keyDeletes
	// hasUnknownPartition is set if a file may be in any partition.
	hasUnknownPartition bool

	mu sync.Mutex
}

func newRound() *round {
	return &round{byPath: map[string]map[*storedFile][]*foundRow{}, oldest: map[string]int64{}, byKey: map[string]*keyDeletes{}}
}

func (r *round) add(row *foundRow) {
	file := row.file
	r.rows = append(r.rows, row)
	row.hiddenIn = make([]*roaring.Bitmap, len(file.placings))
	bare := spelling.BarePath(file.entry.Path)
	if r.byPath[bare] == nil {
		r.byPath[bare] = map[*storedFile][]*foundRow{}
	}
	r.byPath[bare][file] = append(r.byPath[bare][file], row)
	for _, p := range file.placings {
		r.hasUnknownPartition = r.hasUnknownPartition || !p.partition.IsComplete()
		for _, scope := range []string{anyPartition, p.partition.Key} {
			if oldest, found := r.oldest[scope]; !found || p.sequence < oldest {
				r.oldest[scope] = p.sequence
			}
		}
	}
	for _, key := range row.keys {
		if r.byKey[key] == nil {
			r.byKey[key] = &keyDeletes{}
		}
	}
}

func scopeOf(deletes *iceberg.Entry) string {
	if deletes.IsGlobal() || !deletes.Partition.IsComplete() {
		return anyPartition
	}
	return deletes.Partition.Key
}

// isReachedBy reports whether a delete file may hit any of the rows.
func (r *round) isReachedBy(deletes *storedFile) bool {
	entry := deletes.entry
	if entry.Content == iceberg.PositionDeletes && entry.Deletes.DataFile != "" {
		return r.byPath[spelling.BarePath(entry.Deletes.DataFile)] != nil
	}
	scope := scopeOf(entry)
	if r.hasUnknownPartition {
		scope = anyPartition
	}
	oldest, found := r.oldest[scope]
	if entry.Content == iceberg.EqualityDeletes {
		return found && entry.Sequence > oldest
	}
	return found && entry.Sequence >= oldest
}

// hidePositions notes what a delete file says about one data file.
func (r *round) hidePositions(deletes *storedFile, path string, positions *roaring64.Bitmap) {
	for file, found := range r.byPath[spelling.BarePath(path)] {
		if !spelling.SameFile(path, file.entry.Path) {
			continue
		}
		hit := rowsAt(found, positions)
		r.mu.Lock()
		for i, p := range file.placings {
			if deletes.entry.Sequence >= p.sequence && isInScope(scopeOf(deletes.entry), p.partition) {
				hide(hit, i, deletes.snapshots)
			}
		}
		r.mu.Unlock()
	}
}

func isInScope(scope string, partition *iceberg.Partition) bool {
	return scope == anyPartition || scope == partition.Key || !partition.IsComplete()
}

// rowsAt goes through whichever is shorter.
func rowsAt(found []*foundRow, positions *roaring64.Bitmap) []*foundRow {
	var hit []*foundRow
	if uint64(len(found)) <= positions.GetCardinality() {
		for _, row := range found {
			if positions.Contains(uint64(row.position)) {
				hit = append(hit, row)
			}
		}
		return hit
	}
	for marks := positions.Iterator(); marks.HasNext(); {
		i, isFound := slices.BinarySearchFunc(found, int64(marks.Next()), func(row *foundRow, position int64) int {
			return cmp.Compare(row.position, position)
		})
		if isFound {
			hit = append(hit, found[i])
		}
	}
	return hit
}

// hide lets rows with one history share one set.
func hide(hit []*foundRow, placing int, snapshots *roaring.Bitmap) {
	unions := map[*roaring.Bitmap]*roaring.Bitmap{}
	for _, row := range hit {
		before := row.hiddenIn[placing]
		if unions[before] == nil {
			unions[before] = retained.Union(before, snapshots)
		}
		row.hiddenIn[placing] = unions[before]
	}
}

// hideKey notes that an equality delete file has a key.
func (r *round) hideKey(deletes *storedFile, key []byte) {
	known := r.byKey[string(key)]
	if known == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	scope := scopeOf(deletes.entry)
	if known.byScope == nil {
		known.byScope = map[string]*deleteRun{}
	}
	if known.byScope[scope] == nil {
		known.byScope[scope] = &deleteRun{}
	}
	known.byScope[scope].files = append(known.byScope[scope].files, deletes)
}

// keyDeletes are the equality delete files that have one key.
type keyDeletes struct{ byScope map[string]*deleteRun }

func (k *keyDeletes) runsFor(partition *iceberg.Partition) []*deleteRun {
	if partition.IsComplete() {
		return []*deleteRun{k.byScope[anyPartition], k.byScope[partition.Key]}
	}
	var all []*deleteRun
	for _, run := range k.byScope {
		all = append(all, run)
	}
	return all
}

// deleteRun is those of one scope.
type deleteRun struct {
	files []*storedFile
	// heldFrom[i] has the snapshots that hold any of files[i:], once those are in order. So a
	// key that is written a thousand times costs a thousand unions, and not their square.
	heldFrom []*roaring.Bitmap
}

// after returns the snapshots that hold a file with a higher sequence number, or nil.
func (d *deleteRun) after(sequence int64) *roaring.Bitmap {
	if d == nil {
		return nil
	}
	if d.heldFrom == nil {
		slices.SortFunc(d.files, func(a, b *storedFile) int { return cmp.Compare(a.entry.Sequence, b.entry.Sequence) })
		d.heldFrom = make([]*roaring.Bitmap, len(d.files)+1)
		for i, file := range slices.Backward(d.files) {
			d.heldFrom[i] = retained.Union(d.heldFrom[i+1], file.snapshots)
		}
	}
	first, _ := slices.BinarySearchFunc(d.files, sequence+1, func(file *storedFile, sequence int64) int {
		return cmp.Compare(file.entry.Sequence, sequence)
	})
	return d.heldFrom[first]
}

// visibleIn returns the snapshots that show a row, once all deletes have been read.
func (r *round) visibleIn(row *foundRow) *roaring.Bitmap {
	var all *roaring.Bitmap
	for i, p := range row.file.placings {
		visible := without(p.snapshots, row.hiddenIn[i])
		for _, key := range row.keys {
			for _, run := range r.byKey[key].runsFor(p.partition) {
				visible = without(visible, run.after(p.sequence))
			}
		}
		all = retained.Union(all, visible)
	}
	return all
}

func without(snapshots, hidden *roaring.Bitmap) *roaring.Bitmap {
	if hidden == nil {
		return snapshots
	}
	return roaring.AndNot(snapshots, hidden)
}
