package query

import (
	"context"
	"slices"
	"sort"

	"bergfs/cache"
	"bergfs/iceberg"
	"bergfs/internal/memory"
	"bergfs/resolver"
)

// A stretch is consecutive steps of a changelog that only add files, equality deletes among
// them. Each such delete may touch every earlier data file, so step by step the work would
// grow with the square of the commits. A stretch reads each file once for all its steps.
type stretch struct {
	// first and end are indexes into the steps. End is past the last.
	first, end int
}

type stretchesKey string

// stretchAt returns the stretch that has a step, if any has.
func (q *Changes) stretchAt(ctx context.Context, step int) (stretch, bool, error) {
	if !q.labelled || len(q.steps) < 2 {
		return stretch{}, false, nil
	}
	all, err := cache.Load(ctx, q.planner.options.Memory, stretchesKey(q.key()), q.findStretches)
	if err != nil {
		return stretch{}, false, err
	}
	stretches := *all
	i := sort.Search(len(stretches), func(i int) bool { return stretches[i].end > step })
	if i == len(stretches) || stretches[i].first > step {
		return stretch{}, false, nil
	}
	return stretches[i], true, nil
}

func (q *Changes) findStretches(ctx context.Context) (*[]stretch, int64, error) {
	const stretchBytes = 16
	if !mayUpsert(q.steps) {
		return new([]stretch), 0, nil
	}
	growths, err := q.diff.Right.Growths(ctx, q.steps)
	if err != nil {
		return nil, 0, err
	}
	stretches := joinSteps(q.steps, growths, q.planner.options.Rows.MaxHistoryRecords())
	return &stretches, int64(stretchBytes * len(stretches)), nil
}

// mayUpsert goes by the commits' summaries. Wrong ones make a changelog slower, no more.
func mayUpsert(steps []resolver.Step) bool {
	suspects := 0
	for _, step := range steps {
		summary := step.Commit().Summary()
		operation := summary.Operation()
		hasNone := summary["total-equality-deletes"] == "0" || summary["total-delete-files"] == "0"
		if operation != "append" && operation != "replace" && !hasNone {
			suspects++
		}
		if suspects > 1 {
			return true
		}
	}
	return false
}

// joinSteps returns stretches that start and end with equality deletes, and whose delete
// files have at most so many records.
func joinSteps(steps []resolver.Step, growths []resolver.Growth, maxRecords int64) (stretches []stretch) {
	for first := 0; first < len(steps); {
		joined := stretch{first: first, end: first + 1}
		var records int64
		for i := first; i < len(steps) && growths[first].HasEqualityDeletes; i++ {
			records += growths[i].DeleteRecords
			if !growths[i].OnlyAdds || steps[i].OwnFilesOnly || steps[i].Undo != steps[first].Undo || records > maxRecords {
				break
			}
			if growths[i].HasEqualityDeletes {
				joined.end = i + 1
			}
		}
		if joined.end-joined.first > 1 {
			stretches = append(stretches, joined)
		}
		first = joined.end
	}
	return stretches
}

// forward returns the step that makes all of a stretch's commits at once.
func (s stretch) forward(steps []resolver.Step) resolver.Step {
	first := steps[s.first]
	last := steps[s.end-1]
	if first.Undo {
		return resolver.Step{From: last.To, To: first.From}
	}
	return resolver.Step{From: first.From, To: last.To}
}

// commits returns a stretch's commits, oldest first.
func (s stretch) commits(steps []resolver.Step) []*iceberg.Snapshot {
	commits := make([]*iceberg.Snapshot, 0, s.end-s.first)
	for _, step := range steps[s.first:s.end] {
		commits = append(commits, step.Commit())
	}
	if steps[s.first].Undo {
		slices.Reverse(commits)
	}
	return commits
}

type stretchKey stepKey

// planStretch returns the data files that a stretch adds, or may delete from.
func (q *Changes) planStretch(ctx context.Context, s stretch) ([]iceberg.Change, error) {
	diff := s.forward(q.steps).Diff(q.diff.Right)
	key := stretchKey{left: diff.Left.Key(), right: diff.Right.Key(), filter: q.spec.Filter.String()}
	return memory.Load(ctx, q.planner.options.Memory, key, func(ctx context.Context) ([]iceberg.Change, error) {
		changes, err := diff.Additions(ctx, q.spec.Filter)
		if err != nil {
			return nil, err
		}
		if err := q.planner.pruneChanges(ctx, diff, q.spec.Filter, changes); err != nil {
			return nil, err
		}
		isUntouched := func(change iceberg.Change) bool { return change.Before != nil && !change.After.MayHaveDeletes() }
		changes = slices.Clone(slices.DeleteFunc(changes, isUntouched))
		memory.Charge(ctx, int64(changeBytes*len(changes)))
		return changes, nil
	})
}
