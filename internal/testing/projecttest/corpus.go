package projecttest

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"bergfs/iceberg"
	"bergfs/internal/rows/project"
)

// Corpus is the corpus's directory, as seen from a package under internal/rows.
const Corpus = "../../../testdata/corpus"

type answers struct {
	Metadata    string
	Current     string
	CurrentRows []json.RawMessage `json:"current-rows"`
	Snapshots   map[json.Number]struct {
		Rows          []json.RawMessage
		Data, Deletes []struct{ Path string }
	}
}

type metadata struct {
	Schemas         []iceberg.Schema
	CurrentSchemaID int `json:"current-schema-id"`
	Snapshots       []struct {
		ID       json.Number `json:"snapshot-id"`
		SchemaID int         `json:"schema-id"`
	}
}

// CheckCorpus compares the data files of a table such as "types/nested_orc" with
// the engines' answers, at each snapshot that has no deletes.
func CheckCorpus(t *testing.T, open Opener, table string) {
	var expected answers
	var stored metadata
	root := filepath.Join(Corpus, "warehouse", table)
	require.NoError(t, json.Unmarshal(ReadFile(t, filepath.Join(Corpus, "expected", table+".json")), &expected))
	require.NoError(t, json.Unmarshal(ReadFile(t, filepath.Join(root, expected.Metadata)), &stored))
	compared := 0
	check := func(id json.Number, schemaID int, want []json.RawMessage) {
		if len(expected.Snapshots[id].Deletes) > 0 {
			return
		}
		schema := stored.Schemas[slices.IndexFunc(stored.Schemas, func(s iceberg.Schema) bool { return s.ID == schemaID })]
		var got []string
		for _, data := range expected.Snapshots[id].Data {
			file, err := open.OpenBytes(ReadFile(t, filepath.Join(Corpus, "warehouse", strings.TrimPrefix(data.Path, "s3://lake/"))))
			require.NoError(t, err, data.Path)
			rows, err := Projected(t, file, schema.Fields, project.Origin{})
			require.NoError(t, err, data.Path)
			got = append(got, rows...)
		}
		sorted := func(rows []string) []string { return slices.Sorted(slices.Values(rows)) }
		require.Equal(t, sorted(Canonical(t, want)), sorted(Canonical(t, got)), "snapshot %s, schema %d", id, schemaID)
		compared += len(got)
	}
	for _, snapshot := range stored.Snapshots {
		check(snapshot.ID, snapshot.SchemaID, expected.Snapshots[snapshot.ID].Rows)
	}
	check(json.Number(expected.Current), stored.CurrentSchemaID, expected.CurrentRows)
	require.Positive(t, compared)
}

// ReadFile reads the first file that matches a pattern.
func ReadFile(t testing.TB, pattern string) []byte {
	paths, err := filepath.Glob(pattern)
	require.NoError(t, err)
	require.NotEmpty(t, paths, pattern)
	data, err := os.ReadFile(paths[0])
	require.NoError(t, err)
	return data
}
