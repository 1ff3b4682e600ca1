package nodes

import (
	"context"
	"fmt"
	"sync/atomic"

	"bergfs/cache"
	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/parallel"
	"bergfs/internal/rows"
	"bergfs/resolver"
)

// listedCommits is the longest changelog that is listed: even finding out how large
// it is takes a manifest list for each commit.
const listedCommits = 100

const unlistedChangesNote = `changes.csv, changes.jsonl, changelog.csv and changelog.jsonl are here, and open
by name. Those that are slow to make are left out of the listing, because ls -l
would have to render them to learn their sizes.

The first open or stat of one waits until it is rendered. Past --max-render it
fails with "File too large". Then narrow the rows with where/<filter>/, or run
bergfs cat, which streams a diff of any size.
`

// changesView is the rows that differ in a comparison.
type changesView struct {
	Place
	*comparison
	// filter and by may be nil.
	filter *iceberg.Filter
	by     []iceberg.Column
}

// changeSeries is the steps of one file: a single one for changes, and one a commit
// for a changelog.
type changeSeries struct {
	*changesView
	name     string
	steps    []resolver.Step
	labelled bool
}

func (v *changesView) dir() Dir { return newSmallDir(v.Place, v) }

func (v *changesView) members() []member {
	net := &changeSeries{v, "changes", []resolver.Step{{From: v.Left.Snapshot, To: v.Right.Snapshot}}, false}
	log := &changeSeries{v, "changelog", v.route.Steps, true}
	note := textMember(v.Place, readmeName, unlistedChangesNote)
	note.listedIf = not(func(ctx context.Context) (bool, error) {
		if listed, err := net.isSmall(ctx); !listed {
			return false, err
		}
		return log.isSmall(ctx)
	})
	members := []member{net.member(rows.CSV), net.member(rows.JSONL), log.member(rows.CSV), log.member(rows.JSONL), note}
	if v.by != nil {
		return members
	}
	members = append(members, parsingMember(v.Place, "by", keyParser{view: v}))
	if v.filter != nil {
		return members
	}
	return append(members, parsingMember(v.Place, "where", filterParser{schema: v.Right.Schema, view: v}))
}

func (v *changesView) filtered(place Place, filter *iceberg.Filter) Dir {
	view := &changesView{Place: place, comparison: v.comparison, filter: filter}
	return view.dir()
}

// keyParser reads the names in by/.
type keyParser struct{ view *changesView }

func (p keyParser) parse(dir Place, name string) (Node, error) {
	schema := p.view.Right.Schema
	columns, err := keyColumns(name, schema)
	if err != nil && !attemptsKey(name, schema) {
		return nil, fault.ErrNoEntry
	}
	if err != nil {
		return nil, err
	}
	view := &changesView{Place: dir.child(name), comparison: p.view.comparison, filter: p.view.filter, by: columns}
	return view.dir(), nil
}

func (s *changeSeries) member(format rows.Format) member {
	name := s.name + "." + string(format)
	place := s.child(name)
	output := func(context.Context) (rows.Output, error) {
		if s.route.HidesHistory {
			s.tree.Monitor.Notice("a diff shows a whole table as one commit's work", "table", s.Right.Files.Dir,
				"from", s.Left.SnapshotName(), "to", s.Right.SnapshotName(), "cause", s.route.Warnings[len(s.route.Warnings)-1])
		} else if s.labelled && len(s.route.Warnings) > 0 {
			s.tree.Monitor.Notice("a changelog does not follow commits as they were made", "table", s.Right.Files.Dir,
				"from", s.Left.SnapshotName(), "to", s.Right.SnapshotName(), "cause", s.route.Warnings[0])
		}
		diff, err := s.tree.Rows.Diff(rowsTable(s.Right), s.filter, s.by)
		return diff.Output(fmt.Sprint("diff ", place.ID), format, s.labelled, len(s.steps), s.step), err
	}
	allowed := func(ctx context.Context) error {
		bytes, err := s.storedBytes(ctx, s.tree.MaxRender)
		if err != nil {
			return err
		}
		return s.tree.checkRenderLimit(name, bytes, "narrow it with where/<filter>/")
	}
	return member{name: name, node: &rendered{Place: place, output: output, allowed: allowed}, listedIf: s.isSmall, opensUnlisted: true}
}

type stepKey struct {
	left, right, filter string
}

// step plans the rows that differ across one step. Views of the same two snapshots
// share the plan.
func (s *changeSeries) step(ctx context.Context, i int) (*rows.Step, error) {
	diff := s.steps[i].Diff(s.Right)
	key := stepKey{diff.Left.Key(), diff.Right.Key(), fmt.Sprint(s.filter)}
	planned, err := cache.Load(ctx, s.tree.Memory, key, func(ctx context.Context) (*rows.Step, int64, error) {
		changes, footprint, err := diff.Changes(ctx, s.filter)
		const changeBytes = 256
		return &rows.Step{Changes: changes}, footprint + int64(changeBytes*len(changes)), err
	})
	if err != nil || !s.labelled {
		return planned, err
	}
	return &rows.Step{Changes: planned.Changes, Commit: s.steps[i].Commit()}, nil
}

// storedBytes adds up the files to be read, and may stop once it is past a limit.
func (s *changeSeries) storedBytes(ctx context.Context, limit int64) (int64, error) {
	const plannedAtOnce = 8
	var total atomic.Int64
	err := parallel.Each(ctx, len(s.steps), plannedAtOnce, func(ctx context.Context, i int) error {
		if total.Load() > limit {
			return nil
		}
		step, err := s.step(ctx, i)
		if err == nil {
			total.Add(step.StoredBytes())
		}
		return err
	})
	return total.Load(), err
}

func (s *changeSeries) isSmall(ctx context.Context) (bool, error) {
	if len(s.steps) > listedCommits {
		return false, nil
	}
	bytes, err := s.storedBytes(ctx, s.tree.listedBytes())
	if s.labelled && ctx.Err() == nil {
		err = nil // a damaged commit in between fails only the changelog, when it is opened
	}
	return bytes <= s.tree.listedBytes(), err
}
