package spool

import (
	"context"
	"errors"
	"io"
	"sort"
	"sync"

	"bergfs/cache"
	"bergfs/internal/memory"
	"bergfs/internal/storage"
)

// segmentBytes is about what a segment and its WriteFunc take.
const segmentBytes = 200

var errResized = errors.New("rows that were rendered again differ from before, so a file of the table has changed")

// Sequence is segments laid end to end. Reading at any offset opens only the segment there.
type Sequence struct {
	segments []Segment
	// offsets[i] is where segments[i] starts. One more holds the size.
	offsets []int64
}

// Concat lays segments end to end, and charges the context's account for them.
func Concat(ctx context.Context, segments ...Segment) *Sequence {
	memory.Charge(ctx, int64(segmentBytes*len(segments)))
	offsets := make([]int64, len(segments)+1)
	for i, segment := range segments {
		offsets[i+1] = offsets[i] + segment.Size()
	}
	return &Sequence{segments: segments, offsets: offsets}
}

// Size implements Segment.
func (s *Sequence) Size() int64 { return s.offsets[len(s.segments)] }

// Open implements Segment.
func (s *Sequence) Open(context.Context) (storage.File, error) {
	return &sequenceFile{Sequence: s}, nil
}

// sequenceFile keeps only its latest segment open, so that the cache may evict the rest.
type sequenceFile struct {
	*Sequence

	mu     sync.Mutex
	latest *openSegment
	// opening counts the reads that wait for a segment. Meanwhile none is the latest,
	// as the cache may need its room.
	opening int
}

type openSegment struct {
	storage.File
	index int
	// users counts the reads in progress, and one for being the latest.
	users int
}

func (f *sequenceFile) ReadAt(ctx context.Context, p []byte, offset int64) (int, error) {
	done := 0
	for done < len(p) {
		position := offset + int64(done)
		index := sort.Search(len(f.segments), func(i int) bool { return f.offsets[i+1] > position })
		if index == len(f.segments) {
			return done, io.EOF
		}
		end := min(int64(len(p)), f.offsets[index+1]-offset)
		if err := f.readSegment(ctx, index, p[done:end], position-f.offsets[index]); err != nil {
			return done, err
		}
		done = int(end)
	}
	return done, nil
}

// readSegment fills p. It opens a damaged segment again, which makes its bytes anew.
func (f *sequenceFile) readSegment(ctx context.Context, index int, p []byte, offset int64) error {
	for attempt := 1; ; attempt++ {
		segment, err := f.acquire(ctx, index)
		if err != nil {
			return err
		}
		n, err := segment.ReadAt(ctx, p, offset)
		isDamaged := errors.Is(err, cache.ErrCorrupt)
		f.release(segment, isDamaged)
		if n == len(p) {
			return nil
		}
		if !isDamaged || attempt == attempts {
			return err
		}
	}
}

func (f *sequenceFile) acquire(ctx context.Context, index int) (*openSegment, error) {
	f.mu.Lock()
	if f.latest != nil && f.latest.index == index {
		defer f.mu.Unlock()
		f.latest.users++
		return f.latest, nil
	}
	f.setLatest(nil)
	f.opening++
	f.mu.Unlock()

	file, err := f.segments[index].Open(ctx)

	f.mu.Lock()
	defer f.mu.Unlock()
	f.opening--
	if err != nil {
		return nil, err
	}
	if file.Size() != f.segments[index].Size() {
		return nil, errors.Join(errResized, file.Close())
	}
	segment := &openSegment{File: file, index: index, users: 1}
	if f.opening == 0 {
		segment.users++
		f.setLatest(segment)
	}
	return segment, nil
}

func (f *sequenceFile) release(segment *openSegment, isDamaged bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if isDamaged && f.latest == segment {
		f.setLatest(nil)
	}
	segment.leave()
}

func (f *sequenceFile) setLatest(segment *openSegment) {
	if f.latest != nil {
		f.latest.leave()
	}
	f.latest = segment
}

func (s *openSegment) leave() {
	s.users--
	if s.users == 0 {
		_ = s.Close() // It was only read.
	}
}

func (f *sequenceFile) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.setLatest(nil)
	return nil
}
