package rows_test

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	"bergfs/internal/fault"
	"bergfs/internal/testing/rowstest"
	"bergfs/internal/testing/testtable"
	"bergfs/internal/testing/testtree"
)

// stored returns where a file that the corpus's answers name is in a warehouse.
func stored(warehouse string, file e2e.FileAnswer) string {
	return filepath.Join(warehouse, strings.TrimPrefix(file.Path, "s3://lake/"))
}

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
	healthy := testtree.Open(t, e2e.Warehouse)
	for _, table := range []string{"deletes/position_parquet", "deletes/position_orc", "deletes/position_avro", "deletes/equality_parquet", "v3/vectors"} {
		answer := e2e.AnswerFor(t, table)
		want := rowstest.Contents(healthy, table+"/rows/current")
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
					tree := testtree.Open(t, filepath.Join(warehouse, table))
					view := "rows/" + *answer.Current
					checkRightOrLoud(t, tree, view, want, kind+" file", filepath.Base(path))

					require.NoError(t, os.WriteFile(path, whole, 0o644))
					// A failure that was slow, as on a busy machine, is repeated for a moment.
					for name := range want {
						e2e.Eventually(t, "the failure is forgotten", func() bool {
							_, err := tree.TryRead(view, name)
							return err == nil
						})
					}
					assert.Equal(t, want, rowstest.Contents(tree, view))
				})
			}
		}
	}
}

func TestAFileThatIsWellFormedButWrongFails(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		change testtable.Change
		// damage returns the file to replace, and its new contents.
		damage func(t *testing.T, s *testtable.Snapshot) (*testtable.File, []byte)
	}{
		"one bit of a vector": {testtable.Change{Delete: rowstest.WithID(3), Using: testtable.Vectors}, func(t *testing.T, s *testtable.Snapshot) (*testtable.File, []byte) {
			const firstPosition = 4 + 4 + 4 + 8 + 4 + 16 // past the magics, the length and the bitmap's headers
			data := e2e.Read(t, s.Deletes[0].Path)
			data[firstPosition] ^= 1
			return s.Deletes[0], data
		}},
		"another data file": {testtable.Change{Delete: rowstest.WithID(3)}, func(t *testing.T, s *testtable.Snapshot) (*testtable.File, []byte) {
			return s.Data[0], e2e.Read(t, s.Data[1].Path)
		}},
		"a data file for position deletes": {testtable.Change{Delete: rowstest.WithID(3)}, func(t *testing.T, s *testtable.Snapshot) (*testtable.File, []byte) {
			return s.Deletes[0], e2e.Read(t, s.Data[1].Path)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			table := testtable.New(t, t.TempDir(), testtable.Options{Version: 3})
			table.Append(rowstest.Numbered(0, 10)...)
			table.Append(rowstest.Numbered(10, 11)...)
			file, data := c.damage(t, table.Commit(c.change))
			require.NoError(t, os.WriteFile(file.Path, data, 0o644))
			testtree.Open(t, table.Dir).Fails("rows/current/all.csv", fault.Damaged, filepath.Base(file.Path))
		})
	}
}

// checkRightOrLoud holds that each file is either whole or fails, and that every way to
// read all rows meets a failure.
func checkRightOrLoud(t *testing.T, tree *testtree.Tree, view string, want map[string]string, phrases ...string) {
	require.Len(t, tree.FilesUnder(view), len(want))
	failed := map[string]bool{}
	for name, text := range want {
		data, err := tree.TryRead(view, name)
		if err == nil {
			assert.Equal(t, text, data, name)
			continue
		}
		tree.Fails(view+"/"+name, fault.Damaged, phrases...)
		failed[strings.Split(name, "/")[0]] = true
	}
	for _, name := range []string{"all.csv", "all.jsonl", "all.xlsx", "csv", "jsonl", "parquet"} {
		assert.True(t, failed[name], "%s did not fail", name)
	}
}
