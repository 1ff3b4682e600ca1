package testcorpus

import (
	"crypto/sha256"
	"encoding/csv"
	"encoding/hex"
	"encoding/json"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Reader reads a tree, through a mount or without one.
type Reader interface {
	Read(path ...string) string
	// ReadOptional returns "" for a file that does not exist.
	ReadOptional(path string) string
	List(path ...string) []string
	FilesUnder(dir string) []string
	// FinalName returns the last name of a path without its links, or nil for a miss.
	FinalName(path string) *string
}

func fieldsOf(t *testing.T, tree Reader, dir string) []any {
	return Parse(t, []byte(tree.Read(dir+"/schema.json"))).(map[string]any)["fields"].([]any)
}

// CheckFiles compares a table's names and stored files with the engines' answers.
func CheckFiles(t *testing.T, tree Reader, table string, want Answer) {
	assert.ElementsMatch(t, slices.Collect(maps.Keys(want.Snapshots)), tree.List(table+"/snapshots"))
	if want.Current == nil {
		want.Current = new("empty")
	}
	assert.Equal(t, want.Current, tree.FinalName(table+"/current"))
	refs := tree.List(table + "/refs")
	assert.Len(t, refs, len(want.Refs))
	for _, escaped := range refs {
		name, err := url.PathUnescape(escaped)
		require.NoError(t, err)
		assert.Equal(t, new(want.Refs[name].Snapshot), tree.FinalName(table+"/refs/"+escaped), "ref %s", name)
	}
	for _, probe := range want.At {
		assert.Equal(t, probe.Snapshot, tree.FinalName(table+"/at/"+probe.Time), "at %s", probe.Time)
	}
	var metadata struct {
		FormatVersion int `json:"format-version"`
	}
	require.NoError(t, json.Unmarshal([]byte(tree.Read(table+"/metadata.json")), &metadata))
	assert.Equal(t, want.FormatVersion, metadata.FormatVersion)
	for id, snapshot := range want.Snapshots {
		checkSnapshot(t, tree, table+"/snapshots/"+id, snapshot)
	}
}

func checkSnapshot(t *testing.T, tree Reader, dir string, want SnapshotAnswer) {
	for kind, files := range map[string][]FileAnswer{"data": want.Data, "deletes": want.Deletes} {
		byPath := map[string]string{} // a Puffin file has an entry for each vector
		for _, file := range files {
			byPath[file.Path] = file.SHA256
		}
		var got []string
		for _, path := range tree.FilesUnder(dir + "/" + kind) {
			sum := sha256.Sum256([]byte(tree.Read(path)))
			got = append(got, hex.EncodeToString(sum[:]))
		}
		assert.ElementsMatch(t, slices.Collect(maps.Values(byPath)), got, "%s/%s", dir, kind)
	}
	warning := tree.ReadOptional(dir + "/WARNING.txt")
	assert.Equal(t, len(want.Deletes) > 0, strings.Contains(warning, "has delete files"), "%s/WARNING.txt", dir)
	assert.Equal(t, filepath.Base(dir), Parse(t, []byte(tree.Read(dir+"/snapshot.json"))).(map[string]any)["snapshot-id"])
	var columns []string
	for _, field := range fieldsOf(t, tree, dir) {
		columns = append(columns, field.(map[string]any)["name"].(string))
	}
	assert.Equal(t, want.Columns, columns)
}

// CheckRows compares every snapshot's CSV and JSON Lines with the engines' answers.
func CheckRows(t *testing.T, tree Reader, table string, want Answer) {
	CheckView(t, tree, table+"/rows/current", want.CurrentColumns, want.CurrentRows)
	for id, snapshot := range want.Snapshots {
		CheckView(t, tree, table+"/rows/"+id, snapshot.Columns, snapshot.Rows)
	}
}

// CheckView compares one directory under rows/ with some rows.
func CheckView(t testing.TB, tree Reader, view string, columns []string, rows []json.RawMessage) {
	t.Helper()
	want := BagOf(t, rows)
	assert.Equal(t, want, BagOf(t, Lines(tree.Read(view+"/all.jsonl"))), "%s/all.jsonl", view)
	var parts []string
	for _, path := range tree.FilesUnder(view + "/jsonl") {
		parts = append(parts, Lines(tree.Read(path))...)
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
	assert.Equal(t, wantCells, readCSV(t, tree, columns, view+"/all.csv"), "%s/all.csv", view)
	assert.Equal(t, wantCells, readCSV(t, tree, columns, tree.FilesUnder(view+"/csv")...), "%s/csv", view)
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

func readCSV(t testing.TB, tree Reader, columns []string, paths ...string) Bag {
	bag := Bag{}
	for _, path := range paths {
		text := tree.Read(path)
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
func ReadChanges(t testing.TB, tree Reader, path string) map[string]Bag {
	t.Helper()
	changes := map[string]Bag{"INSERT": {}, "DELETE": {}}
	for _, line := range Lines(tree.Read(path)) {
		row := Parse(t, []byte(line)).(map[string]any)
		kind, _ := row["_change_type"].(string)
		delete(row, "_change_type")
		require.Contains(t, changes, kind, path)
		changes[kind][Canonical(row)]++
	}
	return changes
}

// CheckDiffs compares every two snapshots that share a schema, and empty with each.
func CheckDiffs(t *testing.T, tree Reader, table string, want Answer) {
	rows, fields := map[string]Bag{"empty": {}}, map[string]string{}
	for id, snapshot := range want.Snapshots {
		rows[id], fields[id] = BagOf(t, snapshot.Rows), Canonical(fieldsOf(t, tree, table+"/snapshots/"+id))
	}
	for left := range rows {
		for right := range fields {
			if left == "empty" || fields[left] == fields[right] {
				expected := map[string]Bag{"INSERT": rows[right].Minus(rows[left]), "DELETE": rows[left].Minus(rows[right])}
				assert.Equal(t, expected, ReadChanges(t, tree, table+"/diff/"+left+".."+right+"/changes.jsonl"), "%s..%s", left, right)
			}
		}
	}
}
