package rows

import (
	"context"
	"encoding/binary"
	"math/bits"

	"bergfs/iceberg"
	"bergfs/internal/format/column"
	"bergfs/internal/rows/extsort"
	"bergfs/internal/rows/rowkey"
)

// A record is a row as it is sorted: its key, its place in the input, the packed row, and
// the length of that in this many bytes. Places differ, so nothing after them is compared.
const packedLengthBytes = 4

// rowkey starts a null with the least byte, and no value with the greatest.
const nullFirst, nullLast = 0, 0xff

var positiveZero = &column.Vector{Type: &iceberg.Type{Kind: iceberg.Double}, Len: 1, Floats: []float64{0}}

// sortColumn is a SortKey bound to the type of the rows.
type sortColumn struct {
	SortKey
	indexes []int
}

// append adds bytes that sort as the key says.
func (c *sortColumn) append(record []byte, encoder *rowkey.Encoder, values *column.Vector, row int) []byte {
	// The two zeros are a tie, as they are equal to a filter.
	if values.Type.Kind.Layout() == iceberg.FloatLayout && !values.IsNull(row) && values.Floats[row] == 0 {
		values = positiveZero
		row = 0
	}
	start := len(record)
	record = encoder.Append(record, values, row)
	isNull := record[start] == nullFirst
	if isNull && c.NullsLast {
		record[start] = nullLast
	}
	if !isNull && c.Descending {
		for i := start; i < len(record); i++ {
			record[i] = ^record[i]
		}
	}
	return record
}

// sortCollector is the Consumer that puts the rows of one part into a sorter.
type sortCollector struct {
	keys    []sortColumn
	part    int
	buffers chan *extsort.Buffer
}

func (c *sortCollector) Needs() Needs  { return Needs{Parallel: true} }
func (c *sortCollector) Finish() error { return nil }

func (c *sortCollector) NewVisitor() Visitor {
	worker := &recordMaker{collector: c, values: make([]*column.Vector, len(c.keys))}
	return worker.add
}

type recordMaker struct {
	collector *sortCollector
	encoder   rowkey.Encoder
	// values has a vector for each key.
	values []*column.Vector
	record []byte
}

func (m *recordMaker) add(ctx context.Context, batch *Batch) error {
	buffer := <-m.collector.buffers
	defer func() { m.collector.buffers <- buffer }()
	keys := m.collector.keys
	for i, key := range keys {
		m.values[i] = batch.Rows.Descend(key.indexes)
	}
	place := appendOrdinal(appendOrdinal(nil, m.collector.part), batch.Number)
	for _, row := range batch.Selected {
		record := m.record[:0]
		for i := range keys {
			record = keys[i].append(record, &m.encoder, m.values[i], int(row))
		}
		if m.encoder.Err != nil {
			return batch.Blame(m.encoder.Err)
		}
		m.record = appendOrdinal(append(record, place...), int(row))
		if !buffer.Wants(m.record) {
			continue
		}
		start := len(m.record)
		record = batch.Rows.PackFields(m.record, int(row))
		m.record = binary.LittleEndian.AppendUint32(record, uint32(len(record)-start))
		if err := buffer.Add(ctx, m.record, 1); err != nil {
			return err
		}
	}
	return nil
}

// appendOrdinal spells a number that is not negative in a few bytes that sort as it does.
func appendOrdinal(dst []byte, n int) []byte {
	length := (bits.Len(uint(n)) + 7) / 8
	dst = append(dst, byte(length))
	return binary.BigEndian.AppendUint64(dst, uint64(n)<<(64-8*length))[:len(dst)+length]
}

// packedRow returns that part of a record.
func packedRow(record []byte) []byte {
	end := len(record) - packedLengthBytes
	return record[end-int(binary.LittleEndian.Uint32(record[end:])) : end]
}
