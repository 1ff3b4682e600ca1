package compare

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"

	"bergfs/iceberg"
	"bergfs/internal/format/column"
	"bergfs/internal/render"
	"bergfs/internal/rowdiff"
	"bergfs/internal/rows"
	"bergfs/internal/rows/rowkey"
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

// tally counts changes as they pass, in order.
type tally struct {
	diff   *Diff
	result Result

	encoder rowkey.Encoder
	// key and lastKey are those of the latest inserts or deletes.
	key, lastKey []byte
	// repeatedKey is the first key that has too many rows to be an update, or "".
	repeatedKey string
	changed     []int
}

func (d *Diff) newTally() *tally {
	result := Result{
		Unpaired:     d.pairing.unpaired,
		Notes:        slices.Clone(d.pairing.widened),
		changedCells: make([]int64, len(d.pairing.rowType.Fields)),
	}
	return &tally{diff: d, result: result}
}

func (t *tally) add(c change) {
	switch c.kind() {
	case insert:
		t.result.Inserted++
		t.checkKey(c)
	case remove:
		t.result.Deleted++
		t.checkKey(c)
	case updateAfter:
		t.result.Updated++
		t.changed = c.changedCells(t.changed[:0])
		for _, cell := range t.changed {
			t.result.changedCells[cell]++
		}
	}
}

// checkKey notes two rows with one key, which would have been an update were it unique.
func (t *tally) checkKey(c change) {
	if len(t.diff.by) == 0 || t.repeatedKey != "" {
		return
	}
	t.key = t.key[:0]
	for _, key := range t.diff.by {
		t.key = t.encoder.Append(t.key, c.valuesOf(key), c.row)
	}
	if !bytes.Equal(t.key, t.lastKey) {
		t.lastKey = append(t.lastKey[:0], t.key...)
		return
	}
	var values []*column.Vector
	var fields []iceberg.Field
	for _, key := range t.diff.by {
		values = append(values, c.valuesOf(key))
		fields = append(fields, iceberg.Field{Name: key.Path})
	}
	t.repeatedKey = rowdiff.SpellKey(values, fields, c.row)
}

func (c change) valuesOf(key iceberg.Column) *column.Vector {
	return c.cells()[key.Indexes[0]].Descend(key.Indexes[1:])
}

func (t *tally) finish() *Result {
	if t.repeatedKey != "" {
		t.result.Notes = append(t.result.Notes,
			fmt.Sprintf("the key is not unique: several rows have %s, and such rows are shown as inserts and deletes", t.repeatedKey))
	}
	return &t.result
}

// WriteAs writes the changes in a format, with the columns that changes.csv has.
func (d *Diff) WriteAs(ctx context.Context, w io.Writer, encoder render.Encoder) (*Result, error) {
	header, err := encoder.Header(d.changes.Schema())
	if err != nil {
		return nil, err
	}
	if _, err := w.Write(header); err != nil {
		return nil, err
	}
	counts := d.newTally()
	part := talliedPart{Part: d.changes.Part(0), tally: counts}
	if err := encoder.Encode(ctx, w, rows.Single("", d.changes.Schema(), part)); err != nil {
		return nil, err
	}
	return counts.finish(), nil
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
