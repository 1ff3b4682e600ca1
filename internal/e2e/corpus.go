package e2e

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"bergfs/internal/testing/testcorpus"
)

// This file gives testcorpus to tests of mounts, whose paths are the host's.

// Warehouse is the corpus: a copy of the bucket s3://lake/.
var Warehouse = testcorpus.Warehouse

// See testcorpus for these types.
type (
	Answer         = testcorpus.Answer
	SnapshotAnswer = testcorpus.SnapshotAnswer
	FileAnswer     = testcorpus.FileAnswer
	Bag            = testcorpus.Bag
)

// See testcorpus for these functions.
var (
	Tables     = testcorpus.Tables
	AnswerFor  = testcorpus.AnswerFor
	CopyTables = testcorpus.CopyTables
	Parse      = testcorpus.Parse
	Canonical  = testcorpus.Canonical
)

// BagOf counts rows of JSON.
func BagOf[Row ~string | ~[]byte](t testing.TB, rows []Row) Bag { return testcorpus.BagOf(t, rows) }

// Lines splits a text that ends in a newline.
func Lines[Text ~string | ~[]byte](text Text) []string { return testcorpus.Lines(text) }

// CheckCorpus runs a check on each table of a mounted corpus.
func CheckCorpus(t *testing.T, m *Mounted, check func(t *testing.T, dir string, want Answer)) {
	for _, table := range Tables(t) {
		t.Run(table, func(t *testing.T) { check(t, m.Path(table), AnswerFor(t, table)) })
	}
}

// FilesUnder returns the paths of all files below a directory.
func FilesUnder(t testing.TB, dir string) (paths []string) {
	t.Helper()
	require.NoError(t, filepath.WalkDir(dir+"/", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

// CheckFiles compares a table's names and stored files with the engines' answers.
func CheckFiles(t *testing.T, table string, want Answer) {
	testcorpus.CheckFiles(t, hostReader{t: t}, table, want)
}

// CheckRows compares every snapshot's CSV and JSON Lines with the engines' answers.
func CheckRows(t *testing.T, table string, want Answer) {
	testcorpus.CheckRows(t, hostReader{t: t}, table, want)
}

// CheckView compares one directory under rows/ with some rows.
func CheckView(t testing.TB, view string, columns []string, rows []json.RawMessage) {
	t.Helper()
	testcorpus.CheckView(t, hostReader{t: t}, view, columns, rows)
}

// CheckDiffs compares every two snapshots that share a schema, and empty with each.
func CheckDiffs(t *testing.T, table string, want Answer) {
	testcorpus.CheckDiffs(t, hostReader{t: t}, table, want)
}

// ReadChanges returns the rows of a changes.jsonl, by their _change_type.
func ReadChanges(t testing.TB, path string) map[string]Bag {
	t.Helper()
	return testcorpus.ReadChanges(t, hostReader{t: t}, path)
}

// hostReader is a testcorpus.Reader that makes system calls.
type hostReader struct{ t testing.TB }

func (r hostReader) Read(path ...string) string     { return string(Read(r.t, strings.Join(path, "/"))) }
func (r hostReader) List(path ...string) []string   { return List(r.t, strings.Join(path, "/")) }
func (r hostReader) FilesUnder(dir string) []string { return FilesUnder(r.t, dir) }

func (r hostReader) ReadOptional(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

func (r hostReader) FinalName(link string) *string {
	path, err := filepath.EvalSymlinks(link)
	if err != nil {
		require.ErrorIs(r.t, err, fs.ErrNotExist)
		return nil
	}
	return new(filepath.Base(path))
}
