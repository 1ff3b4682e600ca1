package keyed

import (
	"context"
	"strconv"

	"bergfs/iceberg"
	"bergfs/internal/commits"
	"bergfs/internal/rows"
)

// These are the places of bergfs's own columns in a source of changes.
const (
	changeTypeColumn = 0
	snapshotIDColumn = 1
)

// Change is what happened to the row with some key. It is valid during one visit.
type Change struct {
	Key []byte
	// Before is empty for an insert, and After for a delete.
	Before, After Row
	// Transaction is the index of the one that made the change, in its History.
	Transaction int
}

// ChangedColumns is empty unless the change is an update.
func (c *Change) ChangedColumns() Columns {
	if len(c.Before) == 0 || len(c.After) == 0 {
		return nil
	}
	return Differing(c.Before, c.After)
}

// History is some successive transactions of a table.
type History struct {
	// Transactions are oldest first.
	Transactions []commits.Transaction
	Reader       HistoryReader
	// indexes lead from the id of a transaction's last snapshot to its place.
	indexes map[string]int
}

// HistoryReader reads the transactions of a History, by their places in it.
type HistoryReader interface {
	// Changes returns those of the rows that match a filter, which may be nil, in the
	// transactions from first up to end. They are paired by the key.
	Changes(first, end int, filter *iceberg.Filter) (rows.Source, error)
	// MayRemove is false only if a transaction removes no stored row that matches a filter.
	MayRemove(ctx context.Context, transaction int, filter *iceberg.Filter) (bool, error)
	// OnlyAdds tells of each transaction from first up to end whether it surely removes no
	// file, and gives those that it adds its own sequence number. It reads no data.
	OnlyAdds(ctx context.Context, first, end int) ([]bool, error)
}

// NewHistory reads nothing.
func NewHistory(transactions []commits.Transaction, reader HistoryReader) *History {
	history := &History{Transactions: transactions, Reader: reader, indexes: make(map[string]int, len(transactions))}
	for i := range transactions {
		history.indexes[history.SnapshotID(i)] = i
	}
	return history
}

// SnapshotID returns the id by which a transaction is known.
func (h *History) SnapshotID(transaction int) string {
	return strconv.FormatInt(h.Transactions[transaction].Last().ID, 10)
}

// Log returns the changes that the Reader gives.
func (h *History) Log(shape Shape, first, end int, filter *iceberg.Filter) (Log, error) {
	source, err := h.Reader.Changes(first, end, filter)
	return Log{Shape: shape, Source: source, history: h}, err
}

// Log is a source of changes that are paired by the shape's key. Its parts are oldest first.
type Log struct {
	Shape  Shape
	Source rows.Source
	// history is nil for a net difference, whose changes belong to no transaction.
	history *History
}

// EachChange visits the changes of one part, by transaction and then by key.
func (l Log) EachChange(ctx context.Context, part int, visit func(*Change) error) error {
	reader := &changeReader{log: l, speller: speller{shape: l.Shape}, visit: visit}
	return l.Source.Part(part).Read(ctx, rows.InOrder(reader.readBatch))
}

type changeReader struct {
	log     Log
	speller speller
	visit   func(*Change) error
	change  Change
}

func (r *changeReader) readBatch(_ context.Context, batch *rows.Batch) error {
	for _, row := range batch.Selected {
		if err := r.readRow(batch, int(row)); err != nil {
			return err
		}
	}
	return r.speller.encoder.Err
}

func (r *changeReader) readRow(batch *rows.Batch, row int) error {
	all := batch.Rows.Children
	vectors := all[len(all)-len(r.log.Shape.Fields):]
	change := &r.change
	switch string(all[changeTypeColumn].Bytes(row)) {
	case "UPDATE_BEFORE":
		change.Before = r.speller.appendRow(change.Before, vectors, row)
		return nil
	case "DELETE":
		change.Before = r.speller.appendRow(change.Before, vectors, row)
	default:
		change.After = r.speller.appendRow(change.After, vectors, row)
	}
	change.Key = r.speller.appendKey(change.Key[:0], vectors, row)
	if r.log.history != nil {
		change.Transaction = r.log.history.indexes[string(all[snapshotIDColumn].Bytes(row))]
	}
	err := r.visit(change)
	change.Before = change.Before[:0]
	change.After = change.After[:0]
	return err
}
