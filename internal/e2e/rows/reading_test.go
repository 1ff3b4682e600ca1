package rows

import (
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	"bergfs/internal/testing/testtable"
)

func TestAnyReaderGetsEveryRowFromAColdMount(t *testing.T) {
	t.Parallel()
	table := tableOfFiles(t, 4, 5000)
	// The second part ends up with no bytes of its own.
	table.Commit(testtable.Change{Delete: func(row testtable.Row) bool { return row["id"].(int64)/5000 == 1 || row["id"].(int64)%7 == 0 }})
	want := csvOf(table.Current().Rows())
	lines := e2e.Lines(want)
	cold := func(t *testing.T) string { return e2e.Mount(t, table.Dir).Path("rows/current") }

	for script, output := range map[string]string{
		"tar cf - all.csv | tar xOf -":                     want,
		"cp all.csv $out/ && cat $out/all.csv":             want,
		"cat all.csv":                                      want,
		"tail -n 1 all.csv":                                lines[len(lines)-1] + "\n",
		"head -n 2 all.csv":                                lines[0] + "\n" + lines[1] + "\n",
		"wc -c <all.csv":                                   fmt.Sprintln(len(want)),
		"tar cf - . | tar xOf - ./all.csv":                 want,
		"head -n 1 all.csv; tail -qn +2 csv/* | sort -n":   want,
		"cat jsonl/* | sort | cmp - <(sort all.jsonl) >&2": "",
	} {
		t.Run(script, func(t *testing.T) {
			same(t, output, e2e.Shell(t, cold(t), "out='"+t.TempDir()+"'\n"+script), script)
		})
	}

	t.Run("mmap", func(t *testing.T) {
		file := open(t, cold(t)+"/all.csv")
		size, err := file.Seek(0, io.SeekEnd)
		require.NoError(t, err)
		mapped, err := syscall.Mmap(int(file.Fd()), 0, int(size), syscall.PROT_READ, syscall.MAP_SHARED)
		require.NoError(t, err)
		same(t, want, mapped, "the mapping")
		require.NoError(t, syscall.Munmap(mapped))
	})

	t.Run("any offset", func(t *testing.T) {
		file := open(t, cold(t)+"/all.csv")
		var readers sync.WaitGroup
		for seed := range uint64(4) {
			readers.Go(func() {
				random := rand.New(rand.NewPCG(seed, 0))
				for range 30 {
					offset, buffer := random.IntN(len(want)), make([]byte, 1+random.IntN(1<<random.IntN(20)))
					n, err := file.ReadAt(buffer, int64(offset))
					assert.Equal(t, offset+len(buffer) > len(want), err != nil, err)
					same(t, want[offset:min(offset+len(buffer), len(want))], buffer[:n], fmt.Sprint("offset ", offset))
				}
			})
		}
		readers.Wait()
	})
}

func open(t *testing.T, path string) *os.File {
	file, err := os.Open(path)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, file.Close()) })
	return file
}

func TestExactBytes(t *testing.T) {
	t.Parallel()
	table := testtable.New(t, t.TempDir(), testtable.Options{
		Columns: append(testtable.Columns("id int", `the "text", as is string`, "price decimal(9,2)", "at timestamptz"), testtable.List("tags", "string")),
	})
	const text = `the "text", as is`
	table.Append(
		testtable.Row{"id": 1, text: "plain", "price": 1420, "at": testtable.Epoch, "tags": []any{"a", nil}},
		testtable.Row{"id": 2, text: "", "price": -5, "tags": []any{}},
		testtable.Row{})
	table.Append(testtable.Row{"id": 3, text: "a,\"b\"\r\nc"}, testtable.Row{"id": 40, text: " =1+1 東京\x1b"})
	m := e2e.Mount(t, table.Dir)

	const header = `id,"the ""text"", as is",price,at,tags` + "\n"
	const first = `1,plain,14.20,2026-03-01T09:00:00.000000+00:00,"[""a"",null]"` + "\n" + `2,"",-0.05,,[]` + "\n,,,,\n"
	const second = "3,\"a,\"\"b\"\"\r\nc\",,,\n40, =1+1 東京\x1b,,,\n"
	assert.Equal(t, header+first+second, m.Read("rows/current/all.csv"))
	assert.Equal(t, header+first+header+second, e2e.Shell(t, m.Dir, "cat rows/current/csv/*"))
	assert.Equal(t, `{"id":1,"the \"text\", as is":"plain","price":"14.20","at":"2026-03-01T09:00:00.000000+00:00","tags":["a",null]}`,
		e2e.Lines(m.Read("rows/current/all.jsonl"))[0])
	assert.Equal(t, `
  id  the "text", as is  price  at                                tags
----  -----------------  -----  --------------------------------  ----------
   1  plain              14.20  2026-03-01T09:00:00.000000+00:00  ["a",null]
   2                     -0.05  NULL                              []
NULL  NULL                NULL  NULL                              NULL
   3  a,"b"\r\nc          NULL  NULL                              NULL
  40   =1+1 東京\x1b      NULL  NULL                              NULL
(5 rows)
`[1:], m.Read("rows/current/preview.txt"))

	for _, name := range wholeFiles {
		info, err := os.Stat(m.Path("rows/current", name))
		require.NoError(t, err)
		assert.Equal(t, table.Current().Time, info.ModTime().UTC(), name)
	}
}

func TestPreviewReadsNoFurtherThanItShows(t *testing.T) {
	t.Parallel()
	table := newTable(t, "id long")
	twenty := table.Append(numbered(0, 20)...)
	table.Append(numbered(20, 30)...)
	require.NoError(t, os.Remove(table.Append(numbered(30, 40)...).Data[2].Path))
	m := e2e.Mount(t, table.Dir, "--max-render", "1")

	assert.True(t, strings.HasSuffix(m.Read("rows", twenty.Name(), "preview.txt"), "\n19\n(20 rows)\n"))
	preview := e2e.Lines(m.Read("rows/current/preview.txt"))
	require.Len(t, preview, 23)
	assert.Equal(t, "19", preview[21])
	assert.Contains(t, preview[22], "first 20 rows")
	assert.Equal(t, "id\n--\n25\n(1 row)\n", m.Read("rows/current/where/id=25/preview.txt"))
	assert.Zero(t, m.Counter("parts-rendered"))
}

func TestPreviewGivesUpOnARareRowAndSaysSo(t *testing.T) {
	t.Parallel()
	table := newTable(t, "id long")
	appendClaiming(table, map[string]any{"file_size_in_bytes": 1 << 30}, testtable.Row{"id": 1}, testtable.Row{"id": 3})
	table.Append(testtable.Row{"id": 2})
	m := e2e.Mount(t, table.Dir)
	assert.Contains(t, m.Read("rows/current/where/id=2/preview.txt"), "(0 rows in the first 1 of 2 data files")
	assert.Equal(t, "id\n2\n", m.Read("rows/current/where/id=2/all.csv"))
}

func TestAFilterIsPercentDecoded(t *testing.T) {
	t.Parallel()
	table := newTable(t)
	table.Append(testtable.Row{"id": 1, "name": "a/b"}, testtable.Row{"id": 2, "name": "a+b"}, testtable.Row{"id": 3, "name": "a b"})
	m := e2e.Mount(t, table.Dir)
	for filter, want := range map[string]string{
		"name='a%2Fb'": "1,a/b\n", "name='a+b'": "2,a+b\n", "name='a%20b'": "3,a b\n", "name like 'a+%'": "2,a+b\n", "name like 'a %25'": "3,a b\n",
	} {
		assert.Equal(t, "id,name\n"+want, m.Read("rows/current/where", filter, "all.csv"), filter)
	}
}
