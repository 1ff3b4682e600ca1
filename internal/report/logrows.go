package report

import (
	"context"
	"fmt"
	"slices"
	"time"

	"bergfs/iceberg"
	"bergfs/internal/commits"
	"bergfs/resolver"
)

// RowKind is what a row of the history shows.
type RowKind uint8

const (
	// CommitRow is a snapshot.
	CommitRow RowKind = iota
	// MoveRow is a move of the main branch that was no commit, such as a rollback.
	MoveRow
	// ExpiredRow is the parent of the commit above, which is gone.
	ExpiredRow
	// ChangeRow is a change of the schema or the partitioning since the commit below.
	ChangeRow
	// JoinRow only bends one lane into another.
	JoinRow
)

// Bracket is a commit's place in a transaction of several snapshots.
type Bracket uint8

const (
	NoBracket Bracket = iota
	// BracketTop is the last snapshot, which readers saw.
	BracketTop
	BracketMiddle
	BracketBottom
)

// LogRow is one row of a table's history, laid out for any kind of drawing. Its texts are
// other people's, and are not escaped.
type LogRow struct {
	Kind RowKind
	Lanes
	// SnapshotID is the commit, the expired parent, or where main moved to.
	SnapshotID int64
	// Time is zero but for a commit and a move.
	Time      time.Time
	Operation string
	// Text is a commit's counts, or describes a move or a change.
	Text string

	// The rest is set for a commit.
	Snapshot *iceberg.Snapshot
	Bracket  Bracket
	Labels   []string
	Author   commits.Author
}

// LogRows lays out a table's history, newest first. It reads some manifest lists if the
// table has had several partition specs, and otherwise nothing.
func LogRows(ctx context.Context, table *resolver.Table) ([]LogRow, error) {
	specChanges, err := findPartitionChanges(ctx, table)
	if err != nil {
		return nil, err
	}
	return layOut(table.Metadata, table.Transactions(), specChanges), nil
}

func layOut(table *iceberg.Metadata, transactions *commits.Transactions, specChanges *partitionChanges) []LogRow {
	moves := findMoves(table, transactions)
	layout := &logLayout{
		table:        table,
		transactions: transactions,
		labels:       findLabels(table, moves),
		specChanges:  specChanges,
		graph:        newGraph(table.Current),
	}
	layout.addChanges(layout.graph.passing(), describeLatestSchema(table))
	layout.addChanges(layout.graph.passing(), specChanges.latest)
	slices.Reverse(moves)
	for _, snapshot := range slices.Backward(table.Snapshots) {
		for len(moves) > 0 && moves[0].entry.TimestampMs >= snapshot.TimestampMs {
			layout.addMove(moves[0])
			moves = moves[1:]
		}
		layout.addCommit(snapshot)
	}
	return layout.rows
}

type logLayout struct {
	table        *iceberg.Metadata
	transactions *commits.Transactions
	labels       labels
	specChanges  *partitionChanges
	graph        *graph
	rows         []LogRow
}

func (l *logLayout) addMove(m move) {
	l.rows = append(l.rows, LogRow{
		Kind:       MoveRow,
		Lanes:      l.graph.markMain(),
		SnapshotID: m.to.ID,
		Time:       m.entry.Time(),
		Operation:  string(m.kind),
		Text:       fmt.Sprintf("main to %d", m.to.ID),
	})
}

// addCommit adds a commit's row, and those that lead on to its parent.
func (l *logLayout) addCommit(snapshot *iceberg.Snapshot) {
	summary := snapshot.Summary()
	row := LogRow{
		Kind:       CommitRow,
		Lanes:      l.graph.markCommit(snapshot.ID),
		SnapshotID: snapshot.ID,
		Time:       snapshot.Time(),
		Operation:  summary.Operation(),
		Text:       describeCounts(summary),
		Snapshot:   snapshot,
		Bracket:    l.bracketOf(snapshot),
		Labels:     l.labels[snapshot.ID],
		Author:     commits.AuthorOf(snapshot),
	}
	if row.Bracket == BracketTop {
		row.Labels = append(row.Labels, fmt.Sprintf("transaction of %d", len(l.transactions.Of(snapshot))))
	}
	l.rows = append(l.rows, row)

	parent := l.table.Parent(snapshot)
	if parent != nil {
		l.addChanges(l.graph.belowCommit(), describeSchemaChanges(l.table, parent, snapshot))
		l.addChanges(l.graph.belowCommit(), l.specChanges.before[snapshot.ID])
	} else if snapshot.ParentID != nil {
		l.rows = append(l.rows, LogRow{Kind: ExpiredRow, Lanes: row.Lanes, SnapshotID: *snapshot.ParentID, Operation: "expired"})
	}
	lanes, isJoined := l.graph.followParent(parent)
	if isJoined {
		l.rows = append(l.rows, LogRow{Kind: JoinRow, Lanes: lanes})
	}
}

func (l *logLayout) addChanges(lanes Lanes, texts []string) {
	for _, text := range texts {
		l.rows = append(l.rows, LogRow{Kind: ChangeRow, Lanes: lanes, Text: text})
	}
}

func (l *logLayout) bracketOf(snapshot *iceberg.Snapshot) Bracket {
	isIntermediate := l.transactions.IsIntermediate(snapshot)
	hasEarlier := l.transactions.Together(snapshot, l.table.Parent(snapshot))
	switch {
	case isIntermediate && hasEarlier:
		return BracketMiddle
	case isIntermediate:
		return BracketBottom
	case hasEarlier:
		return BracketTop
	}
	return NoBracket
}
