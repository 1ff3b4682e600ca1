package spool

import "sync"

const (
	// maxHorizon is how far past a read the next runs are started, at most.
	maxHorizon = 16 << 20
	// horizonGrowth is how much that distance grows with each byte that is read in order.
	horizonGrowth = 4
	// maxDisorder is how far the kernel's reads stray from their order.
	maxDisorder = 4 << 20
)

// readAhead follows the reads of an open file, to tell which runs will be wanted next.
type readAhead struct {
	mu sync.Mutex
	// isEnabled is set once a run was not in the disk cache. Until then, looking for the
	// next ones there would only open each twice.
	isEnabled bool
	// end is where the latest read ended, and streak how much has been read in order.
	end, streak int64
	// next is the first run that has not been considered.
	next int
}

// note takes in a read, and returns the offset before which runs are worth starting.
func (a *readAhead) note(offset int64, length int) (horizon int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if offset < a.end-maxDisorder || offset > a.end+maxDisorder {
		a.streak = 0
		a.next = 0
	}
	a.end = offset + int64(length)
	horizon = a.end + min(horizonGrowth*a.streak, maxHorizon)
	a.streak += int64(length)
	return horizon
}

func (a *readAhead) enable() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.isEnabled = true
}

// startAhead starts on the runs after one that begin before the horizon, while there is
// memory to spare.
func (f *sequenceFile) startAhead(index int, horizon int64) {
	a := &f.ahead
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.isEnabled {
		return
	}
	end := min(len(f.runs), index+1+f.workers)
	for a.next = max(a.next, index+1); a.next < end && f.offsets[a.next] < horizon; a.next++ {
		run := &f.runs[a.next]
		if run.Size == 0 {
			continue
		}
		if _, isKept := f.spool.KeptSize(run.Key); isKept {
			continue
		}
		if !f.spool.streams.startAhead(f, run) {
			return
		}
	}
}
