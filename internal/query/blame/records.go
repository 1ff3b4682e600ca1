package blame

import (
	"bytes"
	"context"
	"encoding/binary"

	"github.com/cespare/xxhash/v2"

	"bergfs/internal/query/keyed"
	"bergfs/internal/sorted"
)

// A record of a join has a tag, and then the hash of a row in so many bytes. The hash only
// tells apart the rows that one key has had.
const (
	hashBytes = 8
	headBytes = 1 + hashBytes
)

const (
	// A rowTag record is a row of the scan, under its key. Its place follows the hash.
	rowTag = iota
	// An addedTag record is a row that a transaction inserted or updated, under its key and
	// that transaction. The changed columns follow the hash.
	addedTag
	// A deletedTag record is a row that a transaction deleted.
	deletedTag
)

// appendPlace spells a row's part and position as bytes that sort in the scan's order.
func appendPlace(dst []byte, part int, position int64) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint32(dst, uint32(part)), uint64(position))
}

func partOfPlace(place []byte) int { return int(binary.BigEndian.Uint32(place)) }

func appendHead(dst []byte, tag byte, row keyed.Row) []byte {
	return binary.BigEndian.AppendUint64(append(dst, tag), xxhash.Sum64(row))
}

// verdict is what is known of a row's last change.
type verdict struct {
	transaction int
	// changed is empty for an insert.
	changed keyed.Columns
}

func (v verdict) appendTo(dst []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(v.transaction)), v.changed...)
}

func readVerdict(data []byte) verdict {
	transaction, size := binary.Uvarint(data)
	return verdict{transaction: int(transaction), changed: data[size:]}
}

// changeWriter puts the records of changes into a sorter.
type changeWriter struct {
	sorter *sorted.Sorter
	// prefix starts every key.
	prefix     []byte
	key, value []byte
}

func (w *changeWriter) add(change *keyed.Change) {
	w.key = append(append(w.key[:0], w.prefix...), change.Key...)
	w.key = keyed.AppendNewestFirst(w.key, change.Transaction)
	if len(change.After) == 0 {
		// A key's deletes come before the inserts of the same transaction.
		w.sorter.Add(append(w.key, 0), []byte{deletedTag})
		return
	}
	w.value = append(appendHead(w.value[:0], addedTag, change.After), change.ChangedColumns()...)
	w.sorter.Add(append(w.key, 1), w.value)
}

// sought is a row of the scan in a join.
type sought struct {
	key, record []byte
	// verdict is set once a change has added the row.
	verdict
	// isUnpaired says that the same transaction deleted a row with the key, and that the two
	// were not the only ones.
	isUnpaired bool
}

func (s *sought) place() []byte { return s.record[headBytes:] }

// joiner is told of each row whether some changes account for it.
type joiner interface {
	found(row *sought)
	missing(row *sought)
}

// join looks for the newest change that adds each of some rows.
func join(ctx context.Context, store *sorted.Store, origins *origins, scanned sorted.Range, changes []sorted.Range, to joiner) error {
	const none = -1
	var row sought
	isOpen := false
	lastDelete := none
	err := store.Merge(ctx, append(changes, scanned), func(key, record []byte) error {
		if record[0] == rowTag {
			if isOpen {
				to.missing(&row)
			}
			row = sought{key: append(row.key[:0], key...), record: append(row.record[:0], record...)}
			isOpen = true
			lastDelete = none
			return nil
		}
		key, transaction := keyed.CutTransaction(key[:len(key)-1])
		switch {
		case !isOpen || !bytes.Equal(key, row.key):
		case record[0] == deletedTag:
			lastDelete = transaction
		case bytes.Equal(record[1:headBytes], row.record[1:headBytes]):
			isCopy, err := origins.rulesOut(ctx, &row, transaction)
			if isCopy || err != nil {
				return err
			}
			row.verdict = verdict{transaction: transaction, changed: record[headBytes:]}
			row.isUnpaired = lastDelete == transaction
			isOpen = false
			to.found(&row)
		}
		return nil
	})
	if isOpen {
		to.missing(&row)
	}
	return err
}
