// Package keyfile is a hash table in a temporary file, from keys to the greatest number
// that each was given. It is built in two passes over the keys, with no sorting.
package keyfile

import (
	"context"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/cespare/xxhash/v2"

	"bergfs/internal/rows/extsort"
)

const (
	// The first pass scatters records among shards, each of which the second holds in
	// memory. These allow 4 GiB of records in shards of 4 MiB.
	shardBytes = 256 << 10
	maxShards  = 1024
	// chunkBytes is what a shard gathers before it is written.
	chunkBytes = 4 << 10
	// A lookup reads and searches one bucket. Past maxBuckets the buckets grow instead,
	// so that their offsets take at most 2 MiB.
	bucketBytes = 192
	maxBuckets  = 256 << 10
	// crowding is how many times the usual size makes a bucket worth ridding of repeats.
	crowding = 4
)

// A record is the length of a key, the key, and its number.
func appendRecord(dst, key []byte, number uint64) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(key)))
	return binary.AppendUvarint(append(dst, key...), number)
}

func splitRecord(data []byte) (key []byte, number uint64, rest []byte) {
	length, size := binary.Uvarint(data)
	end := size + int(length)
	key = data[size:end]
	number, size = binary.Uvarint(data[end:])
	return key, number, data[end+size:]
}

// scale maps 32 bits of a hash to a number below count.
func scale(hash uint32, count int) int { return int(uint64(hash) * uint64(count) >> 32) }

// Builder is not safe for concurrent use. The caller must Close it.
type Builder struct {
	newSpill  func() (extsort.Spill, error)
	scattered extsort.Spill
	written   int64
	total     int64
	shards    []shard
}

type shard struct {
	pending []byte
	chunks  []extent
}

type extent struct{ offset, length int64 }

// NewBuilder returns a builder for keys of about so many bytes in all.
func NewBuilder(newSpill func() (extsort.Spill, error), expectedBytes int64) (*Builder, error) {
	scattered, err := newSpill()
	if err != nil {
		return nil, err
	}
	shards := make([]shard, min(1+expectedBytes/shardBytes, maxShards))
	return &Builder{newSpill: newSpill, scattered: scattered, shards: shards}, nil
}

// Close removes the builder's own file. An index that it made stays.
func (b *Builder) Close() error { return b.scattered.Close() }

// Add gives a key a number, which must not be negative.
func (b *Builder) Add(key []byte, number int32) error {
	s := &b.shards[scale(uint32(xxhash.Sum64(key)>>32), len(b.shards))]
	before := len(s.pending)
	s.pending = appendRecord(s.pending, key, uint64(number))
	b.total += int64(len(s.pending) - before)
	if len(s.pending) < chunkBytes {
		return nil
	}
	if _, err := b.scattered.Write(s.pending); err != nil {
		return err
	}
	s.chunks = append(s.chunks, extent{offset: b.written, length: int64(len(s.pending))})
	b.written += int64(len(s.pending))
	s.pending = s.pending[:0]
	if cap(s.pending) > 2*chunkBytes {
		s.pending = nil
	}
	return nil
}

// Finish writes the index, which the caller must Close.
func (b *Builder) Finish(ctx context.Context) (*Index, error) {
	file, err := b.newSpill()
	if err != nil {
		return nil, err
	}
	buckets := int(min(b.total/bucketBytes, maxBuckets))/len(b.shards) + 1
	index := &Index{file: file, shards: len(b.shards), bucketsPerShard: buckets}
	index.starts = make([]int64, 1, buckets*len(b.shards)+1)
	arranger := &arranger{ends: make([]int, buckets), crowdedBytes: crowding * max(int(b.total)/cap(index.starts), bucketBytes)}
	var records []byte
	for i := range b.shards {
		records, err = b.readShard(records[:0], &b.shards[i])
		if err == nil {
			err = index.appendShard(arranger.arrange(records), arranger.ends)
		}
		if err != nil || ctx.Err() != nil {
			return nil, errors.Join(err, ctx.Err(), file.Close())
		}
	}
	return index, nil
}

func (b *Builder) readShard(records []byte, s *shard) ([]byte, error) {
	for _, chunk := range s.chunks {
		start := len(records)
		records = slices.Grow(records, int(chunk.length))[:start+int(chunk.length)]
		if _, err := b.scattered.ReadAt(records[start:], chunk.offset); err != nil {
			return nil, err
		}
	}
	records = append(records, s.pending...)
	*s = shard{}
	return records, nil
}

// arranger puts the records of one shard after another in the order of their buckets.
type arranger struct {
	crowdedBytes int
	// ends has the end of each bucket in the latest result.
	ends     []int
	places   []place
	arranged []byte
}

type place struct{ bucket, length uint32 }

// arrange returns memory that is valid until the next call.
func (a *arranger) arrange(records []byte) []byte {
	clear(a.ends)
	a.places = a.places[:0]
	for rest := records; len(rest) > 0; {
		key, _, next := splitRecord(rest)
		at := place{bucket: uint32(scale(uint32(xxhash.Sum64(key)), len(a.ends))), length: uint32(len(rest) - len(next))}
		a.places = append(a.places, at)
		a.ends[at.bucket] += int(at.length)
		rest = next
	}
	// Each bucket's size becomes its start, which copying then moves to its end.
	start := 0
	for bucket, size := range a.ends {
		a.ends[bucket] = start
		start += size
	}
	a.arranged = slices.Grow(a.arranged[:0], len(records))[:len(records)]
	for _, at := range a.places {
		a.ends[at.bucket] += copy(a.arranged[a.ends[at.bucket]:], records[:at.length])
		records = records[at.length:]
	}
	return a.withoutRepeats()
}

// withoutRepeats keeps a key that was added very often from slowing its bucket's lookups.
func (a *arranger) withoutRepeats() []byte {
	kept := a.arranged[:0]
	start := 0
	for bucket, end := range a.ends {
		records := a.arranged[start:end]
		if len(records) > a.crowdedBytes {
			records = greatestOfEach(records)
		}
		kept = append(kept, records...)
		a.ends[bucket] = len(kept)
		start = end
	}
	return kept
}

func greatestOfEach(records []byte) (distinct []byte) {
	greatest := map[string]uint64{}
	for len(records) > 0 {
		key, number, rest := splitRecord(records)
		greatest[string(key)] = max(greatest[string(key)], number)
		records = rest
	}
	for key, number := range greatest {
		distinct = appendRecord(distinct, []byte(key), number)
	}
	return distinct
}
