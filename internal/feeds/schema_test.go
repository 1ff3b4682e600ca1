package feeds_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"bergfs/internal/fault"
	"bergfs/internal/testing/testtable"
	"bergfs/internal/testing/testtree"
)

func TestAFeedOutlivesRenames(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	first := s.Append(row{"id": 1, "region": "a", "price": 5, "secret": "x"}, row{"id": 2, "region": "a", "price": 0, "secret": "x"})
	keys := []string{"select: id, price as P", "where: price > 0", "order: price desc", "split: region", "key: id", "history: forever"}
	running := s.open(keys...)
	for _, name := range []string{"id", "price", "region"} {
		s.rename(name, "new_"+name)
	}
	s.Append(row{"new_id": 3, "new_region": "a", "new_price": 7})
	for _, tree := range []*testtree.Tree{running, s.open(keys...)} {
		assert.Equal(t, "id,P\n3,7\n1,5\n", tree.Read("f/current/all_a.csv"))
		assert.Equal(t, "id,P\n1,5\n", tree.Read("f/snapshots", first.Name(), "all_a.csv"))
		assert.Equal(t, "id,P\n3,7\n", tree.Read("f/since", first.Name(), "upserts.csv"))
	}
	newNames := s.open("select: new_id", "where: new_price > 0", "history: forever")
	assert.Equal(t, "new_id\n1\n", newNames.Read("f/snapshots", first.Name(), "all.csv"))
}

func TestAColumnThatIsLeftOutStaysOutUnderAnyName(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	first := s.Append(row{"id": 1, "secret": "x", "region": "x"})
	keys := []string{`select: "*, -secret, -ts"`, "history: forever"}
	running := s.open(keys...)
	s.rename("secret", "harmless")
	s.AddColumn(testtable.Column{Name: "secret", Type: "string"})
	s.AddColumn(testtable.Column{Name: "added", Type: "long"})
	s.drop("region")
	s.Append(row{"id": 2, "harmless": "x", "secret": "x", "added": 9})
	for _, tree := range []*testtree.Tree{running, s.open(keys...)} {
		assert.Equal(t, "id,price,added\n1,,\n2,,9\n", tree.Read("f/current/all.csv"))
		assert.Equal(t, "id,price\n1,\n", tree.Read("f/snapshots", first.Name(), "all.csv"))
	}
}

func TestCurrentHasThePresentColumnsBeforeTheNextCommit(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	first := s.Append(row{"id": 1, "price": 5, "secret": "x"}).Name()
	keys := []string{`select: "*, -secret, -ts"`, "key: id", "history: forever"}
	s.rename("secret", "harmless")
	assert.Equal(t, "f/snapshots/"+first, s.open(keys...).Resolve("f/current"), "a hidden column's change moves nothing")

	s.rename("price", "cost")
	s.AddColumn(testtable.Column{Name: "added", Type: "long"})
	tree := s.open(keys...)
	pinned := first + "+schema3"
	const altered = "id,region,cost,added\n1,,5,\n"
	assert.Equal(t, "f/snapshots/"+pinned, tree.Resolve("f/current"))
	assert.Equal(t, altered, tree.Read("f/current/all.csv"))
	assert.Equal(t, altered, tree.Read("f/since/empty/upserts.csv"))
	assert.Equal(t, "id,region,cost,added\n", tree.Read("f/since", first, "upserts.csv"))
	assert.Equal(t, "id,region,price\n1,,5\n", tree.Read("f/snapshots", first, "all.csv"))
	assert.Contains(t, tree.Read("f/current/manifest.json"), `"snapshot-id": "`+first+`"`)
	assert.Equal(t, testtree.Open(t, s.warehouse).Read("shop/orders/rows/current/all.csv"), s.open().Read("f/current/all.csv"))
	assert.Equal(t, "f/snapshots/"+first, s.open("select: id, price").Resolve("f/current"))

	s.AddColumn(testtable.Column{Name: "last", Type: "long"})
	second := s.Append(row{"id": 2}).Name()
	tree = s.open(keys...)
	assert.Equal(t, "f/snapshots/"+second, tree.Resolve("f/current"))
	assert.Equal(t, altered, tree.Read("f/snapshots", pinned, "all.csv"))
	assert.Equal(t, "id,region,cost,added,last\n2,,,,\n", tree.Read("f/since", pinned, "upserts.csv"))
	for _, name := range []string{second + "+schema0", second + "+schema9", second + "+schema04", "empty+schema0"} {
		tree.Fails("f/snapshots/"+name, fault.NotFound, "has no version")
	}
}

func TestAFieldOfAStructCanBeLeftOut(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.AddColumn(testtable.Struct("buyer", testtable.Columns("city string", "email string")...))
	first := s.Append(row{"id": 1, "buyer": row{"city": "Ulm", "email": "a"}})
	s.replace(row{"id": 1, "buyer": row{"city": "Ulm", "email": "b"}})
	tree := s.open("select: id, buyer, -buyer.email", "key: id", "as: jsonl", "history: forever")
	assert.JSONEq(t, `{"id":1,"buyer":{"city":"Ulm"}}`, tree.Read("f/current/all.jsonl"))
	assert.Empty(t, tree.Read("f/since", first.Name(), "upserts.jsonl"))
}

func TestNamesThatWereSwappedKeepTheirColumns(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	first := s.Append(row{"id": 1, "region": "a", "secret": "b"}, row{"id": 2, "region": "b", "secret": "a"})
	keys := []string{"select: id, region", "where: region = 'a'"}
	running := s.openSavedAt(testtable.Epoch, feedOf(keys...))
	runningPath := s.feedsPath
	s.rename("region", "spare")
	s.rename("secret", "region")
	s.Append(row{"id": 3, "spare": "a", "region": "b"}, row{"id": 4, "spare": "b", "region": "a"})
	assert.Equal(t, "id,region\n1,a\n3,a\n", running.Read("f/current/all.csv"))

	// An edit to another key does not move the names.
	s.feedsPath = runningPath
	s.reload(running, feedOf(append(keys, "as: tsv")...))
	running.Fails("f/current/all.tsv", fault.Damaged, "the feed f failed")

	// A file from after the swap speaks of the table as it is.
	fresh := s.openSavedAt(testtable.Epoch.Add(time.Hour), feedOf(keys...))
	assert.Equal(t, "id,region\n2,a\n4,a\n", fresh.Read("f/current/all.csv"))
	assert.Contains(t, fresh.Warnings(), "add schema: 2 to the feed")

	// After a restart, only the file can say which of the two it means.
	restarted := s.openSavedAt(testtable.Epoch, feedOf(keys...))
	restarted.Fails("f/current/all.csv", fault.Damaged, "the feed f failed")
	assert.Contains(t, restarted.Warnings(), "adding schema: 0 or schema: 2")

	both := s.openFile(`feeds:
  old: &old {table: shop.orders, select: "id, region", where: region = 'a', key: id, history: forever, schema: 0}
  new: {<<: *old, schema: 2}`)
	assert.Equal(t, "id,region\n1,a\n3,a\n", both.Read("old/current/all.csv"))
	assert.Equal(t, "id,region\n2,a\n4,a\n", both.Read("new/current/all.csv"))
	assert.Equal(t, "id,region\n3,a\n", both.Read("old/since", first.Name(), "upserts.csv"))
	assert.Equal(t, "id,region\n4,a\n", both.Read("new/since", first.Name(), "upserts.csv"))
}

func TestADroppedColumnFailsItsFeedAlone(t *testing.T) {
	t.Parallel()
	for key, told := range map[string]string{
		"select: id, secret as S": "its column S was dropped",
		"where: secret = 'x'":     "a column that it needs was dropped",
		"order: secret":           "a column that it needs was dropped",
		"split: secret":           "a column that it needs was dropped",
	} {
		s := newShop(t)
		s.Append(row{"id": 1, "secret": "x"})
		text := feedOf(key) + "  other: {table: shop.orders, select: id}\n"
		running := s.openFile(text)
		s.drop("secret")
		for _, tree := range []*testtree.Tree{running, s.openFile(text)} {
			tree.Fails("f/current/SHA256SUMS", fault.Damaged, told)
			assert.Contains(t, tree.Read(".bergfs/errors.log"), told)
			assert.NotContains(t, tree.Read(".bergfs/errors.log"), "secret")
			assert.Contains(t, tree.Warnings(), "line 4: the table no longer has the column secret")
			assert.Equal(t, "id\n1\n", tree.Read("other/current/all.csv"))
		}

		s.AddColumn(testtable.Column{Name: "secret", Type: "string"})
		s.Append(row{"id": 2, "secret": "x"})
		running.Fails("f/current/SHA256SUMS", fault.Damaged, told)
		s.openSavedAt(testtable.Epoch, text).Fails("f/current/SHA256SUMS", fault.Damaged)
	}
}

func TestAVersionOlderThanAColumnHasItAsNull(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	first := s.Append(row{"id": 1})
	s.AddColumn(testtable.Column{Name: "added", Type: "long"})
	tree := s.open("select: id, added", "history: forever")
	assert.Equal(t, "id,added\n1,\n", tree.Read("f/current/all.csv"))
	assert.Equal(t, "f/snapshots/"+first.Name(), tree.Resolve("f/current"))
}

func TestAFilterMayBeTheNameOfAPartitionDirectory(t *testing.T) {
	t.Parallel()
	const orders = "../../testdata/corpus/warehouse/shop/orders"
	const format = "feeds: {f: {table: ., select: order_id, order: order_id, where: %s}}"
	tree := testtree.Open(t, orders, testtree.WithFeeds(t, fmt.Sprintf(format, "ordered_at_day=2026-03-01")))
	byColumn := testtree.Open(t, orders, testtree.WithFeeds(t, fmt.Sprintf(format, "ordered_at < '2026-03-02'")))
	assert.Equal(t, byColumn.Read("f/current/all.csv"), tree.Read("f/current/all.csv"))
	assert.Contains(t, tree.Read("f/current/manifest.json"), `"rows": 10`)

	s := newShop(t)
	assert.Contains(t, s.refusal(t, feedOf("where: region=north")), "line 4")
}
