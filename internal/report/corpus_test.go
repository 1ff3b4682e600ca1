package report_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"bergfs/internal/testing/testcorpus"
	"bergfs/internal/testing/testtree"
)

func TestLogsOfTheCorpus(t *testing.T) {
	t.Parallel()
	tree := testtree.Open(t, testcorpus.Warehouse)
	testcorpus.HasLines(t, tree.Read(testcorpus.Orders, "log.txt"), "shop.orders has 9 snapshots",
		testcorpus.Audit+"…2026-03-10 09:00:01…append…+3 rows…branch audit",
		testcorpus.Compacted+"…replace…+44 -61 rows…current, branch main…trino",
		testcorpus.Deletion+"…overwrite…+3 deletes",
		testcorpus.Load2+"…+12 rows, +1 file…tag before-coupons",
		testcorpus.Load1+"…2026-03-02 09:00:00…append")
	testcorpus.HasLines(t, tree.Read("history/rollback/log.txt"),
		"4169969663942741381…current",
		"rollback…main to 4393536595792433105",
		"│ *…506089393389166229…rolled back",
		"│ *…7131733356474607381…rolled back",
		"├─╯", "4393536595792433105")
	testcorpus.HasLines(t, tree.Read("history/staged/log.txt"),
		"2259426495828021063…staged job-2",
		"4689219275385685469…current",
		"9182736420560298297…staged job-1, published as 4689219275385685469")
	testcorpus.HasLines(t, tree.Read("history/expired/log.txt"), "has 2 snapshots", "7078665613352893527…overwrite", "8220829178758134168…expired")
	testcorpus.HasLines(t, tree.Read("py/refs/log.txt"), "branch feature/new-rows", "branch dev, tag release/2026 Q1", "tag v1")
	testcorpus.HasLines(t, tree.Read("history/empty/log.txt"), "no snapshots")
	assert.NotRegexp(t, "staged|roll|expired", tree.Read(testcorpus.Orders, "log.txt"))
}

func TestLogNamesWritersAndEscapesTheirWords(t *testing.T) {
	t.Parallel()
	c := testcorpus.CopyOf(t, testcorpus.Orders)
	c.Commit(func(metadata testcorpus.Object) {
		summary := testcorpus.Objects(metadata["snapshots"])[0]["summary"].(testcorpus.Object)
		delete(summary, "trino_query_id")
		summary["engine-name"], summary["engine-version"], summary["spark.app.id"] = "spark", "3.5.1", "app-17"
		testcorpus.Objects(metadata["snapshots"])[1]["summary"].(testcorpus.Object)["trino_user"] = "etl\x1b[2J\nforged"
	})
	log := testtree.Open(t, c.Dir).Read("log.txt")
	testcorpus.HasLines(t, log, testcorpus.Load2+"…trino…etl…forged", testcorpus.Load1+"…spark 3.5.1…app-17")
	assert.NotContains(t, log, "\x1b")
}
