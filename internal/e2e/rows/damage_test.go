package rows

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	"bergfs/internal/testing/rowstest"
	"bergfs/internal/testing/testtable"
)

func TestDamageSparesOtherSnapshotsAndFilters(t *testing.T) {
	t.Parallel()
	table := rowstest.TableOfFiles(t, 2, 10)
	require.NoError(t, os.Remove(table.Current().Data[1].Path))
	m := e2e.Mount(t, table.Dir)
	refused(t, m, "rows/current/all.csv", syscall.EIO)
	assert.Equal(t, rowstest.CSVOf(rowstest.Numbered(0, 10)), m.Read("rows/current~1/all.csv"))
	assert.Equal(t, rowstest.CSVOf(rowstest.Numbered(0, 10)), m.Read("rows/current/where/id<10/all.csv"))
	assert.NotZero(t, e2e.Exec(t, m.Path("rows/current"), "bash", "-c", "cat csv/*.csv").Status)
	assert.NotZero(t, e2e.Exec(t, m.Path("rows/current"), "tar", "cf", "-", "jsonl").Status)
}

func TestAFileThatIsLostUnderAReaderFailsTheRead(t *testing.T) {
	t.Parallel()
	table, cache := rowstest.TableOfFiles(t, 2, 3000), t.TempDir()
	m := e2e.Mount(t, table.Dir, "--cache-dir", cache)
	file, lost := open(t, m.Path("rows/current/all.csv")), table.Current().Data[1].Path
	require.NoError(t, os.Remove(lost))
	require.NoError(t, os.RemoveAll(filepath.Join(cache, "bergfs-v1")))

	read, err := io.ReadAll(file)
	require.ErrorIs(t, err, syscall.EIO)
	assert.True(t, strings.HasPrefix(rowstest.CSVOf(rowstest.Numbered(0, 3000)), string(read)))
	isLogged(t, m, "all.csv", filepath.Base(lost))
}

// scramble makes a file look as Iceberg's stream encryption leaves it: a magic, and then noise.
func scramble(t *testing.T, file *testtable.File) {
	data := e2e.Read(t, file.Path)
	for i := range data {
		data[i] ^= 0x5a
	}
	copy(data, "AGS1")
	require.NoError(t, os.WriteFile(file.Path, data, 0o644))
}

func TestAnEncryptedTableIsNotSupported(t *testing.T) {
	t.Parallel()
	key := []byte("wrapped key")
	for name, encrypt := range map[string]func(*testing.T, *testtable.Table){
		"data file": func(t *testing.T, table *testtable.Table) {
			scramble(t, rowstest.AppendClaiming(table, map[string]any{"key_metadata": key}, rowstest.Numbered(5, 6)...).Data[1])
		},
		"delete file": func(t *testing.T, table *testtable.Table) {
			table.EditEntry = func(_, dataFile map[string]any) { dataFile["key_metadata"] = key }
			scramble(t, table.Commit(testtable.Change{Delete: rowstest.WithID(1)}).Deletes[0])
		},
		"Parquet footer": func(t *testing.T, table *testtable.Table) {
			path := table.Current().Data[0].Path
			require.NoError(t, os.WriteFile(path, []byte(strings.ReplaceAll(string(e2e.Read(t, path)), "PAR1", "PARE")), 0o644))
		},
		"manifest": func(_ *testing.T, table *testtable.Table) {
			table.EditMetadata = func(metadata map[string]any) { metadata["snapshots"].([]map[string]any)[0]["key-id"] = "k1" }
			table.Publish()
		},
	} {
		t.Run(name, func(t *testing.T) {
			table := rowstest.TableOfFiles(t, 1, 5)
			encrypt(t, table)
			m := e2e.Mount(t, table.Dir)
			for _, name := range append(wholeFiles, "preview.txt") {
				refused(t, m, "rows/current/"+name, syscall.ENOTSUP, "encrypted")
			}
			assert.NotZero(t, e2e.Exec(t, m.Path("rows/current"), "bash", "-c", "cat parquet/*").Status)
		})
	}
}

func TestABadFilterIsInvalid(t *testing.T) {
	t.Parallel()
	table := rowstest.TableOfFiles(t, 1, 5)
	m := e2e.Mount(t, table.Dir)
	for filter, logged := range map[string][]string{
		"city='x'":           {`unknown column "city"`, "id, name"},
		"id>":                {"position 4"},
		"id=1 and":           {"position 9"},
		"id=1 name='x'":      {"position 6"},
		"(id=1":              {"position 6"},
		"name='open":         {"position 6"},
		"name=DE":            {"position 6", "single quotes"},
		"name='é' or id='x'": {"position 16", "id"},
		"id like '1x'":       {"position 9", "LIKE"},
		"id in ()":           {"position 8"},
	} {
		_, err := os.Stat(m.Path("rows/current/where", filter, "all.csv"))
		assert.ErrorIs(t, err, syscall.EINVAL, filter)
		isLogged(t, m, filter, logged...)
	}
	result := e2e.Run(t, "cat", table.Dir, "rows/current/where/city='x'/all.csv")
	assert.Equal(t, e2e.Result{Stderr: result.Stderr, Status: 1}, result)
	assert.Contains(t, result.Stderr, `unknown column "city"`)
}
