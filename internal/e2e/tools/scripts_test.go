//go:build servers

package tools

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	"bergfs/internal/testing/testtable"
)

func order(id int) testtable.Row { return testtable.Row{"order_id": id, "coupon": "c"} }

func TestRsyncCopiesOnlyWhatACommitChanged(t *testing.T) {
	t.Parallel()
	table, dir := newOrders(t), t.TempDir()
	for id := range 4 {
		table.Append(order(id), order(id+10))
	}
	// Each run has a cold mount of its own, as a job on another night would.
	sync := func() (copied, removed int) {
		v := view{dir: e2e.Mount(t, table.Dir).Path("rows/current")}
		changes := e2e.Shell(t, dir, strings.TrimSpace(v.example(t, "rsync"))+" --itemize-changes")
		return strings.Count(changes, ">f"), strings.Count(changes, "*deleting")
	}
	t.Cleanup(func() { e2e.Shell(t, dir, "chmod -R u+w .") })
	check := func(wantCopied, wantRemoved int, ids string) {
		t.Helper()
		copied, removed := sync()
		assert.Equal(t, []int{wantCopied, wantRemoved}, []int{copied, removed})
		assert.Equal(t, ids+"\n", e2e.Shell(t, dir, "tail -qn +2 orders/* | cut -d, -f1 | sort -n | paste -sd' '"))
	}
	check(4, 0, "0 1 2 3 10 11 12 13")
	check(0, 0, "0 1 2 3 10 11 12 13")
	table.Append(order(20))
	check(1, 0, "0 1 2 3 10 11 12 13 20")
	table.Commit(testtable.Change{Delete: func(row testtable.Row) bool { return row["order_id"] == int64(11) }})
	check(1, 1, "0 1 2 3 10 12 13 20")
}

func TestTheFilterExample(t *testing.T) {
	t.Parallel()
	const table = "shop/orders"
	want := 0
	for _, text := range e2e.AnswerFor(t, table).CurrentRows {
		if row := e2e.Parse(t, text).(map[string]any); row["ordered_at"].(string) >= "2026-03-06" && row["status"] == "paid" {
			want++
		}
	}
	require.NotZero(t, want)
	v := view{dir: e2e.Mount(t, e2e.Warehouse).Path(table, "rows/current")}
	assert.Len(t, e2e.Lines(e2e.Shell(t, "", v.example(t, "/where/"))), 1+want)
}

func TestTheNightlyJobPinsOneVersion(t *testing.T) {
	t.Parallel()
	table, dir := newOrders(t), t.TempDir()
	first := table.Append(order(1))
	m := e2e.Mount(t, table.Dir, "--refresh", "0")
	require.NoError(t, os.WriteFile(filepath.Join(dir, "export-table"), []byte(printed(t, "export-table")), 0o644))
	export := func() e2e.Result { return e2e.Exec(t, dir, "bash", "export-table", m.Dir, "exports") }
	latest := func() string { return e2e.Shell(t, dir, "readlink exports/latest; zcat exports/latest/all.csv.gz") }

	for range 2 {
		assert.Equal(t, e2e.Result{Stdout: first.Name() + "\n"}, export())
		assert.Equal(t, first.Name()+"\norder_id,coupon\n1,c\n", latest())
	}

	// A commit lands between the job's two reads: its cp publishes one.
	second := table.Append(order(2))
	table.Append(order(3))
	pending := filepath.Join(dir, "pending")
	require.NoError(t, os.Rename(table.MetadataPath, pending))
	e2e.Shell(t, dir, `cp() { command cp "$@"; mv '`+pending+`' '`+table.MetadataPath+`'; }; export -f cp; bash export-table '`+m.Dir+`' exports`)
	assert.Equal(t, second.Name()+"\norder_id,coupon\n1,c\n2,c\n", latest())
	assert.Equal(t, "order_id,coupon\n1,c\n2,c\n3,c\n", m.Read("rows/current/all.csv"))

	damaged := table.Append(order(4))
	require.NoError(t, os.Remove(damaged.Data[3].Path))
	assert.NotZero(t, export().Status)
	assert.Equal(t, second.Name()+"\norder_id,coupon\n1,c\n2,c\n", latest())
	assert.ElementsMatch(t, []string{first.Name(), second.Name(), "latest"}, e2e.List(t, filepath.Join(dir, "exports")))
}
