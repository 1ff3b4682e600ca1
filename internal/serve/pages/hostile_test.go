package pages_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"bergfs/internal/testing/testtable"
)

// markup breaks out of text, of either kind of attribute, and of a URL, if anything can.
const markup = `"'><img src=x onerror=alert(1)>&amp;#?{{.}}`

// hostileWarehouse has markup in each kind of name and value. Its one table has three rows
// after an insert and an update.
func hostileWarehouse(t *testing.T) string {
	const cell = `</td></template></svg><script>alert(1)</script>`
	warehouse := t.TempDir()
	table := testtable.New(t, filepath.Join(warehouse, "ns"+markup, "t"+markup), testtable.Options{
		Columns:    testtable.Columns("id string", "c"+markup+" string", "n long"),
		Partition:  []testtable.Partition{{Source: "id"}},
		Properties: map[string]string{markup: cell},
	})
	with := func(id, value string, n int64) testtable.Row {
		return testtable.Row{"id": id, "c" + markup: value, "n": n}
	}
	summary := map[string]string{"user": markup, "engine-name": cell, "operation": markup, markup: markup}
	rows := []testtable.Row{with(markup, cell, 1), with("javascript:alert(1)", "a\u202eb\x1b[2J\n", 2), with("=1+1", strings.Repeat("long ", 400), 9007199254740993)}
	table.Tag("g"+markup, table.Commit(testtable.Change{Add: []testtable.Data{{Rows: rows}}, Summary: summary}))
	table.AddColumn(testtable.List("d"+markup, "string"))
	table.Commit(testtable.Change{
		Delete:  func(r testtable.Row) bool { return r["id"] == markup },
		Add:     []testtable.Data{{Rows: []testtable.Row{with(markup, markup, 1)}}},
		Summary: summary,
	})
	return warehouse
}

func TestOtherPeoplesTextStaysText(t *testing.T) {
	shown := map[string]bool{}
	publicSite(t, hostileWarehouse(t)).crawl(60, func(address string, a *answer) {
		if !a.isPage {
			return
		}
		assert.Empty(t, a.all("[onerror], [style], img[src=x], body script, a[href^=javascript]"), address)
		assert.NotContains(t, a.text("body"), "\u202e", address)
		assert.NotContains(t, a.body, "ZgotmplZ", address)
		for _, selector := range []string{"h1", ".name", ".who", ".chip", ".plain", ".sheet th", ".sheet td", "ins", ".summary"} {
			shown[selector] = shown[selector] || strings.Contains(a.text(selector), markup)
		}
	})
	for selector, isShown := range shown {
		assert.True(t, isShown, selector)
	}
}
