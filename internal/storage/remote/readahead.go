package remote

import (
	"slices"
	"time"
)

const (
	// reorderSlack is how far from the end of a stream a read may be and still
	// continue it: the kernel sends reads of up to 1 MiB, several at a time.
	reorderSlack = 2 << 20
	// sequentialAfter is more than the kernel reads ahead by itself, so a glance at
	// a header or a footer starts no read-ahead.
	sequentialAfter = 3 * blockSize
	// windowGrowth is how fast a window grows while its reader waits. It also caps
	// the window, as a multiple of what has been read, and with that the waste.
	windowGrowth = 4
	// wholeFileGrowth replaces it for a stream from a file's first byte, which most often
	// goes on to the last.
	wholeFileGrowth = 12
	// maxWindow covers a gigabyte a second, at the 100 ms that a long response takes.
	maxWindow = 96 << 20

	// A window is fetched as about this many requests, as stores limit the rate of
	// each. A request is at least minRun blocks, so that its overhead stays small.
	requestsPerWindow = 24
	minRun            = 2
	// A window of this many extents is fetched extent by extent, which still keeps
	// enough requests under way and costs the disk cache least.
	minExtentsPerWindow = 8

	// maxStreams is enough for the columns that a Parquet reader follows at once.
	maxStreams = 64
	// Others may take the memory of a file that has not been read for fileIdleAfter.
	// One stream of a busy file gets longer, as a narrow column is read seldom.
	fileIdleAfter   = 250 * time.Millisecond
	streamIdleAfter = 2 * time.Second
)

// stream is a run of roughly sequential reads in a file. It is guarded by pool.mu.
type stream struct {
	file       *file
	start, end int64
	// total is the length of all its reads, and proven the part of that, before the
	// latest read, which moved it forward.
	total, proven int64
	// window is how far to read ahead, and next the first block not yet asked for.
	window, next int64
	lastRead     time.Time
}

// streamAt returns the stream that a read continues, or a new one.
func (f *file) streamAt(offset int64) *stream {
	var nearest *stream
	best := int64(reorderSlack + 1)
	for _, s := range f.streams {
		if distance := max(offset-s.end, s.end-offset); distance < best {
			nearest, best = s, distance
		}
	}
	if nearest != nil {
		return nearest
	}
	s := &stream{file: f, start: offset, end: offset}
	if len(f.streams) < maxStreams {
		f.streams = append(f.streams, s)
	} else {
		oldest := slices.MinFunc(f.streams, func(a, b *stream) int { return a.lastRead.Compare(b.lastRead) })
		f.streams[slices.Index(f.streams, oldest)] = s
	}
	return s
}

// note records a read. One long read proves nothing, and nor do reads that skip
// about or cover the same ground.
func (s *stream) note(offset, end int64) {
	s.proven = min(s.total, s.end-s.start)
	s.total += end - offset
	s.start, s.end = min(s.start, offset), max(s.end, end)
	s.lastRead = time.Now()
}

// widen answers a reader that has to wait.
func (s *stream) widen() {
	if s.proven < sequentialAfter {
		return
	}
	growth := int64(windowGrowth)
	if s.start == 0 {
		growth = wholeFileGrowth
	}
	s.window = min(growth*max(s.window, sequentialAfter), growth*s.proven, maxWindow)
}

func (s *stream) isIdle(now time.Time) bool {
	f := s.file
	return f.closed || f.readers == 0 && now.Sub(f.lastRead) > fileIdleAfter || now.Sub(s.lastRead) > streamIdleAfter
}

// share is how far ahead a stream may read, with memory divided evenly among the
// streams that are busy.
func (p *pool) share(s *stream, now time.Time) int64 {
	for other := range p.streams {
		if other.isIdle(now) {
			delete(p.streams, other)
		}
	}
	p.streams[s] = struct{}{}
	return min(p.aheadBudget/int64(len(p.streams)), maxWindow)
}

// readAhead starts fetches for what follows the current block: the rest of a read
// that goes on to end, and the stream's window. The caller holds pool.mu.
func (f *file) readAhead(s *stream, current, end int64) {
	needed, inFile := blocksIn(end), blocksIn(f.Size())
	wish := needed
	if s.window > 0 {
		wish = blocksIn(s.end) + s.window/blockSize
	}
	s.next = max(s.next, current+1)
	if f.closed || s.next >= min(wish, inFile) {
		return
	}
	now := time.Now()
	s.lastRead = now
	span := min(wish-current-1, f.pool.share(s, now)/blockSize)
	run := min(max(span/requestsPerWindow, minRun), span)
	isByExtents := span >= minExtentsPerWindow*extentBlocks
	horizon := min(current+1+span, inFile)
	for s.next < horizon {
		endOfRun := s.next + run
		if isByExtents {
			endOfRun = (s.next/extentBlocks + 1) * extentBlocks
		}
		stop := min(endOfRun, horizon)
		if stop < endOfRun && stop != inFile && stop != needed {
			return // a whole run will fit once the reader has moved on
		}
		// Memory comes free block by block, and a reader with enough before it can wait for more.
		isWholeOrNothing := isByExtents && s.next-current > 2*extentBlocks
		if !f.fetchAhead(s, stop, isWholeOrNothing, now) {
			return
		}
	}
}

// fetchAhead moves a stream's next block up to stop, fetching those that are not
// in memory. It reports whether there was room for them all.
func (f *file) fetchAhead(s *stream, stop int64, isWholeOrNothing bool, now time.Time) bool {
	start := s.next
	var blocks []*block
	for ; s.next < stop; s.next++ {
		id := f.blockID(s.next)
		if f.pool.blocks[id] != nil {
			continue
		}
		b := &block{id: id, length: f.blockLength(s.next), stream: s}
		if !f.pool.admitAhead(b, now) {
			break
		}
		blocks = append(blocks, b)
	}
	if isWholeOrNothing && s.next < stop {
		for _, b := range blocks {
			f.pool.drop(b)
		}
		s.next = start
		return false
	}
	if len(blocks) > 0 {
		f.startFetch(blocks, now)
	}
	return s.next == stop
}
