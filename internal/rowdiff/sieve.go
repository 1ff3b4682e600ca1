package rowdiff

import (
	"context"
	"hash/maphash"
	"math/bits"
	"runtime"

	"github.com/bits-and-blooms/bitset"

	"bergfs/internal/rows"
)

const (
	// minSievedRows is about where sorting a side comes to cost more than reading it again.
	minSievedRows = 50_000
	// maxSideRatio is how much larger one side may be before most of its rows must differ.
	maxSideRatio = 2
	// More buckets than maxBuckets would miss the processor's caches for little gain.
	minBuckets, maxBuckets = 1 << 10, 1 << 22
	bucketBytes            = 8
)

// sieve tells most of the rows that both sides have from the rest. A row's fingerprint
// picks a bucket, and is added to it for the right side or subtracted for the left. The
// rows of a bucket that comes to zero cancel out, but for a chance of about 1 in 2^64.
type sieve struct {
	seed maphash.Seed
	// shift turns a fingerprint into its bucket.
	shift int
	// uneven are the buckets that did not come to zero.
	uneven *bitset.BitSet
}

func (c *Comparison) isWorthSieving() bool {
	if !c.IsMostlyEqual {
		return false
	}
	var left, right int64
	for _, pair := range c.Pairs {
		// Of a file that both sides have, only the rows that differ are read.
		switch {
		case pair.Right == nil:
			left += pair.Left.Estimate().Rows
		case pair.Left == nil:
			right += pair.Right.Estimate().Rows
		}
	}
	return min(left, right) >= minSievedRows && max(left, right)/maxSideRatio <= min(left, right)
}

// newSieve reads both sides of a comparison.
func newSieve(ctx context.Context, comparison *Comparison, bytes int64) (*sieve, error) {
	// Each core has sums of its own, as atomic adds would take several times as long.
	tables := make(chan []uint64, runtime.GOMAXPROCS(0))
	wanted := min(bytes/bucketBytes/int64(cap(tables)), comparison.estimate().Rows, maxBuckets)
	width := bits.Len64(uint64(max(wanted, minBuckets))) - 1
	for range cap(tables) {
		tables <- make([]uint64, 1<<width)
	}
	s := &sieve{seed: maphash.MakeSeed(), shift: 64 - width, uneven: bitset.New(1 << width)}
	err := comparison.read(ctx, &adder{sieve: s, tables: tables, sign: -1}, &adder{sieve: s, tables: tables, sign: +1})
	if err != nil {
		return nil, err
	}
	close(tables)
	totals := <-tables
	for sums := range tables {
		for bucket, sum := range sums {
			totals[bucket] += sum
		}
	}
	for bucket, total := range totals {
		s.uneven.SetTo(uint(bucket), total != 0)
	}
	return s, nil
}

// isEmpty reports whether the two sides have the same rows.
func (s *sieve) isEmpty() bool { return s.uneven.None() }

// adder is the Consumer that adds one side's rows to the buckets.
type adder struct {
	sieve  *sieve
	tables chan []uint64
	sign   int64
}

func (a *adder) Needs() rows.Needs { return rows.Needs{Parallel: true} }

func (a *adder) Finish() error { return nil }

func (a *adder) NewVisitor() rows.Visitor {
	hasher := fingerprinter{seed: a.sieve.seed}
	return func(_ context.Context, batch *rows.Batch) error {
		fingerprints, err := hasher.of(batch)
		if err != nil {
			return err
		}
		sums := <-a.tables
		for _, fingerprint := range fingerprints {
			sums[fingerprint>>a.sieve.shift] += uint64(a.sign) * fingerprint
		}
		a.tables <- sums
		return nil
	}
}

// before returns a consumer that passes on only the rows that may differ.
func (s *sieve) before(consumer rows.Consumer) rows.Consumer {
	return &sieved{Consumer: consumer, sieve: s}
}

type sieved struct {
	rows.Consumer
	sieve *sieve
}

func (s *sieved) NewVisitor() rows.Visitor {
	visit := s.Consumer.NewVisitor()
	hasher := fingerprinter{seed: s.sieve.seed}
	var selected []int32
	return func(ctx context.Context, batch *rows.Batch) error {
		fingerprints, err := hasher.of(batch)
		if err != nil {
			return err
		}
		selected = selected[:0]
		for i, fingerprint := range fingerprints {
			if s.sieve.uneven.Test(uint(fingerprint >> s.sieve.shift)) {
				selected = append(selected, batch.Selected[i])
			}
		}
		rest := *batch
		rest.Selected = selected
		return visit(ctx, &rest)
	}
}
