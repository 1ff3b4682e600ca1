package avro

import (
	"errors"
	"fmt"
	"io"

	"bergfs/iceberg"
	"bergfs/internal/avro"
	"bergfs/internal/fault"
	"bergfs/internal/format/column"
	"bergfs/internal/memory"
)

func (f *file) Read(group int, picks []column.Pick) (column.Reader, error) {
	end := f.starts[group+1]
	r := &reader{
		container: f.container.ReadingAhead(groupBytes+blockHeadBytes, end+blockHeadBytes),
		next:      f.starts[group], end: end, groupRows: f.rows[group], heldLimit: f.heldLimit,
	}
	var err error
	r.row, r.rowBytes, err = r.plan(f.root, column.Pick{Children: picks}, "")
	if err != nil {
		return nil, err
	}
	r.lease = f.lease
	r.hasOneText = hasOneText(f.Fields())
	r.blockMemory = f.lease.Meter("an Avro block")
	r.buffers.Reserve = r.reserveBlock
	r.fixedMemory = f.lease.WaitingMeter()
	if err := r.fixedMemory.Grow(min(groupBytes, end-r.next) + f.container.CodecBytes()); err != nil {
		return nil, err
	}
	return r, nil
}

// hasOneText reports whether a huge record must be so because of one value.
func hasOneText(fields []iceberg.Field) bool {
	texts := 0
	for _, field := range fields {
		if field.Type.Kind.IsNested() {
			return false
		}
		if field.Type.Kind.Layout() == iceberg.BytesLayout {
			texts++
		}
	}
	return texts == 1
}

// reader reads one group, a record at a time.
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
	held, heldLimit int
	// scratch has the last value that was not read in place.
	scratch []byte
	err     error

	lease *memory.Lease
	// fixedMemory is for reading ahead and for the codec.
	blockMemory, fixedMemory *memory.Meter
	hasOneText               bool
	// batch is the vector that is being filled, and has room for reserved bytes.
	batch    *column.Vector
	reserved int
}

func (r *reader) reserveBlock(block avro.Block, bytes int64) error {
	if block.Records == 1 && r.hasOneText {
		r.lease.AllowValue(bytes)
	}
	return r.blockMemory.Reach(bytes)
}

func (r *reader) Next(batch *column.Vector) error {
	batch.Reset()
	r.batch = batch
	r.held = 0
	r.reserved = 0
	for r.err == nil && batch.Len < column.BatchRows && r.held < column.BatchBytes {
		if r.blockRows == 0 {
			r.err = r.nextBlock()
			continue
		}
		r.row(batch)
		r.hold(r.rowBytes)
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
	if errors.Is(err, avro.ErrBlockTooLarge) {
		return fault.TooLarge.Errorf("%w", err).WithRemedy(rewriteRemedy)
	}
	if err != nil {
		return err
	}
	r.Reset(data)
	r.at = r.next
	r.next = block.Next
	r.blockRows = block.Records
	r.groupRows -= block.Records
	return nil
}

func (r *reader) Close() {
	r.blockMemory.Release()
	r.fixedMemory.Release()
}
