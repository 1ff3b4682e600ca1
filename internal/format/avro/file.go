// Package avro reads Avro data and delete files into column batches. A group is
// a run of blocks.
package avro

import (
	"encoding/binary"
	"io"

	"bergfs/iceberg"
	"bergfs/internal/avro"
	"bergfs/internal/fault"
	"bergfs/internal/format/column"
	"bergfs/internal/memory"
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
	// heldLimit is a field so that a test need not hold a gigabyte to reach it.
	heldLimit int
	lease     *memory.Lease
}

// Open reads a file's header. Avro has no index, so it also passes over the
// whole file to count the rows, but decompresses nothing. The file and its readers
// charge the lease.
func Open(r io.ReaderAt, size int64, lease *memory.Lease) (column.File, error) {
	f, err := readHeader(r, size)
	if err != nil {
		return nil, err
	}
	f.lease = lease
	window := lease.WaitingMeter()
	defer window.Release()
	if err := window.Grow(min(groupBytes, size)); err != nil {
		return nil, err
	}
	container := f.container
	ahead := container.ReadingAhead(groupBytes, size)
	for offset := container.Start; offset < size; {
		block, err := ahead.BlockAt(offset)
		if err != nil {
			return nil, err
		}
		if len(f.starts) == 0 || block.Next-f.starts[len(f.starts)-1] > groupBytes {
			f.starts = append(f.starts, offset)
			f.rows = append(f.rows, 0)
		}
		f.rows[len(f.rows)-1] += block.Records
		offset = block.Next
	}
	f.starts = append(f.starts, size)
	return f, nil
}

// ReadFields returns a file's stored schema, and reads no more than its header.
func ReadFields(r io.ReaderAt, size int64) ([]iceberg.Field, error) {
	f, err := readHeader(r, size)
	if err != nil {
		return nil, err
	}
	return f.Fields(), nil
}

func readHeader(r io.ReaderAt, size int64) (*file, error) {
	container, err := avro.Open(r, size)
	if err != nil {
		return nil, err
	}
	if container.Schema.Kind != avro.Record {
		return nil, fault.Damaged.Errorf("the Avro file's rows are not records").WithRemedy(rewriteRemedy)
	}
	return &file{container: container, root: newNode("", iceberg.NoID, container.Schema), heldLimit: maxHeldBytes}, nil
}

func (f *file) Fields() []iceberg.Field { return f.root.field.Type.Fields }
func (f *file) Groups() []int64         { return f.rows }

// Range knows nothing: Avro keeps no statistics.
func (f *file) Range(int, []int) iceberg.Range { return iceberg.Range{} }
