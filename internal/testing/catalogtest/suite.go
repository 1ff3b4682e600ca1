package catalogtest

import (
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/catalog"
	"bergfs/internal/fault"
	"bergfs/internal/testing/testserver"
)

var sales = []string{"sales"}

// Suite checks bergfs's client of any catalog, real or not, that holds what a Catalog does.
type Suite struct {
	catalog.Catalog
	// Tables are keyed by their dotted names, and Commit keeps them current.
	Tables map[string]testserver.Table
	Commit func(t testing.TB, name string) testserver.Table
	Nests  bool
	// BuiltIn are the namespaces that the catalog comes with.
	BuiltIn []string
}

// Run runs what every catalog must pass.
func (s Suite) Run(t *testing.T) {
	t.Run("lists", s.Lists)
	t.Run("finds", s.Finds)
	t.Run("misses", s.misses)
	t.Run("serves many at once", s.servesManyAtOnce)
	t.Run("sees a commit", s.seesCommit)
}

// Listing spells a namespace with a slash after it, as ls -F does.
func Listing(t *testing.T, c catalog.Catalog, namespace ...string) (names []string) {
	t.Helper()
	entries, err := c.List(t.Context(), namespace)
	require.NoError(t, err)
	for _, entry := range entries {
		names = append(names, entry.Name+map[catalog.Kind]string{catalog.Namespace: "/"}[entry.Kind])
	}
	slices.Sort(names)
	return names
}

// Lists checks the listing of each namespace.
func (s Suite) Lists(t *testing.T) {
	root := []string{"empty/", "sales/"}
	for _, name := range s.BuiltIn {
		root = append(root, name+"/")
	}
	inSales := []string{"orders", "returns"}
	if s.Nests {
		inSales = append(inSales, "emea/")
		assert.Equal(t, []string{"leads"}, Listing(t, s, "sales", "emea"))
	}
	assert.ElementsMatch(t, root, Listing(t, s))
	assert.ElementsMatch(t, inSales, Listing(t, s, "sales"))
	assert.Empty(t, Listing(t, s, "empty"))
}

// Finds checks that each table opens by name.
func (s Suite) Finds(t *testing.T) {
	require.NoError(t, s.FindNamespace(t.Context(), nil))
	require.NoError(t, s.FindNamespace(t.Context(), []string{"empty"}))
	require.GreaterOrEqual(t, len(s.Tables), 2)
	for name, table := range s.Tables {
		levels := strings.Split(name, ".")
		namespace := levels[:len(levels)-1]
		require.NoError(t, s.FindNamespace(t.Context(), namespace))
		pointer, err := s.FindTable(t.Context(), namespace, levels[len(levels)-1], nil)
		require.NoError(t, err)
		assert.Equal(t, table.MetadataLocation, pointer.Location)
		assert.NotEmpty(t, pointer.Reason)
	}
}

func (s Suite) misses(t *testing.T) {
	for _, name := range []string{
		"missing", "plain", "summary", "Orders", "ORDERS", "Sales", "orders ", " orders", "sales ", "órders", "order_", "ord%", "sale_", "s%",
		".git", ".Trash-1000", "autorun.inf", "HEAD", "*", "o*", "?", "[a-z]", "a b", "a+b", "a/b", "a#b", "a;b", "a'b\"c\\", "a|b", "%", "%zz",
		"@hive#sales", "!", "_x", "-", "sales.emea", "sales\x1femea", "emea.leads", ".", "..", "😀", "\xff\xfe", "a\nb", "\x01", strings.Repeat("x", 255),
	} {
		for _, parent := range [][]string{nil, sales, {"missing"}} {
			path := append(slices.Clone(parent), name)
			_, err := s.FindTable(t.Context(), parent, name, nil)
			assert.ErrorIs(t, err, fault.ErrNoEntry, "table %q", path)
			assert.ErrorIs(t, s.FindNamespace(t.Context(), path), fault.ErrNoEntry, "namespace %q", path)
		}
		_, err := s.List(t.Context(), []string{name})
		assert.ErrorIs(t, err, fault.ErrNoEntry, "listing of %q", name)
		for _, table := range []string{"orders", "leads"} {
			_, err = s.FindTable(t.Context(), []string{name}, table, nil)
			assert.ErrorIs(t, err, fault.ErrNoEntry, "%s in %q", table, name)
		}
	}
	assert.ErrorIs(t, s.FindNamespace(t.Context(), []string{"sales", "orders"}), fault.ErrNoEntry, "a table is no namespace")
	_, err := s.FindTable(t.Context(), sales, "emea", nil)
	assert.ErrorIs(t, err, fault.ErrNoEntry, "a namespace is no table")
}

func (s Suite) servesManyAtOnce(t *testing.T) {
	var group sync.WaitGroup
	for i := range 32 {
		group.Go(func() {
			name := []string{"orders", "returns"}[i%2]
			if pointer, err := s.FindTable(t.Context(), sales, name, nil); assert.NoError(t, err) {
				assert.Equal(t, s.Tables["sales."+name].MetadataLocation, pointer.Location)
			}
		})
	}
	group.Wait()
}

func (s Suite) seesCommit(t *testing.T) {
	before, err := s.FindTable(t.Context(), sales, "orders", nil)
	require.NoError(t, err)
	same, err := s.FindTable(t.Context(), sales, "orders", before)
	require.NoError(t, err)
	assert.Same(t, before, same)

	table := s.Commit(t, "sales.orders")
	after, err := s.FindTable(t.Context(), sales, "orders", before)
	require.NoError(t, err)
	assert.Equal(t, table.MetadataLocation, after.Location)
	assert.NotEqual(t, before.Location, after.Location)
}
