package resolver

import (
	"context"
	"slices"

	"bergfs/iceberg"
	"bergfs/internal/inventory"
	"bergfs/internal/memory"
	"bergfs/internal/sorted"
	"bergfs/internal/storage"
)

// taskBytes is about what a task takes, beyond its entries.
const taskBytes = 120

// TaskList is the tasks of a scan, in their fixed order. It is safe for concurrent use.
type TaskList interface {
	Len() int
	At(i int) (*iceberg.Task, error)
}

// TaskList is Select and then Tasks, but stays within the memory limit however many data
// files there are. It charges the context's account. The narrower may be nil.
func (v *Version) TaskList(ctx context.Context, filter *iceberg.Filter, narrower Narrower) (TaskList, error) {
	manifests, err := v.pick(ctx, func(m *iceberg.ManifestFile) bool {
		return filter == nil || filter.MayMatchManifest(m, v.Definitions)
	})
	if err != nil {
		return nil, err
	}
	data := slices.DeleteFunc(slices.Clone(manifests), func(m *iceberg.ManifestFile) bool { return m.HoldsDeletes })
	if v.hasFewFiles(data) {
		return v.holdTasks(ctx, filter, narrower)
	}
	entries, err := v.orderEntries(ctx, filter, data)
	if err != nil {
		return nil, err
	}
	memory.Charge(ctx, entries.Weight())
	deletes := slices.DeleteFunc(manifests, func(m *iceberg.ManifestFile) bool { return !m.HoldsDeletes })
	index, err := v.indexDeletesIn(ctx, deletes)
	if err != nil {
		return nil, err
	}
	tasks := &packedTasks{version: v, entries: entries, deletes: index}
	if narrower != nil && len(deletes) > 0 {
		err = tasks.narrow(ctx, narrower)
	}
	return tasks, err
}

// heldTasks are all in memory.
type heldTasks []*iceberg.Task

func (v *Version) holdTasks(ctx context.Context, filter *iceberg.Filter, narrower Narrower) (TaskList, error) {
	selected, err := v.Select(ctx, filter)
	if err != nil {
		return nil, err
	}
	tasks, err := v.Tasks(selected.Data, selected.Deletes)
	if err == nil && narrower != nil {
		err = narrower(ctx, tasks)
	}
	memory.Charge(ctx, int64(taskBytes*len(tasks)))
	return heldTasks(tasks), err
}

func (t heldTasks) Len() int                        { return len(t) }
func (t heldTasks) At(i int) (*iceberg.Task, error) { return t[i], nil }

// packedTasks are made when they are asked for.
type packedTasks struct {
	version *Version
	entries *inventory.Sequence
	deletes *iceberg.DeleteIndex
	// narrowed has the runs of equality deletes, by the tasks' indexes. It may be nil.
	narrowed *sorted.List
}

func (t *packedTasks) Len() int { return t.entries.Len() }

func (t *packedTasks) At(i int) (*iceberg.Task, error) {
	entry, err := t.entries.At(i)
	if err != nil {
		return nil, err
	}
	task, err := t.deletes.Task(entry)
	if err != nil {
		return nil, t.version.inconsistent(err)
	}
	if t.narrowed != nil && hasEqualityDeletes(task) {
		err = applyNarrowing(t.narrowed, i, task)
	}
	return task, err
}

// orderEntries returns the entries of some data manifests that can match a filter.
func (v *Version) orderEntries(ctx context.Context, filter *iceberg.Filter, manifests []*iceberg.ManifestFile) (*inventory.Sequence, error) {
	selections, err := eachManifest(ctx, v, manifests, func(ctx context.Context, m *iceberg.ManifestFile) (inventory.Selection, error) {
		return v.selectPacked(ctx, m, filter)
	})
	if err != nil {
		return nil, err
	}
	return v.Files.resolver.packer.Order(ctx, selections)
}

func (v *Version) selectPacked(ctx context.Context, m *iceberg.ManifestFile, filter *iceberg.Filter) (inventory.Selection, error) {
	var matches []bool
	if filter != nil {
		var err error
		matches, err = v.matches(ctx, m, filter)
		if err != nil || !slices.Contains(matches, true) {
			return inventory.Selection{}, err
		}
	}
	batch, err := v.batch(ctx, m, false)
	if err != nil {
		return inventory.Selection{}, err
	}
	if matches != nil && len(matches) != batch.Len() {
		return inventory.Selection{}, v.Files.Damaged(ManifestOf(m), storage.ErrChanged)
	}
	return inventory.Selection{Batch: batch, Keeps: matches}, nil
}
