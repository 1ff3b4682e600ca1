package query

import (
	"context"
	"fmt"
	"slices"

	"bergfs/cache"
	"bergfs/iceberg"
	"bergfs/internal/memory"
	"bergfs/internal/monitor"
	"bergfs/internal/query/blame"
	"bergfs/internal/query/keyed"
	"bergfs/internal/rows"
	"bergfs/resolver"
)

// Blame asks who last changed each row.
type Blame struct {
	// By are the columns that tell the rows apart.
	By []iceberg.Column
	// Trail starts after what has expired.
	Trail   Trail
	Monitor *monitor.Monitor
}

// NewBlameTrail returns the part of a route from empty whose changes can be known.
func NewBlameTrail(table *resolver.Table, route resolver.Route, finder RouteFinder) Trail {
	unknown := unknownSteps(table, route.Steps)
	if unknown != 1 || !appendsToRows(route.Steps[0].To) {
		return NewTrail(table, route, unknown, finder)
	}
	trail := NewTrail(table, route, 0, finder)
	trail.StartsWithAppend = true
	trail.Digest = rows.Digest(trail.Digest, "starts with an append")
	return trail
}

// unknownSteps counts the step across what has expired, and the rest of the transaction
// that it ends in.
func unknownSteps(table *resolver.Table, steps []resolver.Step) int {
	if len(steps) == 0 || !steps[0].Gap && !table.MayHaveLostParent(steps[0].To) {
		return 0
	}
	transactions := table.Transactions()
	count := 1
	for count < len(steps) && transactions.Together(steps[0].To, steps[count].To) {
		count++
	}
	return count
}

// appendsToRows reports whether a commit's own files tell what it changed, without its parent.
// An append to an empty table may be the end of an overwrite, which wrote old rows again.
func appendsToRows(snapshot *iceberg.Snapshot) bool {
	summary := snapshot.Summary()
	total, hasTotal := summary["total-data-files"]
	return summary.Operation() == "append" && (!hasTotal || total != summary["added-data-files"])
}

func (b *Blame) key() string {
	if b == nil {
		return ""
	}
	return rows.Digest("blame", keyDigest(b.By), b.Trail.Digest)
}

// source labels the rows of a query's scan. It reads nothing but the table's metadata file.
func (b *Blame) source(ctx context.Context, q *Rows, scan *rows.Scan) (rows.Source, error) {
	reader := trailReader{planner: q.planner, scope: q.scope, version: q.version, by: b.By}
	history, err := reader.follow(ctx, b.Trail)
	if err != nil {
		return nil, err
	}
	fields := q.version.Schema.Fields
	question := &blame.Question{
		Shape:   keyed.Shape{Fields: fields, By: b.By},
		Scan:    scan,
		Filter:  q.spec.Split.Narrow(q.spec.Filter),
		History: history,
		IsWhole: b.Trail.Skipped == 0 && !b.Trail.StartsWithAppend,
		Lists:   q.planner.options.Lists,
	}
	digest := b.key()
	if q.spec.limitsBeforeBlame(scan) {
		question.Shown, err = q.planner.Shape(scan, Spec{Order: q.spec.Order, Limit: q.spec.Limit})
		if err != nil {
			return nil, err
		}
		digest = rows.Digest(digest, q.spec.Order.Key(), q.spec.limit())
	}
	indexer := blameIndexer{query: q, question: question, digest: digest}
	return question.Source(BlameFields(fields), digest, indexer), nil
}

// limitsBeforeBlame reports whether a limit leaves out rows of a scan whatever their labels
// are, so that blame need not account for those.
func (s Spec) limitsBeforeBlame(scan *rows.Scan) bool {
	ordersByLabels := slices.ContainsFunc(s.Order, func(key rows.SortKey) bool { return isBlameColumn(key.Ref) })
	return s.limit() < scan.Estimate().Rows && !ordersByLabels
}

// blameIndexKey has the table's name in place of a scope, so that the views which show the
// same rows in other shapes share an index.
type blameIndexKey struct{ table, scan, blame string }

// blameIndexer keeps the answer to a question in the memory cache.
type blameIndexer struct {
	query    *Rows
	question *blame.Question
	digest   string
}

func (x blameIndexer) Index(ctx context.Context) (*blame.Index, error) {
	q := x.query
	key := blameIndexKey{table: fmt.Sprintf("%q", []string(q.version.Table)), scan: x.question.Scan.Key(), blame: x.digest}
	return cache.Load(ctx, q.planner.options.Memory, key, x.load)
}

func (x blameIndexer) load(ctx context.Context) (*blame.Index, int64, error) {
	index, err := x.question.Answer(memory.Untracked(ctx))
	if err != nil {
		return nil, 0, err
	}
	if index.Unpaired != "" {
		version := x.query.version
		x.query.spec.Blame.Monitor.Notice("a key was not unique when its row last changed, so blame shows no _changed_columns for it",
			"table", version.Files.Dir, "snapshot", version.SnapshotName(), "example", index.Unpaired)
	}
	return index, index.Weight(), nil
}
