package resolver

import (
	"context"
	"encoding/binary"

	"bergfs/iceberg"
	"bergfs/internal/memory"
	"bergfs/internal/sorted"
)

// Narrower takes out of some tasks, in place, equality deletes that miss their files.
type Narrower func(ctx context.Context, tasks []*iceberg.Task) error

// narrowedTaskBytes is about what a task takes while it is being narrowed.
const narrowedTaskBytes = 1000

// narrow has the tasks with equality deletes narrowed, as many at a time as fit in memory,
// and keeps the outcome for At.
func (t *packedTasks) narrow(ctx context.Context, narrower Narrower) error {
	store := t.version.Files.resolver.options.Lists
	groupSize := store.Allowance()/narrowedTaskBytes + 1
	writer := store.NewWriter()
	for next := 0; next < t.Len(); {
		var indexes []int
		var group []*iceberg.Task
		for ; next < t.Len() && int64(len(group)) < groupSize; next++ {
			task, err := t.At(next)
			if err != nil {
				return err
			}
			if hasEqualityDeletes(task) {
				indexes = append(indexes, next)
				group = append(group, task)
			}
		}
		if err := narrower(memory.Untracked(ctx), group); err != nil {
			return err
		}
		for i, task := range group {
			writer.Add(indexKey(indexes[i]), appendRun(appendRun(nil, task.Equality), task.Global))
		}
	}
	t.narrowed = writer.Finish()
	memory.Charge(ctx, t.narrowed.Weight())
	return nil
}

func hasEqualityDeletes(task *iceberg.Task) bool {
	return task.Equality.Group != nil || task.Global.Group != nil
}

func indexKey(i int) []byte { return binary.BigEndian.AppendUint64(nil, uint64(i)) }

// A stored run is its digest, which is zero if it has no files, and then From.
const (
	digestBytes = len(iceberg.Digest{})
	runBytes    = digestBytes + 8
)

func appendRun(stored []byte, run iceberg.DeleteRun) []byte {
	digest := run.Digest()
	return binary.LittleEndian.AppendUint64(append(stored, digest[:]...), uint64(run.From))
}

func narrowedRun(run iceberg.DeleteRun, stored []byte) iceberg.DeleteRun {
	digest := iceberg.Digest(stored[:digestBytes])
	if digest == (iceberg.Digest{}) {
		return iceberg.DeleteRun{}
	}
	return run.Narrowed(int(binary.LittleEndian.Uint64(stored[digestBytes:])), digest)
}

// applyNarrowing gives the task at an index the runs that narrow has kept for it.
func applyNarrowing(narrowed *sorted.List, i int, task *iceberg.Task) error {
	cursor := narrowed.Cursor()
	found, err := cursor.Find(string(indexKey(i)))
	if found {
		task.Equality = narrowedRun(task.Equality, cursor.Value)
		task.Global = narrowedRun(task.Global, cursor.Value[runBytes:])
	}
	return err
}
