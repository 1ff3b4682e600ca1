package rows

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	"bergfs/internal/testing/rowstest"
	"bergfs/internal/testing/testtable"
)

func TestStrictDataRefusesAFileOnlyWhereItHoldsDeletedRows(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]testtable.Change{
		"positions":        {Delete: rowstest.WithID(3)},
		"shared positions": {Delete: rowstest.WithID(3), Using: testtable.PartitionPositions},
		"vector":           {Delete: rowstest.WithID(3), Using: testtable.Vectors},
		"equality":         {DeleteKeys: testtable.Keys{Columns: []string{"id"}, Rows: rowstest.Numbered(3, 4)}},
	} {
		t.Run(name, func(t *testing.T) {
			table := testtable.New(t, t.TempDir(), testtable.Options{Version: 3})
			before := table.Commit(testtable.Change{Add: []testtable.Data{{Rows: rowstest.Numbered(0, 5), Name: "hit"}, {Rows: rowstest.Numbered(5, 9), Name: "spared"}}})
			after := table.Commit(change)
			hit, spared := string(e2e.Read(t, before.Data[0].Path)), string(e2e.Read(t, before.Data[1].Path))
			m := e2e.Mount(t, table.Dir, "--strict-data")

			// Neither an open handle nor the page cache of one snapshot may answer for the other.
			open(t, m.Path("snapshots", before.Name(), "data/hit"))
			for range 2 {
				assert.Equal(t, hit, m.Read("snapshots", before.Name(), "data/hit"))
				for _, dir := range []string{"current", "rows/current/where/id<9", "diff/empty.." + after.Name() + "/added"} {
					refused(t, m, dir+"/data/hit", syscall.EACCES, "--strict-data", "rows/"+after.Name()+"/parquet/")
					assert.Equal(t, spared, m.Read(dir, "data/spared"))
				}
			}
			assert.Len(t, contents(t, m.Path("current/deletes")), 1)
			assert.Equal(t, rowstest.CSVOf(after.Rows()), m.Read("rows/current/all.csv"))
			assert.EqualValues(t, 4, rowstest.OpenParquet(t, e2e.Read(t, e2e.FilesUnder(t, m.Path("rows/current/parquet"))[0])).NumRows())

			lenient := e2e.Run(t, "cat", table.Dir, "current/data/hit")
			assert.Equal(t, e2e.Result{Stdout: hit, Stderr: lenient.Stderr}, lenient)
			assert.Contains(t, lenient.Stderr, "a data file that holds deleted rows was opened")
			result := e2e.Run(t, "cat", "--strict-data", table.Dir, "current/data/hit")
			assert.Equal(t, e2e.Result{Stderr: result.Stderr, Status: 1}, result)
		})
	}
}

func TestStrictDataTakesALostDeleteFileForAFailure(t *testing.T) {
	t.Parallel()
	table := rowstest.TableOfFiles(t, 1, 5)
	snapshot := table.Commit(testtable.Change{Delete: rowstest.WithID(3)})
	require.NoError(t, os.Remove(snapshot.Deletes[0].Path))
	m := e2e.Mount(t, table.Dir, "--strict-data")
	refused(t, m, "current/data/"+filepath.Base(snapshot.Data[0].Path), syscall.EIO, filepath.Base(snapshot.Deletes[0].Path))
}
