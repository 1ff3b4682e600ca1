package rows

import (
	"context"
	"io"
	"sync"

	"bergfs/iceberg"
	"bergfs/internal/format/column"
	"bergfs/internal/format/parquet"
	"bergfs/internal/parallel"
	"bergfs/internal/progress"
	"bergfs/internal/rows/encode"
)

// Format is an output format, spelled as its files' extension.
type Format string

const (
	CSV     Format = "csv"
	JSONL   Format = "jsonl"
	Parquet Format = "parquet"
)

func (f Format) header(t *iceberg.Type) []byte {
	if f == CSV {
		return encode.CSVHeader(t.Fields)
	}
	return nil
}

func (f Format) lines() encode.Lines {
	if f == CSV {
		return encode.CSV()
	}
	return encode.JSONLines()
}

// parquetWriterBytes is the most that a Parquet writer holds.
const parquetWriterBytes = 48 << 20

// writeCost guesses the memory that writing a file's rows takes.
func (f Format) writeCost(entry *iceberg.Entry) int64 {
	if f == Parquet {
		return min(inflated(entry.Size), parquetWriterBytes)
	}
	return 0
}

// write writes a file's selected rows, without a header.
func (f Format) write(ctx context.Context, w io.Writer, file *dataFile, s selector) error {
	if f == Parquet {
		return writeParquet(ctx, w, file, s)
	}
	var turns parallel.Turns
	return file.eachWith(ctx, s, file.workers(), func() func(context.Context, *batch) error {
		lines := f.lines()
		return func(ctx context.Context, b *batch) (err error) {
			text := spareText.Get().(*[]byte)
			defer spareText.Put(text)
			if *text, err = lines.Append((*text)[:0], b.rows, b.selected); err != nil {
				return file.blame(err)
			}
			progress.From(ctx).Add(int64(b.rows.Len))
			return turns.Take(ctx, b.number, func() error {
				_, err := w.Write(*text)
				return err
			})
		}
	})
}

var spareText = sync.Pool{New: func() any { return new([]byte) }}

func writeParquet(ctx context.Context, w io.Writer, file *dataFile, s selector) error {
	rowType := file.query.rowType
	writer, err := parquet.NewWriter(w, rowType)
	if err != nil {
		return err
	}
	kept := column.New(rowType)
	err = file.each(ctx, s, func(b *batch) error {
		progress.From(ctx).Add(int64(b.rows.Len))
		if len(b.selected) == b.rows.Len {
			return writer.Write(b.rows)
		}
		kept.Reset()
		for _, row := range b.selected {
			kept.AppendRow(b.rows, int(row))
		}
		return writer.Write(kept)
	})
	if err != nil {
		return err
	}
	return writer.Close()
}

// writeEmpty writes a complete file with no rows.
func (f Format) writeEmpty(w io.Writer, t *iceberg.Type) error {
	if f != Parquet {
		_, err := w.Write(f.header(t))
		return err
	}
	writer, err := parquet.NewWriter(w, t)
	if err != nil {
		return err
	}
	return writer.Close()
}
