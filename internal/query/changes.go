package query

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/memory"
	"bergfs/internal/parallel"
	"bergfs/internal/rowdiff"
	"bergfs/internal/rows"
	"bergfs/resolver"
)

const (
	// changeBytes is about what a change and its tasks take.
	changeBytes = 256
	// stepBytes is about what a step and its snapshot take, beyond their text.
	stepBytes = 256
	// stepsAtOnce is how many steps are planned side by side.
	stepsAtOnce = 8
)

// Changes is a query for the rows that differ between two versions of one table. It
// holds no plan, so an inode may keep it.
type Changes struct {
	planner *Planner
	scope   Scope
	diff    resolver.Diff
	spec    Spec
	steps   []resolver.Step
	// labelled says that each step's rows name its commit.
	labelled bool
	// patch is "" unless the query is for upserts or deletes.
	patch rowdiff.PatchFile

	keying sync.Once
	digest string
}

// Changes returns the query for the net difference. It reads nothing.
func (p *Planner) Changes(scope Scope, diff resolver.Diff, spec Spec) *Changes {
	step := resolver.Step{From: diff.Left.Snapshot, To: diff.Right.Snapshot}
	return &Changes{planner: p, scope: scope, diff: diff, spec: spec, steps: []resolver.Step{step}}
}

// Changelog returns the query for the difference that each of some steps makes, labelled
// with its commit. It reads nothing.
func (p *Planner) Changelog(scope Scope, diff resolver.Diff, steps []resolver.Step, spec Spec) *Changes {
	return &Changes{planner: p, scope: scope, diff: diff, spec: spec, steps: steps, labelled: true}
}

// Source reads nothing: each step is planned when its part is used.
func (q *Changes) Source() (rows.Source, error) {
	if q.patch != "" && len(q.spec.By) == 0 {
		return nil, fault.Invalid.Errorf("%s need a key", q.patch).WithRemedy("name the columns that tell the rows apart")
	}
	reader, layout, err := q.newReader()
	if err != nil {
		return nil, err
	}
	series := &stepSeries{query: q, reader: reader}
	if q.patch != "" {
		return q.planner.options.Differ.Patch(q.key(), series, layout, q.patch), nil
	}
	return q.planner.options.Differ.Source(q.key(), series, layout), nil
}

func (q *Changes) key() string {
	q.keying.Do(func() { q.digest = q.computeKey() })
	return q.digest
}

func (q *Changes) computeKey() string {
	values := []any{q.scope, q.diff.Left.Key(), q.diff.Right.Key(), q.spec.key(), q.labelled, q.patch}
	for _, step := range q.steps {
		if step.To == nil {
			values = append(values, resolver.Empty)
		} else {
			values = append(values, step.To.ID)
		}
		if step.OwnFilesOnly {
			values = append(values, "own files")
		}
	}
	return rows.Digest(values...)
}

// StoredBytes adds up the data files to be read. It may stop once it is past a limit.
func (q *Changes) StoredBytes(ctx context.Context, limit int64) (int64, error) {
	var total atomic.Int64
	err := parallel.Each(ctx, len(q.steps), stepsAtOnce, func(ctx context.Context, i int) error {
		if total.Load() > limit {
			return nil
		}
		changes, _, err := q.planPart(ctx, i)
		for _, change := range changes {
			total.Add(max(change.Data().Size, 0))
		}
		return err
	})
	return total.Load(), err
}

type stepKey struct {
	left, right, filter string
	ownFilesOnly        bool
}

// planStep returns the data files that differ across a step. All queries that cross the
// same step share the answer.
func (q *Changes) planStep(ctx context.Context, step resolver.Step) ([]iceberg.Change, error) {
	diff := step.Diff(q.diff.Right)
	key := stepKey{left: diff.Left.Key(), right: diff.Right.Key(), filter: q.spec.Filter.String(), ownFilesOnly: step.OwnFilesOnly}
	return memory.Load(ctx, q.planner.options.Memory, key, func(ctx context.Context) ([]iceberg.Change, error) {
		changes, _, err := diff.Changes(ctx, q.spec.Filter)
		if err != nil {
			return nil, err
		}
		if step.OwnFilesOnly {
			isOlder := func(change iceberg.Change) bool { return change.Data().SnapshotID != step.To.ID }
			changes = slices.DeleteFunc(changes, isOlder)
		}
		if err := q.planner.pruneChanges(ctx, diff, q.spec.Filter, changes); err != nil {
			return nil, err
		}
		changes = slices.Clone(slices.DeleteFunc(changes, isUnchanged))
		memory.Charge(ctx, int64(changeBytes*len(changes)))
		return changes, nil
	})
}

func isUnchanged(change iceberg.Change) bool {
	return change.Before != nil && change.After != nil && change.Before.DeletesDigest() == change.After.DeletesDigest()
}

// planPart returns the data files that a step's part reads. The first step of a stretch
// gives the rows of all of it, and its other steps give none.
func (q *Changes) planPart(ctx context.Context, step int) (changes []iceberg.Change, joined *stretch, err error) {
	s, isJoined, err := q.stretchAt(ctx, step)
	switch {
	case err != nil:
		return nil, nil, err
	case !isJoined:
		changes, err = q.planStep(ctx, q.steps[step])
		return changes, nil, err
	case step != s.first:
		return nil, nil, nil
	}
	changes, err = q.planStretch(ctx, s)
	return changes, &s, err
}

// stepSeries is the rowdiff.Series with a comparison for each step of a query.
type stepSeries struct {
	query  *Changes
	reader *rows.Reader
}

func (s *stepSeries) Len() int { return len(s.query.steps) }

func (s *stepSeries) Comparison(ctx context.Context, i int) (*rowdiff.Comparison, error) {
	step := s.query.steps[i]
	changes, joined, err := s.query.planPart(ctx, i)
	if err != nil {
		return nil, err
	}
	comparison := &rowdiff.Comparison{Commit: step.Commit(), Census: s.query.census()}
	if len(changes) > 0 {
		comparison.Workers = s.reader.Workers(changes[0].Data())
	}
	if joined != nil {
		comparison.History = &rowdiff.History{Commits: joined.commits(s.query.steps), Undo: step.Undo}
		for _, change := range changes {
			comparison.History.Files = append(comparison.History.Files, s.reader.History(change))
		}
		return comparison, nil
	}
	for _, change := range changes {
		comparison.Pairs = append(comparison.Pairs, rowdiff.Pair{Left: partOrNil(s.reader, change.Before), Right: partOrNil(s.reader, change.After)})
	}
	return comparison, nil
}

// Account charges for the snapshots of the steps, which a later state of the table does not share.
func (s *stepSeries) Account() *memory.Account {
	ctx, account := memory.Open(context.Background())
	for _, step := range s.query.steps {
		if commit := step.Commit(); commit != nil {
			memory.Charge(ctx, int64(stepBytes+len(commit.StoredSummary)+len(commit.ManifestList)))
		}
	}
	return account
}

func partOrNil(reader *rows.Reader, task *iceberg.Task) rows.Part {
	if task == nil {
		return nil
	}
	return reader.Part(task)
}
