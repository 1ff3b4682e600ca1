package rows

import (
	"context"
	"errors"
	"math"
)

// NoLimit is the limit that keeps all rows.
const NoLimit = math.MaxInt64

// errLimitReached ends the reading early, and is no failure.
var errLimitReached = errors.New("the limit is reached")

// Limit returns the first rows of any source as one part, which reads no further than it must.
func Limit(source Source, limit int64) Source {
	part := &limitedPart{limit: limit}
	part.source = &joined{input: source, step: Digest("limit", limit), part: part}
	part.source.inputs, part.estimate = reach(source, limit)
	return part.source
}

// reach returns how many parts are sure to hold the first rows, and those rows' estimate.
func reach(source Source, limit int64) (parts int, estimate Estimate) {
	estimate.Accuracy = Exact
	var certain int64
	for ; parts < source.Len() && certain < limit; parts++ {
		next := source.Part(parts).Estimate()
		if next.Accuracy == Exact {
			next = next.First(limit - certain)
			certain += next.Rows
		}
		estimate = estimate.Add(next)
	}
	estimate.Rows = min(estimate.Rows, limit)
	if certain == limit {
		estimate.Accuracy = Exact
	}
	return parts, estimate
}

// First returns the share of the estimate that falls to so many rows.
func (e Estimate) First(rows int64) Estimate {
	if rows < e.Rows {
		e.Bytes = int64(math.Ceil(float64(e.Bytes) * float64(rows) / float64(e.Rows)))
		e.Rows = rows
	}
	return e
}

type limitedPart struct {
	source   *joined
	limit    int64
	estimate Estimate
}

func (p *limitedPart) Estimate() Estimate { return p.estimate }

// Key covers only the parts that will be read, where position deletes settle which those are.
func (p *limitedPart) Key(ctx context.Context) (string, error) {
	_, parts, isKnown, err := p.countParts(ctx)
	if err != nil {
		return "", err
	}
	if !isKnown {
		parts = p.source.inputs
	}
	return p.source.partKey(ctx, parts)
}

func (p *limitedPart) Read(ctx context.Context, consumer Consumer) error {
	input := p.source.input
	limiter := &limiter{consumer: consumer, remaining: p.limit}
	for i := 0; i < input.Len() && limiter.remaining > 0; i++ {
		err := input.Part(i).Read(ctx, limiter)
		if err != nil && (limiter.remaining > 0 || !errors.Is(err, errLimitReached)) {
			return err
		}
	}
	return consumer.Finish()
}

func (p *limitedPart) Count(ctx context.Context) (count int64, isKnown bool, err error) {
	count, _, isKnown, err = p.countParts(ctx)
	return count, isKnown, err
}

// countParts returns the number of rows, and of the input's parts that hold them.
func (p *limitedPart) countParts(ctx context.Context) (count int64, parts int, isKnown bool, err error) {
	input := p.source.input
	for ; parts < input.Len() && count < p.limit; parts++ {
		more, isKnown, err := KnownCount(ctx, input.Part(parts))
		if !isKnown || err != nil {
			return 0, 0, false, err
		}
		count += more
	}
	return min(count, p.limit), parts, true, nil
}

func (p *limitedPart) countByReading(ctx context.Context) (count int64, err error) {
	input := p.source.input
	for i := 0; i < input.Len() && count < p.limit; i++ {
		more, err := CountPart(ctx, input.Part(i))
		if err != nil {
			return 0, err
		}
		count += more
	}
	return min(count, p.limit), nil
}

// limiter hands the first rows of several parts to a consumer, as if they were one.
type limiter struct {
	consumer  Consumer
	visit     Visitor
	remaining int64
	batches   int
}

func (l *limiter) Needs() Needs  { return Needs{Bytes: l.consumer.Needs().Bytes} }
func (l *limiter) Finish() error { return nil }

func (l *limiter) NewVisitor() Visitor {
	if l.visit == nil {
		l.visit = l.consumer.NewVisitor()
	}
	return l.pass
}

func (l *limiter) pass(ctx context.Context, batch *Batch) error {
	passed := *batch
	passed.Selected = batch.Selected[:min(int64(len(batch.Selected)), l.remaining)]
	passed.Number = l.batches
	if err := l.visit(ctx, &passed); err != nil {
		return err
	}
	l.batches++
	l.remaining -= int64(len(passed.Selected))
	if l.remaining == 0 {
		return errLimitReached
	}
	return nil
}
