package faults

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	"bergfs/internal/testing/testtable"
)

const (
	// large is a table of one Parquet file, far longer than anything reads ahead of a first read.
	large     = "big/events"
	largeSize = 16 << 20
	largeRows = 16 << 10
)

// largeTable is written once, and then held in memory.
var largeTable struct {
	once     sync.Once
	objects  map[string][]byte
	metadata string
	parquet  []byte
	csv      []byte
}

func writeLarge(t *testing.T) {
	table := testtable.New(t, t.TempDir(), testtable.Options{Location: "s3://lake/" + large})
	random, csv := rand.NewChaCha8([32]byte{}), bytes.NewBufferString("id,name\n")
	rows := make([]testtable.Row, largeRows)
	for i := range rows {
		noise := make([]byte, largeSize/largeRows*3/4)
		_, _ = random.Read(noise)
		rows[i] = testtable.Row{"id": i, "name": base64.StdEncoding.EncodeToString(noise)}
		fmt.Fprintf(csv, "%d,%s\n", i, rows[i]["name"])
	}
	file := table.Commit(testtable.Change{Add: []testtable.Data{{Rows: rows, GroupRows: largeRows / 16}}}).Data[0]
	require.Greater(t, file.Size, int64(largeSize))

	largeTable.objects = map[string][]byte{}
	for _, path := range e2e.FilesUnder(t, table.Dir) {
		largeTable.objects[table.Location+strings.TrimPrefix(path, filepath.Clean(table.Dir))] = e2e.Read(t, path)
	}
	largeTable.metadata, largeTable.parquet, largeTable.csv = table.MetadataLocation, largeTable.objects[file.Location], csv.Bytes()
}

func (s *store) addLarge() {
	largeTable.once.Do(func() { writeLarge(s.t) })
	for location, data := range largeTable.objects {
		s.put(location, data)
	}
}

// newLargeStore holds the large table, and some of the corpus's.
func newLargeStore(t *testing.T, tables ...string) *store {
	s := newStore(t, tables...)
	s.addLarge()
	return s
}

// checkLarge reads the large table's file and its rows.
func checkLarge(t *testing.T, m *e2e.Mounted) {
	t.Helper()
	path, _ := onlyDataFile(t, m, large)
	checkBytes(t, path, largeTable.parquet)
	checkBytes(t, m.Path(large, "rows/current/all.csv"), largeTable.csv)
}
