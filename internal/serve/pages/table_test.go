package pages_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/testing/testcorpus"
	"bergfs/internal/testing/testserve"
	"bergfs/internal/testing/testtable"
)

func TestATableShowsItsCommitsAndItsChart(t *testing.T) {
	warehouse, table := newTable(t, testtable.Options{})
	first := table.Commit(testtable.Change{Add: []testtable.Data{{Rows: numbered(0, 3)}}, ID: 9223372036854775807})
	table.Tag("first", first)
	table.AddColumn(testtable.Column{Name: "price", Type: "double"})
	var inside, last *testtable.Snapshot
	table.Transaction(func() {
		inside = table.Commit(testtable.Change{Remove: testtable.All})
		last = table.Commit(testtable.Change{
			Add:     []testtable.Data{{Rows: numbered(0, 5)}},
			Time:    inside.Time.Add(time.Millisecond),
			Summary: map[string]string{"engine-name": "spark", "user": "ann", "dag_id": "nightly"},
		})
	})
	side := table.Commit(testtable.Change{Branch: "audit", Add: []testtable.Data{{Rows: numbered(7, 8)}}})
	s := publicSite(t, warehouse)
	page := s.get(tableURL)

	assert.Equal(t, []string{side.Name(), last.Name(), inside.Name(), "9223372036854775807"}, page.texts(".history .id"))
	assert.Equal(t, []string{"lane-1", "lane-0", "lane-0", "lane-0"}, page.attributes(".history circle", "class"))
	assert.Equal(t, []string{last.Name(), inside.Name()}, page.texts(".bracket .id"))
	assert.Equal(t, "ann spark dag_id=nightly", page.text(".bracket.top .who"))
	assert.Equal(t, []string{"branch audit", "branch main"}, page.texts(".history .chip.branch"))
	assert.Equal(t, "tag first", page.text(".history .chip.tag"))
	assert.Contains(t, page.text(".history .change"), "added price")
	assert.Equal(t, diffURL+first.Name()+".."+last.Name(), page.follow(".bracket.top .what a").path)

	require.Len(t, page.all(".point"), 2, "only versions that readers saw on main are drawn")
	assert.Contains(t, page.texts(".point title")[1], "5 rows")
	assert.Equal(t, spelled(first.Rows()), page.follow(".point").cells())
	assert.Equal(t, "5", page.texts(".totals dd")[0])
	assert.Contains(t, page.text(".storage"), "Kept by branches and tags")
	assert.Equal(t, "curl -fL "+s.url+"/files/shop/orders/log.txt", page.texts(".same code")[1])
}

func TestANamespaceGivesTrueCounts(t *testing.T) {
	warehouse, table := newTable(t, testtable.Options{})
	table.Append(numbered(0, 1200)...)
	last := update(table, map[string]string{"total-records": "7"}, row(1, "x"))
	testtable.New(t, warehouse+"/shop/new", testtable.Options{})
	s := publicSite(t, warehouse)

	page := s.get("/").follow(".name")
	assert.Equal(t, []string{"new", "orders"}, page.texts(".name"))
	assert.Equal(t, []string{"0 rows", "1,200 rows"}, page.texts(".entries .rows"))
	assert.Equal(t, last.Time.Format(time.DateTime), page.text(".last time"))
	assert.Equal(t, []string{"orders"}, s.get("/browse/shop?find=RDE").texts(".name"))
	assert.Contains(t, s.get("/browse/shop?find=zz").text(".empty"), "No name has")
	assert.Contains(t, page.follow(".name").text(".empty"), "No commits yet")
}

func TestAnOutageIsNeverAMissOrAnEmptyList(t *testing.T) {
	t.Parallel() // It mostly waits between retries.
	var isDown atomic.Bool
	catalog := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !isDown.Load() {
			fmt.Fprint(w, `{"defaults": {}, "overrides": {}, "namespaces": []}`)
			return
		}
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	defer catalog.Close()
	s := publicSite(t, catalog.URL)
	isDown.Store(true)

	for _, address := range []string{"/", rowsURL, tableURL + "?part=facts"} {
		page := s.try(address)
		assert.Equal(t, http.StatusServiceUnavailable, page.status, address)
		assert.Contains(t, strings.Join(page.problems(), ""), "Try again", address)
		assert.Empty(t, page.all(".empty"), address)
	}
}

func TestOneTableIsTheTopPage(t *testing.T) {
	_, table := newTable(t, testtable.Options{})
	table.Append(row(1, "a"))
	assert.Equal(t, []string{"1|a"}, publicSite(t, table.Dir).get("/").follow(".tabs a:nth-child(2)").cells())
}

func TestAPartThatIsNotReadyCanBeFetchedOrWaitedFor(t *testing.T) {
	warehouse, table := newTable(t, testtable.Options{})
	table.Append(row(1, "a"))
	s := openSite(t, warehouse, testserve.Options{}, 0)

	page := s.get(rowsURL)
	assert.Empty(t, page.cells())
	assert.Zero(t, s.Tree.Counter("files-decoded"))
	assert.Equal(t, []string{"1|a"}, s.get(page.attributes(".part-sheet[aria-busy]", "data-source")[0]).cells())
	assert.Contains(t, page.text("noscript"), "?wait=1")
	assert.Equal(t, []string{"1|a"}, s.get(rowsURL+"?wait=1").cells())
	assert.Empty(t, s.Tree.Warnings())
}

func TestEveryTableOfTheCorpusHasItsPages(t *testing.T) {
	s := publicSite(t, testcorpus.Warehouse)
	for _, dir := range testcorpus.Tables(t) {
		want := testcorpus.AnswerFor(t, dir)
		page := s.get("/browse/" + dir)
		assert.Len(t, page.all(".history .commit"), min(len(want.Snapshots), 30), dir)
		rows := page.follow(".tabs a:nth-child(2)")
		assert.Len(t, rows.cells(), min(len(want.CurrentRows), 50), dir)
		assert.Equal(t, want.CurrentColumns[:min(len(want.CurrentColumns), 40)], rows.attributes(".choices input", "value")[:min(len(want.CurrentColumns), 40)], dir)
		if len(rows.all(".margin a[href]")) > 0 {
			assert.NotEmpty(t, rows.follow(".margin a").cells(), fmt.Sprint("a row's history in ", dir))
		}
		page.follow(".tabs a:nth-child(3)").follow(".card .tabs a:last-child")
	}
}
