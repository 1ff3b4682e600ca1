package nodes_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/fault"
	"bergfs/internal/testing/testcorpus"
	"bergfs/internal/testing/testtree"
	"bergfs/nodes"
)

func TestTableNamesAreEscaped(t *testing.T) {
	t.Parallel()
	spellings := map[string]string{
		"README.txt": "%52EADME.txt", ".bergfs": "%2Ebergfs", "50%": "50%25", "a b": "a b", "line\nbreak": "line%0Abreak",
		"x.namespace": "x%2Enamespace", "ns/metadata": "ns/metadata", "ns/README.txt": "ns/README.txt",
	}
	warehouse := t.TempDir()
	for name := range spellings {
		require.NoError(t, os.CopyFS(warehouse+"/"+name, os.DirFS(testcorpus.Warehouse+"/"+testcorpus.Customers)))
	}
	testcorpus.Write(t, warehouse+"/notes.txt", nil)
	tree := testtree.Open(t, warehouse)
	for _, spelling := range spellings {
		testcorpus.CheckFiles(t, tree, spelling, testcorpus.AnswerFor(t, testcorpus.Customers))
	}
	assert.Equal(t, []string{"%2Ebergfs", "%52EADME.txt", ".bergfs", "50%25", "README.txt", "a b", "line%0Abreak", "ns", "x%2Enamespace"}, tree.List())
	assert.Contains(t, tree.Read("README.txt"), "bergfs")
}

// Shells, editors and git look for such names in every directory.
func TestPlainMissesAreNotLogged(t *testing.T) {
	t.Parallel()
	tree := testtree.Open(t, testcorpus.Warehouse)
	for dir := range strings.FieldsSeq("../.. .. . versions snapshots refs at rows diff current current/data current/metadata/raw rows/main rows/main/where diff/main/by") {
		for _, name := range []string{".git", ".hidden"} {
			assert.Equal(t, fault.NotFound, tree.FailureOf(testtree.LookingUp(testcorpus.Orders, dir, name)), "%s/%s", dir, name)
		}
	}
	tree.IsQuiet()
}

func TestLayout(t *testing.T) {
	t.Parallel()
	tree := testtree.Open(t, testcorpus.Warehouse)
	for dir, want := range map[string]string{
		"":                             ".bergfs README.txt a deletes encodings evolve history layout partitions py shop types v3",
		".bergfs":                      "errors.log status.json",
		"a/b":                          "table",
		testcorpus.Orders:              "at current diff history.jsonl log.txt metadata.json refs refs.jsonl rows schema.json snapshots snapshots.jsonl source.json versions",
		testcorpus.Orders + "/current": "data deletes metadata schema.json snapshot.json",
		testcorpus.Orders + "/snapshots/" + testcorpus.Deletion: "WARNING.txt data deletes metadata schema.json snapshot.json",
		testcorpus.Orders + "/current/metadata":                 "files.jsonl manifest-list.json manifests partitions.jsonl raw",
		testcorpus.Orders + "/rows":                             "audit before-coupons current main",
		"history/empty/snapshots":                               "",
		"history/empty/at":                                      "",
		"history/empty/current":                                 "data deletes metadata schema.json snapshot.json",
		"history/empty/current/data":                            "",
		"history/empty/current/metadata/raw":                    "",
	} {
		assert.Equal(t, want, strings.Join(tree.List(dir), " "), dir)
	}
	assert.Equal(t, "snapshots/empty", tree.Readlink("history/empty/current"))
	assert.Contains(t, tree.Read(testcorpus.Orders, "snapshots", testcorpus.Deletion, "WARNING.txt"), "rows/"+testcorpus.Deletion)

	const screenLines, screenColumns = 24, 80
	readme := testcorpus.Lines(tree.Read("README.txt"))
	assert.LessOrEqual(t, len(readme), screenLines)
	for _, line := range readme {
		assert.LessOrEqual(t, len(line), screenColumns, line)
	}
}

func TestRevisions(t *testing.T) {
	t.Parallel()
	tree := testtree.Open(t, testcorpus.Warehouse)
	for path, want := range map[string]string{
		"current":             "snapshots/" + testcorpus.Compacted,
		"refs/before-coupons": "../snapshots/" + testcorpus.Load2,
		"refs/main~2":         "../snapshots/" + testcorpus.Load4,

		"rows/current": testcorpus.Compacted, "rows/main": testcorpus.Compacted, "rows/audit": testcorpus.Audit, "rows/before-coupons": testcorpus.Load2,
		"rows/current~1": testcorpus.Repair, "rows/main~": testcorpus.Repair, "rows/main~0": testcorpus.Compacted, "rows/audit~2~1": testcorpus.Load4, "rows/main~7": testcorpus.Load1,
		"rows/main~8": "empty", "rows/" + testcorpus.Load3 + "~2": testcorpus.Load1, "rows/@2026-03-05~1": testcorpus.Load2, "rows/" + testcorpus.Load1 + "+schema0": testcorpus.Load1,

		"diff/main":                                testcorpus.Repair + ".." + testcorpus.Compacted,
		"diff/" + testcorpus.Load1:                 "empty.." + testcorpus.Load1,
		"diff/before-coupons..audit":               testcorpus.Load2 + ".." + testcorpus.Audit,
		"diff/main..empty":                         testcorpus.Compacted + "..empty",
		"diff/@2026-03-04..@2026-03-06~1":          testcorpus.Load2 + ".." + testcorpus.Load3,
		"diff/" + testcorpus.Load1 + "..current~1": testcorpus.Load1 + ".." + testcorpus.Repair,
	} {
		assert.Equal(t, want, tree.Readlink(testcorpus.Orders, path), path)
	}
	for _, dir := range []string{"rows/" + testcorpus.Load1, "rows/empty", "rows/" + testcorpus.Load1 + "+schema1", "diff/empty.." + testcorpus.Load1, "snapshots/empty"} {
		assert.Equal(t, testcorpus.Orders+"/"+dir, strings.TrimPrefix(tree.Resolve(testcorpus.Orders, dir), "/"), "it is no link")
		assert.Equal(t, nodes.TypeDir, tree.Stat(testcorpus.Orders, dir).Type, dir)
	}
	assert.ElementsMatch(t, tree.List(testcorpus.Orders, "snapshots"), tree.List(testcorpus.Orders, "diff"))
	tree.IsQuiet()

	for _, path := range []string{
		"rows/main~9", "rows/empty~1", "rows/Main", "rows/123", "rows/0" + testcorpus.Load1, "rows/main~x", "rows/main~-1", "rows/~1", "rows/" + testcorpus.Load1 + "+schema7",
		"rows/99999999999999999999", "snapshots/123", "snapshots/main", "refs/" + testcorpus.Load1, "refs/current", "diff/main..", "diff/..main", "diff/main...audit",
	} {
		assert.Equal(t, fault.NotFound, tree.FailureOf(testtree.LookingUp(testcorpus.Orders, path)), path)
	}
}

func TestExpiredParent(t *testing.T) {
	t.Parallel()
	tree := testtree.Open(t, testcorpus.Warehouse+"/history/expired")
	answer := testcorpus.AnswerFor(t, "history/expired")
	oldest := *answer.Snapshots[*answer.Current].Parent
	assert.Equal(t, []string{*answer.Current}, tree.List("diff"))
	for _, path := range []string{"rows/main~2", "diff/" + oldest, "snapshots/" + *answer.Snapshots[oldest].Parent} {
		tree.FailsAloud(testtree.LookingUp(path), fault.NotFound, "expired")
	}
}

// Version 4 of shop.orders adds a column, and no snapshot.
func TestBranchesReadWithTheCurrentSchema(t *testing.T) {
	t.Parallel()
	c := testcorpus.CopyOf(t, testcorpus.Orders)
	c.Rewind(4)
	tree := testtree.Open(t, c.Dir)
	for revision, want := range map[string]string{
		"current": testcorpus.Load2 + "+schema1", "main": testcorpus.Load2 + "+schema1", "before-coupons": testcorpus.Load2, "main~0": testcorpus.Load2, "@now": testcorpus.Load2,
	} {
		assert.Equal(t, want, tree.Readlink("rows", revision))
		assert.Equal(t, want != testcorpus.Load2, strings.Contains(tree.Read("rows", revision, "schema.json"), "coupon"), revision)
	}
	assert.Contains(t, tree.Read("schema.json"), "coupon")
	assert.NotContains(t, tree.Read("current/schema.json"), "coupon")
	assert.Equal(t, testcorpus.Load1+".."+testcorpus.Load2+"+schema1", tree.Readlink("diff/main"))
}

func TestRefNamesAreEscaped(t *testing.T) {
	t.Parallel()
	spellings := map[string]string{
		"a/b": "a%2Fb", "a%2Fb": "a%252Fb", "50%": "50%25", "main~1": "main%7E1", "v1+schema0": "v1%2Bschema0", "a..b": "a%2E%2Eb", ".": "%2E", "..": "%2E%2E",
		"@2026-03-05": "%402026-03-05", "2026": "%32026", testcorpus.Load3: "%34" + testcorpus.Load3[1:], "current": "%63urrent", "empty": "%65mpty", "tab\t": "tab%09",
		"v1.2": "v1.2", "a@b": "a@b", "Q1 2026": "Q1 2026", "冰山": "冰山",
	}
	long := strings.Repeat("x", 300)
	c := testcorpus.CopyOf(t, testcorpus.Orders)
	c.Commit(func(metadata testcorpus.Object) {
		refs := metadata["refs"].(testcorpus.Object)
		for _, name := range append(slices.Collect(maps.Keys(spellings)), long+"1", long+"2") {
			refs[name] = testcorpus.Object{"type": "tag", "snapshot-id": testcorpus.Number(testcorpus.Load2)}
		}
	})
	tree := testtree.Open(t, c.Dir)
	names := slices.DeleteFunc(tree.List("refs"), func(name string) bool { return name == "main" || name == "audit" || name == "before-coupons" })
	assert.Len(t, names, len(spellings)+2)
	assert.Subset(t, names, slices.Collect(maps.Values(spellings)))
	assert.Subset(t, tree.List("rows"), names)
	for _, name := range names {
		assert.LessOrEqual(t, len(name), 255)
		assert.Equal(t, "../snapshots/"+testcorpus.Load2, tree.Readlink("refs", name), name)
		assert.Equal(t, testcorpus.Load2, tree.Readlink("rows", name), name)
		assert.Equal(t, testcorpus.Load1, tree.Readlink("rows", name+"~1"), name)
		assert.Equal(t, testcorpus.Load2+".."+testcorpus.Load2, tree.Readlink("diff", name+".."+name), name)
	}
	for revision, want := range map[string]string{"current": testcorpus.Compacted, "main~1": testcorpus.Repair, "@2026-03-05": testcorpus.Load3, testcorpus.Load3: testcorpus.Load3, "empty": "empty"} {
		assert.Equal(t, want, filepath.Base(tree.Resolve("rows", revision)), "a ref has taken %s", revision)
	}
}
