package compare

import (
	"context"
	"io"

	"bergfs/internal/format/column"
	"bergfs/internal/render"
	"bergfs/internal/rows"
)

// These are the values of _change_type.
const (
	insert       = "INSERT"
	remove       = "DELETE"
	updateBefore = "UPDATE_BEFORE"
	updateAfter  = "UPDATE_AFTER"
)

// change is one row of the changes, which have bergfs's columns and then the paired ones.
type change struct {
	batch *column.Vector
	row   int
	// own counts bergfs's columns.
	own int
}

func (d *Diff) changeAt(batch *rows.Batch, row int32) change {
	return change{batch: batch.Rows, row: int(row), own: len(batch.Rows.Children) - len(d.pairing.rowType.Fields)}
}

func (c change) kind() string { return string(c.batch.Children[0].Bytes(c.row)) }

func (c change) cells() []*column.Vector { return c.batch.Children[c.own:] }

// changedCells appends the indexes of the cells that differ, if the row is half of an update.
func (c change) changedCells(indexes []int) []int {
	if kind := c.kind(); kind != updateBefore && kind != updateAfter {
		return indexes
	}
	names := c.batch.Children[c.own-1]
	item := names.Offsets[c.row]
	for i, field := range c.batch.Type.Fields[c.own:] {
		if item < names.Offsets[c.row+1] && string(names.Children[0].Bytes(item)) == field.Name {
			indexes = append(indexes, i)
			item++
		}
	}
	return indexes
}

// tally counts changes as they pass.
type tally struct {
	diff    *Diff
	result  *Result
	changed []int
}

func (d *Diff) newTally() *tally {
	result := &Result{
		Unpaired:     d.pairing.unpaired,
		Notes:        d.pairing.widened,
		changedCells: make([]int64, len(d.pairing.rowType.Fields)),
	}
	return &tally{diff: d, result: result}
}

func (t *tally) add(c change) {
	switch c.kind() {
	case insert:
		t.result.Inserted++
	case remove:
		t.result.Deleted++
	case updateAfter:
		t.result.Updated++
		t.changed = c.changedCells(t.changed[:0])
		for _, cell := range t.changed {
			t.result.changedCells[cell]++
		}
	}
}

// WriteAs writes the changes in a format, with the columns that changes.csv has.
func (d *Diff) WriteAs(ctx context.Context, w io.Writer, encoder render.Encoder) (*Result, error) {
	header, err := encoder.Header(d.changes.Schema())
	if err != nil {
		return nil, err
	}
	// The header waits for the first rows, so that a wrong key writes nothing.
	output := &headedWriter{output: w, header: header}
	counts := d.newTally()
	part := talliedPart{Part: d.changes.Part(0), tally: counts}
	if err := encoder.Encode(ctx, output, rows.Single("", d.changes.Schema(), part)); err != nil {
		return nil, err
	}
	return counts.result, output.writeHeader()
}

// headedWriter writes a header before all else.
type headedWriter struct {
	output io.Writer
	header []byte
}

func (h *headedWriter) Write(p []byte) (int, error) {
	if err := h.writeHeader(); err != nil {
		return 0, err
	}
	return h.output.Write(p)
}

func (h *headedWriter) writeHeader() error {
	if len(h.header) == 0 {
		return nil
	}
	_, err := h.output.Write(h.header)
	h.header = nil
	return err
}

type talliedPart struct {
	rows.Part
	tally *tally
}

func (p talliedPart) Read(ctx context.Context, consumer rows.Consumer) error {
	return p.Part.Read(ctx, talliedConsumer{Consumer: consumer, tally: p.tally})
}

type talliedConsumer struct {
	rows.Consumer
	tally *tally
}

func (c talliedConsumer) Needs() rows.Needs {
	needs := c.Consumer.Needs()
	needs.Parallel = false
	return needs
}

func (c talliedConsumer) NewVisitor() rows.Visitor {
	visit := c.Consumer.NewVisitor()
	return func(ctx context.Context, batch *rows.Batch) error {
		for _, row := range batch.Selected {
			c.tally.add(c.tally.diff.changeAt(batch, row))
		}
		return visit(ctx, batch)
	}
}
