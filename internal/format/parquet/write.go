package parquet

import (
	"bufio"
	"errors"
	"io"
	"math"

	parquetgo "github.com/parquet-go/parquet-go"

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
	// sampleRows is how many of a group's rows decide which columns get a dictionary.
	// It is enough to notice a few thousand distinct values.
	sampleRows = 4096
	// groupSize bounds the compressed pages and dictionaries that wait for their group to end.
	groupSize = 24 << 20
	// groupWeight and groupRows protect readers that inflate a whole group.
	groupWeight = 256 << 20
	groupRows   = 1_000_000
)

// outputBufferSize gathers the small blocks in which pages are kept into larger writes.
const outputBufferSize = 64 << 10

// pageBuffers hold compressed pages. Every column takes at least one block, so the
// blocks are small.
var pageBuffers = parquetgo.NewChunkBufferPool(4 << 10)

var errWriterClosed = errors.New("the Parquet writer is closed")

// Writer writes rows as a Parquet file through parquet-go's column writers. Pages are
// compressed with zstd, and hold plain values or indexes into a dictionary. The same
// rows always give the same bytes.
type Writer struct {
	output *bufio.Writer
	body   *bodyWriter
	file   *parquetgo.Writer //nolint:staticcheck // GenericWriter only adds the writing of Go values.
	schema *fileSchema
	// columns is nil while the first rows of a group are being sampled.
	columns *parquetgo.ConcurrentRowGroupWriter
	// page counts the rows of the open pages, and group those of the group's earlier pages.
	page, group tally
	groups      []writtenGroup
	weights     []int
	entries     []entry
	err         error
}

// tally counts rows, and their weight: about their uncompressed size.
type tally struct{ rows, weight int }

func (t *tally) add(more tally) {
	t.rows += more.rows
	t.weight += more.weight
}

// NewWriter starts a file whose columns are the fields of schema, a struct.
func NewWriter(w io.Writer, schema *iceberg.Type) (*Writer, error) {
	declared, err := declareSchema(schema)
	if err != nil {
		return nil, err
	}
	output := bufio.NewWriterSize(w, outputBufferSize)
	body := &bodyWriter{Writer: output}
	file := parquetgo.NewWriter(body,
		parquetgo.NewSchema(rootName, declared.node),
		parquetgo.Compression(&pageCodec{}),
		parquetgo.ColumnPageBuffers(pageBuffers),
		parquetgo.WriteBufferSize(0),
		// Every reader knows version 1.
		parquetgo.DataPageVersion(1),
		// Without statistics, every page's header would claim that it has no nulls.
		parquetgo.DataPageStatistics(true),
		// The library must not end pages itself, as it would do so at the ends of batches.
		parquetgo.PageBufferSize(math.MaxInt32),
	)
	return &Writer{output: output, body: body, file: file, schema: declared}, nil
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
		w.page.add(tally{rows: 1, weight: weight})
		isPageFull := w.page.rows >= pageRows || w.page.weight >= pageWeight
		isSampleFull := w.columns == nil && w.page.rows >= sampleRows
		if !isPageFull && !isSampleFull {
			continue
		}
		if err := w.schema.root.write(batch, w.entries); err != nil {
			return err
		}
		w.entries = w.entries[:0]
		if isPageFull {
			err = w.endPage()
		} else {
			err = w.beginGroup()
		}
		if err != nil {
			return err
		}
	}
	return w.schema.root.write(batch, w.entries)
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

// beginGroup chooses each column's encoding by its sample, and makes the column
// writers. Those of the group before are dropped, with the memory that they grew.
func (w *Writer) beginGroup() error {
	for _, leaf := range w.schema.leaves {
		leaf.chooseEncoding()
	}
	w.columns = w.file.BeginRowGroup()
	for i, writer := range w.columns.ColumnWriters() {
		if err := w.schema.leaves[i].beginChunk(writer); err != nil {
			return err
		}
	}
	return nil
}

// endPage compresses a page of every column, and then ends the group if it is full.
func (w *Writer) endPage() error {
	if w.columns == nil {
		if err := w.beginGroup(); err != nil {
			return err
		}
	}
	for _, writer := range w.columns.ColumnWriters() {
		if err := writer.Flush(); err != nil {
			return err
		}
	}
	w.group.add(w.page)
	w.page = tally{}
	if w.columns.Size() >= groupSize || w.group.weight >= groupWeight || w.group.rows >= groupRows {
		return w.endGroup()
	}
	return nil
}

func (w *Writer) endGroup() error {
	if _, err := w.columns.Commit(); err != nil {
		return err
	}
	written := writtenGroup{rows: int64(w.group.rows)}
	for _, leaf := range w.schema.leaves {
		written.unbounded = append(written.unbounded, leaf.unbounded)
		leaf.endChunk()
	}
	w.groups = append(w.groups, written)
	w.columns = nil
	w.group = tally{}
	return nil
}

// Close completes the file. It does not close the io.Writer.
func (w *Writer) Close() (err error) {
	defer fault.Recover(&err)
	earlier := w.err
	w.err = errWriterClosed
	if earlier != nil {
		return earlier
	}
	if w.page.rows > 0 {
		if err := w.endPage(); err != nil {
			return err
		}
	}
	if w.group.rows > 0 {
		if err := w.endGroup(); err != nil {
			return err
		}
	}
	if err := w.writeFooter(); err != nil {
		return err
	}
	return w.output.Flush()
}
