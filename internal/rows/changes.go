package rows

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"
	"strconv"

	"bergfs/iceberg"
	"bergfs/internal/format/column"
	"bergfs/internal/rows/encode"
	"bergfs/internal/rows/rowkey"
)

// changeLayout is the columns of a file of changes: bergfs's own, then the table's.
type changeLayout struct {
	rowType iceberg.Type
	// own counts bergfs's columns.
	own    int
	paired bool
}

func (d *Diff) newLayout(labelled bool) *changeLayout {
	l := &changeLayout{rowType: rowkey.Decoded(*d.rowType), paired: len(d.by) > 0}
	add := func(name string, t iceberg.Type) {
		// A table of captured changes can have such a column itself.
		for slices.ContainsFunc(l.rowType.Fields, func(f iceberg.Field) bool { return f.Name == name }) {
			name = "_" + name
		}
		l.rowType.Fields = slices.Insert(l.rowType.Fields, l.own, iceberg.Field{Name: name, Type: t})
		l.own++
	}
	text := iceberg.Type{Kind: iceberg.String}
	add("_change_type", text)
	if labelled {
		add("_snapshot_id", text)
		add("_committed_at", iceberg.Type{Kind: iceberg.TimestampTz})
	}
	if l.paired {
		add("_changed_columns", iceberg.Type{Kind: iceberg.List, Fields: []iceberg.Field{{Name: "element", Type: text}}})
	}
	return l
}

// changeWriter turns sorted, counted records into lines.
type changeWriter struct {
	*changeLayout
	output io.Writer
	lines  encode.Lines
	labels []iceberg.Value
	batch  *column.Vector
	// bytes is how much of records the batch holds.
	bytes int
	rows  []int32
	text  []byte

	// key is the latest record's. Up to two records with it are held back, as they
	// may be an update, unless crowded says that there were more.
	key     []byte
	held    [2]heldRecord
	holding int
	crowded bool
	// spans are the bytes of each column of the two rows of an update.
	spans [2][][]byte
}

type heldRecord struct {
	row   []byte
	count int64
}

func newChangeWriter(output io.Writer, format Format, layout *changeLayout, commit *iceberg.Snapshot) *changeWriter {
	w := &changeWriter{changeLayout: layout, output: output, lines: format.lines(), batch: column.New(&layout.rowType)}
	if commit != nil {
		w.labels = []iceberg.Value{iceberg.BytesValue(strconv.FormatInt(commit.ID, 10)), iceberg.IntValue(commit.Time().UnixMicro())}
	}
	return w
}

func (w *changeWriter) add(record []byte, count int64) error {
	end := len(record) - keyLengthBytes
	keyLength := binary.BigEndian.Uint32(record[end:])
	key, row := record[:keyLength], record[keyLength:end]
	if !w.paired {
		return w.writePlain(row, count)
	}
	if sameKey := bytes.Equal(key, w.key); !sameKey || w.holding == len(w.held) {
		w.crowded = sameKey
		if err := w.release(); err != nil {
			return err
		}
		w.key = append(w.key[:0], key...)
	}
	if w.crowded {
		return w.writePlain(row, count)
	}
	w.held[w.holding] = heldRecord{append(w.held[w.holding].row[:0], row...), count}
	w.holding++
	return nil
}

// release writes the held records: as an update, if they are one delete and one insert.
func (w *changeWriter) release() error {
	held := w.held[:w.holding]
	w.holding = 0
	if len(held) == 2 && !w.crowded && held[0].count*held[1].count == -1 {
		if held[0].count > 0 {
			return w.writeUpdate(held[1].row, held[0].row)
		}
		return w.writeUpdate(held[0].row, held[1].row)
	}
	for _, record := range held {
		if err := w.writePlain(record.row, record.count); err != nil {
			return err
		}
	}
	return nil
}

func (w *changeWriter) writePlain(row []byte, count int64) error {
	kind := "INSERT"
	if count < 0 {
		kind, count = "DELETE", -count
	}
	for range count {
		w.spans[0] = w.appendRow(kind, row, w.spans[0])
		if w.paired {
			w.batch.Children[w.own-1].Append(iceberg.Value{})
		}
		if err := w.flushIfFull(); err != nil {
			return err
		}
	}
	return nil
}

func (w *changeWriter) writeUpdate(before, after []byte) error {
	w.spans[0] = w.appendRow("UPDATE_BEFORE", before, w.spans[0])
	w.spans[1] = w.appendRow("UPDATE_AFTER", after, w.spans[1])
	changed := w.batch.Children[w.own-1]
	for range 2 {
		for i, field := range w.rowType.Fields[w.own:] {
			if !bytes.Equal(w.spans[0][i], w.spans[1][i]) {
				changed.Children[0].Append(iceberg.BytesValue(field.Name))
			}
		}
		changed.EndRow(false)
	}
	return w.flushIfFull()
}

// appendRow fills all columns but _changed_columns, and returns each one's bytes.
func (w *changeWriter) appendRow(kind string, row []byte, spans [][]byte) [][]byte {
	w.batch.Children[0].Append(iceberg.BytesValue(kind))
	for i, label := range w.labels {
		w.batch.Children[1+i].Append(label)
	}
	w.batch.EndRow(false)
	w.bytes, spans = w.bytes+len(row), spans[:0]
	for _, v := range w.batch.Children[w.own:] {
		rest := rowkey.Decode(v, row)
		spans, row = append(spans, row[:len(row)-len(rest)]), rest
	}
	return spans
}

func (w *changeWriter) flushIfFull() error {
	if w.batch.Len < column.BatchRows && w.bytes < column.BatchBytes {
		return nil
	}
	return w.flush()
}

func (w *changeWriter) flush() (err error) {
	for len(w.rows) < w.batch.Len {
		w.rows = append(w.rows, int32(len(w.rows)))
	}
	if w.text, err = w.lines.Append(w.text[:0], w.batch, w.rows[:w.batch.Len]); err != nil {
		return err
	}
	w.batch.Reset()
	w.bytes = 0
	_, err = w.output.Write(w.text)
	return err
}

func (w *changeWriter) finish() error {
	if err := w.release(); err != nil {
		return err
	}
	return w.flush()
}
