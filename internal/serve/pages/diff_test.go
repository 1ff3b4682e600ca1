package pages_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"bergfs/internal/testing/testtable"
)

const diffURL = tableURL + "/diff/"

func TestADiffMarksTheChangedCells(t *testing.T) {
	long := strings.Repeat("é", 3000)
	warehouse, table := newTable(t, testtable.Options{})
	first := table.Append(row(1, "a"), row(2, nil), row(3, "c"), row(4, long+"x"), row(6, "same"))
	table.Commit(testtable.Change{Delete: func(r testtable.Row) bool { return r["id"] == int64(3) }})
	update(table, nil, row(1, "b"), row(2, ""), row(4, long+"y"), row(5, "e"), row(6, "same"))
	s := publicSite(t, warehouse)

	page := s.get(diffURL + first.Name() + "..main")
	assert.Equal(t, []string{"1 added", "3 changed", "1 removed"}, page.texts(".tally .badge"))
	assert.Equal(t, []string{"a", "null"}, page.texts("del")[:2])
	assert.Equal(t, []string{"b", ""}, page.texts("ins")[:2])
	assert.Len(t, page.all("td.changed"), 3, "values that differ only past the cut differ")
	assert.Contains(t, page.texts("ins")[2], "é… 5.9 KiB in all")
	assert.Equal(t, []string{"5", "e"}, page.texts("tr.added td"))
	assert.Equal(t, []string{"3", "c"}, page.texts("tr.removed td"))

	assert.Equal(t, []string{"5", "e"}, page.follow(".sides > a").texts("tr.removed td"))
	assert.Equal(t, []string{"4 added", "4 removed"}, s.get(diffURL+first.Name()+"..main?by=").texts(".tally .badge"))
	assert.Equal(t, diffURL+"empty.."+first.Name(), s.get(diffURL+"main?from=empty&to=main~2").path)
	assert.Contains(t, s.get(diffURL+"main..main").text(".empty"), "No row has changed")
}

func TestAnUpdateIsNotCutByAPage(t *testing.T) {
	warehouse, table := newTable(t, testtable.Options{})
	table.Append(numbered(1, 151)...)
	// The one insert puts an update across the end of each page.
	rows := []testtable.Row{row(0, "new")}
	want := []string{"0|new"}
	for id := 1; id < 151; id++ {
		rows = append(rows, row(id, "x"))
		want = append(want, fmt.Sprintf("%d|n%d x", id, id))
	}
	update(table, nil, rows...)
	s := publicSite(t, warehouse)
	assert.Equal(t, want, everyPage(s.get(diffURL+"main")))
	assert.Equal(t, want, everyPage(s.get(diffURL+"main?show=history")))
	assert.Equal(t, []string{"1 added", "150 changed"}, s.get(diffURL+"main?page=2").texts(".tally .badge"))
}

func TestAGuessedKeyThatIsNotUniqueStillShowsTheChanges(t *testing.T) {
	warehouse, table := newTable(t, testtable.Options{})
	table.Append(row(1, "a"), row(1, "b"))
	update(table, nil, row(1, "c"), row(1, "d"))
	assert.ElementsMatch(t, []string{"1|a", "1|b", "1|c", "1|d"}, publicSite(t, warehouse).get(diffURL+"main").cells())
}

func TestARowLeadsToItsWholeHistory(t *testing.T) {
	declare := func(metadata map[string]any) {
		metadata["schemas"].([]map[string]any)[0]["identifier-field-ids"] = []int{2, 3}
	}
	columns := testtable.Columns("note string", "it's, odd string", "not long")
	warehouse, table := newTable(t, testtable.Options{Columns: columns, Hooks: testtable.Hooks{EditMetadata: declare}})
	with := func(note string) testtable.Row {
		return testtable.Row{"note": note, "it's, odd": "o'k/%2F", "not": int64(9007199254740993)}
	}
	isIt := func(r testtable.Row) bool { return r["not"] != int64(9007199254740992) }
	first := table.Append(with("one"), testtable.Row{"note": "other", "it's, odd": "o'k/%2F", "not": int64(9007199254740992)})
	second := table.Commit(testtable.Change{Delete: isIt, Add: []testtable.Data{{Rows: []testtable.Row{with("two")}}}})
	table.Commit(testtable.Change{Compact: testtable.All})
	third := table.Commit(testtable.Change{Delete: isIt})

	page := publicSite(t, warehouse).get(tableURL + "/rows/" + first.Name()).follow(".margin a")
	assert.Equal(t, []string{first.Name(), second.Name(), third.Name()}, page.texts("tr.commit .id"))
	assert.Equal(t, []string{"added", "changed", "removed"}, page.attributes("tbody tr:not(.commit)", "class"))
	assert.Equal(t, "one two|o'k/%2F|9007199254740993", page.cells()[1])
}

func TestADiffShowsFilesAndSchema(t *testing.T) {
	warehouse, table := newTable(t, testtable.Options{})
	first := table.Append(row(1, "a"))
	table.AddColumn(testtable.Column{Name: "price", Type: "double"})
	second := table.Commit(testtable.Change{Remove: testtable.All, Add: []testtable.Data{{Rows: numbered(1, 4), Name: "new.parquet"}}})

	page := publicSite(t, warehouse).get(diffURL + first.Name() + "..main").follow(".card .tabs a:last-child")
	rows := page.texts(".summary tr")
	assert.Contains(t, rows[0], "added1 data file3 rows")
	assert.Contains(t, rows[1], "removed1 data file1 row")
	assert.Equal(t, "addedpricedouble", rows[2])
	assert.Equal(t, []string{second.Name()}, page.texts(".commits .id"))
	assert.Equal(t, []string{"new.parquet"}, page.follow(".summary tr a").texts(".name"))
}
