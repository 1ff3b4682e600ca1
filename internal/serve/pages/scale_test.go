package pages_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/stack"
	"bergfs/internal/testing/testserve"
	"bergfs/internal/testing/testtable"
)

// largestPage is in bytes.
const largestPage = 300 << 10

func TestANamespaceOfTenThousandTablesLoadsOneScreen(t *testing.T) {
	warehouse, table := newTable(t, testtable.Options{})
	table.Append(row(1, "a"))
	for i := range 9999 {
		require.NoError(t, os.Symlink("orders", filepath.Join(warehouse, "shop", fmt.Sprintf("t%04d", i))))
	}
	s := openSite(t, warehouse, testserve.Options{Edit: func(config *stack.Config) { config.Refresh = time.Hour }}, endless)

	page := s.get("/browse/shop")
	assert.Contains(t, page.text(".pager"), "1–100 of 10,000")
	assert.Len(t, page.all(".entries .rows"), 16)
	assert.LessOrEqual(t, s.Tree.Counter("metadata-files-read"), int64(16))
	assert.Zero(t, s.Tree.Counter("files-decoded"))
	assert.Equal(t, "1 row", s.get(page.attributes(".part", "data-source")[0]).text(".rows"))
	assert.Equal(t, "t9998", page.follow(".turns a:last-child").text("li:last-child .name"))
}

// withLongHistory puts 9,999 snapshots before a table's only one.
func withLongHistory(metadata map[string]any) {
	last := metadata["snapshots"].([]map[string]any)[0]
	var snapshots, log []map[string]any
	for id := int64(1); id <= 10_000; id++ {
		snapshot := maps.Clone(last)
		if id < 10_000 {
			snapshot["snapshot-id"] = id
		}
		if id > 1 {
			snapshot["parent-snapshot-id"] = id - 1
		}
		snapshot["timestamp-ms"] = last["timestamp-ms"].(int64) - (10_000-id)*60_000
		snapshots = append(snapshots, snapshot)
		log = append(log, map[string]any{"timestamp-ms": snapshot["timestamp-ms"], "snapshot-id": snapshot["snapshot-id"]})
	}
	metadata["snapshots"] = snapshots
	metadata["snapshot-log"] = log
	metadata["metadata-log"] = []any{}
}

func TestTenThousandSnapshotsAreDrawnFromTheMetadataFile(t *testing.T) {
	warehouse, table := newTable(t, testtable.Options{})
	table.EditMetadata = withLongHistory
	current := table.Append(row(1, "a"))
	s := publicSite(t, warehouse)

	page := s.get(tableURL)
	assert.Less(t, len(page.body), largestPage)
	assert.Len(t, page.all(".history .commit"), 30)
	points := page.attributes(".point", "href")
	assert.InDelta(t, 200, len(points), 2)
	assert.Equal(t, tableURL+"/rows/"+current.Name(), points[len(points)-1])
	assert.Len(t, page.all(".part-storage[data-source]"), 1, "storage waits until it is on screen")
	assert.Equal(t, "1", page.follow(".part-history .turns a:last-child").text(".history li:last-child .id"))
	assert.Less(t, len(s.get(rowsURL).body), largestPage)
	assert.LessOrEqual(t, s.Tree.Counter("manifest-lists-read"), int64(1))
}

func TestAThousandColumnsComeAPageAtATime(t *testing.T) {
	columns := testtable.Columns("id long")
	before := testtable.Row{"id": int64(1)}
	for i := 1; i < 1000; i++ {
		name := fmt.Sprint("column_", i)
		columns = append(columns, testtable.Column{Name: name, Type: "long"})
		before[name] = int64(i)
	}
	warehouse, table := newTable(t, testtable.Options{Columns: columns})
	table.Append(before)
	after := maps.Clone(before)
	after["column_987"] = int64(-1)
	update(table, nil, after)
	s := publicSite(t, warehouse)

	page := s.get(rowsURL)
	assert.Less(t, len(page.body), largestPage)
	assert.Len(t, page.all(".sheet td"), 40)
	last := page.follow("nav[aria-label=Columns] a:last-child")
	assert.Equal(t, "999", last.text(".sheet td:last-child"))
	assert.NotEmpty(t, last.all(".margin a[href]"), "the key is read, though it is not shown")
	assert.Equal(t, []string{"1", "987 -1", "1"}, s.get(diffURL + "main").texts(".sheet td")[:3])
	assert.Len(t, s.get(tableURL).all(".plain tr"), 50)
}

func TestABillionRowsArePassedOverUnread(t *testing.T) {
	const billion = 1_000_000_000
	warehouse, table := newTable(t, testtable.Options{})
	// The file in the middle only claims its size, so reading it would fail.
	table.EditEntry = func(_, file map[string]any) {
		if filepath.Base(file["file_path"].(string)) == "2.parquet" {
			file["record_count"] = int64(billion - 100)
			file["file_size_in_bytes"] = int64(20 * billion)
		}
	}
	table.Commit(testtable.Change{Add: []testtable.Data{
		{Name: "1.parquet", Rows: numbered(0, 100)},
		{Name: "2.parquet", Rows: numbered(100, 101)},
		{Name: "3.parquet", Rows: numbered(200, 260)},
	}})
	s := publicSite(t, warehouse)

	assert.Equal(t, "1,000,000,060 rows", s.get("/browse/shop").text(".entries .rows"))
	page := s.get(rowsURL)
	assert.Equal(t, spelled(numbered(0, 50)), page.cells())
	last := page.follow(".part-count a")
	assert.Equal(t, spelled(numbered(250, 260)), last.cells())
	assert.Equal(t, "1,000,000,051", last.texts("tbody .margin")[0])
	assert.Equal(t, int64(2), s.Tree.Counter("files-decoded"))

	assert.Contains(t, s.get(rowsURL+"?where=name+like+'%251'&part=count").text("body"), "At most 1,000,000,060 rows")
	assert.Contains(t, s.get(diffURL+"main").text(".empty"), "Compare anyway")
	assert.Equal(t, int64(2), s.Tree.Counter("files-decoded"))
}
