package resolver

import (
	"sync"
	"time"

	"bergfs/iceberg"
)

// tableFacts is what has been learned about a table, and is kept from one of its
// metadata files to the next. It is safe for concurrent use.
type tableFacts struct {
	mu sync.RWMutex
	// commitTimes are kept after their snapshots expire, so that a file's time stays
	// as it was. They are in milliseconds, by snapshot id.
	commitTimes map[int64]int64
	// realSizes are those of the remote files whose manifests are wrong, by path.
	realSizes map[string]int64
}

func newTableFacts() *tableFacts {
	return &tableFacts{commitTimes: map[int64]int64{}, realSizes: map[string]int64{}}
}

func (f *tableFacts) addCommits(snapshots []*iceberg.Snapshot) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, snapshot := range snapshots {
		f.commitTimes[snapshot.ID] = snapshot.TimestampMs
	}
}

func (f *tableFacts) commitTime(snapshotID int64) (time.Time, bool) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	milliseconds, isKnown := f.commitTimes[snapshotID]
	return time.UnixMilli(milliseconds), isKnown
}

func (f *tableFacts) setRealSize(file File, size int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if size == file.Size {
		delete(f.realSizes, file.Path)
	} else {
		f.realSizes[file.Path] = size
	}
}

// sizeOf returns a file's real size if that is known to differ from the recorded one,
// and else the recorded one. It returns false if it has neither.
func (f *tableFacts) sizeOf(file File) (int64, bool) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	size, isCorrected := f.realSizes[file.Path]
	if isCorrected {
		return size, true
	}
	return file.Size, file.Size > 0
}
