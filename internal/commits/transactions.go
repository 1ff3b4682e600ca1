// Package commits tells which snapshots were committed at once, and who made them. It
// goes by a table's metadata file alone.
package commits

import (
	"slices"

	"bergfs/iceberg"
)

// Transaction is the snapshots that one commit to the catalog added to a line of
// history, oldest first. No reader saw the states between them. It is never empty.
type Transaction []*iceberg.Snapshot

// First returns the oldest snapshot, whose parent is the state before the transaction.
func (t Transaction) First() *iceberg.Snapshot { return t[0] }

// Last returns the snapshot that readers saw, which names the transaction.
func (t Transaction) Last() *iceberg.Snapshot { return t[len(t)-1] }

// Transactions groups the snapshots of one state of a table. A later state may group
// fewer of them, because writers trim the metadata log.
type Transactions struct {
	// joined has only the snapshots of transactions that have several.
	joined map[int64]Transaction
}

// Of returns the transaction of a snapshot, which must not be nil. Where the log does not
// tell, that is the snapshot alone. The result must not be modified.
func (t *Transactions) Of(snapshot *iceberg.Snapshot) Transaction {
	transaction, isJoined := t.joined[snapshot.ID]
	if !isJoined {
		return Transaction{snapshot}
	}
	return transaction
}

// IsIntermediate reports whether a snapshot, which may be nil, is in a transaction and
// not its last.
func (t *Transactions) IsIntermediate(snapshot *iceberg.Snapshot) bool {
	return snapshot != nil && t.Of(snapshot).Last().ID != snapshot.ID
}

// Together reports whether two snapshots, which may be nil, were committed at once.
func (t *Transactions) Together(a, b *iceberg.Snapshot) bool {
	return a != nil && b != nil && t.Of(a).Last().ID == t.Of(b).Last().ID
}

// Weight returns about how much memory the grouping keeps alive.
func (t *Transactions) Weight() int64 {
	const emptyBytes, snapshotBytes = 64, 1024
	return int64(emptyBytes + snapshotBytes*len(t.joined))
}

// FindTransactions groups the snapshots of a metadata file, which has that text and location.
//
// Each commit writes one metadata file, and the log has the times of the latest files.
// So snapshots made between the times of two successive files came in the later one.
// That holds only if clocks agree, so there must be a second sign of it: see isSure.
func FindTransactions(metadata *iceberg.Metadata, text []byte, location string) *Transactions {
	log := readMetadataLog(text, metadataFile{Location: location, TimestampMs: metadata.LastUpdatedMs})
	finder := newFinder(metadata, log)
	found := &Transactions{joined: map[int64]Transaction{}}
	for file := range log {
		if !log[file].followsLast {
			continue
		}
		for _, transaction := range finder.transactionsIn(file) {
			for _, snapshot := range transaction {
				found.joined[snapshot.ID] = transaction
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

// continues is false where the times cannot order a parent and its child, and where main
// stayed at the parent, so that its readers saw it.
func (f *finder) continues(parent, child *iceberg.Snapshot, file int) bool {
	staysOnMain := f.isOnMain(parent, file) && !f.isOnMain(child, file)
	return parent.TimestampMs < child.TimestampMs && !staysOnMain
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
