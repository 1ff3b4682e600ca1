package e2e

import (
	"crypto/sha256"
	"encoding/csv"
	"encoding/hex"
	"encoding/json"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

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

// target returns the name that a link leads to, or nil if there is no such link.
func target(t *testing.T, link string) *string {
	path, err := filepath.EvalSymlinks(link)
	if err != nil {
		require.ErrorIs(t, err, fs.ErrNotExist)
		return nil
	}
	return new(filepath.Base(path))
}

func fieldsOf(t *testing.T, dir string) []any {
	return Parse(t, Read(t, dir+"/schema.json")).(map[string]any)["fields"].([]any)
}

// CheckFiles compares a table's names and stored files with the engines' answers.
func CheckFiles(t *testing.T, table string, want Answer) {
	assert.ElementsMatch(t, slices.Collect(maps.Keys(want.Snapshots)), List(t, table+"/snapshots"))
	if want.Current == nil {
		want.Current = new("empty")
	}
	assert.Equal(t, want.Current, target(t, table+"/current"))
	refs := List(t, table+"/refs")
	assert.Len(t, refs, len(want.Refs))
	for _, escaped := range refs {
		name, err := url.PathUnescape(escaped)
		require.NoError(t, err)
		assert.Equal(t, new(want.Refs[name].Snapshot), target(t, table+"/refs/"+escaped), "ref %s", name)
	}
	for _, probe := range want.At {
		assert.Equal(t, probe.Snapshot, target(t, table+"/at/"+probe.Time), "at %s", probe.Time)
	}
	var metadata struct {
		FormatVersion int `json:"format-version"`
	}
	require.NoError(t, json.Unmarshal(Read(t, table+"/metadata.json"), &metadata))
	assert.Equal(t, want.FormatVersion, metadata.FormatVersion)
	for id, snapshot := range want.Snapshots {
		checkSnapshot(t, table+"/snapshots/"+id, snapshot)
	}
}

func checkSnapshot(t *testing.T, dir string, want SnapshotAnswer) {
	for kind, files := range map[string][]FileAnswer{"data": want.Data, "deletes": want.Deletes} {
		byPath := map[string]string{} // a Puffin file has an entry for each vector
		for _, file := range files {
			byPath[file.Path] = file.SHA256
		}
		var got []string
		for _, path := range FilesUnder(t, dir+"/"+kind) {
			sum := sha256.Sum256(Read(t, path))
			got = append(got, hex.EncodeToString(sum[:]))
		}
		assert.ElementsMatch(t, slices.Collect(maps.Values(byPath)), got, "%s/%s", dir, kind)
	}
	warning, _ := os.ReadFile(dir + "/WARNING.txt")
	assert.Equal(t, len(want.Deletes) > 0, strings.Contains(string(warning), "has delete files"), "%s/WARNING.txt", dir)
	assert.Equal(t, filepath.Base(dir), Parse(t, Read(t, dir+"/snapshot.json")).(map[string]any)["snapshot-id"])
	var columns []string
	for _, field := range fieldsOf(t, dir) {
		columns = append(columns, field.(map[string]any)["name"].(string))
	}
	assert.Equal(t, want.Columns, columns)
}

// CheckRows compares every snapshot's CSV and JSON Lines with the engines' answers.
func CheckRows(t *testing.T, table string, want Answer) {
	CheckView(t, table+"/rows/current", want.CurrentColumns, want.CurrentRows)
	for id, snapshot := range want.Snapshots {
		CheckView(t, table+"/rows/"+id, snapshot.Columns, snapshot.Rows)
	}
}

// CheckView compares one directory under rows/ with some rows.
func CheckView(t testing.TB, view string, columns []string, rows []json.RawMessage) {
	t.Helper()
	want := BagOf(t, rows)
	assert.Equal(t, want, BagOf(t, Lines(Read(t, view+"/all.jsonl"))), "%s/all.jsonl", view)
	var parts []string
	for _, path := range FilesUnder(t, view+"/jsonl") {
		parts = append(parts, Lines(Read(t, path))...)
	}
	assert.Equal(t, want, BagOf(t, parts), "%s/jsonl", view)

	wantCells := Bag{}
	for _, row := range rows {
		values := Parse(t, row).(map[string]any)
		cells := make([]string, len(columns))
		for i, name := range columns {
			cells[i] = cell(values[name])
		}
		wantCells[strings.Join(cells, "\x00")]++
	}
	assert.Equal(t, wantCells, readCSV(t, columns, view+"/all.csv"), "%s/all.csv", view)
	assert.Equal(t, wantCells, readCSV(t, columns, FilesUnder(t, view+"/csv")...), "%s/csv", view)
}

// cell is the canonical form of a CSV field, from its text or from its JSON value.
func cell(value any) string {
	if text, isText := value.(string); isText {
		if parsed, ok := parse([]byte(text)); ok {
			return Canonical(parsed)
		}
		return strings.ReplaceAll(text, "\r\n", "\n") // as encoding/csv does
	} else if value == nil {
		return ""
	}
	return Canonical(value)
}

func readCSV(t testing.TB, columns []string, paths ...string) Bag {
	bag := Bag{}
	for _, path := range paths {
		text := string(Read(t, path))
		// encoding/csv skips the blank line that a lone null is.
		for len(columns) == 1 && strings.Contains(text, "\n\n") {
			text = strings.ReplaceAll(text, "\n\n", "\n\"\"\n")
		}
		records, err := csv.NewReader(strings.NewReader(text)).ReadAll()
		require.NoError(t, err, path)
		require.NotEmpty(t, records, path)
		assert.Equal(t, columns, records[0], path)
		for _, record := range records[1:] {
			for i, text := range record {
				record[i] = cell(text)
			}
			bag[strings.Join(record, "\x00")]++
		}
	}
	return bag
}

// ReadChanges returns the rows of a changes.jsonl, by their _change_type.
func ReadChanges(t testing.TB, path string) map[string]Bag {
	t.Helper()
	changes := map[string]Bag{"INSERT": {}, "DELETE": {}}
	for _, line := range Lines(Read(t, path)) {
		row := Parse(t, []byte(line)).(map[string]any)
		kind, _ := row["_change_type"].(string)
		delete(row, "_change_type")
		require.Contains(t, changes, kind, path)
		changes[kind][Canonical(row)]++
	}
	return changes
}

// CheckDiffs compares every two snapshots that share a schema, and empty with each.
func CheckDiffs(t *testing.T, table string, want Answer) {
	rows, fields := map[string]Bag{"empty": {}}, map[string]string{}
	for id, snapshot := range want.Snapshots {
		rows[id], fields[id] = BagOf(t, snapshot.Rows), Canonical(fieldsOf(t, table+"/snapshots/"+id))
	}
	for left := range rows {
		for right := range fields {
			if left == "empty" || fields[left] == fields[right] {
				expected := map[string]Bag{"INSERT": rows[right].Minus(rows[left]), "DELETE": rows[left].Minus(rows[right])}
				assert.Equal(t, expected, ReadChanges(t, table+"/diff/"+left+".."+right+"/changes.jsonl"), "%s..%s", left, right)
			}
		}
	}
}
