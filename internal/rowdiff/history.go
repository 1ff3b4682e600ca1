package rowdiff

import (
	"context"
	"encoding/binary"
	"slices"
	"sort"

	"bergfs/iceberg"
	"bergfs/internal/parallel"
	"bergfs/internal/rows"
	"bergfs/internal/rows/extsort"
)

// In a history, a record starts with the number of its step in this many bytes.
const stepBytes = 4

// History is successive commits that only add files. Each row is read once, and sorted
// under the commit that adds it and the one that deletes it.
type History struct {
	// Commits are oldest first, and their sequence numbers rise.
	Commits []*iceberg.Snapshot
	// Undo takes the commits back, newest first.
	Undo  bool
	Files []*rows.FileHistory
}

// stepOf returns the place in the output of the commit that has a sequence number.
func (h *History) stepOf(sequence int64) uint32 {
	i := sort.Search(len(h.Commits)-1, func(i int) bool { return h.Commits[i].Sequence >= sequence })
	if h.Undo {
		i = len(h.Commits) - 1 - i
	}
	return uint32(i)
}

func (h *History) commitOf(step uint32) *iceberg.Snapshot {
	if h.Undo {
		return h.Commits[len(h.Commits)-1-int(step)]
	}
	return h.Commits[step]
}

// key is "" if there are no files.
func (h *History) key(ctx context.Context) (string, error) {
	if len(h.Files) == 0 {
		return "", nil
	}
	values := []any{h.Undo}
	for _, commit := range h.Commits {
		values = append(values, commit.ID, commit.TimestampMs, commit.Sequence)
	}
	for _, file := range h.Files {
		key, err := file.Key(ctx)
		if err != nil {
			return "", err
		}
		values = append(values, key)
	}
	return rows.Digest(values...), nil
}

func (h *History) collect(ctx context.Context, workers int, layout Layout, buffers chan *extsort.Buffer) error {
	return parallel.Each(ctx, len(h.Files), workers, func(ctx context.Context, i int) error {
		fates, err := h.Files[i].Trace(ctx)
		if err != nil {
			return err
		}
		c := &collector{layout: layout, buffers: buffers, history: h, fates: fates}
		return readPart(ctx, fates.Part, c)
	})
}

// addFate adds the record of the row at a position, once for each commit that changes it.
// The record starts with room for a step.
func (c *collector) addFate(ctx context.Context, buffer *extsort.Buffer, record []byte, position int64) error {
	added := int32(1)
	if c.history.Undo {
		added = -1
	}
	if c.fates.IsAdded {
		binary.BigEndian.PutUint32(record, c.history.stepOf(c.fates.AddedAt))
		if err := buffer.Add(ctx, record, added); err != nil {
			return err
		}
	}
	i, isDeleted := slices.BinarySearchFunc(c.fates.Deletions, position, rows.Deletion.ComparePosition)
	if !isDeleted {
		return nil
	}
	binary.BigEndian.PutUint32(record, c.history.stepOf(c.fates.Deletions[i].Sequence))
	return buffer.Add(ctx, record, -added)
}

// stepMatcher gives the records of each step of a history to a matcher of their own.
type stepMatcher struct {
	history *History
	changes *matcher
	step    uint32
}

func (m *stepMatcher) add(ctx context.Context, record []byte, count int64) error {
	step := binary.BigEndian.Uint32(record)
	if step != m.step {
		if err := m.changes.release(ctx); err != nil {
			return err
		}
		*m.changes = matcher{output: m.changes.output, findsUpdates: m.changes.findsUpdates}
		m.changes.output.label(m.history.commitOf(step))
		m.step = step
	}
	return m.changes.add(ctx, record[stepBytes:], count)
}
