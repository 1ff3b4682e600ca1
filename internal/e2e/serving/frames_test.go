//go:build servers

package serving

import (
	"encoding/json"
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	"bergfs/internal/testing/testcorpus"
	"bergfs/internal/testing/testserve"
	"bergfs/internal/testing/testserver"
)

// frame is what one library made of one view.
type frame struct {
	IDs   []int64
	Error string
}

// frames reads views with every library of frames.py.
func (s *server) frames(t *testing.T, views ...string) (byViewAndLibrary map[string]map[string]frame) {
	require.NoError(t, json.Unmarshal([]byte(s.runPython(t, "frames.py", views...)), &byViewAndLibrary))
	require.Len(t, byViewAndLibrary, len(views))
	return byViewAndLibrary
}

// orderIDs returns those of the rows whose id is past some number.
func orderIDs(t *testing.T, rows []json.RawMessage, past int64) (ids []int64) {
	for _, text := range rows {
		var row struct {
			ID int64 `json:"order_id"`
		}
		require.NoError(t, json.Unmarshal(text, &row))
		if row.ID > past {
			ids = append(ids, row.ID)
		}
	}
	require.NotEmpty(t, ids)
	return ids
}

func TestLibrariesReadTrueRowsOfAnyVersion(t *testing.T) {
	t.Parallel()
	const rows = "shop/orders/rows/"
	answer := testcorpus.AnswerFor(t, testcorpus.Orders)
	repaired := answer.Snapshots[testcorpus.Repair].Rows
	want := map[string][]int64{
		rows + "current":                                      orderIDs(t, answer.CurrentRows, 0),
		rows + "@2026-03-05T17:00:00":                         orderIDs(t, answer.Snapshots[testcorpus.Deletion].Rows, 0),
		rows + "main~1/where/order_id>1020 and status!='a+b'": orderIDs(t, repaired, 1020),
	}
	for id, snapshot := range answer.Snapshots {
		want[rows+id] = orderIDs(t, snapshot.Rows, 0)
	}
	for view, frames := range serveAll(t, e2e.Warehouse).frames(t, slices.Collect(maps.Keys(want))...) {
		require.NotEmpty(t, frames)
		for library, got := range frames {
			assert.ElementsMatch(t, want[view], got.IDs, "%s of %s: %s", library, view, got.Error)
		}
	}
}

func TestPyArrowsRangesAreOfOneCommit(t *testing.T) {
	t.Parallel()
	table := testcorpus.CopyOf(t, testcorpus.Orders)
	s := serveAll(t, table.Warehouse, "--refresh", "0s")
	const key = "shop/orders/rows/current/all.jsonl"
	committed := table.Commit(func(metadata testcorpus.Object) {
		metadata["current-snapshot-id"] = json.Number(testcorpus.Load4)
		metadata["refs"] = testcorpus.Object{"main": testcorpus.Object{"snapshot-id": json.Number(testcorpus.Load4), "type": "branch"}}
	})
	require.NoError(t, os.Rename(committed, s.path("staged")))

	during := s.runPython(t, "commit.py", key, s.path("staged"), committed)
	assert.Equal(t, e2e.BagOf(t, table.Answer.CurrentRows), e2e.BagOf(t, e2e.Lines(during)))
	after := s.runPython(t, "commit.py", key, committed, committed)
	assert.Equal(t, e2e.BagOf(t, table.Answer.Snapshots[testcorpus.Load4].Rows), e2e.BagOf(t, e2e.Lines(after)))
}

// Spark reads S3 with this SDK, which signs its User-Agent and takes ETags for MD5 sums.
func TestJavasSDKReadsTrueRows(t *testing.T) {
	t.Parallel()
	s := serveAll(t, e2e.Warehouse)
	source := string(e2e.Read(t, e2e.Root("internal/e2e/serving/testdata/ReadParts.java")))
	rows := testserver.Java(t, source, s.url("s3"), user, testserve.S3Secret, "shop/orders/rows/main~1/where/order_id>0/jsonl/")
	want := testcorpus.AnswerFor(t, testcorpus.Orders).Snapshots[testcorpus.Repair].Rows
	assert.Equal(t, e2e.BagOf(t, want), e2e.BagOf(t, e2e.Lines(rows)))
}
