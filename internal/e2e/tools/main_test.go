//go:build servers

// Package tools reads rows/ with the programs that docs/tools.md names, by the
// lines that it prints, each on a cold mount.
package tools

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	"bergfs/internal/testing/testtable"
)

func TestMain(m *testing.M) { e2e.Main(m) }

const (
	// printedView is the directory that the page's examples read.
	printedView = "/mnt/lake/shop/orders/rows/current"
	// withDeletes is the snapshot of shop/orders that has the most delete files.
	withDeletes = "1104418056286836657"
)

var codeBlock = regexp.MustCompile("(?s)```\\w+\n(.*?)```")

// printed returns the page's first example that holds some words.
func printed(t *testing.T, words string) string {
	t.Helper()
	for _, block := range codeBlock.FindAllStringSubmatch(string(e2e.Read(t, e2e.Root("docs/tools.md"))), -1) {
		if strings.Contains(block[1], words) {
			return block[1]
		}
	}
	require.FailNow(t, "docs/tools.md has no example with "+words)
	return ""
}

// view is a directory under rows/, and what a tool should find in two of its columns.
type view struct {
	dir     string
	columns []string
	want    []pair
}

// pair is a row's order_id, as text, and its coupon.
type pair [2]*string

// example returns one of the page's examples, pointed at the view.
func (v view) example(t *testing.T, words string) string {
	return strings.ReplaceAll(printed(t, words), printedView, v.dir)
}

func (v view) check(t *testing.T, found string) {
	t.Helper()
	var got []pair
	require.NoError(t, json.Unmarshal([]byte(found), &got), found)
	require.ElementsMatch(t, v.want, got)
}

// withoutNulls is the view as a tool sees it that cannot tell null from empty.
func (v view) withoutNulls() view {
	pairs := make([]pair, len(v.want))
	for i, p := range v.want {
		pairs[i] = pair{p[0], cmp.Or(p[1], new(""))}
	}
	v.want = pairs
	return v
}

// ordersView is a snapshot with deletes, and with files from before it had coupons.
func ordersView(t *testing.T) view {
	answer := e2e.AnswerFor(t, "shop/orders").Snapshots[withDeletes]
	v := view{dir: e2e.Mount(t, e2e.Warehouse).Path("shop/orders/rows", withDeletes), columns: answer.Columns}
	for _, text := range answer.Rows {
		var row struct {
			ID     json.Number `json:"order_id"`
			Coupon *string
		}
		require.NoError(t, json.Unmarshal(text, &row))
		v.want = append(v.want, pair{new(row.ID.String()), row.Coupon})
	}
	return v
}

func newOrders(t *testing.T) *testtable.Table {
	return testtable.New(t, t.TempDir(), testtable.Options{Columns: testtable.Columns("order_id long", "coupon string")})
}

func awkwardView(t *testing.T) view {
	table, v := newOrders(t), view{columns: []string{"order_id", "coupon"}}
	var rows []testtable.Row
	for id, text := range []string{"", "=1+1", "@SUM(A1)", "a,b", `say "hi"`, "two\nlines", "x\n\\.\ny", `\N`, "NA", "007", "  padded ", "冰山🧊", "_x0041_"} {
		rows, v.want = append(rows, testtable.Row{"order_id": id, "coupon": text}), append(v.want, pair{new(strconv.Itoa(id)), &text})
	}
	table.Append(rows...)
	table.Append(testtable.Row{"order_id": -1})
	v.dir, v.want = e2e.Mount(t, table.Dir).Path("rows/current"), append(v.want, pair{new("-1"), nil})
	return v
}

// eachView runs a test on the orders, and on text that trips readers up.
func eachView(t *testing.T, test func(*testing.T, view)) {
	t.Run("deletes", func(t *testing.T) { test(t, ordersView(t)) })
	t.Run("awkward text", func(t *testing.T) { test(t, awkwardView(t)) })
}

func installed(path string) string {
	return filepath.Join(cmp.Or(os.Getenv("BERGFS_TOOLS"), "/opt/bergfs-test"), path)
}
