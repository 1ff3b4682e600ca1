package rowdiff

import (
	"bytes"
	"context"
)

// matcher turns sorted, counted records into changes. A key that has just one delete
// and one insert is an update.
type matcher struct {
	output       *batchBuilder
	findsUpdates bool

	// key is the latest record's. Up to two records with it are held back, as they may
	// be an update, unless crowded says that there were more.
	key       []byte
	held      [2]heldRecord
	heldCount int
	crowded   bool
}

type heldRecord struct {
	row   []byte
	count int64
}

func (m *matcher) add(ctx context.Context, record []byte, count int64) error {
	key, row := splitRecord(record)
	if len(row) == 0 {
		// A census left this record.
		return nil
	}
	if !m.findsUpdates {
		return m.output.addRows(ctx, row, count)
	}
	isSameKey := bytes.Equal(key, m.key)
	if !isSameKey || m.heldCount == len(m.held) {
		m.crowded = isSameKey
		if err := m.release(ctx); err != nil {
			return err
		}
		m.key = append(m.key[:0], key...)
	}
	if m.crowded {
		return m.output.addRows(ctx, row, count)
	}
	slot := &m.held[m.heldCount]
	slot.row = append(slot.row[:0], row...)
	slot.count = count
	m.heldCount++
	return nil
}

// release passes on the held records: as an update, if they are one delete and one insert.
func (m *matcher) release(ctx context.Context) error {
	held := m.held[:m.heldCount]
	m.heldCount = 0
	if len(held) == 2 && !m.crowded && held[0].count*held[1].count == -1 {
		if held[0].count > 0 {
			return m.output.addUpdate(ctx, held[1].row, held[0].row)
		}
		return m.output.addUpdate(ctx, held[0].row, held[1].row)
	}
	for _, record := range held {
		if err := m.output.addRows(ctx, record.row, record.count); err != nil {
			return err
		}
	}
	return nil
}
