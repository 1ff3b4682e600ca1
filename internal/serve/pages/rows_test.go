package pages_test

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/render"
	"bergfs/internal/testing/testtable"
)

const (
	tableURL = "/browse/shop/orders"
	rowsURL  = tableURL + "/rows/main"
)

func row(id int, name any) testtable.Row { return testtable.Row{"id": int64(id), "name": name} }

// numbered returns the rows from one id to before another.
func numbered(from, to int) []testtable.Row {
	var rows []testtable.Row
	for id := from; id < to; id++ {
		rows = append(rows, row(id, fmt.Sprint("n", id)))
	}
	return rows
}

func spelled(rows []testtable.Row) []string {
	var texts []string
	for _, row := range rows {
		texts = append(texts, fmt.Sprintf("%v|%v", row["id"], row["name"]))
	}
	return texts
}

// update commits new names for some rows.
func update(table *testtable.Table, summary map[string]string, rows ...testtable.Row) *testtable.Snapshot {
	keys := testtable.Keys{Columns: []string{"id"}, Rows: rows, Global: true}
	return table.Commit(testtable.Change{DeleteKeys: keys, Add: []testtable.Data{{Rows: rows}}, Summary: summary})
}

// everyPage returns the cells of a page and of all that follow it.
func everyPage(a *answer) []string {
	const next = "nav[aria-label=Pages] a[rel=next]"
	cells := a.cells()
	for len(a.all(next)) > 0 {
		a = a.follow(next)
		cells = append(cells, a.cells()...)
	}
	return cells
}

func TestPagesOfRowsHaveEachRowOnce(t *testing.T) {
	warehouse, table := newTable(t, testtable.Options{})
	table.Commit(testtable.Change{Add: []testtable.Data{{Rows: numbered(0, 130), GroupRows: 40}, {Rows: numbered(130, 150)}, {Rows: numbered(150, 290)}}})
	plain := table.Current()
	byPosition := table.Commit(testtable.Change{Delete: func(r testtable.Row) bool { return r["id"].(int64)%7 == 0 }})
	byKey := update(table, nil, row(3, "x"), row(200, "y"))
	s := publicSite(t, warehouse)

	for _, snapshot := range []*testtable.Snapshot{plain, byPosition, byKey} {
		first := s.get(tableURL + "/rows/" + snapshot.Name())
		assert.ElementsMatch(t, spelled(snapshot.Rows()), everyPage(first))
		assert.Equal(t, fmt.Sprint(len(snapshot.Rows()), " rows"), first.text(".part-count h2"))
	}
	last := s.get(tableURL + "/rows/" + plain.Name() + "?order=id+desc").follow(".part-count a")
	assert.Equal(t, "0|n0", last.cells()[39])
	assert.Contains(t, s.get(rowsURL+"?page=99").text(".empty"), "past the last row")
}

func TestACommitDoesNotFallBetweenTwoPages(t *testing.T) {
	warehouse, table := newTable(t, testtable.Options{})
	table.Append(numbered(0, 60)...)
	first := publicSite(t, warehouse).get(rowsURL)
	table.Commit(testtable.Change{Remove: testtable.All})
	assert.Equal(t, spelled(numbered(0, 60)), everyPage(first))
}

func TestFilterColumnsAndOrderAreOneQuery(t *testing.T) {
	warehouse, table := newTable(t, testtable.Options{})
	table.Append(row(1, "a/b"), row(2, "50%41"), row(3, nil), row(4, "a/b"), row(5, ""))
	s := publicSite(t, warehouse)

	assert.Equal(t, []string{"1|a/b", "2|50%41", "3|null", "4|a/b", "5|"}, s.get(rowsURL).cells())
	assert.Equal(t, []string{"null"}, s.get(rowsURL).texts(".sheet .null"))
	query := url.Values{"where": {"name in ('a/b', '50%41')"}, "column": {"id"}}
	page := s.get(rowsURL + "?" + query.Encode()).follow("thead a[href]").follow("thead [aria-sort=ascending] a")
	assert.Equal(t, []string{"4", "2", "1"}, page.cells())
	assert.Equal(t, "id\n4\n2\n1\n", page.follow(".same a").body)
	assert.Equal(t, "id\n4\n2\n1\n", s.Tree.Read(page.text(".same a")))
	assert.Equal(t, []string{"1", "2", "4"}, page.follow("thead [aria-sort=descending] a").cells())
	assert.Contains(t, s.get(rowsURL+"?where=id>9").text(".empty"), "No row matches")

	// Steps in the path are a page too.
	assert.Equal(t, []string{"4|4"}, s.get(rowsURL+"/select/id,id%20as%20again/limit/1?where=id>3").cells())
}

func TestThePickerLeadsToAVersionAndKeepsTheQuery(t *testing.T) {
	warehouse, table := newTable(t, testtable.Options{})
	first := table.Append(row(1, "a"), row(2, "b"))
	table.Tag("v/1", first)
	var inside *testtable.Snapshot
	table.Transaction(func() {
		inside = table.Commit(testtable.Change{Remove: testtable.All})
		table.Commit(testtable.Change{Add: []testtable.Data{{Rows: numbered(2, 3)}}, Time: inside.Time.Add(time.Millisecond)})
	})
	s := publicSite(t, warehouse)

	for _, picked := range []string{"rev=v/1", "rev=" + first.Name(), "at=" + first.Time.Format("2006-01-02T15:04")} {
		page := s.get(rowsURL + "?where=id>1&" + picked)
		assert.Equal(t, tableURL+"/rows/"+first.Name(), page.path)
		assert.Equal(t, []string{"2|b"}, page.cells())
	}
	older := s.get(rowsURL).follow(`[data-key="["]`)
	assert.Equal(t, tableURL+"/rows/"+first.Name(), older.path, "no reader saw the state between")
	assert.Equal(t, []string{"2|n2"}, older.follow(`[data-key="]"]`).cells())
	assert.Contains(t, s.get(tableURL+"/rows/"+inside.Name()).text(".notice"), "inside a transaction")
}

func TestBlameNamesTheCommitAndMarksItsCells(t *testing.T) {
	warehouse, table := newTable(t, testtable.Options{})
	first := table.Append(row(1, "a"), row(2, "b"))
	second := update(table, map[string]string{"user": "ann"}, row(2, "c"))
	table.Commit(testtable.Change{Compact: testtable.All})

	page := publicSite(t, warehouse).get(rowsURL + "?blame=1&order=id&column=name")
	assert.Equal(t, []string{first.Name(), second.Name()}, page.texts(".blame .id"))
	assert.Contains(t, page.texts(".blame")[1], "ann")
	assert.Equal(t, []string{"c"}, page.texts("mark"))
	assert.Equal(t, []string{"2|b c"}, page.follow("tr:nth-child(2) .blame a").cells())
}

func TestEveryFormatCanBeDownloaded(t *testing.T) {
	warehouse, table := newTable(t, testtable.Options{})
	table.Append(row(1, "a"), row(2, "b"))
	s := publicSite(t, warehouse)
	page := s.get(rowsURL + "?where=id=2")

	assert.ElementsMatch(t, render.Formats(), append(page.texts(".downloads a code"), "fixed"))
	for _, address := range page.attributes(".downloads a", "href") {
		assert.NotEmpty(t, s.get(address).body)
	}
	assert.Equal(t, "  2b \n", s.get(rowsURL+"?where=id=2&format=fixed&options=widths=3:2").body)
	assert.Equal(t, "2/b\n", s.get(rowsURL+"?where=id=2&format=csv&options=delimiter=/,header=false").body)
}

func TestBadInputGetsItsCauseAndKeepsTheForm(t *testing.T) {
	warehouse, table := newTable(t, testtable.Options{Columns: testtable.Columns("name string", "id long")})
	table.Append(row(1, "a"))
	s := publicSite(t, warehouse)

	for _, c := range []struct {
		query, phrase string
		status        int
	}{
		{query: "where=namez='a'", phrase: "namez", status: http.StatusBadRequest},
		{query: "where=..", phrase: "write a condition", status: http.StatusBadRequest},
		{query: "where=" + strings.Repeat("x", 5000), phrase: "4096 bytes", status: http.StatusBadRequest},
		{query: "order=id+up", phrase: "no direction", status: http.StatusBadRequest},
		{query: "column=gone", phrase: "gone", status: http.StatusBadRequest},
		{query: "blame=1", phrase: "needs a key", status: http.StatusBadRequest},
		{query: "page=0", phrase: "from 1 on", status: http.StatusBadRequest},
		{query: "page=9223372036854775807", phrase: "from 1 on", status: http.StatusBadRequest},
		{query: "format=csv&options=heder=no", phrase: "header", status: http.StatusBadRequest},
		{query: "at=2001-01-01T00:00", phrase: "before the snapshot log", status: http.StatusNotFound},
		{query: "rev=nope", phrase: "nope", status: http.StatusNotFound},
		{query: "rev=..", phrase: "give a snapshot id", status: http.StatusNotFound},
	} {
		page := s.try(rowsURL + "?" + c.query)
		assert.Equal(t, c.status, page.status, c.query)
		assert.Contains(t, page.text("main .problem"), c.phrase)
		assert.NotEmpty(t, page.text("main .remedy"), c.query)
		assert.NotEmpty(t, page.all("input[name=where]"), c.query)
	}
	for _, address := range []string{"/nothing", "/browse/shop/gone", "/browsex", "/assets/gone.css", tableURL + "?part=gone"} {
		page := s.try(address)
		assert.Equal(t, http.StatusNotFound, page.status, address)
		assert.NotEmpty(t, page.problems(), address)
	}
}

func TestDamageIsNeverAShorterSheetOrAMiss(t *testing.T) {
	warehouse, table := newTable(t, testtable.Options{})
	table.Append(row(1, "a"))
	lost := table.Append(row(2, "b")).Data[1]
	require.NoError(t, os.Remove(lost.Path))
	s := publicSite(t, warehouse)

	for _, address := range []string{rowsURL, rowsURL + "?part=sheet", tableURL + "/diff/empty..main"} {
		page := s.try(address)
		assert.Equal(t, http.StatusInternalServerError, page.status, address)
		assert.Empty(t, page.cells(), address)
		assert.Contains(t, strings.Join(page.problems(), ""), ".parquet", address)
	}

	require.NoError(t, os.WriteFile(table.MetadataPath, []byte(`{"format-version": 9}`), 0o644))
	list := publicSite(t, warehouse).try("/browse/shop")
	assert.Equal(t, []string{"orders"}, list.texts(".name"))
	assert.Len(t, list.problems(), 1)
}
