// Package parquet reads Parquet files into column vectors, a page at a time, and
// writes vectors as Parquet.
//
// It takes the format's definitions, its bit packing and its Thrift encoder from
// parquet-go. Pages are decoded here, because parquet-go decodes each one whole and
// allocates whatever its header claims.
package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"unsafe"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/format/column"
	"bergfs/internal/memory"
)

const (
	magic          = "PAR1"
	encryptedMagic = "PARE"
	// trailerSize covers the footer's length and the magic.
	trailerSize = 8
	// tailSize holds most footers, so that opening a remote file takes one request.
	tailSize = 64 << 10
	// maxFooterSize is a little above the limit of Thrift's own readers.
	maxFooterSize = 128 << 20
)

var errEncrypted = fault.Unsupported.Errorf("the Parquet file is encrypted").
	WithRemedy("read the table with an engine that holds its keys")

type file struct {
	source io.ReaderAt
	// tail holds the file from tailStart to its end. A small file fits whole.
	tail      []byte
	tailStart int64
	// pagesEnd is where the footer starts.
	pagesEnd int64
	footer
	root    *node
	columns []leafColumn
	lease   *memory.Lease
	// rowLimit is a field so that a test need not hold so much to reach it.
	rowLimit int64
}

// Open reads a Parquet file's footer. The file and its readers charge the lease.
func Open(r io.ReaderAt, size int64, lease *memory.Lease) (_ column.File, err error) {
	defer fault.Recover(&err)
	f := &file{source: r, rowLimit: maxRowSize, lease: lease}
	meter := lease.Meter("the Parquet footer")
	encoded, err := f.readFooter(size, meter)
	if err != nil {
		return nil, err
	}
	f.footer, err = parseFooter(encoded)
	if f.encrypted || errors.Is(err, errEncrypted) {
		return nil, errEncrypted
	}
	if err == nil {
		f.root, f.columns, err = parseSchema(f.schema)
	}
	if err == nil {
		err = f.checkGroups()
	}
	if err != nil {
		return nil, fmt.Errorf("the Parquet footer is damaged: %w", err)
	}
	if err := meter.Grow(int64(len(f.groups)) * int64(len(f.columns)) * int64(unsafe.Sizeof(chunk{}))); err != nil {
		return nil, err
	}
	return f, nil
}

func (f *file) readFooter(size int64, meter *memory.Meter) ([]byte, error) {
	if size < int64(len(magic)+trailerSize) {
		return nil, fmt.Errorf("%d bytes are too few for a Parquet file", size)
	}
	if size > maxReadSize { // A smaller file is read whole.
		f.tailStart = size - tailSize
	}
	if err := meter.Grow(size - f.tailStart); err != nil {
		return nil, err
	}
	f.tail = padded(int(size - f.tailStart))
	if err := readFull(f.source, f.tail, f.tailStart); err != nil {
		return nil, err
	}
	before := f.tail[:len(f.tail)-trailerSize]
	trailer := f.tail[len(f.tail)-trailerSize:]
	length := int64(binary.LittleEndian.Uint32(trailer))
	f.pagesEnd = size - trailerSize - length
	switch {
	case string(trailer[4:]) == encryptedMagic:
		return nil, errEncrypted
	case string(trailer[4:]) != magic:
		return nil, errors.New("the file does not end with a Parquet footer: it is cut short, or is not Parquet")
	case f.pagesEnd < int64(len(magic)):
		return nil, fmt.Errorf("the Parquet footer claims %d bytes of a file of %d", length, size)
	case length > maxFooterSize:
		return nil, tooLarge("the Parquet footer", maxFooterSize)
	case f.pagesEnd >= f.tailStart:
		return before[f.pagesEnd-f.tailStart:], nil
	}
	if err := meter.Grow(length); err != nil {
		return nil, err
	}
	encoded := make([]byte, length)
	missing := f.tailStart - f.pagesEnd
	copy(encoded[missing:], before)
	return encoded, readFull(f.source, encoded[:missing], f.pagesEnd)
}

// checkGroups takes no notice of the file's own row count, which some writers leave at 0.
// Like Java and Arrow, it goes by the groups, whose counts the pages have to bear out.
func (f *file) checkGroups() error {
	var total int64
	for i, group := range f.groups {
		if len(group.chunks) != len(f.columns) {
			return fmt.Errorf("row group %d has %d columns, and the schema has %d", i, len(group.chunks), len(f.columns))
		}
		if group.rows > math.MaxInt64-total {
			return errors.New("its row groups claim more rows than can be counted")
		}
		total += group.rows
	}
	if len(f.groups) == 0 && f.rows != 0 {
		return fmt.Errorf("it has no row groups for its %d rows", f.rows)
	}
	return nil
}

func (f *file) Fields() []iceberg.Field { return f.root.field.Type.Fields }

func (f *file) Groups() []int64 {
	rows := make([]int64, len(f.groups))
	for i, group := range f.groups {
		rows[i] = group.rows
	}
	return rows
}

func readFull(r io.ReaderAt, data []byte, offset int64) error {
	n, err := r.ReadAt(data, offset)
	switch {
	case n == len(data):
		return nil
	case err == nil || errors.Is(err, io.EOF):
		// It is not wrapped: to a caller, io.EOF means that the rows are complete.
		return fault.KindOf(err).Errorf("the file's bytes stop at %d, before its end: %v", offset+int64(n), err)
	}
	return err
}

func tooLarge(what string, limit int64) error {
	return fault.TooLarge.Errorf("%s needs more than %d MiB of memory", what, limit>>20).
		WithRemedy("rewrite the file with smaller pages and row groups, or read it as stored, under data/")
}
