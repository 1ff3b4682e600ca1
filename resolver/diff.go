package resolver

import (
	"context"
	"maps"
	"math"
	"slices"

	"bergfs/iceberg"
)

// Diff compares two versions of one table, by their files. It relies on neither
// ancestry nor what commits say about themselves.
type Diff struct{ Left, Right *Version }

// NewDiff reads both sides in the right side's schema. Only where the left side has
// promoted a column, whose values the right side's type cannot hold, is it wider.
func NewDiff(left, right *Version) Diff {
	before, after := *left, *right
	if left.Snapshot != nil {
		after.Schema = right.Schema.WidenedTo(left.Schema)
	}
	before.Schema = after.Schema
	return Diff{&before, &after}
}

// FileDiff is the entries that one side has and the other lacks.
type FileDiff struct {
	Removed, Added []*iceberg.Entry
	// Footprint is the memory that the entries pin.
	Footprint int64
}

// entryKey is all about an entry that can affect rows.
type entryKey struct {
	path, partition        string
	offset, sequence, size int64
}

func keyOf(e *iceberg.Entry) entryKey {
	key := entryKey{path: e.Path, partition: e.Partition.Key, sequence: e.Sequence, size: e.Size}
	if e.Deletes != nil {
		key.offset = e.Deletes.Offset
	}
	return key
}

// subtract splits two multisets into what only each has, and what they share.
func subtract[T any, K comparable](left, right []T, key func(T) K) (onlyLeft, onlyRight, shared []T) {
	counts := make(map[K]int, len(left))
	for _, item := range left {
		counts[key(item)]++
	}
	for _, item := range right {
		if k := key(item); counts[k] > 0 {
			counts[k]--
			shared = append(shared, item)
		} else {
			onlyRight = append(onlyRight, item)
		}
	}
	for _, item := range left {
		if k := key(item); counts[k] > 0 {
			counts[k]--
			onlyLeft = append(onlyLeft, item)
		}
	}
	return onlyLeft, onlyRight, shared
}

// comparison is what the manifests that differ say.
type comparison struct {
	FileDiff
	// kept are entries that moved between manifests; shared manifests were not read.
	kept   []*iceberg.Entry
	shared []*iceberg.ManifestFile
}

func (d Diff) compare(ctx context.Context, filter *iceberg.Filter) (*comparison, error) {
	sides := [2]*Version{d.Left, d.Right}
	var lists [2][]*iceberg.ManifestFile
	for i, side := range sides {
		var err error
		if lists[i], err = side.pick(ctx, anyManifest); err != nil {
			return nil, err
		}
	}
	onlyLeft, onlyRight, shared := subtract(lists[0], lists[1], d.Right.manifestKey)
	c := &comparison{shared: shared}
	var entries [2][]*iceberg.Entry
	for i, own := range [2][]*iceberg.ManifestFile{onlyLeft, onlyRight} {
		chosen, err := sides[i].choose(ctx, filter, own)
		if err != nil {
			return nil, err
		}
		entries[i], c.Footprint = append(chosen.Data, chosen.Deletes...), c.Footprint+chosen.Footprint
	}
	c.Removed, c.Added, c.kept = subtract(entries[0], entries[1], keyOf)
	return c, nil
}

// Files returns the files that differ. It opens no manifest that both sides share.
func (d Diff) Files(ctx context.Context) (*FileDiff, error) {
	c, err := d.compare(ctx, nil)
	if err != nil {
		return nil, err
	}
	// A file that was taken out and put back is the same file.
	c.Removed, c.Added, _ = subtract(c.Removed, c.Added, func(e *iceberg.Entry) entryKey {
		key := keyOf(e)
		key.sequence = 0
		return key
	})
	return &FileDiff{c.Removed, c.Added, c.Footprint}, nil
}

// Changes returns the data files that differ, or whose deletes do, and the memory
// that they pin.
func (d Diff) Changes(ctx context.Context, filter *iceberg.Filter) ([]iceberg.Change, int64, error) {
	c, err := d.compare(ctx, filter)
	if err != nil {
		return nil, 0, err
	}
	isDelete := func(e *iceberg.Entry) bool { return e.Content != iceberg.Data }
	var changedDeletes reach
	for _, entry := range slices.Concat(c.Removed, c.Added) {
		if isDelete(entry) {
			changedDeletes.addDelete(entry)
		}
	}
	// The same data file can lose rows, or regain them, through its deletes.
	exposed, footprint, err := d.Right.exposedTo(ctx, &changedDeletes, c, filter)
	if err != nil {
		return nil, 0, err
	}
	footprint += c.Footprint
	var tasks [2][]*iceberg.Task
	for i, own := range [2][]*iceberg.Entry{c.Removed, c.Added} {
		side := [2]*Version{d.Left, d.Right}[i]
		var pinned int64
		if tasks[i], pinned, err = side.tasksFor(ctx, append(slices.DeleteFunc(own, isDelete), exposed...)); err != nil {
			return nil, 0, err
		}
		footprint += pinned
	}
	return pairTasks(tasks[0], tasks[1]), footprint, nil
}

// exposedTo returns the data files of both sides that some deletes can reach. Where
// those name their files, it reads ever more manifests only until all are found.
func (v *Version) exposedTo(ctx context.Context, deletes *reach, c *comparison, filter *iceberg.Filter) (exposed []*iceberg.Entry, footprint int64, err error) {
	unseen := maps.Clone(deletes.files)
	consider := func(entries []*iceberg.Entry, onBothSides bool) {
		for _, entry := range entries {
			if entry.Content == iceberg.Data && deletes.reaches(entry) {
				delete(unseen, entry.Path)
				if onBothSides {
					exposed = append(exposed, entry)
				}
			}
		}
	}
	consider(c.Removed, false)
	consider(c.Added, false)
	consider(c.kept, true)
	manifests := slices.DeleteFunc(c.shared, func(m *iceberg.ManifestFile) bool { return m.HoldsDeletes || !deletes.mayReach(m) })
	for wave := 2; len(manifests) > 0 && (deletes.unnamed || len(unseen) > 0); wave *= 2 {
		if deletes.unnamed || wave > len(manifests) {
			wave = len(manifests)
		}
		chosen, err := v.choose(ctx, filter, manifests[:wave:wave])
		if err != nil {
			return nil, 0, err
		}
		consider(chosen.Data, true)
		manifests, footprint = manifests[wave:], footprint+chosen.Footprint
	}
	return exposed, footprint, nil
}

// tasksFor reads only the delete manifests that can concern some data files.
func (v *Version) tasksFor(ctx context.Context, data []*iceberg.Entry) (tasks []*iceberg.Task, footprint int64, err error) {
	if len(data) == 0 {
		return nil, 0, nil
	}
	oldest := int64(math.MaxInt64)
	var partitions reach
	for _, entry := range data {
		oldest = min(oldest, entry.Sequence)
		partitions.add(entry)
	}
	manifests, err := v.pick(ctx, func(m *iceberg.ManifestFile) bool {
		// A manifest's number is at least that of any entry, unless its writer left it 0.
		if !m.HoldsDeletes || m.Sequence != 0 && m.Sequence < oldest {
			return false
		}
		spec := v.Definitions.Spec(m.SpecID)
		return spec == nil || spec.IsUnpartitioned() || partitions.mayReach(m)
	})
	if err != nil {
		return nil, 0, err
	}
	chosen, err := v.choose(ctx, nil, manifests)
	if err != nil {
		return nil, 0, err
	}
	tasks, err = v.Tasks(data, chosen.Deletes)
	return tasks, chosen.Footprint, err
}

func pairTasks(before, after []*iceberg.Task) []iceberg.Change {
	before, after, _ = subtract(before, after, func(t *iceberg.Task) [2]iceberg.Digest {
		return [2]iceberg.Digest{t.DataDigest(), t.DeletesDigest()}
	})
	changes := make([]iceberg.Change, 0, max(len(before), len(after)))
	unpaired := map[iceberg.Digest]int{}
	for _, task := range before {
		unpaired[task.DataDigest()] = len(changes)
		changes = append(changes, iceberg.Change{Before: task})
	}
	for _, task := range after {
		if i, ok := unpaired[task.DataDigest()]; ok && changes[i].After == nil {
			changes[i].After = task
		} else {
			changes = append(changes, iceberg.Change{After: task})
		}
	}
	slices.SortStableFunc(changes, func(a, b iceberg.Change) int { return iceberg.CompareEntries(a.Data(), b.Data()) })
	return changes
}
