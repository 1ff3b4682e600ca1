package render_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/render"
	"bergfs/internal/spool"
	"bergfs/internal/storage"
	"bergfs/internal/testing/rowstest"
	"bergfs/internal/testing/testtable"
	"bergfs/internal/testing/testtree"
)

// readError returns what stops a reader of a file, be it at the open or later.
func readError(t *testing.T, file render.File) error {
	opened, err := file.Open(t.Context())
	if err != nil {
		return err
	}
	defer opened.Close()
	_, err = io.Copy(io.Discard, storage.ReaderAt(t.Context(), opened))
	return err
}

func recordsOf(rows []testtable.Row, nameWidth int) string {
	var text strings.Builder
	for _, row := range rows {
		fmt.Fprintf(&text, "%6d%-*s\n", row["id"], nameWidth, row["name"])
	}
	return text.String()
}

func TestTheSizeOfRecordsNeedsNoPass(t *testing.T) {
	t.Parallel()
	table := rowstest.TableOfFiles(t, 3, 10)
	table.Commit(testtable.Change{Delete: rowstest.WithID(14)})
	tree := testtree.Open(t, table.Dir)
	file := wholeAs(t, tree, "fixed,widths=6:120")
	size, err := file.Size(t.Context(), render.ToShow)
	require.NoError(t, err)
	assert.EqualValues(t, 29*127, size)
	assert.Zero(t, tree.Counter("parts-rendered")+tree.Counter("parts-counted"))
	assert.Equal(t, recordsOf(table.Current().Rows(), 120), contentsOf(t, file))

	table.Commit(testtable.Change{DeleteKeys: testtable.Keys{Columns: []string{"id"}, Rows: rowstest.Numbered(3, 5)}})
	assert.Equal(t, recordsOf(table.Current().Rows(), 120), contentsOf(t, wholeAs(t, tree, "fixed,widths=6:120")))
}

func TestRecordsOfALostFileHaveASizeAndFailToRead(t *testing.T) {
	t.Parallel()
	table := rowstest.TableOfFiles(t, 3, 10)
	lost := table.Current().Data[2].Path
	require.NoError(t, os.Remove(lost))
	file := wholeAs(t, testtree.Open(t, table.Dir), "fixed,widths=6:120")
	size, err := file.Size(t.Context(), render.ToShow)
	require.NoError(t, err)
	assert.EqualValues(t, 30*127, size)
	assert.ErrorContains(t, readError(t, file), lost)
}

func TestRecordsOfAWronglyCountedFileAreNeverCut(t *testing.T) {
	t.Parallel()
	for _, claimed := range []int{0, 2, 4} {
		table := rowstest.NewTable(t)
		rowstest.AppendClaiming(table, map[string]any{"record_count": claimed}, rowstest.Numbered(0, 3)...)
		file := wholeAs(t, testtree.Open(t, table.Dir), "fixed,widths=6:120")
		if claimed > 0 {
			assert.ErrorIs(t, readError(t, file), spool.ErrResized)
		}
		assert.Equal(t, recordsOf(rowstest.Numbered(0, 3), 120), contentsOf(t, file))
	}
}

func TestAnyOffsetReadsWithoutACache(t *testing.T) {
	t.Parallel()
	table := rowstest.NewTable(t)
	table.Append(longRows()[:4500]...)
	table.Append(longRows()[4500:]...)
	table.Commit(testtable.Change{Delete: rowstest.WithID(4504)})
	random := rand.New(rand.NewPCG(14, 2))
	for name, want := range map[string]string{
		"fixed,widths=6:1200": recordsOf(table.Current().Rows(), 1200),
		"csv,delimiter=|":     strings.ReplaceAll(rowstest.CSVOf(table.Current().Rows()), ",", "|"),
	} {
		opened, err := wholeAs(t, testtree.Open(t, table.Dir, withoutCache), name).Open(t.Context())
		require.NoError(t, err)
		require.EqualValues(t, len(want), opened.Size())
		for range 12 {
			got := make([]byte, 3000)
			offset := random.IntN(len(want) - len(got))
			_, err := opened.ReadAt(t.Context(), got, int64(offset))
			require.NoError(t, err)
			require.Equal(t, want[offset:offset+len(got)], string(got), name)
		}
		require.NoError(t, opened.Close())
	}
}

func TestARecordThatFailsAfterARestartPointKeepsItsNumber(t *testing.T) {
	t.Parallel()
	table := rowstest.NewTable(t)
	table.Append(rowstest.Numbered(0, 5)...)
	table.Append(append(rowstest.Numbered(5, 9000), testtable.Row{"id": 1_000_000})...)
	opened, err := wholeAs(t, testtree.Open(t, table.Dir), "fixed,widths=6:1200").Open(t.Context())
	require.NoError(t, err)
	defer opened.Close()
	_, err = opened.ReadAt(t.Context(), make([]byte, 10), opened.Size()-10)
	assert.ErrorContains(t, err, `row 9001, column "id"`)
}
