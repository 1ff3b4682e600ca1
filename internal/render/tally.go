package render

import (
	"context"
	"io"
	"sync/atomic"

	"bergfs/internal/rows"
)

// Totals describe a file that has been written. Rows leaves out the header.
type Totals struct{ Rows, Bytes int64 }

// Tally streams the bytes of Whole(source, encoder), and counts them and the rows on the way.
func (r *Renderer) Tally(ctx context.Context, w io.Writer, source rows.Source, encoder Encoder) (Totals, error) {
	tallied := &talliedSource{Source: source, counts: make([]int64, source.Len())}
	output := &countingWriter{output: w}
	if err := r.Whole(tallied, encoder).Stream(ctx, output); err != nil {
		return Totals{}, err
	}
	totals := Totals{Bytes: output.bytes}
	for _, count := range tallied.counts {
		totals.Rows += count
	}
	return totals, nil
}

// countingWriter passes on no empty write, which could start an answer before its first byte.
type countingWriter struct {
	output io.Writer
	bytes  int64
}

func (w *countingWriter) Write(data []byte) (int, error) {
	if len(data) == 0 {
		return 0, nil
	}
	written, err := w.output.Write(data)
	w.bytes += int64(written)
	return written, err
}

// talliedSource keeps a count for each part, as a part may be read more than once.
type talliedSource struct {
	rows.Source
	counts []int64
}

func (s *talliedSource) Part(i int) rows.Part {
	return talliedPart{Part: s.Source.Part(i), count: &s.counts[i]}
}

type talliedPart struct {
	rows.Part
	count *int64
}

func (p talliedPart) Read(ctx context.Context, consumer rows.Consumer) error {
	counter := &rowCounter{Consumer: consumer}
	err := p.Part.Read(ctx, counter)
	*p.count = counter.rows.Load()
	return err
}

// rowCounter counts the rows on their way to another consumer.
type rowCounter struct {
	rows.Consumer
	rows atomic.Int64
}

func (c *rowCounter) NewVisitor() rows.Visitor {
	visit := c.Consumer.NewVisitor()
	return func(ctx context.Context, batch *rows.Batch) error {
		c.rows.Add(int64(len(batch.Selected)))
		return visit(ctx, batch)
	}
}
