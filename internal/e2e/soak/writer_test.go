//go:build soak

package soak

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"bergfs/internal/testing/testtable"
)

const (
	commitPause   = 100 * time.Millisecond
	rowsPerCommit = 100
	// The table stays one size: a data file lasts for liveCommits, and a snapshot or a
	// metadata file for keptCommits.
	liveCommits, keptCommits = 8, 40
)

// writer commits to one table for ever.
type writer struct {
	*testtable.Table
	commits int

	mu sync.Mutex
	// kept loses a snapshot before its files go.
	kept []*testtable.Snapshot
}

func newWriter(t *testing.T, warehouse, name string) *writer {
	w := &writer{Table: testtable.New(t, filepath.Join(warehouse, name), testtable.Options{
		Hadoop: true, Columns: testtable.Columns("id long", "name string", "shard long"), Partition: []testtable.Partition{{Source: "shard"}},
		Hooks: testtable.Hooks{EditMetadata: func(metadata map[string]any) {
			log := metadata["metadata-log"].([]map[string]any)
			metadata["metadata-log"] = log[max(0, len(log)-liveCommits):]
		}},
	})}
	w.commit()
	return w
}

func (w *writer) run(ctx context.Context) {
	for ; ctx.Err() == nil; time.Sleep(commitPause) {
		w.commit()
	}
}

func (w *writer) commit() {
	w.commits++
	rows := make([]testtable.Row, rowsPerCommit)
	for i := range rows {
		rows[i] = testtable.Row{"id": w.commits*rowsPerCommit + i, "name": fmt.Sprint("name ", rand.Uint64()), "shard": i % 2}
	}
	change := testtable.Change{
		Add:              []testtable.Data{{Rows: rows}},
		Remove:           func(file *testtable.File) bool { return file.AddedBy.Sequence <= int64(w.commits-liveCommits) },
		RewriteManifests: true,
	}
	if w.commits%4 == 0 {
		change.Delete = func(row testtable.Row) bool { return row["id"].(int64)%97 == int64(w.commits%97) }
	}
	s := w.Commit(change)

	w.mu.Lock()
	w.kept = append(w.kept, s)
	expired := w.kept[:max(0, len(w.kept)-keptCommits)]
	w.kept = w.kept[len(expired):]
	w.mu.Unlock()
	w.Expire(expired...)

	// Committing and expiring each wrote a metadata file.
	files, _ := filepath.Glob(w.Dir + "/metadata/*.metadata.json") // the pattern is valid
	slices.SortFunc(files, func(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) })
	for _, path := range files[:max(0, len(files)-2*keptCommits)] {
		_ = os.Remove(path) // one that stays does no harm
	}
}

// recent returns a snapshot that will not expire soon.
func (w *writer) recent() *testtable.Snapshot {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.kept[len(w.kept)-1-rand.IntN(min(len(w.kept), liveCommits))]
}

func (w *writer) hasExpired(s *testtable.Snapshot) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return !slices.Contains(w.kept, s)
}
