package search

import (
	"context"
	"slices"

	"bergfs/iceberg"
)

// foundRowBytes is about what a row takes in a round, beyond its text.
const foundRowBytes = 400

// settle learns which snapshots hide each match, and prints it. The matches go in rounds
// that fit in memory, and there is seldom more than one. The last round also searches the
// delete files' own values, so that each is opened once.
func (s *tableSearch) settle(ctx context.Context, found *matchList) error {
	current := newRound()
	var bytes int64
	err := found.each(ctx, func(row *foundRow) error {
		current.add(row)
		bytes += int64(len(row.json) + foundRowBytes*(1+len(row.keys)))
		if bytes < s.Memory {
			return nil
		}
		full := current
		current = newRound()
		bytes = 0
		return s.finishRound(ctx, full, nil)
	})
	if err != nil {
		return err
	}
	inDeletes := newMatchList(s.table.Files.Lists())
	if err := s.finishRound(ctx, current, inDeletes); err != nil {
		return err
	}
	return inDeletes.each(ctx, func(row *foundRow) error { return s.printRow(row, Deleted, nil) })
}

// finishRound searches the delete files too, if there is a list for that.
func (s *tableSearch) finishRound(ctx context.Context, r *round, inDeletes *matchList) error {
	needed := slices.DeleteFunc(slices.Clone(s.index.deletes), func(file *storedFile) bool {
		return !r.isReachedBy(file) && (inDeletes == nil || !file.mayMatch)
	})
	err := s.eachFile(ctx, needed, func(ctx context.Context, file *storedFile) error {
		if file.entry.IsVector() {
			return s.applyVector(ctx, file, r)
		}
		return s.withFile(ctx, file, func(open reading) error {
			if err := s.apply(ctx, open, r); err != nil {
				return err
			}
			if inDeletes == nil || !file.mayMatch {
				return nil
			}
			return open.searchPartial(ctx, inDeletes)
		})
	})
	if err != nil {
		return err
	}
	for _, row := range r.rows {
		visible := r.visibleIn(row)
		state := History
		switch {
		case s.history.HasCurrent(visible):
			state = Live
		case visible.IsEmpty() || s.history.HasCurrent(row.file.snapshots):
			state = Deleted
		}
		if err := s.printRow(row, state, visible); err != nil {
			return err
		}
	}
	return nil
}

func (s *tableSearch) applyVector(ctx context.Context, file *storedFile, r *round) error {
	positions, err := s.Rows.ReadVector(ctx, s.dataset(file), file.entry)
	if err == nil {
		r.hidePositions(file, file.entry.Deletes.DataFile, positions)
	}
	return err
}

func (s *tableSearch) apply(ctx context.Context, open reading, r *round) error {
	file := open.file
	if !r.isReachedBy(file) {
		return nil
	}
	if file.entry.Content == iceberg.EqualityDeletes {
		return open.eachKey(ctx, s.index.keySetOf(file.entry), func(key []byte) { r.hideKey(file, key) })
	}
	byPath, err := open.open.DeletedPositions(ctx)
	for path, positions := range byPath {
		if err == nil {
			r.hidePositions(file, path, positions)
		}
	}
	return err
}
