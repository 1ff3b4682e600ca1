package render

import (
	"context"
	"path"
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
	// maxAheadBytes is how far the stored bytes of those parts may exceed the ones asked for.
	maxAheadBytes = 256 << 20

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
	IndexAt func(place int) (int, error)
}

// Listed is Part for a file that is listed beside the source's other parts. When their
// sizes are asked for one after another, the next ones are found ahead, side by side.
func (r *Renderer) Listed(listing Listing, place int, encoder Encoder) (File, error) {
	index, err := listing.IndexAt(place)
	if err != nil {
		return File{}, err
	}
	part := r.encodePart(listing.Source, index, encoder)
	return File{contents: &listedPart{encodedPart: part, listing: listing, place: place}, encoder: encoder, renderer: r}, nil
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
	// So many places have been started ahead, from origin on and round the end of the
	// listing. Running counts those that have not finished.
	origin, started, running int
	// spareBytes is what is left of maxAheadBytes.
	spareBytes int64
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
	if s.ahead != nil {
		s.stopAhead()
		s.ahead = nil
	}
}

// startAhead starts on more parts, from the second that is asked for on.
func (s *sweep) startAhead(p *listedPart, job *sizing) {
	if s.asked < 2 {
		return
	}
	if s.asked == 2 {
		s.origin = p.place + 1
		s.started = 0
		s.spareBytes = maxAheadBytes
	}
	source := p.listing.Source
	s.spareBytes += p.estimate().Bytes
	end := min(s.started+s.countMore(p.place, source), source.Len()-1)
	for s.started < end && s.spareBytes > 0 && s.running < 2*source.Workers() {
		index, err := p.listing.IndexAt((s.origin + s.started) % source.Len())
		if err != nil {
			return // It is reported when that part is asked for.
		}
		part := p.renderer.encodePart(source, index, p.encoder)
		s.started++
		s.spareBytes -= part.estimate().Bytes
		s.sizeAhead(part, job)
	}
}

// countMore returns how many parts to start when one is asked for.
func (s *sweep) countMore(place int, source rows.Source) int {
	wasStarted := (place-s.origin+source.Len())%source.Len() < s.started
	if s.asked > 2 && !wasStarted {
		// The caller has an order of its own. While it waits, all workers can do a part each.
		return source.Workers()
	}
	lead := s.started - s.asked
	return min(aheadEachAsk, 2*source.Workers()-lead)
}

func (s *sweep) sizeAhead(part *encodedPart, like *sizing) {
	renderer := part.renderer
	if s.ahead == nil {
		s.ahead, s.stopAhead = context.WithCancel(context.Background())
	}
	s.running++
	ctx := progress.WithSubject(s.ahead, path.Dir(like.subject))
	renderer.background.Go(ctx, func(ctx context.Context) {
		defer s.endOne()
		if s.workers.Acquire(ctx, 1) != nil {
			return
		}
		defer s.workers.Release(1)
		// A failure is met again, and reported, when the part is asked for.
		_, _ = part.measure(ctx, renderer.newSizing(ctx, like.purpose))
	})
}

func (s *sweep) endOne() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.running--
}
