package rows

import (
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	"bergfs/internal/testing/rowstest"
	"bergfs/internal/testing/testtable"
)

func TestAnyReaderGetsEveryRowFromAColdMount(t *testing.T) {
	t.Parallel()
	table := rowstest.TableOfFiles(t, 4, 5000)
	// The second part ends up with no bytes of its own.
	table.Commit(testtable.Change{Delete: func(row testtable.Row) bool { return row["id"].(int64)/5000 == 1 || row["id"].(int64)%7 == 0 }})
	want := rowstest.CSVOf(table.Current().Rows())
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
			rowstest.Same(t, output, e2e.Shell(t, cold(t), "out='"+t.TempDir()+"'\n"+script), script)
		})
	}

	t.Run("mmap", func(t *testing.T) {
		file := open(t, cold(t)+"/all.csv")
		size, err := file.Seek(0, io.SeekEnd)
		require.NoError(t, err)
		mapped, err := syscall.Mmap(int(file.Fd()), 0, int(size), syscall.PROT_READ, syscall.MAP_SHARED)
		require.NoError(t, err)
		rowstest.Same(t, want, mapped, "the mapping")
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
					rowstest.Same(t, want[offset:min(offset+len(buffer), len(want))], buffer[:n], fmt.Sprint("offset ", offset))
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
