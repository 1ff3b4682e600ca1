package query

import (
	"context"

	"bergfs/cache"
	"bergfs/iceberg"
	"bergfs/internal/memory"
	"bergfs/internal/query/keyed"
	"bergfs/internal/query/undo"
	"bergfs/internal/rows"
	"bergfs/resolver"
)

// Reversal says which changes to take back from a version.
type Reversal struct {
	// Version is read in its own schema, and so is all the rest.
	Version *resolver.Version
	// Bad made the changes.
	Bad resolver.Step
	// Later leads from the end of Bad to the version.
	Later Trail
	// HasGap says that Later starts with a step across commits that have expired.
	HasGap bool
}

// Undo is a query for the writes that make a reversal. It holds no plan, so an inode may keep it.
type Undo struct {
	planner  *Planner
	scope    Scope
	reversal *Reversal
	shape    keyed.Shape
	bad      *Changes
	// key is the same for any scope.
	key string
}

// Undo reads nothing.
func (p *Planner) Undo(scope Scope, reversal *Reversal, by []iceberg.Column) *Undo {
	bad := reversal.Bad.Diff(reversal.Version)
	return &Undo{
		planner:  p,
		scope:    scope,
		reversal: reversal,
		shape:    keyed.Shape{Fields: reversal.Version.Schema.Fields, By: by},
		bad:      p.Changes(scope, bad, Spec{By: by}),
		key:      rows.Digest("undo", reversal.Version.Key(), bad.Left.Key(), bad.Right.Key(), reversal.Later.Digest, keyDigest(by)),
	}
}

// StoredBytes adds up the data files of the changes to take back. It may stop past a limit.
func (q *Undo) StoredBytes(ctx context.Context, limit int64) (int64, error) {
	return q.bad.StoredBytes(ctx, limit)
}

// Source returns one file of the repair, as one part. It reads nothing.
func (q *Undo) Source(file undo.File) rows.Source {
	part := &repairPart{query: q, file: file, schema: file.Schema(q.shape)}
	return rows.Single(rows.Digest(q.scope, q.key, file), part.schema, part)
}

type repairKey struct {
	scope Scope
	query string
}

// repair is found once for all files and formats.
func (q *Undo) repair(ctx context.Context) (*undo.Repair, error) {
	key := repairKey{scope: q.scope, query: q.key}
	return cache.Load(ctx, q.planner.options.Memory, key, func(ctx context.Context) (*undo.Repair, int64, error) {
		repair, err := q.findRepair(memory.Untracked(ctx))
		if err != nil {
			return nil, 0, err
		}
		return repair, repair.Weight(), nil
	})
}

func (q *Undo) findRepair(ctx context.Context) (*undo.Repair, error) {
	bad, err := q.bad.Source()
	if err != nil {
		return nil, err
	}
	reader := trailReader{planner: q.planner, scope: q.scope, version: q.reversal.Version, by: q.shape.By}
	later, err := reader.follow(ctx, q.reversal.Later)
	if err != nil {
		return nil, err
	}
	question := &undo.Question{
		Shape:         q.shape,
		Bad:           bad,
		Later:         later,
		StartsWithGap: q.reversal.HasGap,
		Version:       q,
		Lists:         q.planner.options.Lists,
	}
	return question.Answer(ctx)
}

// Scan implements undo.Scanner.
func (q *Undo) Scan(ctx context.Context, filter *iceberg.Filter) (rows.Source, error) {
	plan, err := q.planner.Rows(q.scope, q.reversal.Version, Spec{Filter: filter}).Plan(ctx)
	if err != nil {
		return nil, err
	}
	return plan.Source, nil
}

// repairPart is the rows of one file of a repair.
type repairPart struct {
	query  *Undo
	file   undo.File
	schema *iceberg.Type
}

func (p *repairPart) Key(context.Context) (string, error) {
	return rows.Digest(rows.RendererVersion, p.query.key, p.file), nil
}

func (p *repairPart) Estimate() rows.Estimate { return rows.Estimate{Accuracy: rows.Unknown} }

func (p *repairPart) Read(ctx context.Context, consumer rows.Consumer) error {
	q := p.query
	repair, err := q.repair(ctx)
	if err != nil {
		return err
	}
	if repair.Refusal != nil {
		return repair.Refusal
	}
	return q.planner.options.Rows.WriteBatches(ctx, p.schema, consumer, func(writer *rows.BatchWriter) error {
		return repair.Write(ctx, p.file, q.shape, writer)
	})
}
