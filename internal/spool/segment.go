package spool

import (
	"context"

	"bergfs/internal/fault"
	"bergfs/internal/storage"
)

// Segment is a run of bytes whose size is known before it is opened.
type Segment interface {
	Size() int64
	Open(ctx context.Context) (storage.File, error)
}

// Bytes is a segment in memory.
type Bytes []byte

// Size implements Segment.
func (b Bytes) Size() int64 { return int64(len(b)) }

// Open implements Segment.
func (b Bytes) Open(context.Context) (storage.File, error) { return storage.Bytes(b), nil }

// Segment returns the bytes of a record, which write makes again if they have been
// evicted. Read it through a Sequence, which also makes damaged bytes again.
func (s *Spool) Segment(record Record, write WriteFunc) Segment {
	return &cachedSegment{spool: s, record: record, write: write}
}

type cachedSegment struct {
	spool  *Spool
	record Record
	write  WriteFunc
}

func (c *cachedSegment) Size() int64 { return c.record.Size }

func (c *cachedSegment) Open(ctx context.Context) (storage.File, error) {
	for range attempts {
		entry, err := c.spool.disk.Open(bytesPrefix + c.record.Key)
		if err == nil {
			return storage.FileOf(entry, entry, entry.Size()), nil
		}
		if _, err := c.spool.Store(ctx, c.record.Key, c.write); err != nil {
			return nil, err
		}
	}
	return nil, fault.Damaged.Errorf("rendered rows are evicted from the disk cache before they can be read").
		WithRemedy("raise --cache-size")
}
