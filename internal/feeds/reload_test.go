package feeds_test

import (
	"io"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/fault"
)

func TestAWrongFileLeavesTheFeedsAsTheyWere(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.Append(row{"id": 1})
	tree := s.open("select: id")
	for _, text := range []string{"", "feeds:\n", "feeds: [", feedOf("select: secrett"), feedOf() + "  g: {table: shop.nothing}"} {
		s.reload(tree, text)
		assert.Equal(t, "id\n1\n", tree.Read("f/current/all.csv"), text)
	}
	require.NoError(t, os.Remove(s.feedsPath))
	tree.Reload(t.Context())
	assert.Equal(t, "id\n1\n", tree.Read("f/current/all.csv"))
	assert.Contains(t, tree.Warnings(), "line 4")
	assert.Empty(t, tree.Read(".bergfs/errors.log"), "the mistake names a hidden column")
}

func TestAReloadCutsOffOnlyTheFeedsThatChanged(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.Append(row{"id": 1, "secret": "x"})
	const same = "  same: {table: shop.orders, select: id}\n"
	before := feedOf("select: id, secret") + same + "  gone: {table: shop.orders}\n"
	tree := s.openFile(before)
	ctx := t.Context()
	changed, err := tree.TryStat("f/current/all.csv")
	require.NoError(t, err)
	opened, err := tree.Files.Open(ctx, changed)
	require.NoError(t, err)
	defer opened.Close()
	untouched, err := tree.TryStat("same/current/all.csv")
	require.NoError(t, err)

	s.reload(tree, feedOf("select: id")+same+"  added: {table: shop.orders}\n")
	assert.Equal(t, []string{".bergfs", "README.txt", "added", "f", "same"}, tree.List(""))
	assert.Equal(t, "id\n1\n", tree.Read("f/current/all.csv"))
	assert.NoError(t, tree.Files.Copy(ctx, io.Discard, untouched))
	assert.True(t, fault.Is(tree.Files.Copy(ctx, io.Discard, changed), fault.Stale))
	_, err = opened.Read(ctx, make([]byte, 9), 0)
	assert.True(t, fault.Is(err, fault.Stale), err)

	s.reload(tree, before)
	assert.Equal(t, "id,secret\n1,x\n", tree.Read("f/current/all.csv"))
	assert.NotEqual(t, changed.Attributes().ID, tree.Stat("f/current/all.csv").ID, "a kernel would keep the revoked inode")
}
