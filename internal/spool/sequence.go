package spool

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sort"
	"sync"

	"bergfs/cache"
	"bergfs/internal/memory"
	"bergfs/internal/progress"
	"bergfs/internal/storage"
)

// runBytes is about what a run and its Maker take, apart from its points.
const runBytes = 160

// Sequence is a header and then runs, laid end to end. Reading at an offset makes only
// the bytes near it.
type Sequence struct {
	spool  *Spool
	header []byte
	runs   []Run
	// offsets[i] is where runs[i] starts. One more holds the size.
	offsets []int64
	// workers is how many runs are worth making at once.
	workers int
	// isTransient is set if the keys of the runs mean nothing to another process.
	isTransient bool
}

// Concat lays runs end to end, and charges the context's account for them.
func (s *Spool) Concat(ctx context.Context, header []byte, runs []Run, workers int) *Sequence {
	offsets := make([]int64, len(runs)+1)
	offsets[0] = int64(len(header))
	bytes := len(header)
	for i, run := range runs {
		offsets[i+1] = offsets[i] + run.Size
		bytes += runBytes + pointBytes*len(run.Points)
	}
	memory.Charge(ctx, int64(bytes))
	return &Sequence{spool: s, header: header, runs: runs, offsets: offsets, workers: workers}
}

// Transient returns a sequence of one run that is never kept. Its key has to be distinct
// only within this process.
func (s *Spool) Transient(ctx context.Context, run Run) *Sequence {
	sequence := s.Concat(ctx, nil, []Run{run}, 1)
	sequence.isTransient = true
	return sequence
}

// Size returns the number of bytes.
func (s *Sequence) Size() int64 { return s.offsets[len(s.runs)] }

// Open reads nothing.
func (s *Sequence) Open(ctx context.Context) (storage.File, error) {
	return &sequenceFile{Sequence: s, subject: progress.Subject(ctx)}, nil
}

// keeps reports whether runs that are made for a read are worth keeping.
func (s *Sequence) keeps() bool { return !s.isTransient && s.Size() <= s.spool.room }

// sequenceFile reads each run from the disk cache, or else from a stream.
type sequenceFile struct {
	*Sequence
	subject string
	ahead   readAhead

	mu sync.Mutex
	// latest is the only entry that stays open, so that the cache may evict the rest.
	latest *openEntry
}

type openEntry struct {
	*cache.Entry
	index int
	// users counts the reads in progress, and one for being the latest.
	users int
}

func (f *sequenceFile) ReadAt(ctx context.Context, p []byte, offset int64) (int, error) {
	done := 0
	if offset < int64(len(f.header)) {
		done = copy(p, f.header[offset:])
	}
	horizon := f.ahead.note(offset, len(p))
	for done < len(p) {
		position := offset + int64(done)
		index := sort.Search(len(f.runs), func(i int) bool { return f.offsets[i+1] > position })
		if index == len(f.runs) {
			return done, io.EOF
		}
		end := min(int64(len(p)), f.offsets[index+1]-offset)
		if err := f.readRun(ctx, index, p[done:end], position-f.offsets[index], horizon); err != nil {
			return done, err
		}
		done = int(end)
	}
	return done, nil
}

// readRun fills p, and starts on the later runs that begin before the horizon.
func (f *sequenceFile) readRun(ctx context.Context, index int, p []byte, offset, horizon int64) error {
	run := &f.runs[index]
	streams := f.spool.streams
	for {
		if err := cmp.Or(ctx.Err(), streams.ctx.Err()); err != nil {
			return err
		}
		request := &request{buffer: p, offset: offset}
		source := streams.join(f, run, request)
		if source == nil {
			isRead, err := f.readKept(ctx, index, p, offset)
			if isRead || err != nil {
				f.startAhead(index, horizon)
				return err
			}
			source = streams.joinOrStart(f, run, request)
		}
		f.ahead.enable()
		f.startAhead(index, horizon)
		if err := source.serve(ctx, request); !errors.Is(err, errStreamGone) {
			return err
		}
	}
}

// readKept reports false if the run is not in the disk cache, or is unreadable there.
func (f *sequenceFile) readKept(ctx context.Context, index int, p []byte, offset int64) (isRead bool, err error) {
	entry := f.acquire(index)
	if entry == nil {
		return false, nil
	}
	if run := &f.runs[index]; entry.Size() != run.Size {
		f.release(entry, false)
		run.Maker.Remeasure(ctx)
		return false, ErrResized
	}
	n, _ := entry.ReadAt(p, offset)
	isRead = n == len(p)
	f.release(entry, isRead)
	return isRead, nil
}

// acquire returns nil if the run is not in the disk cache.
func (f *sequenceFile) acquire(index int) *openEntry {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.latest == nil || f.latest.index != index {
		f.dropLatest()
		entry, err := f.spool.disk.Open(bytesPrefix + f.runs[index].Key)
		if err != nil {
			return nil
		}
		f.latest = &openEntry{Entry: entry, index: index, users: 1}
	}
	f.latest.users++
	return f.latest
}

func (f *sequenceFile) release(entry *openEntry, isSound bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !isSound && f.latest == entry {
		f.dropLatest()
	}
	entry.leave()
}

func (f *sequenceFile) dropLatest() {
	if f.latest != nil {
		f.latest.leave()
		f.latest = nil
	}
}

func (e *openEntry) leave() {
	e.users--
	if e.users == 0 {
		_ = e.Close() // It was only read.
	}
}

func (f *sequenceFile) Close() error {
	f.spool.streams.leave(f)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.dropLatest()
	return nil
}
