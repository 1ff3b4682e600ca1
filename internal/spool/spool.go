// Package spool makes runs of bytes on demand, keeps them in the disk cache, and lays
// them end to end as files of known size. It knows nothing of what the bytes mean.
package spool

import (
	"context"
	"encoding/binary"
	"errors"
	"io"

	"bergfs/cache"
	"bergfs/internal/memory"
	"bergfs/internal/monitor"
)

const (
	// maxWriters bounds the files that are open for writing.
	maxWriters = 256
	// attempts allows for an entry that is evicted or damaged between its writing and
	// its opening, or that finds no room for a moment.
	attempts = 3

	// These start the keys of the disk cache.
	recordPrefix = "note "
	bytesPrefix  = "rows "
)

// Options configure a Spool.
type Options struct {
	Memory  *cache.Memory
	Disk    *cache.Disk
	Monitor *monitor.Monitor
}

// Spool is safe for concurrent use.
type Spool struct {
	memory *cache.Memory
	disk   *cache.Disk
	// writers counts the writes in progress, so that one can ask to be alone.
	writers *memory.Budget
	writes  cache.Flights[string, int64]
	written *monitor.Counter
}

// New starts nothing.
func New(options Options) *Spool {
	return &Spool{
		memory:  options.Memory,
		disk:    options.Disk,
		writers: memory.NewBudget(maxWriters),
		written: options.Monitor.Counter("parts-rendered", "Parts, workbooks and diffs rendered into the disk cache."),
	}
}

// WriteFunc writes bytes that are the same on every run.
type WriteFunc func(ctx context.Context, w io.Writer) error

// Record is what is known about a run of bytes. It is kept for longer than they are.
type Record struct {
	Size int64
	// Key names the bytes in the disk cache. It is empty if they are kept elsewhere.
	Key string
}

// On disk, a record is its size in this many bytes, and then its key.
const sizeBytes = 8

type recordKey string

// Remember returns the record under a key: from memory, from disk, or else from find.
// Several keys may lead to the same bytes.
func (s *Spool) Remember(ctx context.Context, key string, find func(context.Context) (Record, error)) (Record, error) {
	record, err := cache.Load(ctx, s.memory, recordKey(key), func(ctx context.Context) (*Record, int64, error) {
		data, found := s.disk.Get(recordPrefix + key)
		if found && len(data) >= sizeBytes {
			record := &Record{Size: int64(binary.LittleEndian.Uint64(data)), Key: string(data[sizeBytes:])}
			return record, int64(len(record.Key)), nil
		}
		record, err := find(ctx)
		if err != nil {
			return nil, 0, err
		}
		data = binary.LittleEndian.AppendUint64(nil, uint64(record.Size))
		// A record that cannot be kept only costs work later.
		_ = s.disk.Put(recordPrefix+key, append(data, record.Key...))
		return &record, int64(len(record.Key)), nil
	})
	if err != nil {
		return Record{}, err
	}
	return *record, nil
}

// Store writes bytes to the disk cache, unless they are there.
func (s *Spool) Store(ctx context.Context, key string, write WriteFunc) (Record, error) {
	size, err := s.writes.Do(ctx, key, func(ctx context.Context) (int64, error) {
		size, err := s.storeWithShare(ctx, 1, key, write)
		// Runs that do not fit together may fit one by one, once the reads in progress end.
		for retry := 0; retry < attempts && errors.Is(err, cache.ErrCrowded); retry++ {
			size, err = s.storeWithShare(ctx, s.writers.Total(), key, write)
		}
		return size, err
	})
	return Record{Size: size, Key: key}, err
}

func (s *Spool) storeWithShare(ctx context.Context, share int64, key string, write WriteFunc) (int64, error) {
	existing, err := s.disk.Open(bytesPrefix + key)
	if err == nil {
		defer existing.Close()
		return existing.Size(), nil
	}
	release, err := s.writers.Take(ctx, share)
	if err != nil {
		return 0, err
	}
	defer release()
	writer, err := s.disk.Create(bytesPrefix + key)
	if err != nil {
		return 0, err
	}
	defer writer.Abort()
	if err := write(ctx, writer); err != nil {
		return 0, err
	}
	entry, err := writer.Commit()
	if err != nil {
		return 0, err
	}
	defer entry.Close()
	s.written.Add(1)
	return entry.Size(), nil
}
