package render

import (
	"context"
	"errors"
	"io"
	"math"
	"slices"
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

// maxPaddedText bounds the text of one batch where padding, and not the values, decides it.
const maxPaddedText = 4 << 20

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

	turns       parallel.Turns
	written     layout
	rowsWritten int64
}

func (w *lineWriter) Needs() rows.Needs { return rows.Needs{Parallel: true, From: w.from.Position} }

func (w *lineWriter) Finish() error { return nil }

func (w *lineWriter) NewVisitor() rows.Visitor {
	visitor := &lineVisitor{lineWriter: w, lines: w.encoder.newLines(), rowsAtOnce: math.MaxInt}
	if length := recordLength(w.encoder); length > 0 {
		visitor.rowsAtOnce = int(max(maxPaddedText/length, 1))
	}
	return visitor.visit
}

// lineVisitor is one worker of a lineWriter.
type lineVisitor struct {
	*lineWriter
	lines encode.Lines
	// rowsAtOnce is how many rows of a batch are encoded ahead of its turn.
	rowsAtOnce int
}

func (v *lineVisitor) visit(ctx context.Context, batch *rows.Batch) error {
	text := spareText.Get()
	defer recycleText(text)
	first := min(v.rowsAtOnce, len(batch.Selected))
	starts, err := v.encode(batch, batch.Selected[:first], text)
	if err != nil {
		// In its turn, the rows before it have been counted, and none of them has failed.
		return v.turns.Take(ctx, batch.Number, func() error { return v.explain(batch, err) })
	}
	if err := batch.Hold(len(*text)); err != nil {
		return err
	}
	return v.turns.Take(ctx, batch.Number, func() error {
		for _, start := range starts {
			if start != v.from.Offset+v.written.size {
				return spool.ErrResized
			}
		}
		return v.write(batch, text, batch.Selected[first:])
	})
}

// write writes the text of a batch's first rows, and then encodes and writes the rest.
func (v *lineVisitor) write(batch *rows.Batch, text *[]byte, rest []int32) (err error) {
	length := len(*text)
	if _, err := v.output.Write(*text); err != nil {
		return err
	}
	for some := range slices.Chunk(rest, v.rowsAtOnce) {
		*text, err = v.lines.Append((*text)[:0], batch.Rows, some)
		if err != nil {
			return v.explain(batch, err)
		}
		length += len(*text)
		if _, err := v.output.Write(*text); err != nil {
			return err
		}
	}
	v.written.add(batch.Position, int64(length))
	v.rowsWritten += int64(len(batch.Selected))
	return nil
}

// explain says where an error of encoding arose. A value can first fail after a restart point
// only in a part that was sized by its count, and there a position is a row's number.
func (v *lineVisitor) explain(batch *rows.Batch, err error) error {
	if value, isRefused := errors.AsType[*encode.ValueError](err); isRefused {
		return newRowError(batch, v.from.Position+v.rowsWritten, value)
	}
	return batch.Blame(err)
}

// encode replaces text with the lines of some rows. For each point within the batch, it returns
// the offset at which the text must start for that point to be right. The batches need
// not be those from which the points were chosen.
func (v *lineVisitor) encode(batch *rows.Batch, selected []int32, text *[]byte) (starts []int64, err error) {
	*text = (*text)[:0]
	first := sort.Search(len(v.expected), func(i int) bool { return v.expected[i].Position >= batch.Position })
	for _, point := range v.expected[first:] {
		row := point.Position - batch.Position
		if row >= int64(batch.Rows.Len) {
			break
		}
		before := sort.Search(len(selected), func(i int) bool { return int64(selected[i]) >= row })
		if before > 0 {
			*text, err = v.lines.Append(*text, batch.Rows, selected[:before])
			if err != nil {
				return nil, err
			}
		}
		selected = selected[before:]
		starts = append(starts, point.Offset-int64(len(*text)))
	}
	*text, err = v.lines.Append(*text, batch.Rows, selected)
	return starts, err
}
