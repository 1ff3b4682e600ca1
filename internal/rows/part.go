package rows

import (
	"bytes"
	"context"
	"io"
	"path"
	"regexp"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"bergfs/iceberg"
	"bergfs/internal/progress"
	"bergfs/internal/storage"
)

const (
	maxStemBytes   = 120
	nameHashDigits = 16
)

// Engines skip names that start with "_" or ".", and take other marks for patterns.
var unsafeInStem = regexp.MustCompile(`^[^0-9A-Za-z]+|[^0-9A-Za-z_.-]+`)

// partName has a hash of all that decides the part's bytes, so that rsync copies
// just what changed. Repeat tells apart the tasks of a file that is listed twice.
func (q *query) partName(task *iceberg.Task, repeat int) string {
	if task == nil {
		return "empty-" + q.digest[:nameHashDigits]
	}
	name := storage.Base(task.Data.Path)
	stem := strings.Trim(unsafeInStem.ReplaceAllString(strings.TrimSuffix(name, path.Ext(name)), "-"), "-")
	hash := digest(q.digest, task.DataDigest(), task.DeletesDigest(), repeat)[:nameHashDigits]
	return strings.TrimPrefix(stem[:min(len(stem), maxStemBytes)]+"-"+hash, "-")
}

// part returns one data file's rows as a complete file. A nil task has no rows.
func (q *query) part(task *iceberg.Task, format Format) Output {
	if task == nil {
		stream := func(_ context.Context, w io.Writer) error { return format.writeEmpty(w, q.rowType) }
		return Output{Stream: stream, measure: func(ctx context.Context) (*joined, error) {
			var file bytes.Buffer
			err := stream(ctx, &file)
			return join(pieceOf(file.Bytes())), err
		}}
	}
	header := format.header(q.rowType)
	return Output{
		measure: func(ctx context.Context) (*joined, error) {
			body, err := q.body(ctx, task, format)
			if len(header) == 0 {
				return join(body), err
			}
			return join(pieceOf(header), body), err
		},
		Stream: func(ctx context.Context, w io.Writer) error {
			progress.From(ctx).Expect(task.Data.Records)
			if _, err := w.Write(header); err != nil {
				return err
			}
			return q.writeBody(ctx, w, task, format)
		},
	}
}

// fingerprint covers where some files are read from, and their state. Delete files
// that a partition shares are left out: asking for each data file would cost too much.
func (q *query) fingerprint(ctx context.Context, entries ...*iceberg.Entry) (string, error) {
	prints := []any{q.Identity}
	for _, entry := range entries {
		fingerprint, err := q.Files.Fingerprint(ctx, entry)
		if err != nil {
			return "", err
		}
		prints = append(prints, fingerprint)
	}
	return digest(prints...), nil
}

// body returns a task's rows without a header, so that parts and whole-table files
// share them.
func (q *query) body(ctx context.Context, task *iceberg.Task, format Format) (piece, error) {
	n, err := q.noteOnTask(ctx, task, format)
	if err == nil && n.key == "" {
		open := func(ctx context.Context) (storage.File, error) { return q.Files.OpenEntry(ctx, task.Data) }
		return piece{size: n.size, open: open, stored: true}, nil
	}
	return q.pieceFrom(n, func(ctx context.Context, w io.Writer) error { return q.writeBody(ctx, w, task, format) }), err
}

// noteOnTask is remembered by the task's delete files, which spares reading them.
func (q *query) noteOnTask(ctx context.Context, task *iceberg.Task, format Format) (note, error) {
	data, err := q.fingerprint(ctx, task.Data)
	if err != nil {
		return note{}, err
	}
	rendering := digest(format, q.digest, task.DataDigest(), data)
	if !task.MayHaveDeletes() {
		return q.noteOnRows(ctx, rendering, task.Data, format, roaring64.New())
	}
	own, err := q.fingerprint(ctx, task.Own...)
	if err != nil {
		return note{}, err
	}
	return q.remember(ctx, digest(rendering, task.DeletesDigest(), own), func(ctx context.Context) (note, error) {
		deleted, err := q.deleted(ctx, task)
		if err != nil {
			return note{}, err
		}
		return q.noteOnRows(ctx, rendering, task.Data, format, deleted)
	})
}

// noteOnRows is remembered by which rows are deleted, not by which files say so: a
// delete that misses the file, or is rewritten, renders nothing again.
func (q *query) noteOnRows(ctx context.Context, rendering string, data *iceberg.Entry, format Format, deleted *roaring64.Bitmap) (note, error) {
	key := digest(rendering, positionsDigest(deleted))
	return q.remember(ctx, key, func(ctx context.Context) (note, error) {
		if size, unchanged, err := q.needsNoChange(ctx, data, format, deleted); unchanged || err != nil {
			return note{size: size}, err
		}
		return q.store(ctx, key, func(ctx context.Context, w io.Writer) error { return q.writeRows(ctx, w, data, format, deleted) })
	})
}

func (q *query) writeBody(ctx context.Context, w io.Writer, task *iceberg.Task, format Format) error {
	deleted, err := q.deleted(ctx, task)
	if err != nil {
		return err
	}
	if _, unchanged, err := q.needsNoChange(ctx, task.Data, format, deleted); err != nil {
		return err
	} else if !unchanged {
		return q.writeRows(ctx, w, task.Data, format, deleted)
	}
	file, err := q.Files.OpenEntry(ctx, task.Data)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(w, storage.ReaderAt(ctx, file))
	return err
}

func (q *query) writeRows(ctx context.Context, w io.Writer, data *iceberg.Entry, format Format, deleted *roaring64.Bitmap) error {
	return q.withFile(ctx, data, q.rowType, format.writeCost(data), func(f *dataFile) error {
		return format.write(ctx, w, f, selector{positions: deleted, filter: q.filter, validText: true})
	})
}
