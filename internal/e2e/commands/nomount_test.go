package commands

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
)

func TestLsShowsTheMountsTree(t *testing.T) {
	t.Parallel()
	warehouse := e2e.CopyTables(t, "shop/orders", "a/b/table", "history/empty", "partitions/awkward", "py/refs")
	m := e2e.Mount(t, warehouse)
	for _, dir := range []string{".", "shop/orders/rows/main", "shop/orders/diff/main~2..main", "shop/orders/at/2026-03-05"} {
		assert.ElementsMatch(t, e2e.Lines(e2e.Shell(t, m.Path(dir), `find . -mindepth 1 -printf '%P\n'`)),
			e2e.Lines(succeeds(t, e2e.Run(t, "ls", "-Ra", warehouse, dir))), dir)
	}
	assert.Equal(t, e2e.Shell(t, m.Dir, "LC_ALL=C ls"), succeeds(t, e2e.Run(t, "ls", warehouse)))
}

func TestLongLsShowsTheMountsAttributes(t *testing.T) {
	t.Parallel()
	m := e2e.Mount(t, e2e.Warehouse)
	want := e2e.Shell(t, m.Path("shop/orders"), `TZ=UTC find . -type f -printf '- %s %TY-%Tm-%TdT%TH:%TM:%.2TSZ %P\n' `+
		`-o -type l -printf 'l - %TY-%Tm-%TdT%TH:%TM:%.2TSZ %P -> %l\n'`)
	var got []string
	for _, line := range e2e.Lines(succeeds(t, e2e.Run(t, "ls", "-lR", e2e.Warehouse, "shop/orders"))) {
		if line[0] != 'd' {
			got = append(got, strings.Join(strings.Fields(line), " "))
		}
	}
	assert.ElementsMatch(t, e2e.Lines(want), got)
}

func TestCatGivesTheMountsBytes(t *testing.T) {
	t.Parallel()
	m := e2e.Mount(t, e2e.Warehouse)
	paths := e2e.Lines(e2e.Shell(t, m.Dir, `find README.txt shop/orders/{,rows/main/,diff/main~4..main/} v3/vectors -type f`))
	paths = append(paths, "/shop/orders/at/2026-03-05/snapshot.json", "./shop//orders/current/../../log.txt",
		"shop/orders/rows/@2026-03-05/where/quantity>1/all.jsonl")
	all := succeeds(t, e2e.Run(t, append([]string{"cat", e2e.Warehouse}, paths...)...))
	for _, path := range paths {
		var found bool
		all, found = strings.CutPrefix(all, m.Read(path))
		require.True(t, found, path)
	}
	assert.Empty(t, all)
}

func TestLsAndCatOfOneTable(t *testing.T) {
	t.Parallel()
	table, want := e2e.Warehouse+"/shop/orders", e2e.AnswerFor(t, "shop/orders")
	for _, source := range []string{".", table + "/", "file://" + table, want.Metadata} {
		assert.Equal(t, "audit\nbefore-coupons\nmain\n", succeeds(t, e2e.Exec(t, table, e2e.Program, "ls", source, "refs")))
		rows := succeeds(t, e2e.Exec(t, table, e2e.Program, "cat", source, "rows/current/all.jsonl"))
		assert.Equal(t, e2e.BagOf(t, want.CurrentRows), e2e.BagOf(t, e2e.Lines(rows)))
	}
}

func TestLsAndCatFailAloud(t *testing.T) {
	t.Parallel()
	for path, cause := range map[string]string{
		"shop/nothing":                       "no such file",
		"shop/orders/log.txt/more":           "not a directory",
		"shop/orders/at/03-04-2026":          "is not a time",
		"shop/orders/at/2020-01-01":          "2026-03-02T09:00:00.000Z",
		"shop/orders/rows/mian":              "unknown revision",
		"shop/orders/rows/main/where/none=1": "none",
	} {
		for _, command := range []string{"ls", "cat"} {
			refused(t, e2e.Run(t, command, e2e.Warehouse, path), failed, path, cause)
		}
	}
	refused(t, e2e.Run(t, "cat", e2e.Warehouse, "shop"), failed, "directory", "bergfs ls")

	// As cat does, it goes on to the next file.
	result := e2e.Run(t, "cat", e2e.Warehouse, "nothing", "README.txt")
	assert.Equal(t, failed, result.Status)
	assert.Equal(t, succeeds(t, e2e.Run(t, "cat", e2e.Warehouse, "README.txt")), result.Stdout)
}

func TestLsGoesOnPastABrokenTable(t *testing.T) {
	t.Parallel()
	warehouse := e2e.CopyTables(t, "shop/customers", "shop/orders")
	broken := warehouse + "/shop/customers/" + e2e.AnswerFor(t, "shop/customers").Metadata
	require.NoError(t, os.Truncate(broken, 100))
	result := e2e.Run(t, "ls", "-R", warehouse, "shop")
	assert.Equal(t, failed, result.Status)
	assert.Contains(t, result.Stderr, broken)
	assert.Contains(t, result.Stdout, "orders/refs/main\n")
}

func TestOutputThatCannotBeWritten(t *testing.T) {
	t.Parallel()
	for _, call := range []string{"ls . shop", "cat . README.txt", "cat . shop/orders/rows/main/all.csv"} {
		refused(t, e2e.Exec(t, e2e.Warehouse, "bash", "-c", "bergfs "+call+" >/dev/full"), failed, "no space left")
	}
	// A reader that has had enough is no cause for a message.
	assert.Equal(t, "README.txt\n", e2e.Shell(t, e2e.Warehouse, "set +o pipefail; bergfs ls -R . | head -n 1"))
}
