package report_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/report"
	"bergfs/internal/testing/testcorpus"
	"bergfs/internal/testing/testhistory"
	"bergfs/internal/testing/testtable"
	"bergfs/internal/testing/testtree"
)

func storageOf(t *testing.T, tree *testtree.Tree) (*report.Storage, string) {
	t.Helper()
	table, err := tree.Resolver.Readable(t.Context(), nil)
	require.NoError(t, err)
	storage, err := report.StorageOf(t.Context(), table)
	require.NoError(t, err)
	var text bytes.Buffer
	require.NoError(t, storage.WriteText(&text))
	return storage, text.String()
}

// onDisk measures the files of some snapshots that still exist.
func onDisk(snapshots ...*testtable.Snapshot) (amount report.Amount) {
	paths := map[string]bool{}
	for _, snapshot := range snapshots {
		paths[snapshot.ListPath] = true
		for _, manifest := range snapshot.Manifests {
			paths[manifest.Path] = true
		}
		for _, file := range slices.Concat(snapshot.Data, snapshot.Deletes) {
			paths[file.Path] = true
		}
	}
	for path := range paths {
		if info, err := os.Stat(path); err == nil {
			amount.Files++
			amount.Bytes += info.Size()
		}
	}
	return amount
}

func difference(a, b report.Amount) report.Amount {
	return report.Amount{Files: a.Files - b.Files, Bytes: a.Bytes - b.Bytes}
}

func TestStorageForetellsWhatExpiryFrees(t *testing.T) {
	testhistory.EachSeed(t, 12, func(t *testing.T, seed int) {
		h := testhistory.New(t, seed, 20)
		h.Tag("old", testhistory.Pick(h, h.Snapshots...))
		all := slices.Clone(h.Snapshots)
		tree := testtree.Open(t, h.Dir)
		storage, _ := storageOf(t, tree)
		total := onDisk(all...)
		assert.Equal(t, total, storage.Total.Amount)
		assert.Equal(t, onDisk(h.Current()), storage.Live.Amount)
		assert.Equal(t, difference(total, storage.Live.Amount), storage.History.Amount)
		assert.EqualValues(t, len(all), tree.Counter("manifest-lists-read"))
		assert.Zero(t, tree.Counter("files-decoded"))
		checkDeletedRows(t, tree, h.Current(), storage.DeletedRows)
		checkPartitions(t, h.Current(), storage)

		var kept []*testtable.Snapshot
		for _, ref := range h.Refs {
			kept = append(kept, ref.Snapshot)
		}
		assert.Equal(t, difference(onDisk(kept...), storage.Live.Amount), storage.KeptByRefs.Amount)
		require.Len(t, storage.Expiry, len(all))
		for i, snapshot := range all {
			if !slices.Contains(kept, snapshot) {
				h.Expire(snapshot)
			}
			step := storage.Expiry[i]
			assert.Equal(t, snapshot.Name(), step.SnapshotID)
			assert.Equal(t, len(all)-len(h.Snapshots), step.Expires)
			assert.Equal(t, difference(total, onDisk(all...)), step.Frees)
		}
	})
}

func checkDeletedRows(t *testing.T, tree *testtree.Tree, current *testtable.Snapshot, got report.DeletedRows) {
	var stored int64
	for _, file := range current.Data {
		stored += file.Records
	}
	assert.Equal(t, stored, got.Stored)
	deleted := stored - int64(len(current.Rows()))
	if got.Exact {
		assert.Equal(t, deleted, got.Deleted)
	} else if got.EqualityKeys == 0 {
		assert.LessOrEqual(t, deleted, got.Deleted)
	}

	var served report.Storage
	require.NoError(t, json.Unmarshal([]byte(tree.Read("storage.json")), &served))
	assert.True(t, served.DeletedRows.Exact)
	assert.Equal(t, deleted, served.DeletedRows.Deleted)
	assert.InDelta(t, float64(deleted)/float64(max(stored, 1)), served.DeletedRows.Share, 1e-9)
}

// checkPartitions groups the data files, all of which are small.
func checkPartitions(t *testing.T, current *testtable.Snapshot, got *report.Storage) {
	bytesIn := map[string]int64{}
	var all report.Amount
	for _, file := range current.Data {
		bytesIn[fmt.Sprintf("%v %#v", file.Spec, file.Partition)] += file.Size
		all.Files++
		all.Bytes += file.Size
	}
	assert.Equal(t, all, got.Live.Data)
	assert.Equal(t, all, got.SmallFiles.Amount)
	assert.EqualValues(t, len(bytesIn), got.SmallFiles.AfterCompaction)
	require.Equal(t, len(bytesIn), got.Partitions.Count)
	sizes := slices.Sorted(maps.Values(bytesIn))
	skewed := 0
	for i, partition := range got.Partitions.Largest {
		size := sizes[len(sizes)-1-i]
		median := sizes[(len(sizes)-1)/2]
		assert.Equal(t, size, partition.Bytes)
		assert.Equal(t, median, got.Partitions.MedianBytes)
		assert.Equal(t, size >= 4*median, partition.Skewed)
		if partition.Skewed {
			skewed++
		}
	}
	assert.Equal(t, skewed, got.Partitions.Skewed)
}

func TestStorageEstimatesDeletedRowsThatCannotBeCounted(t *testing.T) {
	t.Parallel()
	table := testtable.New(t, t.TempDir(), testtable.Options{Properties: map[string]string{"write.target-file-size-bytes": "160"}})
	table.Append(testtable.Row{"id": 1}, testtable.Row{"id": 1}, testtable.Row{"id": 2})
	keys := testtable.Keys{Columns: []string{"id"}, Rows: []testtable.Row{{"id": 1}}, Global: true}
	deletes := table.Commit(testtable.Change{DeleteKeys: keys}).Deletes[0]
	testcorpus.HasLines(t, testtree.Open(t, table.Dir).Read("storage.txt"), "Small files: none under 10 B", "Deleted rows: 2 of 3 stored rows (66.7%)")
	require.NoError(t, os.Remove(deletes.Path))
	assert.Contains(t, testtree.Open(t, table.Dir).Read("storage.txt"), "those that 1 key of equality deletes hide")
}

func TestStorageNamesSkewSmallFilesAndDeletes(t *testing.T) {
	t.Parallel()
	table := testtable.New(t, t.TempDir(), testtable.Options{Version: 3, Partition: []testtable.Partition{{Source: "name"}}})
	table.Tag("first\x1b", table.Append(testtable.Row{"id": 0, "name": "a"}, testtable.Row{"id": 0, "name": "b"}))
	for id := range 6 {
		table.Append(testtable.Row{"id": id, "name": "hot"})
	}
	table.Commit(testtable.Change{Delete: func(r testtable.Row) bool { return r["id"].(int64) > 3 }, Using: testtable.Vectors})
	tree := testtree.Open(t, table.Dir)
	storage, text := storageOf(t, tree)
	assert.EqualValues(t, 1, storage.Live.Deletes.Files, "two vectors share a Puffin file")
	assert.EqualValues(t, len(table.Current().Manifests), tree.Counter("manifests-read"))
	testcorpus.HasLines(t, text, "live now", "only in history", `tag first\x1b`,
		"Small files: 8 of 8 data files, under 32 MiB. Compaction could make them 3.",
		"Deleted rows: 2 of 8 stored rows (25.0%)", "Partitions: 3…Skewed…: 1.", "data/name=hot…6 files",
		"expiring up to", table.Current().Name()+"…kept by main")
}

func TestStorageFailsWithoutAManifest(t *testing.T) {
	t.Parallel()
	table := testtable.New(t, t.TempDir(), testtable.Options{})
	path := table.Append(testtable.Row{"id": 1}).Manifests[0].Path
	require.NoError(t, os.Remove(path))
	loaded, err := testtree.Open(t, table.Dir).Resolver.Readable(t.Context(), nil)
	require.NoError(t, err)
	_, err = report.StorageOf(t.Context(), loaded)
	assert.ErrorContains(t, err, path)
}
