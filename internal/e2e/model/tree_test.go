package model

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	tt "bergfs/internal/testing/testtable"
)

// spells reports whether a listed name can stand for a real one: it is the name
// percent-escaped, or, where that may be too long, its start and a hash.
func spells(listed, name string) bool {
	if plain, err := url.PathUnescape(listed); err == nil && plain == name {
		return true
	}
	return 3*len(name) > 255 && hashSuffix.MatchString(listed)
}

var hashSuffix = regexp.MustCompile(`~[0-9a-f]{16}`)

// tree checks a mount against a catalog by listing it, and notes all that it sees.
type tree struct {
	*testing.T
	*catalog
	m *e2e.Mounted
	// seen describes each path.
	seen map[string]string
}

func digest(data []byte) string { return fmt.Sprintf("file %x", sha256.Sum256(data)) }

// describe looks a path up, and lists no directory.
func describe(t *testing.T, path string) string {
	info, err := os.Lstat(path)
	require.NoError(t, err)
	if info.IsDir() {
		return "directory"
	} else if info.Mode().IsRegular() {
		return digest(e2e.Read(t, path))
	}
	target, err := os.Readlink(path)
	require.NoError(t, err)
	return "link to " + target
}

// walk notes all below a directory, and returns the paths of its files.
func (w tree) walk(dir string) (files []string) {
	entries, err := os.ReadDir(w.m.Path(dir))
	require.NoError(w, err)
	for _, entry := range entries {
		child := dir + "/" + entry.Name()
		require.LessOrEqual(w, len(entry.Name()), 255)
		require.NotContains(w, w.seen, child, "listed twice")
		w.seen[child] = describe(w.T, w.m.Path(child))
		require.Equal(w, entry.IsDir(), w.seen[child] == "directory", child)
		if entry.IsDir() {
			files = append(files, w.walk(child)...)
		} else {
			files = append(files, child)
		}
	}
	return files
}

// children returns the tables and the namespaces in a namespace.
func (c *catalog) children(namespace []string) (tables map[string]*tt.Table, namespaces map[string]bool) {
	tables, namespaces = map[string]*tt.Table{}, map[string]bool{}
	for _, table := range c.tables {
		if hasPrefix(table.path, namespace) && len(table.path) == len(namespace)+1 {
			tables[table.path[len(namespace)]] = table.Table
		}
	}
	for _, other := range c.namespaces {
		if hasPrefix(other, namespace) && len(other) > len(namespace) {
			namespaces[other[len(namespace)]] = true
		}
	}
	return tables, namespaces
}

// findTables collects the paths of the tables below a directory, by uuid.
func (w tree) findTables(dir string, found map[string][]string) {
	for _, name := range w.m.List(dir) {
		child := dir + "/" + name
		if child == "./README.txt" || child == "./.bergfs" {
			continue
		}
		w.seen[child] = "directory"
		if !slices.Contains(w.m.List(child), "metadata.json") {
			w.findTables(child, found)
			continue
		}
		uuid := e2e.Parse(w, e2e.Read(w, w.m.Path(child, "metadata.json"))).(object)["table-uuid"].(string)
		require.NotContains(w, found, uuid)
		found[uuid] = strings.Split(child, "/")[1:]
	}
}

func (c *catalog) countNames(namespace []string) int {
	tables, namespaces := c.children(namespace)
	count := len(tables) + len(namespaces)
	for name := range namespaces {
		count += c.countNames(append(slices.Clone(namespace), name))
	}
	return count
}

func (w tree) check() {
	found := map[string][]string{}
	w.findTables(".", found)
	require.Len(w, found, len(w.tables))
	require.Len(w, w.seen, w.countNames(nil), "tables and namespaces")
	for _, table := range w.tables {
		listed := found[table.UUID]
		require.Len(w, listed, len(table.path))
		for i, name := range table.path {
			if tables, _ := w.children(table.path[:i]); tables[name] != nil && i < len(listed)-1 {
				name += ".namespace"
			}
			require.True(w, spells(listed[i], name), "%q is listed as %q", name, listed[i])
		}
		w.checkTable("./"+strings.Join(listed, "/"), table.Table)
	}
}

func (w tree) checkTable(dir string, table *tt.Table) {
	files := w.walk(dir)
	require.Equal(w, "link to snapshots/"+table.Current().Name(), w.seen[dir+"/current"])
	var ids, diffs []string
	for _, s := range table.Snapshots {
		if ids = append(ids, s.Name()); s.Parent == nil || slices.Contains(table.Snapshots, s.Parent) {
			diffs = append(diffs, s.Name())
			require.Equal(w, "link to "+s.Parent.Name()+".."+s.Name(), w.seen[dir+"/diff/"+s.Name()])
		}
		for kind, stored := range filesOf(s) {
			w.checkStored(dir+"/snapshots/"+s.Name()+"/"+kind+"/", files, stored)
		}
	}
	require.ElementsMatch(w, ids, w.m.List(dir, "snapshots"))
	require.ElementsMatch(w, diffs, w.m.List(dir, "diff"))
	require.Len(w, w.m.List(dir, "at"), len(table.Log))
	for _, moment := range table.Log {
		require.Equal(w, "link to ../snapshots/"+moment.Snapshot.Name(), w.seen[dir+"/at/"+moment.Time.Format("2006-01-02T15:04:05.000Z")])
	}
	w.checkRefs(dir, table)

	view := dir + "/rows/" + table.Current().Name()
	w.walk(view)
	sameRows(w.T, bagOf(modelRows(w.T, table.Current(), table.Schema())), bagOf(readRows(w.T, w.m.Path(view, "all.jsonl"))), view)
	w.walk(dir + "/diff/empty.." + table.Current().Name())
}

// checkRefs also checks that a listed name means its ref wherever a revision can stand.
func (w tree) checkRefs(dir string, table *tt.Table) {
	listed, unmatched := w.m.List(dir, "refs"), maps.Clone(table.Refs)
	require.Len(w, listed, len(table.Refs))
	require.ElementsMatch(w, append(slices.Clone(listed), "current"), w.m.List(dir, "rows"))
	for _, spelling := range listed {
		id := strings.TrimPrefix(w.seen[dir+"/refs/"+spelling], "link to ../snapshots/")
		require.Equal(w, "link to "+id, w.seen[dir+"/rows/"+spelling])
		if pair := spelling + ".." + spelling + "~0"; len(pair) <= 255 {
			require.Equal(w, "link to "+id+".."+id, describe(w.T, w.m.Path(dir, "diff", pair)))
		}
		maps.DeleteFunc(unmatched, func(name string, ref tt.Ref) bool { return spells(spelling, name) && ref.Snapshot.Name() == id })
	}
	require.Empty(w, unmatched, "refs/ lists %q", listed)
}

// checkStored finds each file of the model by its bytes, and then checks its path.
func (w tree) checkStored(dir string, listed []string, stored []*tt.File) {
	paths := map[string][]string{}
	for _, file := range listed {
		if below, ok := strings.CutPrefix(file, dir); ok {
			paths[w.seen[file]] = append(paths[w.seen[file]], below)
		}
	}
	partitions, wanted := map[string]string{}, map[string]bool{}
	for _, file := range stored {
		content := digest(e2e.Read(w, file.Path))
		wanted[content] = true
		i := slices.IndexFunc(paths[content], func(below string) bool { return isPathOf(below, file) })
		require.GreaterOrEqual(w, i, 0, "%s has %q of partition %q at %q", dir, path.Base(file.Path), file.Partition, paths[content])
		if path.Ext(file.Path) == ".puffin" {
			continue // it is under the partition of each of its vectors
		}
		require.Len(w, paths[content], 1)
		folder, partition := path.Dir(paths[content][0]), fmt.Sprintf("%#v", file.Partition)
		if other, shared := partitions[folder]; shared {
			require.Equal(w, other, partition, "two partitions share %s", folder)
		}
		partitions[folder] = partition
	}
	require.Len(w, paths, len(wanted), dir)
}

func isPathOf(below string, file *tt.File) bool {
	const null = "__HIVE_DEFAULT_PARTITION__"
	names := strings.Split(below, "/")
	if len(names) != len(file.Spec)+1 {
		return false
	}
	for i, field := range file.Spec {
		listedField, listedValue, _ := strings.Cut(names[i], "=")
		value, isText := file.Partition[i].(string)
		if !isText {
			value = null
		}
		// A directory's field and value share its 255 bytes.
		isCut := (isText && value == null || 3*len(field.Name+value) >= 255) && hashSuffix.MatchString(names[i])
		if !isCut && (!spells(listedField, field.Name) || !spells(listedValue, value)) {
			return false
		}
	}
	listed, name := names[len(file.Spec)], path.Base(file.Path)
	unhashed := hashSuffix.ReplaceAllString(listed, "")
	return unhashed == name || spells(unhashed, name) || spells(listed, name)
}

// The warm mount lives through all commits, and is listed. A cold one, after each
// round, must give the same to direct lookups in any order.
func TestTreeOfRandomCatalogs(t *testing.T) {
	eachSeed(t, 2, func(t *testing.T, d dice) {
		c := newCatalog(t, d)
		for range 3 {
			c.create(c.freePath())
		}
		const refresh = 300 * time.Millisecond
		warm := mount(t, c.source, "--refresh", refresh.String())
		var before map[string]string
		for round := range 2 {
			if round > 0 {
				c.drop()
				c.create(pick(d, c.drop, c.freePath)())
				for _, table := range c.tables {
					c.commit(table, 3)
				}
				time.Sleep(2 * refresh) // the promise is that nothing is staler than that
			}
			w := tree{t, c, warm, map[string]string{}}
			w.check()
			w.checkCold(before)
			before = w.seen
		}
	})
}

func (w tree) checkCold(before map[string]string) {
	cold := e2e.Mount(w.T, w.source)
	defer cold.Unmount()
	paths := slices.Sorted(maps.Keys(w.seen))
	w.Shuffle(len(paths), func(i, j int) { paths[i], paths[j] = paths[j], paths[i] })
	for _, path := range paths {
		require.Equal(w, w.seen[path], describe(w.T, cold.Path(path)), path)
	}
	// What was listed once and is no longer must be gone.
	for path := range before {
		if _, listed := w.seen[path]; !listed && !unlistedName.MatchString(path) {
			_, err := os.Lstat(cold.Path(path))
			require.ErrorIs(w, err, fs.ErrNotExist, path)
		}
	}
	for _, path := range paths[:len(paths)/10] {
		if w.seen[path] == "directory" {
			require.Equal(w, w.m.List(path), cold.List(path), path)
		}
	}
}

// unlistedName matches what may resolve without being listed: a view, a time, and
// a namespace by its suffix after the table of the same name has gone.
var unlistedName = regexp.MustCompile(`/(rows|diff)/[^/]+/|/at/|\.namespace(/|$)`)
