package rows

import (
	"fmt"
	"os"
	"slices"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	"bergfs/internal/testing/rowstest"
	"bergfs/internal/testing/testtable"
)

// listing is what every view without a filter lists, and some more names.
func listing(more ...string) []string {
	return slices.Sorted(slices.Values(slices.Concat(inEveryView, []string{"undo", "where"}, more)))
}

// inEveryView is listed with or without a filter.
var inEveryView = slices.Concat(partFormats, []string{"as", "blame", "count.txt", "limit", "order", "preview.txt", "schema.json", "select", "split"})

func TestLargeFilesOpenByNameAndAreNotListed(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		field  string
		value  int
		listed []string
	}{
		{"record_count", 50_000, wholeFiles},
		{"record_count", 50_001, []string{"README.txt", "all.csv", "all.jsonl"}},
		{"file_size_in_bytes", 64 << 20, wholeFiles},
		{"file_size_in_bytes", 64<<20 + 1, []string{"README.txt"}},
	} {
		t.Run(fmt.Sprint(c.field, c.value), func(t *testing.T) {
			table := rowstest.NewTable(t)
			snapshot := rowstest.AppendClaiming(table, map[string]any{c.field: c.value}, rowstest.Numbered(0, 3)...)
			table.Append(rowstest.Numbered(3, 4)...)
			m, view := e2e.Mount(t, table.Dir), "rows/"+snapshot.Name()

			assert.Equal(t, listing(c.listed...), m.List(view))
			assert.Zero(t, m.Counter("files-decoded"))
			if slices.Contains(c.listed, "README.txt") {
				assert.Contains(t, m.Read(view, "README.txt"), "open by name")
			} else {
				assert.NoFileExists(t, m.Path(view, "README.txt"))
			}
			e2e.CheckView(t, m.Path(view), table.Schema().Names(), table.Schema().JSON(snapshot.Rows()))
			_, rows := rowstest.OpenWorkbook(t, m.Read(view, "all.xlsx"))
			assert.Len(t, rows, 4)

			// Only the files that may match count.
			assert.ElementsMatch(t, slices.Concat(inEveryView, wholeFiles, []string{"data"}), m.List("rows/current/where/id=3"))
		})
	}
}

func TestMaxRender(t *testing.T) {
	t.Parallel()
	table := rowstest.TableOfFiles(t, 2, 100)
	small, large := table.Snapshots[0], table.Current()
	limit := fmt.Sprint(small.Data[0].Size)
	m := e2e.Mount(t, table.Dir, "--max-render", limit)

	for _, name := range wholeFiles {
		refused(t, m, "rows/current/"+name, syscall.EFBIG, "--max-render", "csv/", "bergfs cat")
	}
	assert.Zero(t, m.Counter("files-decoded"))
	assert.Equal(t, listing("README.txt"), m.List("rows/current"), "what can only fail is not listed")

	assert.Equal(t, rowstest.CSVOf(small.Rows()), m.Read("rows", small.Name(), "all.csv"))
	assert.Equal(t, rowstest.CSVOf(small.Rows()), m.Read("rows/current/where/id<100/all.csv"))
	assert.Equal(t, rowstest.CSVOf(small.Rows())+rowstest.CSVOf(rowstest.Numbered(100, 200)), e2e.Shell(t, m.Dir, "cat rows/current/csv/*"))
	assert.Equal(t, e2e.Result{Stdout: rowstest.CSVOf(large.Rows())}, e2e.Run(t, "cat", "--max-render", limit, table.Dir, "rows/current/all.csv"))
}

func TestOnlyBranchesReadWithTheCurrentSchema(t *testing.T) {
	t.Parallel()
	table := rowstest.NewTable(t)
	first := table.Append(testtable.Row{"id": 1, "name": "a"})
	head := table.Append(testtable.Row{"id": 2, "name": "b"})
	table.Tag("tag", head)
	table.Branch("side", first)
	m := e2e.Mount(t, table.Dir, "--refresh", "0")
	check := func(revision, target, csv string) {
		t.Helper()
		link, err := os.Readlink(m.Path("rows", revision))
		require.NoError(t, err)
		assert.Equal(t, target, link, revision)
		assert.Equal(t, csv, m.Read("rows", revision, "all.csv"), revision)
	}
	const asWritten, asAltered = "id,name\n1,a\n2,b\n", "key,name\n1,\n2,\n"
	check("current", head.Name(), asWritten)

	// The new column takes an old name, but not its values.
	table.Alter(func(columns []testtable.Column) []testtable.Column {
		columns[0].Name = "key"
		return append(columns[:1], testtable.Columns("name string")...)
	})
	assert.Equal(t, []string{"current", "main", "side", "tag"}, m.List("rows"))
	check("current", head.Name()+"+schema1", asAltered)
	check("main", head.Name()+"+schema1", asAltered)
	check("side", first.Name()+"+schema1", "key,name\n1,\n")
	for _, revision := range []string{"tag", "@now", "main~0", head.Name() + "+schema0"} {
		check(revision, head.Name(), asWritten)
	}
	check("main~1", first.Name(), "id,name\n1,a\n")
	assert.Contains(t, m.Read("rows/current/schema.json"), `"key"`)
	assert.NotContains(t, m.Read("rows/tag/schema.json"), `"key"`)
	assert.Equal(t, "key,name\n2,\n", m.Read("rows/current/where/key=2/all.csv"))
	assert.NoDirExists(t, m.Path("rows", head.Name()+"+schema7"))

	// A pinned path keeps its meaning after further changes.
	table.AddColumn(testtable.Column{Name: "more", Type: "int"})
	check("current", head.Name()+"+schema2", "key,name,more\n1,,\n2,,\n")
	assert.Equal(t, asAltered, m.Read("rows", head.Name()+"+schema1", "all.csv"))
	assert.Equal(t, asWritten, m.Read("rows", head.Name(), "all.csv"))
}
