package e2e

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"math/big"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Warehouse is the corpus: a copy of the bucket s3://lake/.
var Warehouse = Root("testdata/corpus/warehouse")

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
	err := fs.WalkDir(os.DirFS(Root("testdata/corpus/expected")), ".", func(path string, _ fs.DirEntry, err error) error {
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
	require.NoError(t, json.Unmarshal(Read(t, Root("testdata/corpus/expected", table+".json")), &answer))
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

// Bag is a multiset of rows, each spelled by Canonical.
type Bag map[string]int

// BagOf counts rows of JSON.
func BagOf[Row ~string | ~[]byte](t testing.TB, rows []Row) Bag {
	bag := Bag{}
	for _, row := range rows {
		bag[Canonical(Parse(t, []byte(row)))]++
	}
	return bag
}

// Minus returns the rows that another bag lacks.
func (b Bag) Minus(other Bag) Bag {
	rest := Bag{}
	for row, count := range b {
		if count > other[row] {
			rest[row] = count - other[row]
		}
	}
	return rest
}

// Lines splits a text that ends in a newline.
func Lines[Text ~string | ~[]byte](text Text) []string {
	lines := strings.Split(string(text), "\n")
	return lines[:len(lines)-1]
}

// Parse decodes JSON without rounding its numbers.
func Parse(t testing.TB, text []byte) any {
	t.Helper()
	value, ok := parse(text)
	require.True(t, ok, "not JSON: %s", text)
	return value
}

func parse(text []byte) (value any, ok bool) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	ok = json.Valid(text) && decoder.Decode(&value) == nil
	return value, ok
}

// Canonical spells parsed JSON so that 1 and 1.0 are equal, but 0 and -0 are not,
// and the order of keys does not count.
func Canonical(value any) string {
	text, _ := json.Marshal(respell(value)) // it came from JSON
	return string(text)
}

func respell(value any) any {
	switch value := value.(type) {
	case json.Number:
		const precision = 256
		if number, _, err := big.ParseFloat(string(value), 10, precision, big.ToNearestEven); err == nil && !number.IsInf() {
			return json.Number(number.Text('g', 60))
		}
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = respell(item)
		}
		return items
	case map[string]any:
		members := make(map[string]any, len(value))
		for key, item := range value {
			members[key] = respell(item)
		}
		return members
	}
	return value
}
