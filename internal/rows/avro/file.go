// Package avro reads Avro data and delete files into column batches. A group is
// a run of blocks.
package avro

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"bergfs/iceberg"
	"bergfs/internal/avro"
	"bergfs/internal/rows/column"
)

const (
	// groupBytes of blocks are worth a worker's while, and are one request.
	groupBytes = 4 << 20
	// blockHeadBytes is the most that a block's two counts take.
	blockHeadBytes = 2 * binary.MaxVarintLen64
)

type file struct {
	container *avro.Container
	root      *node
	// starts has the offset of each group, and then that of the file's end.
	starts []int64
	rows   []int64
}

// Open reads a file's header. Avro has no index, so it also passes over the
// whole file to count the rows, but decompresses nothing.
func Open(r io.ReaderAt, size int64) (column.File, error) {
	container, err := avro.Open(r, size)
	if err != nil {
		return nil, err
	}
	if container.Schema.Kind != avro.Record {
		return nil, errors.New("the Avro file's rows are not records")
	}
	f := &file{container: container, root: newNode("", iceberg.NoID, container.Schema)}
	ahead := container.ReadingAhead(groupBytes, size)
	for offset := container.Start; offset < size; {
		block, err := ahead.BlockAt(offset)
		if err != nil {
			return nil, err
		}
		if len(f.starts) == 0 || block.Next-f.starts[len(f.starts)-1] > groupBytes {
			f.starts, f.rows = append(f.starts, offset), append(f.rows, 0)
		}
		f.rows[len(f.rows)-1] += block.Records
		offset = block.Next
	}
	f.starts = append(f.starts, size)
	return f, nil
}

func (f *file) Fields() []iceberg.Field { return f.root.field.Type.Fields }
func (f *file) Groups() []int64         { return f.rows }

// Range knows nothing: Avro keeps no statistics.
func (f *file) Range(int, []int) iceberg.Range { return iceberg.Range{} }

func (f *file) Read(group int, picks []column.Pick) (column.Reader, error) {
	end := f.starts[group+1]
	r := &reader{
		container: f.container.ReadingAhead(groupBytes+blockHeadBytes, end+blockHeadBytes),
		next:      f.starts[group], end: end, groupRows: f.rows[group],
	}
	var err error
	if r.row, r.rowBytes, err = r.plan(f.root, column.Pick{Children: picks}, ""); err != nil {
		return nil, err
	}
	return r, nil
}

type reader struct {
	container *avro.Container
	buffers   avro.Buffers
	avro.Decoder
	row      decodeFunc
	rowBytes int

	// at is the offset of the block in the decoder.
	at, next, end int64
	// These count the rows that are left.
	blockRows, groupRows int64
	// held is about how many bytes the batch takes.
	held int
	err  error
}

func (r *reader) Next(batch *column.Vector) error {
	batch.Reset()
	r.held = 0
	for r.err == nil && batch.Len < column.BatchRows && r.held < column.BatchBytes {
		if r.blockRows == 0 {
			r.err = r.nextBlock()
			continue
		}
		r.row(batch)
		r.held += r.rowBytes
		r.blockRows--
		if err := r.Err(); err != nil {
			r.err = fmt.Errorf("the Avro block at byte %d: %w", r.at, err)
		}
	}
	if r.err == io.EOF && batch.Len > 0 { //nolint:errorlint // only the bare value is the group's end
		return nil
	}
	return r.err
}

func (r *reader) nextBlock() error {
	switch {
	case r.Remaining() > 0:
		return fmt.Errorf("the Avro block at byte %d holds more records than it claims", r.at)
	case r.next >= r.end && r.groupRows != 0:
		return errors.New("the Avro file changed while it was read")
	case r.next >= r.end:
		return io.EOF
	}
	block, err := r.container.BlockAt(r.next)
	if err != nil {
		return err
	}
	data, err := r.container.Read(block, &r.buffers)
	if err != nil {
		return err
	}
	r.Reset(data)
	r.at, r.next, r.blockRows, r.groupRows = r.next, block.Next, block.Records, r.groupRows-block.Records
	return nil
}

func (r *reader) Close() {}
