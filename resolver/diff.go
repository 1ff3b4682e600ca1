package resolver

import (
	"context"
	"maps"
	"math"
	"slices"

	"bergfs/iceberg"
	"bergfs/internal/memory"
	"bergfs/internal/spelling"
)

// Diff compares two versions of one table, by their files. It relies on neither
// ancestry nor what commits say about themselves.
type Diff struct{ Left, Right *Version }

// NewDiff reads both sides in the right side's schema. Only where the left side has
// promoted a column, whose values the right side's type cannot hold, is it wider.
func NewDiff(left, right *Version) Diff {
	before := *left
	after := *right
	if left.Snapshot != nil {
		after.Schema = right.Schema.WidenedTo(left.Schema)
	}
	before.Schema = after.Schema
	return Diff{Left: &before, Right: &after}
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

// manifestDiff is what the manifests that differ say.
type manifestDiff struct {
	removed, added []*iceberg.Entry
	// kept are entries that moved between manifests.
	kept []*iceberg.Entry
	// shared are the manifests of both sides, which were not read.
	shared []*iceberg.ManifestFile
}

func (d Diff) compareManifests(ctx context.Context, filter *iceberg.Filter) (*manifestDiff, error) {
	leftList, err := d.Left.pick(ctx, anyManifest)
	if err != nil {
		return nil, err
	}
	rightList, err := d.Right.pick(ctx, anyManifest)
	if err != nil {
		return nil, err
	}
	onlyLeft, onlyRight, shared := subtract(leftList, rightList, d.Right.manifestKey)
	left, err := d.Left.choose(ctx, filter, onlyLeft)
	if err != nil {
		return nil, err
	}
	right, err := d.Right.choose(ctx, filter, onlyRight)
	if err != nil {
		return nil, err
	}
	removed, added, kept := subtract(append(left.Data, left.Deletes...), append(right.Data, right.Deletes...), keyOf)
	return &manifestDiff{removed: removed, added: added, kept: kept, shared: shared}, nil
}

// Files returns the files that differ. It opens no manifest that both sides share.
func (d Diff) Files(ctx context.Context) (*FileDiff, error) {
	ctx, account := memory.Open(ctx)
	c, err := d.compareManifests(ctx, nil)
	if err != nil {
		return nil, err
	}
	// A file that was taken out and put back is the same file.
	removed, added, _ := subtract(c.removed, c.added, func(e *iceberg.Entry) entryKey {
		key := keyOf(e)
		key.sequence = 0
		return key
	})
	return &FileDiff{Removed: removed, Added: added, Footprint: account.Bytes()}, nil
}

// Changes returns the data files that differ, or whose deletes do, and the memory
// that they pin.
func (d Diff) Changes(ctx context.Context, filter *iceberg.Filter) ([]iceberg.Change, int64, error) {
	ctx, account := memory.Open(ctx)
	c, err := d.compareManifests(ctx, filter)
	if err != nil {
		return nil, 0, err
	}
	isDelete := func(e *iceberg.Entry) bool { return e.Content != iceberg.Data }
	var changedDeletes reach
	for _, entry := range slices.Concat(c.removed, c.added) {
		if isDelete(entry) {
			changedDeletes.addDelete(entry)
		}
	}
	// The same data file can lose rows, or regain them, through its deletes.
	exposed, err := d.Right.exposedTo(ctx, &changedDeletes, c, filter)
	if err != nil {
		return nil, 0, err
	}
	before, err := d.Left.tasksFor(ctx, append(slices.DeleteFunc(c.removed, isDelete), exposed...))
	if err != nil {
		return nil, 0, err
	}
	after, err := d.Right.tasksFor(ctx, append(slices.DeleteFunc(c.added, isDelete), exposed...))
	if err != nil {
		return nil, 0, err
	}
	return pairTasks(before, after), account.Bytes(), nil
}

// exposedTo returns the data files of both sides that some deletes can reach. Where
// those name their files, it reads ever more manifests only until all are found.
func (v *Version) exposedTo(ctx context.Context, deletes *reach, c *manifestDiff, filter *iceberg.Filter) ([]*iceberg.Entry, error) {
	var exposed []*iceberg.Entry
	unseen := maps.Clone(deletes.files)
	consider := func(entries []*iceberg.Entry, onBothSides bool) {
		for _, entry := range entries {
			if entry.Content == iceberg.Data && deletes.reaches(entry) {
				delete(unseen, spelling.BarePath(entry.Path))
				if onBothSides {
					exposed = append(exposed, entry)
				}
			}
		}
	}
	consider(c.removed, false)
	consider(c.added, false)
	consider(c.kept, true)
	manifests := slices.DeleteFunc(c.shared, func(m *iceberg.ManifestFile) bool { return m.HoldsDeletes || !deletes.mayReach(m) })
	for wave := 2; len(manifests) > 0 && (deletes.unnamed || len(unseen) > 0); wave *= 2 {
		if deletes.unnamed || wave > len(manifests) {
			wave = len(manifests)
		}
		candidates := manifests[:wave:wave]
		if !deletes.unnamed && filter == nil {
			var err error
			candidates, err = v.mayName(ctx, candidates, deletes.files)
			if err != nil {
				return nil, err
			}
		}
		chosen, err := v.choose(ctx, filter, candidates)
		if err != nil {
			return nil, err
		}
		consider(chosen.Data, true)
		manifests = manifests[wave:]
	}
	return exposed, nil
}

// tasksFor reads only the delete manifests that can concern some data files.
func (v *Version) tasksFor(ctx context.Context, data []*iceberg.Entry) ([]*iceberg.Task, error) {
	if len(data) == 0 {
		return nil, nil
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
		return nil, err
	}
	chosen, err := v.choose(ctx, nil, manifests)
	if err != nil {
		return nil, err
	}
	return v.Tasks(data, chosen.Deletes)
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
