package commits

import (
	"slices"

	"bergfs/iceberg"
)

// FindTransactions groups the snapshots of a metadata file, which has that text and location.
//
// Each commit writes one metadata file, and the log has the times of the latest files.
// So snapshots made between the times of two successive files came in the later one.
// That holds only if clocks agree, so there must be a second sign of it: see isSure.
func FindTransactions(metadata *iceberg.Metadata, text []byte, location string) *Index {
	log := readMetadataLog(text, metadataFile{Location: location, TimestampMs: metadata.LastUpdatedMs})
	finder := newFinder(metadata, log)
	found := &Index{joined: map[int64][]int64{}}
	for file := range log {
		if !log[file].followsLast {
			continue
		}
		for _, transaction := range finder.transactionsIn(file) {
			ids := make([]int64, len(transaction))
			for i, snapshot := range transaction {
				ids[i] = snapshot.ID
				found.joined[snapshot.ID] = ids
			}
		}
	}
	return found
}

type finder struct {
	log metadataLog
	// added are the snapshots that each file of the log seems to have added, in order.
	added [][]*iceberg.Snapshot
	// isAllStamped is set if every file that seems to have added snapshots is stamped.
	isAllStamped bool
	// madeCurrent is when each snapshot in the snapshot log first became current.
	madeCurrent map[int64]int64
}

func newFinder(metadata *iceberg.Metadata, log metadataLog) *finder {
	f := &finder{log: log, added: make([][]*iceberg.Snapshot, len(log)), isAllStamped: true, madeCurrent: map[int64]int64{}}
	for _, snapshot := range metadata.Snapshots {
		file := log.firstSince(snapshot.TimestampMs)
		if file < len(log) {
			f.added[file] = append(f.added[file], snapshot)
		}
	}
	for file, snapshots := range f.added {
		// The first file also stands for all that were trimmed from the log.
		if file > 0 && len(snapshots) > 0 && !f.isStamped(file) {
			f.isAllStamped = false
		}
	}
	for _, entry := range slices.Backward(metadata.SnapshotLog) {
		f.madeCurrent[entry.SnapshotID] = entry.TimestampMs
	}
	return f
}

// transactionsIn returns the transactions of several snapshots that a file added. There is
// more than one if its commit wrote to several branches.
func (f *finder) transactionsIn(file int) []Transaction {
	var lines []Transaction
	// endingIn has the index of each line, by the id of its last snapshot.
	endingIn := map[int64]int{}
	for _, snapshot := range f.added[file] {
		line := len(lines)
		if snapshot.ParentID != nil {
			open, isOpen := endingIn[*snapshot.ParentID]
			if isOpen && f.continues(lines[open].Last(), snapshot, file) {
				line = open
				delete(endingIn, *snapshot.ParentID)
			}
		}
		if line == len(lines) {
			lines = append(lines, nil)
		}
		lines[line] = append(lines[line], snapshot)
		endingIn[snapshot.ID] = line
	}
	return slices.DeleteFunc(lines, func(line Transaction) bool { return len(line) == 1 || !f.isSure(line, file) })
}

// continues is false where the times cannot tell that a child came in its parent's file,
// and where main stayed at the parent, so that its readers saw it.
func (f *finder) continues(parent, child *iceberg.Snapshot, file int) bool {
	if f.isOnMain(parent, file) && !f.isOnMain(child, file) {
		return false
	}
	if parent.TimestampMs != child.TimestampMs {
		return parent.TimestampMs < child.TimestampMs
	}
	// A child of the same millisecond may have come in any later file.
	return file == len(f.log)-1 || f.log[file+1].followsLast
}

// isOnMain reports whether the snapshot log has a snapshot by the time of a file.
func (f *finder) isOnMain(snapshot *iceberg.Snapshot, file int) bool {
	timestampMs, isLogged := f.madeCurrent[snapshot.ID]
	return isLogged && timestampMs <= f.log[file].TimestampMs
}

// isStamped reports whether a file has the very time of one of its snapshots, as it does
// if PyIceberg or Java wrote it.
func (f *finder) isStamped(file int) bool {
	return slices.ContainsFunc(f.added[file], func(snapshot *iceberg.Snapshot) bool {
		return snapshot.TimestampMs == f.log[file].TimestampMs
	})
}

// isSure rules out that either end of a line came in a neighbouring file, as it may if a
// catalog's clock differs from a writer's.
func (f *finder) isSure(line Transaction, file int) bool {
	// One stamp among files that have none may be chance.
	if f.isStamped(file) && (f.isAllStamped || f.isStamped(file-1)) {
		return true
	}
	// Java leaves all but the last of a transaction out of the snapshot log.
	firstOnMain := slices.IndexFunc(line, func(snapshot *iceberg.Snapshot) bool { return f.isOnMain(snapshot, file) })
	return firstOnMain == len(line)-1
}
