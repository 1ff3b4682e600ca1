// Package testcorpus gives tests the corpus: its tables, what engines read from them,
// checks of a tree against those answers, and copies to edit or damage.
package testcorpus

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/testing/testserver"
)

// Warehouse is the corpus: a copy of the bucket s3://lake/.
var Warehouse = corpusPath("warehouse")

// Answer is what engines read from one table of the corpus.
type Answer struct {
	FormatVersion int `json:"format-version"`
	// Metadata is the current metadata file, relative to the table.
	Metadata string
	Current  *string
	Refs     map[string]struct{ Type, Snapshot string }
	At       []struct {
		Time     string
		Snapshot *string
	}
	CurrentColumns []string          `json:"current-columns"`
	CurrentRows    []json.RawMessage `json:"current-rows"`
	Snapshots      map[string]SnapshotAnswer
}

// SnapshotAnswer is what engines read from one snapshot.
type SnapshotAnswer struct {
	Parent        *string
	Operation     string
	Columns       []string
	Rows          []json.RawMessage
	Data, Deletes []FileAnswer
}

// FileAnswer is a live manifest entry.
type FileAnswer struct {
	Path, SHA256  string
	Size, Records int64
}

// Tables returns the corpus's tables, such as "shop/orders".
func Tables(t testing.TB) (tables []string) {
	const corpusTables = 48
	err := fs.WalkDir(os.DirFS(corpusPath("expected")), ".", func(path string, _ fs.DirEntry, err error) error {
		if table, ok := strings.CutSuffix(path, ".json"); ok {
			tables = append(tables, table)
		}
		return err
	})
	require.NoError(t, err)
	require.Len(t, tables, corpusTables)
	return tables
}

// AnswerFor returns what engines read from a table of the corpus.
func AnswerFor(t testing.TB, table string) (answer Answer) {
	require.NoError(t, json.Unmarshal(ReadFile(t, corpusPath("expected", table+".json")), &answer))
	return answer
}

// CopyTables returns a warehouse with some of the corpus's tables, for a test to damage.
func CopyTables(t testing.TB, tables ...string) string {
	warehouse := t.TempDir()
	for _, table := range tables {
		require.NoError(t, os.CopyFS(filepath.Join(warehouse, table), os.DirFS(filepath.Join(Warehouse, table))))
	}
	return warehouse
}

// The tables that most tests use.
const (
	Orders    = "shop/orders"
	Customers = "shop/customers"
	// Bucket is where the corpus's metadata says that it is.
	Bucket = "s3://lake"
)

// The snapshots of shop.orders, in order, with their times in March 2026.
const (
	Load1     = "6666310370983201520" // 02T09:00:00.000
	Load2     = "4403814191113500359" // 03T09:00:04.187, tagged before-coupons
	Load3     = "4554076437178409345" // 04T09:00:03.470, the first with schema 1
	Deletion  = "6856129359110186207" // 05T16:45:31.228
	BadUpdate = "5657373722822729598" // 06T14:07:52.816
	Load4     = "2082113527506980893" // 07T09:00:05.093
	Repair    = "1104418056286836657" // 09T10:31:26.549
	Compacted = "5394959601712508097" // 10T02:00:11.762, current
	Audit     = "5584518913722748131" // 10T09:00:01, only on the branch audit
)

func corpusPath(path ...string) string {
	return filepath.Join(testserver.RepositoryDir(), "testdata/corpus", filepath.Join(path...))
}

// ReadFile returns the contents of a file that must exist.
func ReadFile(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return data
}

// ReadUnzipped is ReadFile for a file that may be compressed with gzip.
func ReadUnzipped(t *testing.T, path string) []byte {
	data := ReadFile(t, path)
	reader, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return data
	}
	data, err = io.ReadAll(reader)
	require.NoError(t, err)
	return data
}

// IsIndented checks that a text differs from a stored file only in the space between tokens.
func IsIndented(t *testing.T, storedPath, shown string) {
	t.Helper()
	var want bytes.Buffer
	require.NoError(t, json.Indent(&want, bytes.TrimSpace(ReadUnzipped(t, storedPath)), "", "  "))
	assert.Equal(t, want.String()+"\n", shown, storedPath)
}
