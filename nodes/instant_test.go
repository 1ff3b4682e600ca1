package nodes_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/fault"
	"bergfs/internal/stack"
	"bergfs/internal/testing/testtable"
	"bergfs/internal/testing/testtree"
	"bergfs/nodes"
)

func dayOfMarch(day int) time.Time { return time.Date(2026, time.March, day, 12, 0, 0, 0, time.UTC) }

func changeOn(day int) testtable.Change {
	return testtable.Change{Time: dayOfMarch(day), Add: []testtable.Data{{Rows: []testtable.Row{{"id": day}}}}}
}

func TestACatalogAtOneInstant(t *testing.T) {
	warehouse := t.TempDir()
	orders := testtable.New(t, warehouse+"/shop/orders", testtable.Options{})
	early := orders.Commit(changeOn(2))
	orders.Commit(changeOn(6))
	nested := testtable.New(t, warehouse+"/shop/eu/50%", testtable.Options{}).Commit(changeOn(3))
	testtable.New(t, warehouse+"/shop/later", testtable.Options{}).Commit(changeOn(8))
	testtable.New(t, warehouse+"/shop/unwritten", testtable.Options{})
	staging := changeOn(2)
	staging.Branch = "audit"
	audited := testtable.New(t, warehouse+"/shop/audited", testtable.Options{})
	audited.Commit(staging)
	audited.Commit(changeOn(7))
	tree := testtree.Open(t, warehouse)

	assert.Equal(t, []string{"shop"}, tree.List("@2026-03-05"))
	entries, err := tree.TryList("@2026-03-05/shop")
	require.NoError(t, err)
	require.Len(t, entries, 5)
	for _, entry := range entries {
		assert.Equal(t, entry.Name != "eu", entry.Type == nodes.TypeLink, entry.Name)
	}
	for _, shop := range []string{"@2026-03-05/shop/", "shop/@2026-03-05/"} {
		assert.Equal(t, "shop/orders/rows/"+early.Name(), tree.Resolve(shop+"orders"))
		assert.Equal(t, "shop/eu/50%25/rows/"+nested.Name(), tree.Resolve(shop+"eu/50%25"))
		for _, name := range []string{"later", "unwritten", "audited"} {
			assert.Equal(t, "shop/"+name+"/rows/empty", tree.Resolve(shop+name))
		}
		tree.Misses(shop + "nothing")
	}
	assert.Zero(t, tree.Counter("manifest-lists-read")+tree.Counter("manifests-read"))
	assert.Equal(t, "id,name\n2,\n", tree.Read("@2026-03-05/shop/orders/all.csv"))
	assert.NotContains(t, strings.Join(tree.List("."), " "), "@")
	tree.Misses("@eaDir")
	tree.IsQuiet()
	tree.FailsAloud(testtree.LookingUp("@03-04-2026"), fault.Invalid, "is not a time")

	alone := testtree.Open(t, orders.Dir)
	assert.Equal(t, "rows/"+early.Name(), alone.Readlink("@2026-03-05"))
	assert.Equal(t, "rows/empty", alone.Readlink("@2026-03-01"))
}

func TestARelativeTimeIsOneInstantForAllTables(t *testing.T) {
	warehouse := t.TempDir()
	table := testtable.New(t, warehouse+"/db/t", testtable.Options{})
	table.Commit(changeOn(2))
	tree := testtree.Open(t, warehouse, func(config *stack.Config) { config.Refresh = time.Hour })
	tree.Read("db/t/rows/current/all.csv")
	latest := table.Commit(changeOn(3))

	before := time.Now().Truncate(time.Millisecond)
	pinned := tree.Readlink("@now")
	instant, err := time.Parse("@"+time.RFC3339Nano, pinned)
	require.NoError(t, err)
	assert.WithinRange(t, instant, before, time.Now())
	// An instant counts milliseconds, so the catalog's last answer may fall into the same one.
	later := "@" + time.Now().UTC().Format(time.RFC3339Nano)
	assert.Equal(t, "db/t/rows/"+latest.Name(), tree.Resolve(later, "db/t"), "an answer from before the instant is not used")
}

func TestNoTableDropsOutOfAnInstant(t *testing.T) {
	warehouse := t.TempDir()
	forgetParents := func(metadata map[string]any) {
		snapshots, _ := metadata["snapshots"].([]map[string]any)
		for _, snapshot := range snapshots {
			delete(snapshot, "parent-snapshot-id")
		}
	}
	for name, options := range map[string]testtable.Options{
		"expired":  {},
		"orphaned": {Hooks: testtable.Hooks{EditMetadata: forgetParents}},
		"version1": {Version: 1, Hooks: testtable.Hooks{EditMetadata: forgetParents}},
	} {
		table := testtable.New(t, warehouse+"/db/"+name, options)
		gone := table.Commit(changeOn(2))
		table.Commit(changeOn(6))
		table.Expire(gone)
	}
	damaged := testtable.New(t, warehouse+"/db/damaged", testtable.Options{})
	damaged.Commit(changeOn(2))
	require.NoError(t, os.WriteFile(damaged.MetadataPath, []byte("{"), 0o644))
	tree := testtree.Open(t, warehouse)

	names := []string{"damaged", "expired", "orphaned", "version1"}
	assert.Equal(t, names, tree.List("db/@2026-03-05"))
	for _, name := range names {
		dir := "db/@2026-03-05/" + name
		tree.FailsAloud(testtree.Listing(dir), fault.Damaged, name)
		parts := tree.List(dir, "parquet")
		require.Len(t, parts, 1)
		for _, file := range []string{"all.csv", "parquet/" + parts[0], "where/id=1/count.txt"} {
			assert.Positive(t, tree.Stat(dir, file).Size, "a glob skips what it cannot stat")
			tree.Fails(dir+"/"+file, fault.Damaged, name)
		}
	}
}

func TestACatalogsOwnNameWinsOverATime(t *testing.T) {
	warehouse := t.TempDir()
	testtable.New(t, warehouse+"/db/@2026-03-05", testtable.Options{})
	assert.Contains(t, testtree.Open(t, warehouse).List("db/@2026-03-05"), "metadata.json")
}

func TestATimeInsideATransactionIsLogged(t *testing.T) {
	warehouse := t.TempDir()
	table := testtable.New(t, warehouse+"/db/t", testtable.Options{})
	table.Commit(changeOn(2))
	var last *testtable.Snapshot
	table.Transaction(func() {
		table.Commit(testtable.Change{Time: dayOfMarch(4), Remove: testtable.All})
		refill := changeOn(4)
		refill.Time = refill.Time.Add(20 * time.Millisecond)
		last = table.Commit(refill)
	})
	const inside = "2026-03-04T12:00:00.010Z"
	for _, path := range []string{"db/t/at/" + inside, "db/t/rows/@" + inside, "@" + inside + "/db/t"} {
		tree := testtree.Open(t, warehouse)
		tree.List("db/t/at")
		tree.Readlink(strings.Replace(path, inside, "2026-03-05", 1))
		tree.IsQuiet()
		tree.Readlink(path)
		assert.Contains(t, tree.Warnings(), "inside a transaction", path)
		assert.Contains(t, tree.Warnings(), last.Name(), path)
	}
}
