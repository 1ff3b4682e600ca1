package rowdiff

import (
	"bytes"
	"context"
	"slices"
	"strconv"

	"bergfs/iceberg"
	"bergfs/internal/format/column"
	"bergfs/internal/rows"
	"bergfs/internal/rows/rowkey"
)

// changeColumns is the schema of changes: bergfs's own columns, and then the rows'.
type changeColumns struct {
	layout Layout
	schema iceberg.Type
	// own counts bergfs's columns. The last is _changed_columns, if updates are found.
	own int
}

func newChangeColumns(layout Layout) *changeColumns {
	c := &changeColumns{layout: layout, schema: rowkey.Decoded(layout.shown())}
	text := iceberg.Type{Kind: iceberg.String}
	c.addOwn("_change_type", text)
	if layout.Labelled {
		c.addOwn("_snapshot_id", text)
		c.addOwn("_committed_at", iceberg.Type{Kind: iceberg.TimestampTz})
	}
	if c.findsUpdates() {
		c.addOwn("_changed_columns", iceberg.Type{Kind: iceberg.List, Fields: []iceberg.Field{{Name: "element", Type: text}}})
	}
	return c
}

func (c *changeColumns) findsUpdates() bool { return len(c.layout.By) > 0 }

func (c *changeColumns) addOwn(name string, t iceberg.Type) {
	// A table of captured changes can have such a column itself.
	for slices.ContainsFunc(c.schema.Fields, func(field iceberg.Field) bool { return field.Name == name }) {
		name = "_" + name
	}
	c.schema.Fields = slices.Insert(c.schema.Fields, c.own, iceberg.Field{Name: name, Type: t})
	c.own++
}

// batchBuilder gathers changes into batches, and gives each to a visitor.
type batchBuilder struct {
	batcher
	columns *changeColumns
	labels  []iceberg.Value
	// before and after are the bytes of each column of the two rows of an update.
	before, after [][]byte
}

func newBatchBuilder(columns *changeColumns, commit *iceberg.Snapshot, visit rows.Visitor) *batchBuilder {
	b := &batchBuilder{columns: columns, batcher: batcher{visit: visit, batch: rows.Batch{Rows: column.New(&columns.schema)}}}
	b.label(commit)
	return b
}

// label names the commit of the rows that follow, if the layout is Labelled.
func (b *batchBuilder) label(commit *iceberg.Snapshot) {
	if b.columns.layout.Labelled {
		b.labels = []iceberg.Value{
			iceberg.BytesValue(strconv.FormatInt(commit.ID, 10)),
			iceberg.IntValue(commit.Time().UnixMicro()),
		}
	}
}

// addRows adds count inserts of a row, or deletes if count is negative.
func (b *batchBuilder) addRows(ctx context.Context, row []byte, count int64) error {
	changeType := "INSERT"
	if count < 0 {
		changeType = "DELETE"
		count = -count
	}
	for range count {
		b.before = b.appendRow(changeType, row, b.before)
		if b.columns.findsUpdates() {
			b.changedColumns().Append(iceberg.Value{})
		}
		if err := b.flushIfFull(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (b *batchBuilder) addUpdate(ctx context.Context, before, after []byte) error {
	b.before = b.appendRow("UPDATE_BEFORE", before, b.before)
	b.after = b.appendRow("UPDATE_AFTER", after, b.after)
	changed := b.changedColumns()
	for range 2 {
		for i, field := range b.columns.schema.Fields[b.columns.own:] {
			if !bytes.Equal(b.before[i], b.after[i]) {
				changed.Children[0].Append(iceberg.BytesValue(field.Name))
			}
		}
		changed.EndRow(false)
	}
	return b.flushIfFull(ctx)
}

func (b *batchBuilder) changedColumns() *column.Vector { return b.batch.Rows.Children[b.columns.own-1] }

// appendRow fills all columns but _changed_columns. It returns the bytes of each of the
// row's columns, in the memory of cells.
func (b *batchBuilder) appendRow(changeType string, row []byte, cells [][]byte) [][]byte {
	vectors := b.batch.Rows.Children
	vectors[0].Append(iceberg.BytesValue(changeType))
	for i, label := range b.labels {
		vectors[1+i].Append(label)
	}
	b.countRow(row)
	cells = cells[:0]
	for _, vector := range vectors[b.columns.own:] {
		rest := rowkey.Decode(vector, row)
		cells = append(cells, row[:len(row)-len(rest)])
		row = rest
	}
	return cells
}
