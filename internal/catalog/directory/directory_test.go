package directory

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/catalog"
	"bergfs/internal/fault"
	"bergfs/internal/storage/local"
)

func openAt(t *testing.T, root, path string) *Catalog {
	c, err := Open(t.Context(), local.New("", root), root+expandName(path))
	require.NoError(t, err)
	return c
}

func TestWhatASourceCanBe(t *testing.T) {
	root := t.TempDir()
	named("t/metadata/v1* t/metadata/v2* t/saved.json metadata/inner/metadata/v1*").writeTo(t, root)
	for path, want := range map[string]string{
		"/t": "/t/metadata/v2*", "/t/metadata": "/t/metadata/v2*", "/t/metadata/v1*": "/t/metadata/v1*", "/t/saved.json": "/t/saved.json",
	} {
		c := openAt(t, root, path)
		require.True(t, c.IsTable(), path)
		pointer, err := c.FindTable(t.Context(), nil, "", nil)
		require.NoError(t, err)
		assert.Equal(t, root+expandName(want), pointer.Location)
	}
	assert.False(t, openAt(t, root, "").IsTable(), "a namespace may be called metadata")

	_, err := Open(t.Context(), local.New("", root), root+"/nothing")
	assert.True(t, fault.Is(err, fault.NotFound))
	assert.NotEmpty(t, fault.Remedy(err))
}

func TestAWarehouseHasNamespacesAtAnyDepth(t *testing.T) {
	root := t.TempDir()
	named("wh/a/b/t/metadata/v1* wh/a/b/u/metadata/snap-1.avro wh/a/b/stray.txt outside/metadata/v1*").writeTo(t, root)
	c, namespace := openAt(t, root, "/wh"), []string{"a", "b"}

	entries, err := c.List(t.Context(), namespace)
	require.NoError(t, err)
	assert.ElementsMatch(t, []catalog.Entry{{Name: "t", Kind: catalog.Either}, {Name: "u", Kind: catalog.Either}}, entries)
	_, err = c.FindTable(t.Context(), namespace, "t", nil)
	assert.NoError(t, err)

	for _, name := range []string{"u", "missing", "stray.txt", "", ".", "..", "../../../outside", "t\x00"} {
		_, err := c.FindTable(t.Context(), namespace, name, nil)
		assert.ErrorIs(t, err, fault.ErrNoEntry, name)
		assert.Equal(t, name == "u", c.FindNamespace(t.Context(), []string{"a", "b", name}) == nil, name)
	}
}

func TestASourceThatVanishesIsDamagedAndNotEmpty(t *testing.T) {
	root := t.TempDir()
	named("wh/t/metadata/v1*").writeTo(t, root)
	warehouse, table := openAt(t, root, "/wh"), openAt(t, root, "/wh/t")
	require.NoError(t, os.RemoveAll(root+"/wh"))

	_, err := warehouse.List(t.Context(), nil)
	assert.True(t, fault.Is(err, fault.Damaged), err)
	_, err = table.FindTable(t.Context(), nil, "", nil)
	assert.True(t, fault.Is(err, fault.Damaged), err)
	_, err = warehouse.FindTable(t.Context(), nil, "t", nil)
	assert.True(t, fault.Is(err, fault.Damaged), err)
	err = warehouse.FindNamespace(t.Context(), []string{"t"})
	assert.True(t, fault.Is(err, fault.Damaged), err)
}

func TestAReplacedFileHasANewVersion(t *testing.T) {
	c, _ := openTable(t, named("v1*"))
	before := findTable(t, c)
	require.NoError(t, os.WriteFile(before.Location, []byte(header("another", 2)), 0o644))
	assert.NotEqual(t, before.Version, findTable(t, c).Version)
}

func TestFilesBefore(t *testing.T) {
	root := t.TempDir()
	named("v2* v9* v10* v11* other.json").writeTo(t, root)
	earlier, err := FilesBefore(t.Context(), openAt(t, root, "").store, root+expandName("/v10*"))
	require.NoError(t, err)
	assert.ElementsMatch(t, []string{root + expandName("/v2*"), root + expandName("/v9*")}, earlier)
}
