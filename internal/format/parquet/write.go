package parquet

import (
	"encoding/binary"
	"errors"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/format/column"
)

// Pages and row groups end where these limits are reached, whichever way the rows
// were split into batches.
const (
	// pageWeight bounds the uncompressed pages of all columns together.
	pageWeight = 4 << 20
	// pageRows is Java's default.
	pageRows = 20_000
	// groupSize bounds the compressed pages that wait for their group to end.
	groupSize = 24 << 20
	// groupWeight and groupRows protect readers that inflate a whole group.
	groupWeight = 256 << 20
	groupRows   = 1_000_000
)

var errWriterClosed = errors.New("the Parquet writer is closed")

// Writer writes rows as a Parquet file, with plain values in zstd pages. The same
// rows always give the same bytes.
type Writer struct {
	output  io.Writer
	written int64
	root    *fieldWriter
	leaves  []*leafWriter
	footer  fileMetadata
	// page and group count the rows that have not yet been sealed in one.
	page, group tally
	weights     []int
	entries     []entry
	sealer      sealer
	err         error
}

// tally counts rows, and their weight: about their uncompressed size.
type tally struct{ rows, weight int }

// fileMetadata is format.FileMetaData with the schema's elements replaced.
type fileMetadata struct {
	Version      int32                `thrift:"1,required"`
	Schema       []element            `thrift:"2,required"`
	Rows         int64                `thrift:"3,required"`
	Groups       []format.RowGroup    `thrift:"4,required"`
	CreatedBy    string               `thrift:"6,optional"`
	ColumnOrders []format.ColumnOrder `thrift:"7,optional"`
}

// NewWriter starts a file whose columns are the fields of schema, a struct.
func NewWriter(w io.Writer, schema *iceberg.Type) (*Writer, error) {
	// Java trusts statistics only if it can parse the writer's name in this form.
	writer := &Writer{output: w, footer: fileMetadata{Version: 1, Groups: []format.RowGroup{}, CreatedBy: "bergfs version 1.0.0 (build 1)"}}
	if err := writer.declareRoot(schema); err != nil {
		return nil, err
	}
	if err := writer.emit([]byte(magic)); err != nil {
		return nil, err
	}
	return writer, nil
}

// Write adds the rows of batch, a vector of the schema's type.
func (w *Writer) Write(batch *column.Vector) error {
	if w.err == nil {
		w.err = w.write(batch)
	}
	return w.err
}

func (w *Writer) write(batch *column.Vector) (err error) {
	defer fault.Recover(&err)
	w.weights = w.weights[:0]
	clear(extend(&w.weights, batch.Len))
	addWeights(w.weights, batch, 0)
	w.entries = w.entries[:0]
	for row, weight := range w.weights {
		w.entries = append(w.entries, entry{row: row})
		w.page.rows, w.page.weight = w.page.rows+1, w.page.weight+weight
		if w.page.rows < pageRows && w.page.weight < pageWeight {
			continue
		}
		if err := w.root.write(batch, w.entries); err != nil {
			return err
		}
		if err := w.endPage(false); err != nil {
			return err
		}
		w.entries = w.entries[:0]
	}
	return w.root.write(batch, w.entries)
}

// addWeights adds about the uncompressed size of each row of v, from first on. It
// ignores what the slots of nulls hold.
func addWeights(weights []int, v *column.Vector, first int) {
	const slotWeight = 8
	kind := v.Type.Kind
	for i := range weights {
		weights[i] += slotWeight
	}
	switch {
	case kind == iceberg.Struct:
		for _, child := range v.Children {
			addWeights(weights, child, first)
		}
	case kind.Layout() == iceberg.BytesLayout:
		for i := range weights {
			if !v.IsNull(first + i) {
				weights[i] += len(v.Bytes(first + i))
			}
		}
	case kind == iceberg.List || kind == iceberg.Map:
		offsets := v.Offsets[first:][:len(weights)+1]
		items := make([]int, offsets[len(weights)]-offsets[0])
		for _, child := range v.Children {
			addWeights(items, child, offsets[0])
		}
		for i := range weights {
			for item := offsets[i]; item < offsets[i+1] && !v.IsNull(first+i); item++ {
				weights[i] += items[item-offsets[0]]
			}
		}
	}
}

// endPage seals a page of every column, and then the group if it is full or last.
func (w *Writer) endPage(isLast bool) error {
	var size int64
	for _, leaf := range w.leaves {
		if err := leaf.endPage(&w.sealer); err != nil {
			return err
		}
		size += leaf.metadata.TotalCompressedSize
	}
	w.group, w.page = tally{w.group.rows + w.page.rows, w.group.weight + w.page.weight}, tally{}
	if w.group.rows > 0 && (isLast || size >= groupSize || w.group.weight >= groupWeight || w.group.rows >= groupRows) {
		return w.endGroup()
	}
	return nil
}

func (w *Writer) endGroup() error {
	group := format.RowGroup{NumRows: int64(w.group.rows), FileOffset: w.written, Ordinal: int16(len(w.footer.Groups))}
	for _, leaf := range w.leaves {
		metadata, pages := leaf.endChunk(w.written)
		if err := w.emit(pages...); err != nil {
			return err
		}
		group.Columns = append(group.Columns, format.ColumnChunk{MetaData: metadata})
		group.TotalByteSize += metadata.TotalUncompressedSize
		group.TotalCompressedSize += metadata.TotalCompressedSize
	}
	w.footer.Groups, w.footer.Rows, w.group = append(w.footer.Groups, group), w.footer.Rows+group.NumRows, tally{}
	return nil
}

// Close completes the file. It does not close the io.Writer.
func (w *Writer) Close() error {
	err := w.err
	w.err = errWriterClosed
	if err != nil {
		return err
	}
	if err := w.endPage(true); err != nil {
		return err
	}
	encoded, err := thrift.Marshal(new(thrift.CompactProtocol), &w.footer)
	if err != nil {
		return err
	}
	return w.emit(append(binary.LittleEndian.AppendUint32(encoded, uint32(len(encoded))), magic...))
}

func (w *Writer) emit(parts ...[]byte) error {
	for _, part := range parts {
		if _, err := w.output.Write(part); err != nil {
			return err
		}
		w.written += int64(len(part))
	}
	return nil
}
