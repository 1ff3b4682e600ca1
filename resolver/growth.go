package resolver

import (
	"context"
	"runtime"
	"slices"

	"bergfs/cache"
	"bergfs/iceberg"
	"bergfs/internal/memory"
	"bergfs/internal/parallel"
	"bergfs/internal/spelling"
	"bergfs/internal/storage"
)

// Growth is what a commit does to a table's files, going by its manifests.
type Growth struct {
	// OnlyAdds is set if the commit removes no file, and gives all that it adds its own
	// sequence number. The other fields mean nothing otherwise.
	OnlyAdds           bool
	HasEqualityDeletes bool
	// DeleteRecords counts the records of the delete files that it adds.
	DeleteRecords int64
}

type growthKey struct{ from, to snapshotKey }

// Growths returns the growth of each step's commit, whether the step makes it or undoes
// it. It reads each manifest list once, and keeps none.
func (v *Version) Growths(ctx context.Context, steps []Step) ([]Growth, error) {
	ctx = memory.Untracked(ctx)
	workers := runtime.GOMAXPROCS(0)
	if !storage.Parse(v.Files.Dir).IsLocal() {
		workers = parallel.Requests
	}
	workers = min(workers, len(steps))
	growths := make([]Growth, len(steps))
	err := parallel.Each(ctx, workers, workers, func(ctx context.Context, worker int) error {
		first := len(steps) * worker / workers
		end := len(steps) * (worker + 1) / workers
		var walker listWalker
		for _, i := range oldestFirst(steps, first, end) {
			diff := steps[i].Diff(v)
			if steps[i].Undo {
				diff = Diff{Left: diff.Right, Right: diff.Left}
			}
			var err error
			growths[i], err = walker.growth(ctx, diff)
			if err != nil {
				return err
			}
		}
		return nil
	})
	return growths, err
}

// oldestFirst orders the indexes of some steps so that a commit follows its parent.
func oldestFirst(steps []Step, first, end int) []int {
	var undone, made []int
	for i := first; i < end; i++ {
		if steps[i].Undo {
			undone = append(undone, i)
		} else {
			made = append(made, i)
		}
	}
	slices.Reverse(undone)
	return append(undone, made...)
}

// listWalker goes from each snapshot's manifest list to the next one's.
type listWalker struct {
	follower iceberg.ListFollower
	// at is the snapshot whose list the follower has. Nil is the empty table.
	at *iceberg.Snapshot
}

func (w *listWalker) growth(ctx context.Context, diff Diff) (Growth, error) {
	values := diff.Right.Files.resolver.options.Memory
	key := growthKey{from: diff.Left.key(), to: diff.Right.key()}
	if known := cache.Get[Growth](values, key); known != nil {
		return *known, nil
	}
	added, onlyAdds, err := w.addedEntries(ctx, diff)
	if err != nil {
		return Growth{}, err
	}
	var growth Growth
	if onlyAdds {
		growth = growthOf(diff, added)
	}
	cache.Put(values, key, &growth, 0)
	return growth, nil
}

func (w *listWalker) addedEntries(ctx context.Context, diff Diff) (added []*iceberg.Entry, onlyAdds bool, err error) {
	if w.at != diff.Left.Snapshot {
		w.reset()
		w.advance(ctx, diff.Left)
	}
	if w.at == diff.Left.Snapshot {
		manifests, keepsAll := w.advance(ctx, diff.Right)
		if keepsAll {
			chosen, err := diff.Right.choose(ctx, nil, manifests)
			if err != nil {
				return nil, false, err
			}
			return append(chosen.Data, chosen.Deletes...), true, nil
		}
	}
	// A commit that merges manifests may still keep every file.
	c, err := diff.compareManifests(ctx, nil)
	if err != nil {
		return nil, false, err
	}
	return c.added, len(c.removed) == 0, nil
}

func (w *listWalker) reset() {
	w.follower.Reset()
	w.at = nil
}

// advance returns the manifests that a version's list adds, if it keeps all the others. It
// reports no failure, because the list is then read in the ordinary way, which explains it.
func (w *listWalker) advance(ctx context.Context, v *Version) (added []*iceberg.ManifestFile, keepsAll bool) {
	list, hasList := v.ManifestList()
	if !hasList || v.Snapshot.KeyID != "" {
		w.reset()
		return nil, false
	}
	v.Files.resolver.listReads.Add(1)
	var manifests []iceberg.ManifestFile
	err := v.Files.withContents(ctx, list, func(data []byte) (err error) {
		manifests, keepsAll, err = w.follower.Next(data, v.Snapshot)
		return err
	})
	if err != nil {
		w.reset()
		return nil, false
	}
	w.at = v.Snapshot
	for i := range manifests {
		added = append(added, &manifests[i])
	}
	return added, keepsAll
}

func (v *Version) sequence() int64 {
	if v.Snapshot == nil {
		return 0
	}
	return v.Snapshot.Sequence
}

// growthOf describes a commit that removes no file.
func growthOf(diff Diff, added []*iceberg.Entry) Growth {
	// No manifest's claim may overflow the sum.
	const maxRecords = 1 << 32
	sequence := diff.Right.sequence()
	growth := Growth{OnlyAdds: sequence > diff.Left.sequence()}
	newData := map[string]bool{}
	for _, entry := range added {
		if entry.Content == iceberg.Data {
			newData[spelling.BarePath(entry.Path)] = true
		}
	}
	for _, entry := range added {
		// The deletion vector of an older file takes the place of that file's position deletes.
		replacesDeletes := entry.IsVector() && !newData[spelling.BarePath(entry.Deletes.DataFile)]
		if entry.Sequence != sequence || replacesDeletes {
			return Growth{}
		}
		if entry.Content != iceberg.Data {
			growth.DeleteRecords += min(max(entry.Records, 0), maxRecords)
		}
		growth.HasEqualityDeletes = growth.HasEqualityDeletes || entry.Content == iceberg.EqualityDeletes
	}
	return growth
}

// Additions is Changes for two sides that are joined by commits whose Growth only adds.
// After has only the delete files that those commits added. Before is as the left side has
// it, or nil for a file that they added.
func (d Diff) Additions(ctx context.Context, filter *iceberg.Filter) ([]iceberg.Change, error) {
	c, err := d.compareManifests(ctx, filter)
	if err != nil {
		return nil, err
	}
	var data, deletes []*iceberg.Entry
	var newDeletes reach
	for _, entry := range c.added {
		switch {
		case entry.Sequence <= d.Left.sequence():
			// It only seems new, as the filter ruled out the manifest that it was in before.
		case entry.Content == iceberg.Data:
			data = append(data, entry)
		default:
			deletes = append(deletes, entry)
			newDeletes.addDelete(entry)
		}
	}
	exposed, err := d.Right.exposedTo(ctx, &newDeletes, c, filter)
	if err != nil {
		return nil, err
	}
	before, err := d.Left.tasksFor(ctx, exposed)
	if err != nil {
		return nil, err
	}
	after, err := d.Right.Tasks(append(exposed, data...), deletes)
	if err != nil {
		return nil, err
	}
	changes := make([]iceberg.Change, len(after))
	for i, task := range after {
		changes[i].After = task
		if i < len(before) {
			changes[i].Before = before[i]
		}
	}
	slices.SortStableFunc(changes, func(a, b iceberg.Change) int { return iceberg.CompareEntries(a.Data(), b.Data()) })
	return changes, nil
}
