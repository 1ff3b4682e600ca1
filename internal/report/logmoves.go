package report

import (
	"time"

	"bergfs/iceberg"
	"bergfs/internal/commits"
)

// commitDelay is the longest that a writer takes from making a snapshot to logging it.
const commitDelay = time.Minute

// move is a change of the current snapshot that was not a commit.
type move struct {
	entry    iceberg.LogEntry
	kind     moveKind
	from, to *iceberg.Snapshot
}

type moveKind string

const (
	rollback    moveKind = "rollback"
	fastForward moveKind = "fast-forward"
	setCurrent  moveKind = "set-current"
)

// findMoves reads the snapshot log, and returns its moves in order.
func findMoves(metadata *iceberg.Metadata, transactions *commits.Transactions) []move {
	var moves []move
	wasCurrent := map[int64]bool{}
	for i, entry := range metadata.SnapshotLog {
		isReturn := wasCurrent[entry.SnapshotID]
		wasCurrent[entry.SnapshotID] = true
		if i == 0 {
			continue
		}
		from := metadata.Snapshot(metadata.SnapshotLog[i-1].SnapshotID)
		to := metadata.Snapshot(entry.SnapshotID)
		if from == nil || to == nil || from == to {
			continue
		}
		parent := metadata.Parent(to)
		// Java logs only the last snapshot of a transaction.
		followsOn := parent == from || parent == nil || metadata.Parent(transactions.Of(to).First()) == from
		isCommit := !isReturn && followsOn && entry.Time().Sub(to.Time()) < commitDelay
		if !isCommit {
			moves = append(moves, move{entry: entry, kind: kindOfMove(metadata, from, to), from: from, to: to})
		}
	}
	return moves
}

func kindOfMove(metadata *iceberg.Metadata, from, to *iceberg.Snapshot) moveKind {
	switch {
	case ancestorsOf(metadata, from)[to.ID]:
		return rollback
	case ancestorsOf(metadata, to)[from.ID]:
		return fastForward
	}
	return setCurrent
}
