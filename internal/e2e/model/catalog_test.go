package model

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	_ "modernc.org/sqlite"

	tt "bergfs/internal/testing/testtable"
)

// Names come from a tiny alphabet, so that they collide, before or after escaping.
var (
	syllables = []string{"a", "A", ".", "%", "%2F", "/", " ", "=", "~", "~1", "+", "@", "1", "é", "\n", ".namespace"}
	// Some of these mean something to bergfs, and others are too long once escaped.
	wholeNames = []string{
		"a", "a", "..", "a..a", "current", "empty", "README.txt", ".bergfs", "metadata", "1+schema0", "a.namespace", "__HIVE_DEFAULT_PARTITION__",
		strings.Repeat("a", 255), strings.Repeat("a", 300) + "1", strings.Repeat("a", 300) + "2", strings.Repeat("é", 127),
		strings.Repeat("%=", 100) + "1", strings.Repeat("%=", 100) + "2",
	}
)

func (d dice) name(valid func(string) bool) string {
	for {
		name := pick(d, wholeNames...)
		if !d.oneIn(3) {
			name = pick(d, syllables...) + pick(d, "", pick(d, syllables...))
		}
		if valid(name) {
			return name
		}
	}
}

func anyName(string) bool { return true }

func isFileName(name string) bool {
	return name != "." && name != ".." && len(name) <= 255 && !strings.Contains(name, "/")
}

// namedTable is a table with its namespace's levels and then its own name.
type namedTable struct {
	*tt.Table
	path []string
}

// catalog is a random catalog: a SQLite database, or else a warehouse directory.
type catalog struct {
	dice
	t      *testing.T
	source string
	dir    string
	db     *sql.DB
	tables []namedTable
	// namespaces outlive their tables.
	namespaces [][]string
	serial     int
}

func newCatalog(t *testing.T, d dice) *catalog {
	dir := t.TempDir()
	c := &catalog{dice: d, t: t, source: dir, dir: dir}
	if d.seed%2 == 0 {
		var err error
		c.source = "sqlite:" + dir + "/catalog.db"
		c.db, err = sql.Open("sqlite", "file:"+dir+"/catalog.db?_pragma=synchronous(OFF)&_pragma=busy_timeout(60000)")
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, c.db.Close()) })
		c.exec("CREATE TABLE iceberg_tables (catalog_name, table_namespace, table_name, metadata_location, previous_metadata_location)")
		c.exec("CREATE TABLE iceberg_namespace_properties (catalog_name, namespace, property_key, property_value)")
	}
	return c
}

func (c *catalog) exec(statement string, args ...any) {
	_, err := c.db.Exec(statement, args...)
	require.NoError(c.t, err)
}

func (c *catalog) next() int {
	c.serial++
	return c.serial
}

func hasPrefix(path, prefix []string) bool {
	return len(prefix) <= len(path) && slices.Equal(path[:len(prefix)], prefix)
}

// freePath returns a path for a new table. Only in a database can a table and a
// namespace share a name.
func (c *catalog) freePath() []string {
	validLevel, validName := isFileName, isFileName
	if c.db != nil {
		validLevel, validName = func(name string) bool { return !strings.Contains(name, ".") }, anyName
	}
	for {
		path := []string{c.name(validLevel)}
		if len(c.tables) > 0 && !c.oneIn(4) {
			other := pick(c.dice, c.tables...).path
			path = slices.Clone(other[:1+c.IntN(min(len(other), 3))])
		}
		path = append(path, c.name(validName))
		taken := slices.ContainsFunc(c.tables, func(other namedTable) bool {
			return slices.Equal(path, other.path) || c.db == nil && hasPrefix(path, other.path)
		}) || c.db == nil && slices.ContainsFunc(c.namespaces, func(other []string) bool { return hasPrefix(other, path) })
		if !taken && !slices.ContainsFunc(path[:len(path)-1], func(level string) bool { return !validLevel(level) }) {
			return path
		}
	}
}

func (c *catalog) create(path []string) {
	namespace, dir := path[:len(path)-1], filepath.Join(c.dir, filepath.Join(path...))
	c.namespaces = append(c.namespaces, namespace)
	if c.db != nil {
		dir = filepath.Join(c.dir, fmt.Sprint("table", c.next()))
		c.exec("INSERT INTO iceberg_namespace_properties VALUES ('lake', ?, 'exists', 'true')", strings.Join(namespace, "."))
	}
	table := namedTable{tt.New(c.t, dir, tt.Options{
		Version: 2 + c.IntN(2), Hadoop: c.oneIn(2), Location: pick(c.dice, "", "s3://lake/t"), Seed: c.Uint64(),
		UUID: fmt.Sprintf("00000000-0000-4000-8000-%012d", c.next()), Columns: tt.Columns("id long", "p string", "q string"), Partition: c.partition(),
	}), path}
	c.tables = append(c.tables, table)
	c.commit(table, c.IntN(5))
}

func (c *catalog) drop() (path []string) {
	i := c.IntN(len(c.tables))
	table := c.tables[i]
	c.tables = slices.Delete(c.tables, i, i+1)
	c.unregister(table)
	require.NoError(c.t, os.RemoveAll(table.Dir))
	return table.path
}

func (table namedTable) key() (namespace, name string) {
	return strings.Join(table.path[:len(table.path)-1], "."), table.path[len(table.path)-1]
}

func (c *catalog) unregister(table namedTable) {
	if namespace, name := table.key(); c.db != nil {
		c.exec("DELETE FROM iceberg_tables WHERE table_namespace = ? AND table_name = ?", namespace, name)
	}
}

func (c *catalog) partition() (fields []tt.Partition) {
	for _, source := range []string{"p", "q"}[:c.IntN(3)] {
		unused := func(name string) bool { return len(fields) == 0 || fields[0].Name != name }
		fields = append(fields, tt.Partition{Source: source, Name: pick(c.dice, source, c.name(unused))})
	}
	return fields
}

// data has ids that no other file has, so that a file's bytes tell which it is.
func (c *catalog) data() (files []tt.Data) {
	value := func() any { return pick[any](c.dice, nil, "", c.name(anyName), c.name(anyName), c.name(anyName)) }
	p, q, name := value(), value(), c.name(isFileName)
	for range 1 + c.IntN(3) {
		if c.oneIn(2) {
			p = value()
		}
		if c.oneIn(2) {
			name = c.name(isFileName)
		}
		files = append(files, tt.Data{Name: fmt.Sprint(c.next(), "/", name), Rows: []tt.Row{{"id": c.next(), "p": p, "q": q}, {"id": c.next(), "p": p, "q": q}}})
	}
	return files
}

func (c *catalog) commit(table namedTable, operations int) {
	table.Transaction(func() {
		for range operations {
			c.operate(table.Table)
		}
	})
	if namespace, name := table.key(); c.db != nil {
		c.unregister(table)
		c.exec("INSERT INTO iceberg_tables VALUES ('lake', ?, ?, ?, NULL)", namespace, name, table.MetadataPath)
	}
}

func (c *catalog) operate(table *tt.Table) {
	if table.Current() == nil {
		table.Commit(tt.Change{Add: c.data()})
	}
	some := pick(c.dice, table.Snapshots...)
	switch c.IntN(11) {
	case 0, 1:
		table.Tag(c.name(anyName), some)
	case 2:
		table.Branch(c.name(anyName), some)
	case 3:
		table.Rollback(some)
	case 4:
		if some != table.Current() {
			table.Expire(some)
		}
	case 5:
		table.Repartition(c.partition()...)
	case 6:
		method := map[int]tt.Method{2: tt.Positions, 3: tt.Vectors}[table.Version]
		table.Commit(tt.Change{Delete: func(tt.Row) bool { return c.oneIn(3) }, Using: method})
	case 7:
		table.Commit(tt.Change{Remove: func(*tt.File) bool { return c.oneIn(2) }, Add: c.data()})
	default:
		table.Commit(tt.Change{Add: c.data(), Staged: c.oneIn(5)})
	}
}
