package rowdiff

import (
	"context"
	"encoding/binary"
	"sync/atomic"

	"bergfs/internal/rows"
	"bergfs/internal/rows/extsort"
	"bergfs/internal/rows/rowkey"
)

// A record is a row as it is sorted: its key, the whole row, and then the length of the
// key in this many bytes.
const keyLengthBytes = 4

func splitRecord(record []byte) (key, row []byte) {
	end := len(record) - keyLengthBytes
	keyLength := binary.BigEndian.Uint32(record[end:])
	return record[:keyLength], record[keyLength:end]
}

// collector is the Consumer that puts the rows of one side into a sorter.
type collector struct {
	layout  Layout
	buffers chan *extsort.Buffer
	// count is what each row adds to its record's total.
	count int32
	// history and fates take the place of count for a file of a history.
	history *History
	fates   *rows.Fates
	// collected counts the rows.
	collected atomic.Int64
}

func (c *collector) Needs() rows.Needs { return rows.Needs{Parallel: true} }

func (c *collector) Finish() error { return nil }

func (c *collector) NewVisitor() rows.Visitor {
	var encoder rowkey.Encoder
	var start int
	if c.history != nil {
		start = stepBytes
	}
	record := make([]byte, start)
	return func(ctx context.Context, batch *rows.Batch) error {
		buffer := <-c.buffers
		defer func() { c.buffers <- buffer }()
		c.collected.Add(int64(len(batch.Selected)))
		shown := batch.Rows.Children[:len(batch.Rows.Children)-c.layout.Hidden]
		for _, row := range batch.Selected {
			record = record[:start]
			for _, column := range c.layout.By {
				record = encoder.Append(record, batch.Rows.Descend(column.Indexes), int(row))
			}
			keyLength := len(record) - start
			for _, values := range shown {
				record = encoder.Append(record, values, int(row))
			}
			if encoder.Err != nil {
				return batch.Blame(encoder.Err)
			}
			record = binary.BigEndian.AppendUint32(record, uint32(keyLength))
			if err := c.add(ctx, buffer, record, batch.Position+int64(row)); err != nil {
				return err
			}
		}
		return nil
	}
}

func (c *collector) add(ctx context.Context, buffer *extsort.Buffer, record []byte, position int64) error {
	if c.history != nil {
		return c.addFate(ctx, buffer, record, position)
	}
	return buffer.Add(ctx, record, c.count)
}
