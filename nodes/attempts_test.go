package nodes_test

import (
	"testing"

	"bergfs/internal/fault"
	"bergfs/internal/testing/testtable"
	"bergfs/internal/testing/testtree"
)

func TestOnlyAnAttemptExplainsItself(t *testing.T) {
	table := testtable.New(t, t.TempDir(), testtable.Options{Columns: testtable.Columns("id long", "Name string")})
	table.Append(testtable.Row{"id": 1})
	tree := testtree.Open(t, table.Dir)

	probes := []string{
		"source.json", "v1.metadata.json", "00000-0-a4c9.parquet", "desktop.ini", "Thumbs.db", "autorun.inf", ".hidden", "BDMV", "HEAD",
		"_SUCCESS", "_delta_log", "__init__.py", "$RECYCLE.BIN", "Makefile", "data", "metadata", "node_modules",
		"backup.7z", "*", "part-*", "{arch}", "Tom's copy (2).txt", "terms and conditions.pdf",
	}
	for _, dir := range []string{"at", "rows", "diff", "snapshots", "refs", "rows/main/where", "diff/main/where", "diff/main/by"} {
		for _, name := range probes {
			tree.Misses(dir, name)
		}
	}
	for _, path := range []string{"at/orders", "at/New Folder", "at/day=2026-03-01", "rows/main/where/orders", "rows/main/where/New Folder"} {
		tree.Misses(path)
	}

	for _, name := range []string{"03-04-2026", "2026-03", "@2026-03-05", "yesteday", "tomorrow", "last week", "March 5", "3M-ago"} {
		tree.Fails("at/"+name, fault.Invalid, name)
	}
	for _, name := range []string{"nme='x'", "idd>1", "nme", "id", "id is nul", "city in Lyon"} {
		tree.Fails("rows/main/where/"+name, fault.Invalid, "position")
	}
	for _, name := range []string{"nme", "Nme", "customer", "id,Other"} {
		tree.Fails("diff/main/by/"+name, fault.Invalid, "unknown column")
	}
	for _, path := range []string{"rows/master", "rows/Main", "rows/Current", "rows/2026-03-05", "rows/Yesterday", "diff/main..HEAD"} {
		tree.Fails(path, fault.NotFound, "unknown revision")
	}
}
