package rows

import (
	"context"
	"errors"
	"fmt"
	"io"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/format/avro"
	"bergfs/internal/format/column"
	"bergfs/internal/format/orc"
	"bergfs/internal/format/parquet"
	"bergfs/internal/rows/project"
	"bergfs/internal/storage"
)

var openers = map[iceberg.Format]func(io.ReaderAt, int64) (column.File, error){
	iceberg.Parquet: parquet.Open,
	iceberg.ORC:     orc.Open,
	iceberg.Avro:    avro.Open,
}

// dataFile is an open data or delete file, to be read as one struct type.
type dataFile struct {
	column.File
	*project.Projection
	entry  *iceberg.Entry
	stored storage.File
	rows   int64
	query  *query
}

func (q *query) openStored(ctx context.Context, entry *iceberg.Entry) (storage.File, error) {
	q.filesRead.Add(1)
	return q.Files.OpenEntry(ctx, entry)
}

func (q *query) open(ctx context.Context, entry *iceberg.Entry, want *iceberg.Type) (*dataFile, error) {
	stored, err := q.openStored(ctx, entry)
	if err != nil {
		return nil, err
	}
	f := &dataFile{entry: entry, stored: stored, query: q}
	if err := f.readFooter(ctx, want); err != nil {
		return nil, errors.Join(f.blame(err), stored.Close())
	}
	return f, nil
}

func (f *dataFile) readFooter(ctx context.Context, want *iceberg.Type) (err error) {
	defer fault.Recover(&err)
	entry, q := f.entry, f.query
	if f.File, err = openFormat(ctx, entry, f.stored); err != nil {
		return err
	}
	for _, rows := range f.Groups() {
		f.rows += rows
	}
	// A manifest can be wrong about either. Wrong about both, it means another file,
	// or an Avro file that was cut between two blocks.
	if f.rows != entry.Records && entry.Records >= 0 {
		if f.stored.Size() != entry.Size {
			return fmt.Errorf("it has %d rows in %d bytes, but the manifest says %d in %d", f.rows, f.stored.Size(), entry.Records, entry.Size)
		}
		q.options.Monitor.Notice("a file's row count differs from the recorded one; using the file's",
			"file", entry.Path, "recorded", entry.Records, "real", f.rows)
	}
	return f.project(want)
}

// project plans the reading of the file as want.
func (f *dataFile) project(want *iceberg.Type) (err error) {
	defer fault.Recover(&err)
	source := f.query.sourceOf(f.entry, want)
	source.Statistics = f.File
	f.Projection, err = project.New(f.storedFields(), want, source)
	if err != nil || f.entry.Content != iceberg.Data {
		return err
	}
	for _, field := range f.Misplaced() {
		f.noticeColumn(misplacedNotice, field.Name)
	}
	return f.entry.Partition.CheckStored(want, f.Stores)
}

func openFormat(ctx context.Context, entry *iceberg.Entry, stored storage.File) (column.File, error) {
	open := openers[entry.Format]
	if open == nil {
		return nil, fault.Unsupported.Errorf("its format is not Parquet, ORC or Avro")
	}
	file, err := open(storage.ReaderAt(ctx, stored), stored.Size())
	return file, explainEncrypted(ctx, entry, err)
}

// explainEncrypted gives the likely reason why a file with key metadata looks damaged.
// The metadata alone proves nothing, as some writers set it on plain files.
func explainEncrypted(ctx context.Context, entry *iceberg.Entry, err error) error {
	if entry.Encrypted && fault.Is(err, fault.Damaged) && ctx.Err() == nil {
		return fault.Unsupported.Errorf("it is encrypted: it has key metadata, and cannot be read as a plain file (%w)", err).
			WithRemedy("read the table with an engine that holds its keys")
	}
	return err
}

func (f *dataFile) blame(err error) error { return f.query.Files.Blame(f.entry, err) }

func (f *dataFile) Close() error { return f.stored.Close() }

// ranges returns the statistics of one group, by the table's columns.
func (f *dataFile) ranges(group int) func(iceberg.Column) iceberg.Range {
	return func(c iceberg.Column) iceberg.Range { return f.Projection.Range(f.File, group, c.ID) }
}

const (
	// A reader holds a page of each column, stored and decompressed.
	bytesPerColumn = 2 << 20
	// inflation is a generous guess at how much larger decoded rows are than stored.
	inflation = 10
	// baseReadBytes covers a small file's batches and their text.
	baseReadBytes = 512 << 10
)

// readCost guesses the memory that reading a file takes.
func readCost(entry *iceberg.Entry, want *iceberg.Type) int64 {
	return baseReadBytes + min(inflated(entry.Size), bytesPerColumn*countLeaves(want))
}

func inflated(stored int64) int64 { return inflation * min(max(stored, 0), 1<<50) }

func countLeaves(t *iceberg.Type) (leaves int64) {
	for i := range t.Fields {
		leaves += countLeaves(&t.Fields[i].Type)
	}
	return max(leaves, 1)
}

// withFile opens a file within the reading budget, with some more bytes for use.
func (q *query) withFile(ctx context.Context, entry *iceberg.Entry, want *iceberg.Type, more int64, use func(*dataFile) error) error {
	release, err := q.reading.take(ctx, readCost(entry, want)+more)
	if err != nil {
		return err
	}
	defer release()
	f, err := q.open(ctx, entry, want)
	if err != nil {
		return err
	}
	defer f.Close()
	return use(f)
}
