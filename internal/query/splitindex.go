package query

import (
	"context"
	"slices"

	"bergfs/cache"
	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/memory"
	"bergfs/internal/rows"
	"bergfs/resolver"
)

const (
	// MaxSplitValues is the most views that a split lists.
	MaxSplitValues = 100_000
	// maxBoundedFiles is the most files whose bounds an index keeps in memory.
	maxBoundedFiles = 20_000

	// These are about what an index takes for a task, a value and a file's bounds.
	indexedTaskBytes = 8
	splitValueBytes  = 200
	fileBoundsBytes  = 700
)

// splitIndex sorts a scan's tasks by value, so that the views of a split do not each go
// through the manifests again. It gives a view the very tasks that its filter would.
type splitIndex struct {
	tasks rows.Tasks
	// settled has the indexes of the tasks whose partitions settle the value.
	settled map[valueKey][]int
	// mixed has the indexes of the others, whose rows may have any values.
	mixed []int
	// bounds has an element for each of mixed, unless there are too many.
	bounds []fileBounds
}

// fileBounds is what a filter on one column needs to judge a file.
type fileBounds struct {
	entry   *iceberg.Entry
	details *iceberg.Details
}

// splitIndexKey has no scope, as the views have others than the listing. An index holds
// only what manifests say.
type splitIndexKey struct{ version, filter, dimension string }

func (q *Rows) splitIndexKey(dimension *iceberg.Dimension, filter *iceberg.Filter) splitIndexKey {
	return splitIndexKey{version: q.version.Key(), filter: filter.String(), dimension: dimension.String()}
}

// tasks returns those of the query, given its whole filter. One view of a split costs only
// the manifests that can hold it. Once the split has been listed, the others will follow.
func (q *Rows) tasks(ctx context.Context, filter *iceberg.Filter) (rows.Tasks, error) {
	split := q.spec.Split
	if split == nil || !q.wasListed(split.dimension) {
		return q.matchingTasks(ctx, filter)
	}
	index, err := q.splitIndex(ctx, split.dimension)
	if fault.Is(err, fault.TooLarge) || (err == nil && len(index.bounds) < len(index.mixed)) {
		return q.matchingTasks(ctx, filter)
	}
	if err != nil {
		return nil, err
	}
	chosen := index.tasksOf(split)
	memory.Charge(ctx, int64(indexedTaskBytes*chosen.Len()))
	return chosen, nil
}

func (q *Rows) matchingTasks(ctx context.Context, filter *iceberg.Filter) (rows.Tasks, error) {
	prune := func(ctx context.Context, tasks []*iceberg.Task) error {
		return q.planner.pruneDeletes(ctx, q.version, filter, tasks)
	}
	return q.version.TaskList(ctx, filter, prune)
}

// wasListed reports whether a split has an index, under the query's filter or under none.
func (q *Rows) wasListed(dimension *iceberg.Dimension) bool {
	values := q.planner.options.Memory
	return cache.Get[memory.Account](values, q.splitIndexKey(dimension, q.spec.Filter)) != nil ||
		cache.Get[memory.Account](values, q.splitIndexKey(dimension, nil)) != nil
}

func (q *Rows) splitIndex(ctx context.Context, dimension *iceberg.Dimension) (*splitIndex, error) {
	key := q.splitIndexKey(dimension, q.spec.Filter)
	return memory.Load(ctx, q.planner.options.Memory, key, func(ctx context.Context) (*splitIndex, error) {
		tasks, err := q.matchingTasks(ctx, q.spec.Filter)
		if err != nil {
			return nil, err
		}
		index := &splitIndex{tasks: tasks, settled: map[valueKey][]int{}}
		if err := index.sort(ctx, dimension); err != nil {
			return nil, err
		}
		if len(index.mixed) == 0 || len(index.mixed) > maxBoundedFiles {
			return index, nil
		}
		return index, index.readBounds(ctx, q.version, q.spec.Filter, dimension.Column.ID)
	})
}

func (x *splitIndex) sort(ctx context.Context, dimension *iceberg.Dimension) error {
	for i := range x.tasks.Len() {
		task, err := x.tasks.At(i)
		if err != nil {
			return err
		}
		value, isSettled := dimension.In(task.Data.Partition)
		if isSettled {
			key := keyOf(value)
			x.settled[key] = append(x.settled[key], i)
		} else {
			x.mixed = append(x.mixed, i)
		}
		if len(x.settled) > MaxSplitValues {
			return tooManyValues(dimension)
		}
	}
	memory.Charge(ctx, int64(indexedTaskBytes*x.tasks.Len()+splitValueBytes*len(x.settled)))
	return ctx.Err()
}

func tooManyValues(dimension *iceberg.Dimension) error {
	return fault.TooLarge.Errorf("%s has over %d values, which is the most that a split lists", dimension.Name, MaxSplitValues).
		WithRemedy("narrow the rows with where/ first, split by something coarser, or open a value's view by its name")
}

// readBounds reads the statistics of one column for the mixed tasks.
func (x *splitIndex) readBounds(ctx context.Context, version *resolver.Version, filter *iceberg.Filter, columnID int) error {
	byPath := map[string]*iceberg.Details{}
	specs := map[int]bool{iceberg.Absent: true}
	for _, i := range x.mixed {
		task, err := x.tasks.At(i)
		if err != nil {
			return err
		}
		x.bounds = append(x.bounds, fileBounds{entry: task.Data})
		byPath[task.Data.Path] = new(iceberg.Details)
		specs[task.Data.Partition.Spec.ID] = true
	}
	keep := func(entry *iceberg.Entry, details *iceberg.Details) error {
		if entry.Status != iceberg.Deleted && byPath[entry.Path] != nil {
			byPath[entry.Path] = details.Clone()
		}
		return nil
	}
	manifests, err := version.Manifests(ctx)
	if err != nil {
		return err
	}
	for _, m := range manifests {
		if m.HoldsDeletes || !specs[m.SpecID] || (filter != nil && !filter.MayMatchManifest(&m, version.Definitions)) {
			continue
		}
		if err := version.Scan(ctx, &m, func(id int) bool { return id == columnID }, keep); err != nil {
			return err
		}
	}
	for i := range x.bounds {
		x.bounds[i].details = byPath[x.bounds[i].entry.Path]
	}
	memory.Charge(ctx, int64(fileBoundsBytes*len(x.bounds)))
	return nil
}

func (x *splitIndex) tasksOf(split *Split) someTasks {
	indexes := slices.Clone(x.settled[split.value])
	for i, file := range x.bounds {
		if split.filter.MayMatchFile(file.entry, file.details) {
			indexes = append(indexes, x.mixed[i])
		}
	}
	slices.Sort(indexes)
	return someTasks{all: x.tasks, indexes: indexes}
}

// someTasks implements rows.Tasks.
type someTasks struct {
	all     rows.Tasks
	indexes []int
}

func (t someTasks) Len() int                        { return len(t.indexes) }
func (t someTasks) At(i int) (*iceberg.Task, error) { return t.all.At(t.indexes[i]) }
