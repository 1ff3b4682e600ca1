package render_test

import (
	"bytes"
	"compress/gzip"
	"io"
	"runtime"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/render"
	"bergfs/internal/stack"
	"bergfs/internal/testing/rowstest"
	"bergfs/internal/testing/testtable"
	"bergfs/internal/testing/testtree"
)

var codecs = []string{"gzip", "zstd"}

func unpack(t *testing.T, codec, packed string) string {
	t.Helper()
	require.NotEmpty(t, packed)
	var reader io.Reader
	var err error
	if codec == "gzip" {
		reader, err = gzip.NewReader(strings.NewReader(packed))
	} else {
		reader, err = zstd.NewReader(strings.NewReader(packed), zstd.WithDecoderConcurrency(1))
	}
	require.NoError(t, err)
	text, err := io.ReadAll(reader)
	require.NoError(t, err)
	return string(text)
}

// longRows make several blocks of text.
func longRows() []testtable.Row {
	rows := rowstest.Numbered(0, 6000)
	for i, row := range rows {
		row["name"] = strings.Repeat(row["name"].(string), 1+i%7)
	}
	return rows
}

// It changes the number of cores, so it cannot run beside others.
func TestCompressedBytesDependOnTheRowsAlone(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	first := map[string]string{}
	for _, c := range []struct {
		cores, groupRows int
		cacheSize        int64
	}{{1, 0, 1 << 30}, {8, 777, 0}, {3, 5000, 64 << 10}} {
		runtime.GOMAXPROCS(c.cores)
		table := rowstest.NewTable(t)
		table.Commit(testtable.Change{Add: []testtable.Data{{Rows: longRows(), GroupRows: c.groupRows}}})
		tree := testtree.Open(t, table.Dir, func(config *stack.Config) { config.CacheSize = c.cacheSize })
		for _, codec := range codecs {
			packed := contentsOf(t, wholeAs(t, tree, "csv,compress="+codec))
			if first[codec] == "" {
				first[codec] = packed
				rowstest.Same(t, rowstest.CSVOf(longRows()), unpack(t, codec, packed), codec)
			}
			rowstest.Same(t, first[codec], packed, codec)
		}
	}
}

func TestACommitCompressesOnlyWhatItTouched(t *testing.T) {
	t.Parallel()
	table := rowstest.TableOfFiles(t, 3, 10)
	tree := testtree.Open(t, table.Dir)
	contentsOf(t, wholeAs(t, tree, "csv,compress=gzip"))
	table.Commit(testtable.Change{Delete: rowstest.WithID(4)})
	assert.Equal(t, rowstest.CSVOf(table.Current().Rows()), unpack(t, "gzip", contentsOf(t, wholeAs(t, tree, "csv,compress=gzip"))))

	part := tree.Renderer.Part(rowstest.Plan(t, tree).Source, 1, format(t, "csv,compress=gzip,bom=true"))
	assert.Equal(t, "\ufeff"+rowstest.CSVOf(rowstest.Numbered(10, 20)), unpack(t, "gzip", contentsOf(t, part)))
	assert.EqualValues(t, 4, tree.Counter("parts-rendered"))
}

func TestNoRowsGiveAValidCompressedFile(t *testing.T) {
	t.Parallel()
	deleted := rowstest.TableOfFiles(t, 2, 1)
	deleted.Commit(testtable.Change{Delete: func(testtable.Row) bool { return true }})
	for _, table := range []*testtable.Table{rowstest.NewTable(t), deleted} {
		tree := testtree.Open(t, table.Dir)
		source := rowstest.Plan(t, tree).Source
		for _, codec := range codecs {
			for name, want := range map[string]string{"csv": "id,name\n", "jsonl": ""} {
				encoder := format(t, name+",compress="+codec)
				assert.Equal(t, want, unpack(t, codec, contentsOf(t, tree.Renderer.Whole(source, encoder))))
				assert.Equal(t, want, unpack(t, codec, contentsOf(t, tree.Renderer.Part(source, 0, encoder))))
			}
		}
	}
}

func TestAHeaderChangesNothingAfterIt(t *testing.T) {
	t.Parallel()
	tree := testtree.Open(t, rowstest.TableOfFiles(t, 3, 10).Dir)
	usual := tree.Read("rows/current/all.csv")
	assert.Equal(t, strings.TrimPrefix(usual, "id,name\n"), contentsOf(t, wholeAs(t, tree, "csv,header=false")))
	assert.EqualValues(t, 3, tree.Counter("parts-rendered"))
}

func TestTallyCountsRowsAndBytes(t *testing.T) {
	t.Parallel()
	table := rowstest.TableOfFiles(t, 3, 10)
	table.Commit(testtable.Change{Delete: rowstest.WithID(4)})
	tree := testtree.Open(t, table.Dir)
	for _, name := range []string{"csv", "mysql,compress=zstd", "parquet", "xlsx"} {
		var written bytes.Buffer
		totals, err := tree.Renderer.Tally(t.Context(), &written, rowstest.Plan(t, tree).Source, format(t, name))
		require.NoError(t, err)
		assert.Equal(t, contentsOf(t, wholeAs(t, tree, name)), written.String(), name)
		assert.Equal(t, render.Totals{Rows: 29, Bytes: int64(written.Len())}, totals, name)
	}
}
