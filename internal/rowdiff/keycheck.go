package rowdiff

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/format/column"
	"bergfs/internal/rows/extsort"
	"bergfs/internal/rows/rowkey"
)

// KeyError is a key that does not tell the rows apart. It names no column but the key's.
type KeyError struct{ Err error }

func (e KeyError) Error() string { return e.Err.Error() }

func (e KeyError) Unwrap() error { return e.Err }

// keyChange is what happened to the rows that have one key.
type keyChange struct {
	key []byte
	// inserted is a row that only the right side has, if there are inserts.
	inserted         []byte
	inserts, deletes int64
	// counted is the rows that a census found on the right side.
	counted int64
}

// eachChangedKey visits, in order, the keys that gain or lose a row.
func eachChangedKey(ctx context.Context, sorter *extsort.Sorter, visit func(*keyChange) error) error {
	var change keyChange
	finish := func() error {
		if change.inserts == 0 && change.deletes == 0 {
			return nil
		}
		return visit(&change)
	}
	err := sorter.Each(ctx, func(record []byte, count int64) error {
		key, row := splitRecord(record)
		if !bytes.Equal(key, change.key) {
			if err := finish(); err != nil {
				return err
			}
			change = keyChange{key: append(change.key[:0], key...), inserted: change.inserted}
		}
		change.add(row, count)
		return nil
	})
	if err != nil {
		return err
	}
	return finish()
}

func (c *keyChange) add(row []byte, count int64) {
	switch {
	case len(row) == 0:
		c.counted += count
	case count < 0:
		c.deletes -= count
	default:
		c.inserts += count
		c.inserted = append(c.inserted[:0], row...)
	}
}

// keyChecker makes sure that each key that changed names at most one row on each side.
// Keys that did not change pair no rows, so they may be anything.
type keyChecker struct {
	by          []iceberg.Column
	allowsNulls bool
	// values has the key that was decoded last, as its one row.
	values *column.Vector
}

func newKeyChecker(by []iceberg.Column) *keyChecker {
	keys := keyType(by)
	return &keyChecker{by: by, values: column.New(&keys)}
}

// checkAll may add the records of a census to the sorted ones.
func (c *keyChecker) checkAll(ctx context.Context, sorted *sortedRecords, comparison *Comparison) error {
	if comparison.Census == nil {
		return eachChangedKey(ctx, sorted.sorter, c.check)
	}
	changed := newChangedKeys(c.by, sorted.rows, sorted.spareBytes)
	err := eachChangedKey(ctx, sorted.sorter, func(change *keyChange) error {
		if err := c.check(change); err != nil {
			return err
		}
		changed.add(change.key, c.values)
		return nil
	})
	if err != nil || changed.isEmpty() {
		return err
	}
	if err := changed.takeCensus(ctx, comparison.Census, sorted.buffers); err != nil {
		return err
	}
	return eachChangedKey(ctx, sorted.sorter, c.checkCounts)
}

func (c *keyChecker) decode(key []byte) {
	c.values.Reset()
	for _, vector := range c.values.Children {
		key = rowkey.Decode(vector, key)
	}
}

func (c *keyChecker) check(change *keyChange) error {
	c.decode(change.key)
	hasNull := slices.ContainsFunc(c.values.Children, func(values *column.Vector) bool { return values.IsNull(0) })
	if hasNull && !c.allowsNulls {
		err := fault.Invalid.Errorf("a row that changed has a null in its key: %s", c.spellKey()).
			WithRemedy("choose a key that is never null, leave such rows out with where/, or read changes.csv")
		return KeyError{Err: err}
	}
	return c.checkCounts(change)
}

func (c *keyChecker) checkCounts(change *keyChange) error {
	unchanged := max(change.counted-change.inserts, 0)
	side := "right"
	count := unchanged + change.inserts
	if change.deletes > change.inserts {
		side = "left"
		count = unchanged + change.deletes
	}
	if count <= 1 {
		return nil
	}
	c.decode(change.key)
	err := fault.Invalid.Errorf("the key is not unique: the %s side has at least %d rows with %s",
		side, count, c.spellKey()).
		WithRemedy("add columns to the key, or compare without one, which shows inserts and deletes")
	return KeyError{Err: err}
}

// spellKey returns the last key as a text for a message, such as `order_id=7, region="north"`.
func (c *keyChecker) spellKey() string {
	const row = 0
	values := c.values.Children
	texts := make([]string, len(values))
	for i, vector := range values {
		var text string
		switch {
		case vector.IsNull(row):
			text = "null"
		case vector.Type.Kind.IsNested():
			text = "(a " + vector.Type.Kind.String() + ")"
		case vector.Type.Kind == iceberg.String || vector.Type.Kind == iceberg.Variant:
			text = fmt.Sprintf("%.100q", vector.Bytes(row))
		default:
			text = fmt.Sprintf("%.100s", vector.Value(row).AppendText(nil, *vector.Type))
		}
		texts[i] = c.by[i].Path + "=" + text
	}
	return strings.Join(texts, ", ")
}
