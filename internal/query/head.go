package query

import (
	"cmp"
	"context"
	"math"
	"slices"

	"bergfs/iceberg"
	"bergfs/internal/rows"
	"bergfs/resolver"
)

// A table's order starts with its oldest files, so its first rows can often be found in a
// few of its manifests. Past these bounds, planning the whole table is as good.
const maxHeadManifests, maxHeadFiles = 16, 10_000

// planHead plans a view of the table's first rows from its oldest manifests. It returns nil
// if the view is another, or if they do not settle it.
func (q *Rows) planHead(ctx context.Context) (*Plan, error) {
	spec := q.spec
	if spec.Limit == nil || spec.Filter != nil || spec.Split != nil || !q.scansAsShown() {
		return nil, nil
	}
	tasks, err := headTasks(ctx, q.version, *spec.Limit)
	if tasks == nil || err != nil {
		return nil, err
	}
	reader, err := q.planner.options.Rows.NewReader(DatasetOf(q.version), rows.ReadOptions{Select: spec.Select})
	if err != nil {
		return nil, err
	}
	scan, err := reader.Scan(ctx, tasks)
	if err != nil {
		return nil, err
	}
	input := &head{Scan: scan, whole: q.with(Spec{Select: spec.Select})}
	return &Plan{Source: rows.Limit(input, *spec.Limit), Scan: scan}, nil
}

// taskSlice is tasks that are all in memory.
type taskSlice []*iceberg.Task

func (t taskSlice) Len() int                        { return len(t) }
func (t taskSlice) At(i int) (*iceberg.Task, error) { return t[i], nil }

// headTasks returns the first tasks of a version, which hold at least so many rows, or nil.
func headTasks(ctx context.Context, version *resolver.Version, wanted int64) (taskSlice, error) {
	all, err := version.Manifests(ctx)
	if err != nil || len(all) <= maxHeadManifests {
		return nil, err
	}
	oldest, unread := oldestManifests(all, wanted)
	if oldest == nil {
		return nil, nil
	}
	manifests, err := version.Load(ctx, func(m *iceberg.ManifestFile) bool { return oldest[m.Path] && !m.HoldsDeletes })
	if err != nil {
		return nil, err
	}
	var tasks taskSlice
	for _, entry := range entriesBefore(manifests, unread) {
		task, err := version.Task(ctx, entry)
		if err != nil || task.MayHaveDeletes() {
			return nil, err
		}
		tasks = append(tasks, task)
		wanted -= max(entry.Records, 0)
		if wanted <= 0 {
			return tasks, nil
		}
	}
	return nil, nil
}

// oldestManifests returns the paths of those that are likely to list the first rows, and
// the least sequence number that a file in any other can have.
func oldestManifests(all []iceberg.ManifestFile, wanted int64) (paths map[string]bool, unread int64) {
	data := slices.DeleteFunc(slices.Clone(all), func(m iceberg.ManifestFile) bool { return m.HoldsDeletes })
	slices.SortFunc(data, func(a, b iceberg.ManifestFile) int { return cmp.Compare(leastSequence(&a), leastSequence(&b)) })
	paths = map[string]bool{}
	var files int64
	latest := int64(math.MaxInt64)
	for _, m := range data {
		if wanted <= 0 && leastSequence(&m) > latest {
			return paths, leastSequence(&m)
		}
		counts := m.Files[:iceberg.Deleted]
		if slices.Min(counts) < 0 || slices.Max(counts) > maxHeadFiles {
			break
		}
		files += counts[iceberg.Existing] + counts[iceberg.Added]
		paths[m.Path] = true
		if len(paths) > maxHeadManifests || files > maxHeadFiles {
			break
		}
		wanted -= m.Rows[iceberg.Existing] + m.Rows[iceberg.Added]
		latest = leastSequence(&m)
	}
	return nil, 0
}

// leastSequence does not trust a manifest that carries files over, as a writer may have
// recorded its own sequence number in place of theirs.
func leastSequence(m *iceberg.ManifestFile) int64 {
	if m.Files[iceberg.Existing] != 0 {
		return 0
	}
	return m.MinSequence
}

// entriesBefore returns, in the table's order, the entries that are older than a sequence number.
func entriesBefore(manifests []*iceberg.Manifest, sequence int64) []*iceberg.Entry {
	var entries []*iceberg.Entry
	for _, manifest := range manifests {
		for _, entry := range manifest.Entries {
			// The copy lets go of its manifest.
			if entry.Sequence < sequence {
				entries = append(entries, &entry)
			}
		}
	}
	slices.SortStableFunc(entries, iceberg.CompareEntries)
	return entries
}

// head is a table's first files, and then one part for all the others. A limit gets to that
// only if the first files have fewer rows than their manifests say.
type head struct {
	*rows.Scan
	whole *Rows
}

func (h *head) Key() string { return rows.Digest(h.Scan.Key(), h.whole.key) }
func (h *head) Len() int    { return h.Scan.Len() + 1 }

func (h *head) Part(i int) rows.Part {
	if i < h.Scan.Len() {
		return h.Scan.Part(i)
	}
	return restOfTable{head: h}
}

type restOfTable struct{ head *head }

func (r restOfTable) Key(context.Context) (string, error) { return r.head.Key(), nil }
func (r restOfTable) Estimate() rows.Estimate             { return rows.Estimate{} }

func (r restOfTable) Read(ctx context.Context, consumer rows.Consumer) error {
	plan, err := r.head.whole.Plan(ctx)
	if err != nil {
		return err
	}
	rest := laterParts{Source: plan.Source, skipped: r.head.Scan.Len()}
	return rows.Limit(rest, rows.NoLimit).Part(0).Read(ctx, consumer)
}

// laterParts is a source without its first parts. It is only for reading.
type laterParts struct {
	rows.Source
	skipped int
}

func (l laterParts) Len() int             { return l.Source.Len() - l.skipped }
func (l laterParts) Part(i int) rows.Part { return l.Source.Part(l.skipped + i) }
