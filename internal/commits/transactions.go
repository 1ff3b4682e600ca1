// Package commits tells which snapshots were committed at once, and who made them. It
// goes by a table's metadata file alone.
package commits

import "bergfs/iceberg"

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
	metadata *iceberg.Metadata
	index    *Index
}

// Index is the ids in the transactions that have several snapshots. It keeps no snapshot
// in memory, so it can be cached apart from its table.
type Index struct{ joined map[int64][]int64 }

// In returns the transactions of the metadata that the index was made from.
func (x *Index) In(metadata *iceberg.Metadata) *Transactions {
	return &Transactions{metadata: metadata, index: x}
}

// Weight returns about how much memory the index takes.
func (x *Index) Weight() int64 {
	const entryBytes = 64
	return int64(entryBytes * (1 + len(x.joined)))
}

// Of returns the transaction of a snapshot, which must not be nil. Where the log does not
// tell, that is the snapshot alone.
func (t *Transactions) Of(snapshot *iceberg.Snapshot) Transaction {
	ids, isJoined := t.index.joined[snapshot.ID]
	if !isJoined {
		return Transaction{snapshot}
	}
	transaction := make(Transaction, len(ids))
	for i, id := range ids {
		transaction[i] = t.metadata.Snapshot(id)
	}
	return transaction
}

func (t *Transactions) lastOf(snapshot *iceberg.Snapshot) int64 {
	ids, isJoined := t.index.joined[snapshot.ID]
	if !isJoined {
		return snapshot.ID
	}
	return ids[len(ids)-1]
}

// IsIntermediate reports whether a snapshot, which may be nil, is in a transaction and
// not its last.
func (t *Transactions) IsIntermediate(snapshot *iceberg.Snapshot) bool {
	return snapshot != nil && t.lastOf(snapshot) != snapshot.ID
}

// Together reports whether two snapshots, which may be nil, were committed at once.
func (t *Transactions) Together(a, b *iceberg.Snapshot) bool {
	return a != nil && b != nil && t.lastOf(a) == t.lastOf(b)
}
