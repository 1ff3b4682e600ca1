package render

import (
	"context"
	"io"
	"sort"

	"bergfs/internal/format/column"
	"bergfs/internal/memory"
	"bergfs/internal/parallel"
	"bergfs/internal/render/encode"
	"bergfs/internal/rows"
	"bergfs/internal/spool"
)

// pointSpacing is about how many bytes lie between restart points. Rendering so many
// takes a few milliseconds, and the points of a gigabyte take 16 KiB.
const pointSpacing = 1 << 20

// lineEncoder is an Encoder in which a row's text depends on that row alone, so that it
// can start at any row.
type lineEncoder interface {
	Encoder
	newLines() encode.Lines
}

// writeLines is Encode for a lineEncoder.
func writeLines(ctx context.Context, w io.Writer, source rows.Source, encoder lineEncoder) error {
	for i := range source.Len() {
		if err := source.Part(i).Read(ctx, &lineWriter{output: w, encoder: encoder}); err != nil {
			return err
		}
	}
	return nil
}

// layout adds up the text of a part's batches, in order, and chooses its restart points.
type layout struct {
	size   int64
	points []spool.Point
	// latest is the offset of the last point.
	latest int64
}

func (l *layout) add(position, length int64) {
	if length > 0 && l.size-l.latest >= pointSpacing {
		l.points = append(l.points, spool.Point{Offset: l.size, Position: position})
		l.latest = l.size
	}
	l.size += length
}

var spareText memory.Spares[[]byte]

// recycleText keeps a buffer for the next batch, unless most of it was of no use.
func recycleText(text *[]byte) {
	if cap(*text) <= 4*len(*text)+column.BatchBytes {
		spareText.Put(text)
	}
}

// lineWriter encodes the batches of one part side by side, and writes them in order.
type lineWriter struct {
	output  io.Writer
	encoder lineEncoder
	// from is where to start, and expected are the points to be passed after it.
	from     spool.Point
	expected []spool.Point

	turns   parallel.Turns
	written layout
}

func (w *lineWriter) Needs() rows.Needs { return rows.Needs{Parallel: true, From: w.from.Position} }

func (w *lineWriter) Finish() error { return nil }

func (w *lineWriter) NewVisitor() rows.Visitor {
	lines := w.encoder.newLines()
	return func(ctx context.Context, batch *rows.Batch) error {
		text := spareText.Get()
		defer recycleText(text)
		starts, err := w.encode(lines, batch, text)
		if err != nil {
			return batch.Blame(err)
		}
		if err := batch.Hold(len(*text)); err != nil {
			return err
		}
		return w.turns.Take(ctx, batch.Number, func() error {
			for _, start := range starts {
				if start != w.from.Offset+w.written.size {
					return spool.ErrResized
				}
			}
			w.written.add(batch.Position, int64(len(*text)))
			_, err := w.output.Write(*text)
			return err
		})
	}
}

// encode replaces text with a batch's lines. For each point within the batch, it returns
// the offset at which the text must start for that point to be right. The batches need
// not be those from which the points were chosen.
func (w *lineWriter) encode(lines encode.Lines, batch *rows.Batch, text *[]byte) (starts []int64, err error) {
	*text = (*text)[:0]
	selected := batch.Selected
	first := sort.Search(len(w.expected), func(i int) bool { return w.expected[i].Position >= batch.Position })
	for _, point := range w.expected[first:] {
		row := point.Position - batch.Position
		if row >= int64(batch.Rows.Len) {
			break
		}
		before := sort.Search(len(selected), func(i int) bool { return int64(selected[i]) >= row })
		if before > 0 {
			*text, err = lines.Append(*text, batch.Rows, selected[:before])
			if err != nil {
				return nil, err
			}
		}
		selected = selected[before:]
		starts = append(starts, point.Offset-int64(len(*text)))
	}
	*text, err = lines.Append(*text, batch.Rows, selected)
	return starts, err
}
