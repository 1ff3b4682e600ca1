package iceberg

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"sort"
	"strings"
	"sync"

	"bergfs/internal/spelling"
)

// Task is a data file with the deletes that may apply to it.
type Task struct {
	Data *Entry
	// Own are its deletion vector, or the position delete files that name only it.
	Own []*Entry
	// Position and Equality are shared by its partition, Global by the table.
	Position, Equality, Global DeleteRun
}

// DeleteGroup is the delete files of one kind and scope, oldest first. Tasks share
// it, so that neither planning nor reading costs data files times delete files.
type DeleteGroup struct {
	Files []*Entry
	// digests[i] identifies Files[i:].
	digests []Digest
	// narrowed, unless it is zero, identifies the files that matter to one data file.
	narrowed Digest
}

// DeleteRun is the files of a group that are new enough to apply to a data file.
// Its Group is nil if there are none.
type DeleteRun struct {
	Group *DeleteGroup
	From  int
}

// Digest identifies files by what their manifests say about them.
type Digest [16]byte

// Digest identifies the run's delete files.
func (r DeleteRun) Digest() Digest {
	if r.Group == nil {
		return Digest{}
	}
	if r.Group.narrowed != (Digest{}) {
		return r.Group.narrowed
	}
	return r.Group.digests[r.From]
}

// Narrowed returns the run for a data file that only some of its files can touch. From is
// the first of those, and digest identifies them. Applying the others does no harm.
func (r DeleteRun) Narrowed(from int, digest Digest) DeleteRun {
	group := *r.Group
	group.narrowed = digest
	return DeleteRun{Group: &group, From: from}
}

// Digest identifies all of the group's files.
func (g *DeleteGroup) Digest() Digest { return g.digests[0] }

// MayHaveDeletes reports whether any delete file may apply.
func (t *Task) MayHaveDeletes() bool {
	return len(t.Own) > 0 || t.Position.Group != nil || t.Equality.Group != nil || t.Global.Group != nil
}

// DataDigest identifies the rows that the data file stores.
func (t *Task) DataDigest() Digest { return Digest{}.with(t.Data) }

// DeletesDigest is equal for two tasks of one data file that have the same deletes.
func (t *Task) DeletesDigest() Digest {
	if !t.MayHaveDeletes() {
		return Digest{}
	}
	var own Digest
	for _, entry := range t.Own {
		own = own.with(entry)
	}
	position, equality, global := t.Position.Digest(), t.Equality.Digest(), t.Global.Digest()
	return digestOf(slices.Concat(own[:], position[:], equality[:], global[:]))
}

func (d Digest) with(e *Entry) Digest {
	data := append(make([]byte, 0, 256), d[:]...)
	numbers := []int64{int64(len(e.Path)), e.Size, e.Records, int64(e.Format)}
	if e.Deletes != nil {
		numbers = append(numbers, e.Deletes.Offset, e.Deletes.Length)
		for _, id := range e.Deletes.EqualityIDs {
			numbers = append(numbers, int64(id))
		}
	}
	for _, n := range numbers {
		data = binary.AppendVarint(data, n)
	}
	return digestOf(append(append(data, e.Path...), e.Partition.Key...))
}

func digestOf(data []byte) Digest {
	sum := sha256.Sum256(data)
	return Digest(sum[:len(Digest{})])
}

// DeleteIndex finds the deletes that apply to a data file.
type DeleteIndex struct {
	byDataFile         map[string][]*Entry
	position, equality map[string]*DeleteGroup // by partition
	global             *DeleteGroup
	// hasUnknown is set if some delete file's partition is not complete.
	hasUnknown    bool
	unknownScopes func() *unknownScopes
}

// NewDeleteIndex indexes a snapshot's live delete files.
func NewDeleteIndex(deletes []*Entry) (*DeleteIndex, error) {
	index := &DeleteIndex{byDataFile: map[string][]*Entry{}, position: map[string]*DeleteGroup{}, equality: map[string]*DeleteGroup{}}
	const globalKey = "" // no partition has it
	add := func(groups map[string]*DeleteGroup, key string, entry *Entry) {
		if groups[key] == nil {
			groups[key] = new(DeleteGroup)
		}
		groups[key].Files = append(groups[key].Files, entry)
	}
	for _, entry := range slices.SortedFunc(slices.Values(deletes), CompareEntries) {
		index.hasUnknown = index.hasUnknown || !entry.Partition.IsComplete()
		switch details := entry.Deletes; {
		case entry.Content == EqualityDeletes && len(details.EqualityIDs) == 0:
			return nil, fmt.Errorf("equality delete file %s names no columns", entry.Path)
		case entry.IsVector() && (details.DataFile == "" || details.Offset < 0 || details.Length < 0):
			return nil, fmt.Errorf("a deletion vector in %s lacks its data file or its place", entry.Path)
		case entry.IsGlobal():
			add(index.equality, globalKey, entry)
		case entry.Content == EqualityDeletes:
			add(index.equality, entry.Partition.Key, entry)
		case details.DataFile != "":
			bare := spelling.BarePath(details.DataFile)
			index.byDataFile[bare] = append(index.byDataFile[bare], entry)
		default:
			add(index.position, entry.Partition.Key, entry)
		}
	}
	for _, groups := range []map[string]*DeleteGroup{index.position, index.equality} {
		for _, group := range groups {
			group.setDigests()
		}
	}
	index.global = index.equality[globalKey]
	index.unknownScopes = sync.OnceValue(func() *unknownScopes { return newUnknownScopes(index.position, index.equality) })
	return index, nil
}

func (g *DeleteGroup) setDigests() {
	g.digests = make([]Digest, len(g.Files)+1)
	for i, entry := range slices.Backward(g.Files) {
		g.digests[i] = g.digests[i+1].with(entry)
	}
}

// Task pairs a data file with its deletes.
func (x *DeleteIndex) Task(data *Entry) (*Task, error) {
	task := &Task{
		Data:     data,
		Position: x.position[data.Partition.Key].since(data.Sequence),
		// An equality delete spares the rows of its own commit.
		Equality: x.equality[data.Partition.Key].since(data.Sequence + 1),
		Global:   x.global.since(data.Sequence + 1),
	}
	if x.hasUnknown || !data.Partition.IsComplete() {
		if err := x.unknownScopes().adjust(task); err != nil {
			return nil, err
		}
	}
	var vector *Entry
	for _, entry := range x.byDataFile[spelling.BarePath(data.Path)] {
		switch {
		case entry.Sequence < data.Sequence || !spelling.SameFile(entry.Deletes.DataFile, data.Path):
		case !entry.Partition.mayEqual(data.Partition):
			return nil, fmt.Errorf("delete file %s is in another partition than its data file %s", entry.Path, data.Path)
		case !entry.IsVector():
			task.Own = append(task.Own, entry)
		case vector != nil:
			return nil, fmt.Errorf("data file %s has two deletion vectors, in %s and %s", data.Path, vector.Path, entry.Path)
		default:
			vector = entry
		}
	}
	if vector != nil {
		task.Own, task.Position = []*Entry{vector}, DeleteRun{}
	}
	return task, nil
}

func (g *DeleteGroup) since(sequence int64) DeleteRun {
	if g == nil {
		return DeleteRun{}
	}
	from := sort.Search(len(g.Files), func(i int) bool { return g.Files[i].Sequence >= sequence })
	if from == len(g.Files) {
		return DeleteRun{}
	}
	return DeleteRun{Group: g, From: from}
}

// CompareEntries is the fixed order of files: oldest first, and then by partition
// and path. It does not depend on how manifests were written or merged.
func CompareEntries(a, b *Entry) int {
	if a.Sequence != b.Sequence {
		return cmp.Compare(a.Sequence, b.Sequence)
	}
	if order := a.Partition.Compare(b.Partition); order != 0 {
		return order
	}
	return strings.Compare(a.Path, b.Path)
}

// Change is a data file whose rows differ between two snapshots. A side that does
// not have the file is nil.
type Change struct{ Before, After *Task }

// Data returns the file.
func (c Change) Data() *Entry { return cmp.Or(c.After, c.Before).Data }
