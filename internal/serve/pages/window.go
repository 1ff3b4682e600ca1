package pages

import (
	"context"
	"errors"
	"regexp"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"

	"bergfs/iceberg"
	"bergfs/internal/format/column"
	"bergfs/internal/render/encode"
	"bergfs/internal/rows"
)

const (
	// A page shows so many bytes of a cell, and of a label.
	cellBytes  = 1000
	labelBytes = 100
	// ellipsis ends a text that was cut.
	ellipsis = "…"
)

// emptyEnd matches a fraction of a second that is zero, and the zone of UTC.
var emptyEnd = regexp.MustCompile(`(\.0+)?(\+00:00)?$`)

// errEnough ends the reading early, and is no failure.
var errEnough = errors.New("the page is full")

// value is one cell of a source.
type value struct {
	Text   string
	IsNull bool
	// faint is how many bytes at the end of the Text say nothing, such as a time's zeros.
	faint int
	// FullBytes is 0 unless the Text was cut.
	FullBytes int64
	// sum tells values apart that differ only past the cut.
	sum uint64
}

// Strong is the Text up to Faint.
func (v value) Strong() string { return v.Text[:len(v.Text)-v.faint] }

// Faint is the end of the Text that an eye can pass over.
func (v value) Faint() string { return v.Text[len(v.Text)-v.faint:] }

// window is the rows of a source that one page shows.
type window struct {
	// skip counts down the rows before the window.
	skip int64
	size int
	// columns are the indexes of those to keep.
	columns []int
	// look, if not nil, is given every row, and says whether it wants those past the window.
	look func(batch *column.Vector, row int) bool

	rows    [][]value
	hasMore bool
	// isWhole is set if the source was read to its end.
	isWhole bool
	speller encode.Speller
	text    []byte
}

// read reads no further than the window, and passes over the parts before it whose rows
// the manifests have counted.
func (w *window) read(ctx context.Context, source rows.Source) error {
	for i := range source.Len() {
		err := w.readPart(ctx, source.Part(i))
		if errors.Is(err, errEnough) {
			return nil
		}
		if err != nil {
			return err
		}
	}
	w.isWhole = true
	return nil
}

func (w *window) readPart(ctx context.Context, part rows.Part) error {
	reader := windowReader{window: w}
	if w.skip == 0 || w.look != nil {
		return part.Read(ctx, reader)
	}
	estimate := part.Estimate()
	count := estimate.Rows
	isKnown := estimate.Accuracy == rows.Exact
	if countable, ok := part.(rows.Countable); ok && !isKnown {
		var err error
		count, isKnown, err = countable.Count(ctx)
		if err != nil {
			return err
		}
	}
	if isKnown && count <= w.skip {
		w.skip -= count
		return nil
	}
	// With no row left out, a row's number is its position.
	if _, ok := part.(rows.Positioned); ok && estimate.Accuracy == rows.Exact {
		reader.from = w.skip
		w.skip = 0
	}
	return part.Read(ctx, reader)
}

// windowReader is the rows.Consumer of one part.
type windowReader struct {
	window *window
	from   int64
}

func (r windowReader) Needs() rows.Needs        { return rows.Needs{From: r.from} }
func (r windowReader) NewVisitor() rows.Visitor { return r.window.visit }
func (windowReader) Finish() error              { return nil }

func (w *window) visit(_ context.Context, batch *rows.Batch) error {
	for _, selected := range batch.Selected {
		row := int(selected)
		wantsMore := w.look != nil && w.look(batch.Rows, row)
		switch {
		case w.skip > 0:
			w.skip--
		case len(w.rows) < w.size:
			if err := w.add(batch.Rows, row); err != nil {
				return batch.Blame(err)
			}
		default:
			w.hasMore = true
			if !wantsMore {
				return errEnough
			}
		}
	}
	return nil
}

func (w *window) add(batch *column.Vector, row int) error {
	values := make([]value, len(w.columns))
	for i, index := range w.columns {
		vector := batch.Children[index]
		if vector.IsNull(row) {
			values[i] = value{IsNull: true}
			continue
		}
		var err error
		w.text, err = w.speller.Append(w.text[:0], vector, row)
		if err != nil {
			return err
		}
		values[i] = value{Text: shorten(string(w.text[:min(len(w.text), cellBytes+1)]), cellBytes), sum: xxhash.Sum64(w.text)}
		if vector.Type.Kind.IsTimestamp() || vector.Type.Kind == iceberg.Time {
			values[i].faint = len(emptyEnd.Find(w.text))
		}
		if len(w.text) > cellBytes {
			values[i].FullBytes = int64(len(w.text))
		}
	}
	w.rows = append(w.rows, values)
	return nil
}

// shorten cuts a text between characters, and marks the cut.
func shorten(text string, length int) string {
	if len(text) <= length {
		return text
	}
	for length > 0 && !utf8.RuneStart(text[length]) {
		length--
	}
	return text[:length] + ellipsis
}

// indexes returns the numbers from 0 to before count.
func indexes(count int) []int {
	all := make([]int, count)
	for i := range all {
		all[i] = i
	}
	return all
}
