package rows

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	"bergfs/internal/testing/testtable"
)

// damages return what becomes of a file. Nil removes it.
var damages = map[string]func([]byte) []byte{
	"missing": func([]byte) []byte { return nil },
	"empty":   func([]byte) []byte { return []byte{} },
	"truncated": func(data []byte) []byte {
		if strings.HasPrefix(string(data), "PFA1") {
			return data[:12] // a vector does not need the footer
		}
		return data[:len(data)-5]
	},
	"corrupt": func(data []byte) []byte {
		return slices.Concat(data[:4], make([]byte, len(data)/2-4), data[len(data)/2:])
	},
}

func TestADamagedFileNeverGivesOtherRows(t *testing.T) {
	t.Parallel()
	healthy := e2e.Mount(t, e2e.Warehouse)
	for _, table := range []string{"deletes/position_parquet", "deletes/position_orc", "deletes/position_avro", "deletes/equality_parquet", "v3/vectors"} {
		answer, want := e2e.AnswerFor(t, table), contents(t, healthy.Path(table, "rows/current"))
		snapshot := answer.Snapshots[*answer.Current]
		for kind, files := range map[string][]e2e.FileAnswer{"data": snapshot.Data, "delete": snapshot.Deletes} {
			victim := slices.MaxFunc(files, func(a, b e2e.FileAnswer) int { return cmp.Compare(a.Records, b.Records) })
			for how, damage := range damages {
				t.Run(table+"/"+kind+"/"+how, func(t *testing.T) {
					warehouse := e2e.CopyTables(t, table)
					path := stored(warehouse, victim)
					whole := e2e.Read(t, path)
					require.NoError(t, os.Remove(path))
					if rest := damage(whole); rest != nil {
						require.NoError(t, os.WriteFile(path, rest, 0o644))
					}
					m, view := e2e.Mount(t, filepath.Join(warehouse, table)), "rows/"+*answer.Current
					checkRightOrLoud(t, m, view, want, kind+" file", filepath.Base(path))

					require.NoError(t, os.WriteFile(path, whole, 0o644))
					assert.Equal(t, want, contents(t, m.Path(view)), "a failure is not remembered")
				})
			}
		}
	}
}

// checkRightOrLoud holds that each file is either whole or fails, and that every way to
// read all rows meets a failure.
func checkRightOrLoud(t *testing.T, m *e2e.Mounted, view string, want map[string]string, logged ...string) {
	require.Len(t, e2e.FilesUnder(t, m.Path(view)), len(want))
	failed := map[string]bool{}
	for name, text := range want {
		if data, err := os.ReadFile(m.Path(view, name)); err == nil {
			assert.Equal(t, text, string(data), name)
		} else {
			refused(t, m, view+"/"+name, syscall.EIO, logged...)
			failed[strings.Split(name, "/")[0]] = true
		}
	}
	for _, name := range slices.Concat(wholeFiles, partFormats) {
		assert.True(t, failed[name], "%s did not fail", name)
	}
}

func TestAFileThatIsWellFormedButWrongFails(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		change testtable.Change
		// damage returns the file to replace, and its new contents.
		damage func(t *testing.T, s *testtable.Snapshot) (*testtable.File, []byte)
	}{
		"one bit of a vector": {testtable.Change{Delete: withID(3), Using: testtable.Vectors}, func(t *testing.T, s *testtable.Snapshot) (*testtable.File, []byte) {
			const firstPosition = 4 + 4 + 4 + 8 + 4 + 16 // past the magics, the length and the bitmap's headers
			data := e2e.Read(t, s.Deletes[0].Path)
			data[firstPosition] ^= 1
			return s.Deletes[0], data
		}},
		"another data file": {testtable.Change{Delete: withID(3)}, func(t *testing.T, s *testtable.Snapshot) (*testtable.File, []byte) {
			return s.Data[0], e2e.Read(t, s.Data[1].Path)
		}},
		"a data file for position deletes": {testtable.Change{Delete: withID(3)}, func(t *testing.T, s *testtable.Snapshot) (*testtable.File, []byte) {
			return s.Deletes[0], e2e.Read(t, s.Data[1].Path)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			table := testtable.New(t, t.TempDir(), testtable.Options{Version: 3})
			table.Append(numbered(0, 10)...)
			table.Append(numbered(10, 11)...)
			file, data := c.damage(t, table.Commit(c.change))
			require.NoError(t, os.WriteFile(file.Path, data, 0o644))
			refused(t, e2e.Mount(t, table.Dir), "rows/current/all.csv", syscall.EIO, filepath.Base(file.Path))
		})
	}
}

func TestDamageSparesOtherSnapshotsAndFilters(t *testing.T) {
	t.Parallel()
	table := tableOfFiles(t, 2, 10)
	require.NoError(t, os.Remove(table.Current().Data[1].Path))
	m := e2e.Mount(t, table.Dir)
	refused(t, m, "rows/current/all.csv", syscall.EIO)
	assert.Equal(t, csvOf(numbered(0, 10)), m.Read("rows/current~1/all.csv"))
	assert.Equal(t, csvOf(numbered(0, 10)), m.Read("rows/current/where/id<10/all.csv"))
	assert.NotZero(t, e2e.Exec(t, m.Path("rows/current"), "bash", "-c", "cat csv/*.csv").Status)
	assert.NotZero(t, e2e.Exec(t, m.Path("rows/current"), "tar", "cf", "-", "jsonl").Status)
}

func TestAFileThatIsLostUnderAReaderFailsTheRead(t *testing.T) {
	t.Parallel()
	table, cache := tableOfFiles(t, 2, 3000), t.TempDir()
	m := e2e.Mount(t, table.Dir, "--cache-dir", cache)
	file, lost := open(t, m.Path("rows/current/all.csv")), table.Current().Data[1].Path
	require.NoError(t, os.Remove(lost))
	require.NoError(t, os.RemoveAll(filepath.Join(cache, "bergfs-v1")))

	read, err := io.ReadAll(file)
	require.ErrorIs(t, err, syscall.EIO)
	assert.True(t, strings.HasPrefix(csvOf(numbered(0, 3000)), string(read)))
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
			scramble(t, appendClaiming(table, map[string]any{"key_metadata": key}, numbered(5, 6)...).Data[1])
		},
		"delete file": func(t *testing.T, table *testtable.Table) {
			table.EditEntry = func(_, dataFile map[string]any) { dataFile["key_metadata"] = key }
			scramble(t, table.Commit(testtable.Change{Delete: withID(1)}).Deletes[0])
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
			table := tableOfFiles(t, 1, 5)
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
	table := tableOfFiles(t, 1, 5)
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
