package rows

import (
	"errors"
	"io"
	"math"

	"bergfs/iceberg"
	"bergfs/internal/format/column"
	"bergfs/internal/memory"
)

// maxWindows bounds the passes over a group. One that needs more is refused, as the work
// grows with their square.
const maxWindows = 64

var errWindowFull = errors.New("the window's rows do not fit")

// columnwiseReader reads a group whose columns' pages and dictionaries do not fit in
// memory together. It fills a window of rows with one column open at a time, and starts
// every column anew for each window.
type columnwiseReader struct {
	file      *dataFile
	group     int
	groupRows int64
	picks     []column.Pick
	// refusal is why the columns could not be read side by side.
	refusal error

	// window has a vector for each pick, with the group's rows from start to end.
	window     []*column.Vector
	start, end int64
	// next is the first row that has not been handed out.
	next int64
	// rowBytes is what a row of the latest window takes. It is 0 before the first.
	rowBytes int64
	// maxRows falls whenever a window proves too long, so that no pass is lost twice.
	maxRows int64
	meter   *memory.Meter
}

func newColumnwiseReader(file *dataFile, group int, picks []column.Pick, from int64, refusal error) *columnwiseReader {
	return &columnwiseReader{
		file:      file,
		group:     group,
		groupRows: file.Groups()[group],
		picks:     picks,
		refusal:   refusal,
		maxRows:   math.MaxInt64,
		end:       from,
		next:      from,
		meter:     file.lease.Meter("some rows of every column"),
	}
}

// windowBytes leaves the other half of the limit for the open column and the batches.
func (r *columnwiseReader) windowBytes() int64 { return r.file.lease.Limit() / 2 }

func (r *columnwiseReader) Next(batch *column.Vector) error {
	batch.Reset()
	if r.next == r.groupRows {
		return io.EOF
	}
	if r.next == r.end {
		if err := r.advance(batch.Type.Fields); err != nil {
			return err
		}
	}
	rows := min(r.end-r.next, column.BatchRows, max(column.BatchBytes/r.rowBytes, 1))
	if err := batch.Reserve(int(rows * r.rowBytes)); err != nil {
		return err
	}
	for i, values := range r.window {
		appendRows(batch.Children[i], values, r.next-r.start, r.next-r.start+rows)
	}
	batch.Len = int(rows)
	r.next += rows
	return nil
}

// advance fills the window with the rows from next on. The first window is short, which
// serves a preview, and shows how many rows the others can hold.
func (r *columnwiseReader) advance(fields []iceberg.Field) error {
	isFirst := r.rowBytes == 0
	rows := int64(column.BatchRows)
	if !isFirst {
		// A quarter is left for the spare capacity of vectors, and for rows that are longer.
		rows = max(r.windowBytes()*3/4/r.rowBytes, 1)
	}
	for rows = min(rows, r.maxRows); rows > 0; rows = r.maxRows {
		if !isFirst && r.groupRows/rows > maxWindows {
			break
		}
		r.start = r.next
		r.end = min(r.start+rows, r.groupRows)
		err := r.fill(fields)
		if !errors.Is(err, errWindowFull) {
			return err
		}
		r.maxRows = (r.end - r.start) * 2 / 3
		r.Close()
	}
	return r.refusal
}

func (r *columnwiseReader) fill(fields []iceberg.Field) error {
	if r.window == nil {
		r.window = column.New(&iceberg.Type{Kind: iceberg.Struct, Fields: fields}).Children
	}
	var bytes int64
	for i, values := range r.window {
		if err := r.fillColumn(i, fields[i], bytes); err != nil {
			return err
		}
		bytes += int64(values.Footprint())
	}
	var used int64
	for _, values := range r.window {
		used += int64(values.Size())
	}
	r.rowBytes = used/(r.end-r.start) + 1
	return nil
}

// fillColumn reads the window's rows of one pick. Those before it hold so many bytes.
func (r *columnwiseReader) fillColumn(i int, field iceberg.Field, bytesBefore int64) error {
	reader, err := r.file.Read(r.group, r.picks[i:i+1])
	if err != nil {
		return err
	}
	defer reader.Close()
	room := newBatchMemory(r.file.lease)
	defer room.release()
	batch := column.New(&iceberg.Type{Kind: iceberg.Struct, Fields: []iceberg.Field{field}})
	batch.Room = room

	values := r.window[i]
	values.Reset()
	values.MakeRoom(int(r.end - r.start))
	for position := int64(0); position < r.end; position += int64(batch.Len) {
		if err := r.file.lease.Err(); err != nil {
			return err
		}
		err := reader.Next(batch)
		if isEnd(err) {
			return io.ErrUnexpectedEOF
		}
		if err != nil {
			return err
		}
		appendRows(values, batch.Children[0], max(r.start-position, 0), min(r.end-position, int64(batch.Len)))
		bytes := bytesBefore + int64(values.Footprint())
		if bytes > r.windowBytes() {
			return errWindowFull
		}
		if err := r.meter.Reach(bytes); err != nil {
			return err
		}
	}
	return nil
}

func appendRows(to, from *column.Vector, first, end int64) {
	for row := first; row < end; row++ {
		to.AppendRow(from, int(row))
	}
}

// Close drops the window.
func (r *columnwiseReader) Close() {
	r.window = nil
	r.meter.Release()
}
