package monitor

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"bergfs/internal/progress"
)

// Work is something long that is in progress.
type Work struct {
	// Activity is a word such as "counting", and Subject the path that it is for.
	Activity, Subject string
	Started           time.Time
	Meter             *progress.Meter
}

type workList struct {
	workMu  sync.Mutex
	working map[*Work]struct{}
}

// Begin lists some work until end is called. Unit is a plural, such as "rows".
func (l *workList) Begin(activity, subject, unit string) (meter *progress.Meter, end func()) {
	work := &Work{Activity: activity, Subject: subject, Started: time.Now(), Meter: progress.New(unit)}
	l.workMu.Lock()
	defer l.workMu.Unlock()
	if l.working == nil {
		l.working = map[*Work]struct{}{}
	}
	l.working[work] = struct{}{}
	return work.Meter, func() {
		l.workMu.Lock()
		defer l.workMu.Unlock()
		delete(l.working, work)
	}
}

// InProgress returns the work that has begun and not ended, oldest first.
func (l *workList) InProgress() []*Work {
	l.workMu.Lock()
	defer l.workMu.Unlock()
	return slices.SortedFunc(maps.Keys(l.working), func(a, b *Work) int {
		return cmp.Or(a.Started.Compare(b.Started), cmp.Compare(a.Subject, b.Subject))
	})
}
