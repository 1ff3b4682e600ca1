package tree

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
)

func TestRevisions(t *testing.T) {
	t.Parallel()
	m := e2e.Mount(t, e2e.Warehouse)
	for path, want := range map[string]string{
		"current":             "snapshots/" + compacted,
		"refs/before-coupons": "../snapshots/" + load2,
		"refs/main~2":         "../snapshots/" + load4,

		"rows/current": compacted, "rows/main": compacted, "rows/audit": audit, "rows/before-coupons": load2,
		"rows/current~1": repair, "rows/main~": repair, "rows/main~0": compacted, "rows/audit~2~1": load4, "rows/main~7": load1,
		"rows/main~8": "empty", "rows/" + load3 + "~2": load1, "rows/@2026-03-05~1": load2, "rows/" + load1 + "+schema0": load1,

		"diff/main":                       repair + ".." + compacted,
		"diff/" + load1:                   "empty.." + load1,
		"diff/before-coupons..audit":      load2 + ".." + audit,
		"diff/main..empty":                compacted + "..empty",
		"diff/@2026-03-04..@2026-03-06~1": load2 + ".." + load3,
		"diff/" + load1 + "..current~1":   load1 + ".." + repair,
	} {
		assert.Equal(t, want, readlink(t, m.Path(orders, path)), path)
	}
	for _, dir := range []string{"rows/" + load1, "rows/empty", "rows/" + load1 + "+schema1", "diff/empty.." + load1, "snapshots/empty"} {
		assert.EqualValues(t, syscall.S_IFDIR, statOf(t, m.Path(orders, dir)).Mode&syscall.S_IFMT, dir)
	}
	assert.ElementsMatch(t, m.List(orders, "snapshots"), m.List(orders, "diff"))
	isQuiet(t, m)

	for _, path := range []string{
		"rows/main~9", "rows/empty~1", "rows/Main", "rows/123", "rows/0" + load1, "rows/main~x", "rows/main~-1", "rows/~1", "rows/" + load1 + "+schema7",
		"rows/99999999999999999999", "snapshots/123", "snapshots/main", "refs/" + load1, "refs/current", "diff/main..", "diff/..main", "diff/main...audit",
	} {
		assert.ErrorIs(t, lookingUp(m.Path(orders, path))(), syscall.ENOENT, path)
	}
}

func TestExpiredParent(t *testing.T) {
	t.Parallel()
	m := e2e.Mount(t, e2e.Warehouse+"/history/expired")
	answer := e2e.AnswerFor(t, "history/expired")
	oldest := *answer.Snapshots[*answer.Current].Parent
	assert.Equal(t, []string{*answer.Current}, m.List("diff"))
	for _, path := range []string{"rows/main~2", "diff/" + oldest, "snapshots/" + *answer.Snapshots[oldest].Parent} {
		failsAloud(t, m, lookingUp(m.Path(path)), syscall.ENOENT, "expired")
	}
}

// Version 4 of shop.orders adds a column, and no snapshot.
func TestBranchesReadWithTheCurrentSchema(t *testing.T) {
	t.Parallel()
	c := copyOf(t, orders)
	c.rewind(4)
	m := e2e.Mount(t, c.dir)
	for revision, want := range map[string]string{
		"current": load2 + "+schema1", "main": load2 + "+schema1", "before-coupons": load2, "main~0": load2, "@now": load2,
	} {
		assert.Equal(t, want, readlink(t, m.Path("rows", revision)))
		assert.Equal(t, want != load2, strings.Contains(m.Read("rows", revision, "schema.json"), "coupon"), revision)
	}
	assert.Contains(t, m.Read("schema.json"), "coupon")
	assert.NotContains(t, m.Read("current/schema.json"), "coupon")
	assert.Equal(t, load1+".."+load2+"+schema1", readlink(t, m.Path("diff/main")))
}

func TestRefNamesAreEscaped(t *testing.T) {
	t.Parallel()
	spellings := map[string]string{
		"a/b": "a%2Fb", "a%2Fb": "a%252Fb", "50%": "50%25", "main~1": "main%7E1", "v1+schema0": "v1%2Bschema0", "a..b": "a%2E%2Eb", ".": "%2E", "..": "%2E%2E",
		"@2026-03-05": "%402026-03-05", "2026": "%32026", load3: "%34" + load3[1:], "current": "%63urrent", "empty": "%65mpty", "tab\t": "tab%09",
		"v1.2": "v1.2", "a@b": "a@b", "Q1 2026": "Q1 2026", "冰山": "冰山",
	}
	long := strings.Repeat("x", 300)
	c := copyOf(t, orders)
	c.commit(func(metadata object) {
		refs := metadata["refs"].(object)
		for _, name := range append(slices.Collect(maps.Keys(spellings)), long+"1", long+"2") {
			refs[name] = object{"type": "tag", "snapshot-id": number(load2)}
		}
	})
	m := e2e.Mount(t, c.dir)
	names := slices.DeleteFunc(m.List("refs"), func(name string) bool { return name == "main" || name == "audit" || name == "before-coupons" })
	assert.Len(t, names, len(spellings)+2)
	assert.Subset(t, names, slices.Collect(maps.Values(spellings)))
	assert.Subset(t, m.List("rows"), names)
	for _, name := range names {
		assert.LessOrEqual(t, len(name), 255)
		assert.Equal(t, "../snapshots/"+load2, readlink(t, m.Path("refs", name)), name)
		assert.Equal(t, load2, readlink(t, m.Path("rows", name)), name)
		assert.Equal(t, load1, readlink(t, m.Path("rows", name+"~1")), name)
		assert.Equal(t, load2+".."+load2, readlink(t, m.Path("diff", name+".."+name)), name)
	}
	for revision, want := range map[string]string{"current": compacted, "main~1": repair, "@2026-03-05": load3, load3: load3, "empty": "empty"} {
		path, err := filepath.EvalSymlinks(m.Path("rows", revision))
		require.NoError(t, err)
		assert.Equal(t, want, filepath.Base(path), "a ref has taken %s", revision)
	}
}

func TestTableNamesAreEscaped(t *testing.T) {
	t.Parallel()
	spellings := map[string]string{
		"README.txt": "%52EADME.txt", ".bergfs": "%2Ebergfs", "50%": "50%25", "a b": "a b", "line\nbreak": "line%0Abreak",
		"x.namespace": "x%2Enamespace", "ns/metadata": "ns/metadata", "ns/README.txt": "ns/README.txt",
	}
	warehouse := t.TempDir()
	for name := range spellings {
		require.NoError(t, os.CopyFS(warehouse+"/"+name, os.DirFS(e2e.Warehouse+"/"+customers)))
	}
	write(t, warehouse+"/notes.txt", nil)
	m := e2e.Mount(t, warehouse)
	for _, spelling := range spellings {
		e2e.CheckFiles(t, m.Path(spelling), e2e.AnswerFor(t, customers))
	}
	assert.Equal(t, []string{"%2Ebergfs", "%52EADME.txt", ".bergfs", "50%25", "README.txt", "a b", "line%0Abreak", "ns", "x%2Enamespace"}, m.List())
	assert.Contains(t, m.Read("README.txt"), "bergfs")
}

// Shells, editors and git look for such names in every directory.
func TestPlainMissesAreNotLogged(t *testing.T) {
	t.Parallel()
	m := e2e.Mount(t, e2e.Warehouse)
	for dir := range strings.FieldsSeq("../.. .. . versions snapshots refs at rows diff current current/data current/metadata/raw rows/main rows/main/where diff/main/by") {
		for _, name := range []string{".git", ".hidden"} {
			assert.ErrorIs(t, lookingUp(m.Path(orders, dir, name))(), syscall.ENOENT, "%s/%s", dir, name)
		}
	}
	isQuiet(t, m)
}
