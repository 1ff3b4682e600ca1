package render

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"bergfs/cache"
	"bergfs/internal/fault"
	"bergfs/internal/progress"
	"bergfs/internal/rows"
)

const (
	// sweepPause is how long after one part's stat another's still counts as the next.
	sweepPause = 5 * time.Second
	// aheadEachAsk is how many more parts are sized ahead with each part that is asked for,
	// so that a few stats never cost the whole table.
	aheadEachAsk = 16
	// maxAheadBytes bounds the stored bytes of those parts, and minAhead of them are exempt.
	maxAheadBytes = 256 << 20
	minAhead      = 2

	// An outage that took slowFailure to show is the answer for the other parts, for as long
	// as they are asked for within outagePause of each other. So ls -l waits once.
	slowFailure = 500 * time.Millisecond
	outagePause = 250 * time.Millisecond

	// sweepBytes is about what a sweep takes.
	sweepBytes = 4 << 10
)

// Listing is the parts of a source in the order that a directory lists them.
type Listing struct {
	Source rows.Source
	// IndexAt returns the index in the source of the part at a place in the listing.
	IndexAt func(place int) int
}

// Listed is Part for a file that is listed beside the source's other parts. When their
// sizes are asked for one after another, the next ones are found ahead, side by side.
func (r *Renderer) Listed(listing Listing, place int, encoder Encoder) File {
	part := r.encodePart(listing.Source, listing.IndexAt(place), encoder)
	return File{contents: &listedPart{encodedPart: part, listing: listing, place: place}, renderer: r}
}

type listedPart struct {
	*encodedPart
	listing Listing
	place   int
}

type sweepKey struct{ encoder, source string }

// sweep follows the stats of the parts in one directory.
type sweep struct {
	workers *semaphore.Weighted

	mu sync.Mutex
	// asked counts the parts that were asked for with no long pause, of which latest was
	// the last. Waiting counts the callers that have no answer yet.
	asked, latest, waiting int
	lastActive             time.Time
	// The places from first to before end have been started.
	first, end int
	ahead      context.Context
	stopAhead  context.CancelFunc

	outage     error
	outageEnds time.Time
	// outagePlace found the outage, and is free to find that it is over.
	outagePlace int
}

func (p *listedPart) loadSweep(ctx context.Context) (*sweep, error) {
	key := sweepKey{encoder: p.encoder.Key(), source: p.listing.Source.Key()}
	return cache.Load(ctx, p.renderer.memory, key, func(context.Context) (*sweep, int64, error) {
		return &sweep{workers: semaphore.NewWeighted(int64(p.listing.Source.Workers()))}, sweepBytes, nil
	})
}

func (p *listedPart) measure(ctx context.Context, job *sizing) (measured, error) {
	sweep, err := p.loadSweep(ctx)
	if err != nil {
		return nil, err
	}
	started := time.Now()
	job.outage = sweep.ask(p, job)
	result, err := p.encodedPart.measure(ctx, job)
	sweep.answer(p.place, err, time.Since(started))
	return result, err
}

// ask takes note that a part's size is wanted. It returns the outage, if there is one.
func (s *sweep) ask(p *listedPart, job *sizing) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	pause := time.Since(s.lastActive)
	if s.waiting == 0 && pause > sweepPause {
		s.asked = 0
		s.end = s.first
	}
	s.waiting++
	if pause > outagePause || time.Now().After(s.outageEnds) {
		s.outage = nil
	}
	if s.outage != nil && p.place != s.outagePlace {
		return s.outage
	}
	if s.asked == 0 || p.place != s.latest {
		s.asked++
		s.latest = p.place
		s.startAhead(p, job)
	}
	return nil
}

func (s *sweep) answer(place int, err error, took time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.waiting--
	s.lastActive = time.Now()
	if err == nil && place == s.outagePlace {
		s.outage = nil
	}
	if !fault.Is(err, fault.Unavailable) || took < slowFailure {
		return
	}
	s.outage = err
	s.outagePlace = place
	s.outageEnds = time.Now().Add(took)
	s.asked = 0
	s.end = s.first
	if s.ahead != nil {
		s.stopAhead()
		s.ahead = nil
	}
}

// startAhead starts on the parts that follow the one that was asked for.
func (s *sweep) startAhead(p *listedPart, job *sizing) {
	source := p.listing.Source
	count := min(aheadEachAsk*(s.asked-1), 2*source.Workers())
	next := p.place + 1
	if next < s.first || next > s.end {
		s.first = next
		s.end = next
	}
	var bytes int64
	for place := next; place < min(next+count, source.Len()); place++ {
		part := p.renderer.encodePart(source, p.listing.IndexAt(place), p.encoder)
		bytes += part.estimate().Bytes
		if bytes > maxAheadBytes && place-next >= minAhead {
			return
		}
		if place >= s.end {
			s.end = place + 1
			s.sizeAhead(part, job)
		}
	}
}

func (s *sweep) sizeAhead(part *encodedPart, like *sizing) {
	renderer := part.renderer
	if s.ahead == nil {
		s.ahead, s.stopAhead = context.WithCancel(context.Background())
	}
	ctx := progress.WithSubject(s.ahead, "the parts after "+like.subject)
	renderer.background.Go(ctx, func(ctx context.Context) {
		if s.workers.Acquire(ctx, 1) != nil {
			return
		}
		defer s.workers.Release(1)
		// A failure is met again, and reported, when the part is asked for.
		_, _ = part.measure(ctx, renderer.newSizing(ctx, like.purpose))
	})
}
