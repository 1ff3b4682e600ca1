package rows

import (
	"context"
	"encoding/binary"
	"io"
	"runtime"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"bergfs/iceberg"
	"bergfs/internal/parallel"
	"bergfs/internal/progress"
	"bergfs/internal/rows/extsort"
	"bergfs/internal/rows/rowkey"
)

// Diff renders the rows that differ between snapshots: the multiset difference, so
// rows that only moved cancel out. Making one reads nothing.
type Diff struct {
	*query
	// by are the columns that pair a delete and an insert into an update.
	by []iceberg.Column
}

// Step is the data files that differ between two snapshots.
type Step struct {
	Changes []iceberg.Change
	// Commit labels the step's rows in a changelog, and is nil elsewhere.
	Commit *iceberg.Snapshot
}

// StoredBytes adds up the step's data files, as their manifests say.
func (s *Step) StoredBytes() (bytes int64) {
	for _, change := range s.Changes {
		bytes += max(change.Data().Size, 0)
	}
	return bytes
}

// Diff returns a differ of the rows that match a filter, which may be nil.
func (e *Engine) Diff(table Table, filter *iceberg.Filter, by []iceberg.Column) (*Diff, error) {
	q, err := e.newQuery(table, filter)
	q.rowType = new(optionalFields(*q.rowType))
	return &Diff{q, by}, err
}

// optionalFields lets one side's schema read files from before, or after, a column.
func optionalFields(t iceberg.Type) iceberg.Type {
	t.Fields = slices.Clone(t.Fields)
	for i := range t.Fields {
		t.Fields[i].Required, t.Fields[i].Type = t.Kind == iceberg.Map && i == 0, optionalFields(t.Fields[i].Type)
	}
	return t
}

// Output returns a header and the changes of each step in turn. Labelled says that
// the steps have commits, and key identifies the file within this process.
func (d *Diff) Output(key string, format Format, labelled bool, steps int, step func(ctx context.Context, i int) (*Step, error)) Output {
	layout := d.newLayout(labelled)
	header := format.header(&layout.rowType)
	write := func(ctx context.Context, w io.Writer, i int) error {
		s, err := step(ctx, i)
		if err != nil {
			return err
		}
		return d.write(ctx, s, newChangeWriter(w, format, layout, s.Commit))
	}
	return Output{
		measure: d.keepJoined(key, 0, func(ctx context.Context) (*joined, error) {
			pieces := make([]piece, 1+steps)
			pieces[0] = pieceOf(header)
			err := parallel.Each(ctx, steps, runtime.GOMAXPROCS(0)+1, func(ctx context.Context, i int) error {
				s, err := step(ctx, i)
				if err != nil || len(s.Changes) == 0 {
					return err
				}
				key, err := d.stepKey(ctx, s, format)
				if err == nil {
					pieces[1+i], err = d.rendering(ctx, key, func(ctx context.Context, w io.Writer) error { return write(ctx, w, i) })
				}
				return err
			})
			return join(pieces...), err
		}),
		Stream: func(ctx context.Context, w io.Writer) error {
			_, err := w.Write(header)
			for i := 0; i < steps && err == nil; i++ {
				err = write(ctx, w, i)
			}
			return err
		},
	}
}

func (d *Diff) stepKey(ctx context.Context, s *Step, format Format) (string, error) {
	parts := []any{"diff", format, d.digest}
	for _, column := range d.by {
		parts = append(parts, column.ID)
	}
	if s.Commit != nil {
		parts = append(parts, "commit", s.Commit.ID, s.Commit.TimestampMs)
	}
	var entries []*iceberg.Entry
	for _, change := range s.Changes {
		for _, task := range []*iceberg.Task{change.Before, change.After} {
			if parts = append(parts, task != nil); task != nil {
				parts, entries = append(parts, task.DataDigest(), task.DeletesDigest()), append(append(entries, task.Data), task.Own...)
			}
		}
	}
	files, err := d.fingerprint(ctx, entries...)
	return digest(append(parts, files)...), err
}

// minBufferBytes keeps a tiny --memory from making a file of every few rows.
const minBufferBytes = 1 << 20

// write sorts the rows of both sides together, counting one side's as -1, and
// writes what is left.
func (d *Diff) write(ctx context.Context, s *Step, w *changeWriter) error {
	if len(s.Changes) == 0 {
		return nil
	}
	const sortedRowBytes = 200
	var rows int64
	for _, change := range s.Changes {
		rows += min(max(change.Data().Records, 0), 1<<32)
	}
	progress.From(ctx).Expect(rows)
	memory := min(2*max(inflated(s.StoredBytes()), rows*sortedRowBytes), d.sorting.total)
	release, err := d.sorting.take(ctx, memory)
	if err != nil {
		return err
	}
	defer release()
	sorter := extsort.New(func() (extsort.Spill, error) { return d.options.Disk.Scratch() })
	defer sorter.Close()

	// Buffers are few and large, and go to whichever batch is ready.
	buffers := make(chan *extsort.Buffer, runtime.GOMAXPROCS(0))
	for range cap(buffers) {
		buffers <- sorter.NewBuffer(max(int(memory)/cap(buffers), minBufferBytes))
	}
	err = parallel.Each(ctx, len(s.Changes), d.workers(s.Changes[0].Data()), func(ctx context.Context, i int) error {
		return d.collect(ctx, s.Changes[i], buffers)
	})
	if err != nil {
		return err
	}
	if err := sorter.Each(ctx, w.add); err != nil {
		return err
	}
	return w.finish()
}

// collect reads the rows that only one side has of a data file.
func (d *Diff) collect(ctx context.Context, change iceberg.Change, buffers chan *extsort.Buffer) error {
	var deleted [2]*roaring64.Bitmap
	for side, task := range []*iceberg.Task{change.Before, change.After} {
		if task != nil {
			var err error
			if deleted[side], err = d.deleted(ctx, task); err != nil {
				return err
			}
		}
	}
	for side, count := range []int32{-1, +1} {
		own, other := deleted[side], deleted[1-side]
		s := selector{positions: own, filter: d.filter, validText: true}
		if own == nil {
			continue
		} else if other != nil {
			if s.positions, s.only = roaring64.AndNot(other, own), true; s.positions.IsEmpty() {
				continue
			}
		}
		err := d.withFile(ctx, change.Data(), d.rowType, 0, func(f *dataFile) error {
			return f.eachWith(ctx, s, f.workers(), func() func(context.Context, *batch) error { return d.newCollector(f, buffers, count) })
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// keyLengthBytes end a record, which is the row's key, the row, and the key's length.
const keyLengthBytes = 4

func (d *Diff) newCollector(f *dataFile, buffers chan *extsort.Buffer, count int32) func(context.Context, *batch) error {
	var encoder rowkey.Encoder
	var record []byte
	return func(ctx context.Context, b *batch) error {
		buffer := <-buffers
		defer func() { buffers <- buffer }()
		progress.From(ctx).Add(int64(b.rows.Len))
		for _, row := range b.selected {
			record = record[:0]
			for _, column := range d.by {
				record = encoder.Append(record, descend(b.rows, column.Indexes), int(row))
			}
			keyLength := len(record)
			for _, v := range b.rows.Children {
				record = encoder.Append(record, v, int(row))
			}
			if encoder.Err != nil {
				return f.blame(encoder.Err)
			}
			record = binary.BigEndian.AppendUint32(record, uint32(keyLength))
			if err := buffer.Add(ctx, record, count); err != nil {
				return err
			}
		}
		return nil
	}
}
