package rows

import (
	"context"
	"errors"
	"io"
	"runtime"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/format/avro"
	"bergfs/internal/format/column"
	"bergfs/internal/format/orc"
	"bergfs/internal/format/parquet"
	"bergfs/internal/memory"
	"bergfs/internal/parallel"
	"bergfs/internal/progress"
	"bergfs/internal/storage"
)

const (
	// openFileBytes is for what an open file takes unmetered: its schema, its projection,
	// and the state of its decoders.
	openFileBytes = 128 << 10
	// smallFileBytes are read in a moment, unless they inflate beyond the ordinary.
	smallFileBytes = 256 << 10
)

var openers = map[iceberg.Format]func(io.ReaderAt, int64, *memory.Lease) (column.File, error){
	iceberg.Parquet: parquet.Open,
	iceberg.ORC:     orc.Open,
	iceberg.Avro:    avro.Open,
}

// fileOpener opens the data and delete files of one dataset.
type fileOpener struct {
	engine  *Engine
	dataset Dataset
	mapping iceberg.NameMapping
}

func (e *Engine) newFileOpener(dataset Dataset) (*fileOpener, error) {
	mapping, err := iceberg.ParseNameMapping(dataset.NameMapping)
	if err != nil {
		return nil, err
	}
	return &fileOpener{engine: e, dataset: dataset, mapping: mapping}, nil
}

// withFile opens a file to be read as want, within the reading budget. ExtraBytes is the
// memory that use takes.
func (o *fileOpener) withFile(ctx context.Context, entry *iceberg.Entry, want *iceberg.Type, extraBytes int64, use func(*dataFile) error) error {
	lease := o.openLease(ctx, entry)
	defer lease.Close()
	if err := lease.WaitingMeter().Grow(openFileBytes + extraBytes); err != nil {
		return err
	}
	stored, err := o.openStored(ctx, entry)
	if err != nil {
		return err
	}
	file := &dataFile{entry: entry, stored: stored, opener: o, lease: lease}
	if err := file.readFooter(ctx, want); err != nil {
		return errors.Join(file.blame(err), stored.Close())
	}
	defer stored.Close()
	return use(file)
}

// request tells apart those who are owed a fair share of memory: each render, and the
// other work on each table.
type request struct {
	render *progress.Meter
	table  string
}

// openLease starts the account of a file's memory.
func (o *fileOpener) openLease(ctx context.Context, entry *iceberg.Entry) *memory.Lease {
	return o.engine.options.Budgets.Reading.Open(ctx, memory.Work{
		Request: request{render: progress.From(ctx), table: o.dataset.Identity},
		Small:   entry.Size <= smallFileBytes,
	})
}

// openStored opens a file that is about to be decoded.
func (o *fileOpener) openStored(ctx context.Context, entry *iceberg.Entry) (storage.File, error) {
	o.engine.filesDecoded.Add(1)
	return o.dataset.Store.OpenEntry(ctx, entry)
}

// fingerprint covers where some files are read from, and their state.
func (o *fileOpener) fingerprint(ctx context.Context, entries ...*iceberg.Entry) (string, error) {
	values := []any{o.dataset.Identity}
	for _, entry := range entries {
		fingerprint, err := o.dataset.Store.Fingerprint(ctx, entry)
		if err != nil {
			return "", err
		}
		values = append(values, fingerprint)
	}
	return Digest(values...), nil
}

// workers returns how many files to work on at once: many, if that is mostly waiting.
func (o *fileOpener) workers(sample *iceberg.Entry) int {
	if o.dataset.Store.IsRemote(sample) {
		return 2 * parallel.Requests
	}
	return runtime.GOMAXPROCS(0) + 1
}

// blame returns an error that names the entry's file.
func (o *fileOpener) blame(entry *iceberg.Entry, err error) error {
	return o.dataset.Store.Blame(entry, err)
}

func openFormat(ctx context.Context, entry *iceberg.Entry, stored storage.File, lease *memory.Lease) (column.File, error) {
	open := openers[entry.Format]
	if open == nil {
		return nil, fault.Unsupported.Errorf("its format is not Parquet, ORC or Avro")
	}
	file, err := open(storage.ReaderAt(ctx, stored), stored.Size(), lease)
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
