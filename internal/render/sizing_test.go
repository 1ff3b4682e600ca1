package render_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	"bergfs/internal/spool"
	"bergfs/internal/stack"
	"bergfs/internal/testing/rowstest"
	"bergfs/internal/testing/testcorpus"
	"bergfs/internal/testing/testtable"
	"bergfs/internal/testing/testtree"
	"bergfs/internal/vfs"
)

func withoutCache(config *stack.Config) { config.CacheSize = 0 }

func cacheIn(dir string) func(*stack.Config) {
	return func(config *stack.Config) { config.CacheDir = dir }
}

// openAfterStat opens a file as a program does that first asks its size.
func openAfterStat(t *testing.T, tree *testtree.Tree, path string) *vfs.File {
	item, err := tree.TryStat(path)
	require.NoError(t, err)
	file, err := tree.Files.Open(t.Context(), item)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, file.Close()) })
	return file
}

func streamed(t *testing.T, tree *testtree.Tree, path string) []byte {
	item, err := tree.Files.Walk(t.Context(), path, true)
	require.NoError(t, err)
	var text bytes.Buffer
	require.NoError(t, tree.Files.Copy(t.Context(), &text, item))
	return text.Bytes()
}

func TestCountedSizesAreRightForTheWholeCorpus(t *testing.T) {
	t.Parallel()
	tree := testtree.Open(t, e2e.Warehouse, withoutCache)
	tree.EachTable(t, func(t *testing.T, tree *testtree.Tree, dir string, want testcorpus.Answer) {
		for snapshot := range want.Snapshots {
			for _, name := range []string{"all.csv", "all.jsonl"} {
				path := dir + "/rows/" + snapshot + "/" + name
				assert.EqualValues(t, len(streamed(t, tree, path)), tree.Stat(path).Size, path)
			}
		}
	})
	assert.Zero(t, tree.Counter("rendered-bytes"))
}

// randomTable has a large file and a small one in each of two partitions, and deletes.
func randomTable(t *testing.T, random *rand.Rand) *testtable.Table {
	columns := testtable.Columns("id long", "region string", "text string", "at timestamptz", "price decimal(9,2)", "share double", "never int")
	table := testtable.New(t, t.TempDir(), testtable.Options{
		Columns:   append(columns, testtable.List("tags", "string")),
		Partition: []testtable.Partition{{Source: "region", Transform: "identity"}},
	})
	words := []string{"", "plain", "a,b", `"`, "\n", "東京", "\xff", strings.Repeat("long ", 200)}
	id := 100_000
	for _, count := range []int{16_000, 10} {
		rows := make([]testtable.Row, count)
		for i := range rows {
			id++
			rows[i] = testtable.Row{
				"id":     id,
				"region": []string{"north, far", "south"}[random.IntN(2)],
				"text":   words[random.IntN(len(words))] + words[random.IntN(len(words))] + words[random.IntN(len(words))],
				"at":     random.Int64N(1e15),
				"price":  random.IntN(1e6) - 1000,
				"share":  []any{nil, random.NormFloat64()}[random.IntN(2)],
				"tags":   []any{nil, []any{words[random.IntN(6)], nil}}[random.IntN(2)],
			}
		}
		table.Commit(testtable.Change{Add: []testtable.Data{{Rows: rows, GroupRows: []int{0, 700, 3000}[random.IntN(3)]}}})
	}
	table.Commit(testtable.Change{Delete: func(row testtable.Row) bool { return row["id"].(int64)%7 == 0 }})
	return table
}

func TestAnyOffsetReadsTheSame(t *testing.T) {
	t.Parallel()
	for seed := range uint64(3) {
		random := rand.New(rand.NewPCG(seed, 1))
		tree := testtree.Open(t, randomTable(t, random).Dir, func(config *stack.Config) { config.CacheSize = int64(seed) << 24 })
		for _, name := range []string{"all.csv", "all.jsonl", "where/id>103000 and price>5/all.csv"} {
			path := "rows/current/" + name
			want := streamed(t, tree, path)
			require.EqualValues(t, len(want), tree.Stat(path).Size, path)
			for range 8 {
				// A file that is opened anew has to start from a restart point.
				file := openAfterStat(t, tree, path)
				offset := random.IntN(len(want))
				got, err := file.Read(t.Context(), make([]byte, 1<<random.IntN(22)), int64(offset))
				require.NoError(t, err)
				require.True(t, bytes.Equal(want[offset:offset+len(got)], got), "seed %d, %s at %d", seed, path, offset)
				require.NoError(t, file.Close())
			}
		}
	}
}

func TestOnePassSizesBothFormatsAndStoresNoRows(t *testing.T) {
	t.Parallel()
	table := rowstest.TableOfFiles(t, 3, 100)
	table.Commit(testtable.Change{Delete: rowstest.WithID(5)})
	cacheDir := t.TempDir()
	for _, counted := range []int{3, 0} {
		tree := testtree.Open(t, table.Dir, cacheIn(cacheDir))
		assert.EqualValues(t, len(rowstest.CSVOf(table.Current().Rows())), tree.Stat("rows/current/all.csv").Size)
		decoded := tree.Counter("files-decoded")
		size := tree.Stat("rows/current/all.jsonl").Size
		assert.Equal(t, decoded, tree.Counter("files-decoded"))
		assert.EqualValues(t, counted, tree.Counter("parts-counted"))
		assert.Zero(t, tree.Counter("rendered-bytes"))
		assert.EqualValues(t, len(streamed(t, tree, "rows/current/all.jsonl")), size)
	}
}

func TestASmallPartThatIsReadTakesOneEntry(t *testing.T) {
	t.Parallel()
	cacheDir := t.TempDir()
	tree := testtree.Open(t, rowstest.TableOfFiles(t, 5, 10).Dir, cacheIn(cacheDir))
	tree.Read("rows/current/all.csv")
	entries, err := filepath.Glob(cacheDir + "/bergfs-v1/?/*")
	require.NoError(t, err)
	assert.Len(t, entries, 5)
	assert.Zero(t, tree.Counter("parts-counted"))
}

func TestOneLargeRowGroupIsDecodedOnceToCountAndOnceToRead(t *testing.T) {
	t.Parallel()
	table := rowstest.NewTable(t)
	table.Append(rowstest.Numbered(0, 90_000)...)
	want := rowstest.CSVOf(table.Current().Rows())
	tree := testtree.Open(t, table.Dir, withoutCache)
	file := openAfterStat(t, tree, "rows/current/all.csv")
	const length = 256 << 10
	for i := range len(want)/length + 2 {
		offset := min((i^1)*length, len(want))
		got, err := file.Read(t.Context(), make([]byte, length), int64(offset))
		require.NoError(t, err)
		rowstest.Same(t, want[offset:offset+len(got)], got, fmt.Sprint("at ", offset))
	}
	assert.EqualValues(t, 2, tree.Counter("files-decoded"))
}

func TestWhatIsReadAfterAStatIsKeptForTheNextVersion(t *testing.T) {
	t.Parallel()
	table := rowstest.TableOfFiles(t, 3, 12_000)
	cacheDir := t.TempDir()
	earlier := testtree.Open(t, table.Dir, cacheIn(cacheDir))
	earlier.Stat("rows/current/all.csv")
	earlier.Read("rows/current/all.csv")

	table.Append(rowstest.Numbered(0, 5)...)
	tree := testtree.Open(t, table.Dir, cacheIn(cacheDir))
	text, err := tree.TryRead("rows/current/all.csv")
	require.NoError(t, err)
	rowstest.Same(t, rowstest.CSVOf(table.Current().Rows()), text, "all.csv")
	assert.EqualValues(t, 1, tree.Counter("files-decoded"))
}

func TestEverySourceReadsInEveryFormatWithoutACache(t *testing.T) {
	t.Parallel()
	table := rowstest.TableOfFiles(t, 2, 50)
	table.Commit(testtable.Change{Delete: rowstest.WithID(5)})
	kept := testtree.Open(t, table.Dir)
	tree := testtree.Open(t, table.Dir, withoutCache)
	for _, dir := range []string{"rows/current", "diff/current~2..current"} {
		assert.Equal(t, rowstest.Contents(kept, dir), rowstest.Contents(tree, dir))
	}
}

func TestWrongStatisticsFailOneReadAndAreThenIgnored(t *testing.T) {
	t.Parallel()
	table := rowstest.NewTable(t, "id long")
	path := table.Append(testtable.Row{"id": 1111}, testtable.Row{"id": 99_999}).Data[0].Path
	data := e2e.Read(t, path)
	// The footer's upper bound, which is the last copy of the value, loses a digit.
	trailer := bytes.LastIndex(data, []byte("table"))
	lying := bytes.ReplaceAll(data[trailer:], []byte{0x9f, 0x86, 0x01}, []byte{0x0f, 0x27, 0x00})
	require.NoError(t, os.WriteFile(path, append(data[:trailer], lying...), 0o600))
	const want = "id\n1111\n99999\n"

	tree := testtree.Open(t, table.Dir)
	require.EqualValues(t, len(want)-1, tree.Stat("rows/current/all.csv").Size, "the column is not read")
	_, err := tree.TryRead("rows/current/all.csv")
	require.ErrorIs(t, err, spool.ErrResized)
	assert.Equal(t, want, tree.Read("rows/current/all.csv"))
}

func TestStatusShowsWorkInProgress(t *testing.T) {
	t.Parallel()
	table := rowstest.TableOfFiles(t, 1, 50_000)
	tree := testtree.Open(t, table.Dir, withoutCache)
	assert.Empty(t, tree.ReadObject(".bergfs/status.json")["work"])

	file := openAfterStat(t, tree, "rows/current/all.csv")
	_, err := file.Read(t.Context(), make([]byte, 1<<20), 0)
	require.NoError(t, err)
	work := tree.ReadObject(".bergfs/status.json")["work"].([]any)
	require.Len(t, work, 1)
	shown := work[0].(testcorpus.Object)
	assert.Equal(t, "rendering", shown["activity"])
	assert.Contains(t, shown["path"], "all.csv")
	assert.Equal(t, "bytes", shown["unit"])
	assert.Equal(t, fmt.Sprint(file.Size()-int64(len("id,name\n"))), fmt.Sprint(shown["total"]))
	assert.NotEqual(t, "0", fmt.Sprint(shown["done"]))
}
