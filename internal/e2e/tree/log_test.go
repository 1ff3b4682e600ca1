package tree

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"bergfs/internal/e2e"
)

// tells checks that lines of a log match patterns in order. "…" is any text.
func tells(t *testing.T, log string, patterns ...string) {
	t.Helper()
	for i, pattern := range patterns {
		patterns[i] = strings.ReplaceAll(regexp.QuoteMeta(pattern), "…", ".*")
	}
	assert.Regexp(t, strings.Join(patterns, `(?s:.*\n.*)`), log)
}

func TestLogTellsTheStory(t *testing.T) {
	t.Parallel()
	m := e2e.Mount(t, e2e.Warehouse)
	tells(t, m.Read(orders, "log.txt"), "shop.orders has 9 snapshots",
		audit+"…2026-03-10 09:00:01…append…+3 rows…branch audit",
		compacted+"…replace…+44 -61 rows…current, branch main…trino",
		deletion+"…overwrite…+3 deletes",
		load2+"…+12 rows, +1 file…tag before-coupons",
		load1+"…2026-03-02 09:00:00…append")
	tells(t, m.Read("history/rollback/log.txt"),
		"4169969663942741381…current",
		"rollback…main to 4393536595792433105",
		"│ *…506089393389166229…rolled back",
		"│ *…7131733356474607381…rolled back",
		"├─╯", "4393536595792433105")
	tells(t, m.Read("history/staged/log.txt"),
		"2259426495828021063…staged job-2",
		"4689219275385685469…current",
		"9182736420560298297…staged job-1, published as 4689219275385685469")
	tells(t, m.Read("history/expired/log.txt"), "has 2 snapshots", "7078665613352893527…overwrite", "8220829178758134168…expired")
	tells(t, m.Read("py/refs/log.txt"), "branch feature/new-rows", "branch dev, tag release/2026 Q1", "tag v1")
	tells(t, m.Read("history/empty/log.txt"), "no snapshots")
	assert.NotRegexp(t, "staged|roll|expired", m.Read(orders, "log.txt"))
}

func TestLogNamesWritersAndEscapesTheirWords(t *testing.T) {
	t.Parallel()
	c := copyOf(t, orders)
	c.commit(func(metadata object) {
		summary := objects(metadata["snapshots"])[0]["summary"].(object)
		delete(summary, "trino_query_id")
		summary["engine-name"], summary["engine-version"], summary["spark.app.id"] = "spark", "3.5.1", "app-17"
		objects(metadata["snapshots"])[1]["summary"].(object)["trino_user"] = "etl\x1b[2J\nforged"
	})
	log := e2e.Mount(t, c.dir).Read("log.txt")
	tells(t, log, load2+"…trino…etl…forged", load1+"…spark 3.5.1…app-17")
	assert.NotContains(t, log, "\x1b")
}
