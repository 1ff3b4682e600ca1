package restmock

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"bergfs/internal/testing/testserver"
	"bergfs/internal/testing/testtable"
)

type table struct {
	*testtable.Table
	name string
	rows []testserver.Row
}

// fill gives each table two commits.
func (s *Server) fill(t *testing.T) {
	s.Tables = map[string]testserver.Table{}
	s.tables = map[string]*table{}
	s.namespaces = []string{"empty", "sales"}
	names := []string{"sales.orders", "sales.returns"}
	if s.profile.Nests {
		s.namespaces = append(s.namespaces, "sales"+separator+"emea")
		names = append(names, "sales.emea.leads")
	}
	if s.profile.otherFormat != nil {
		s.others = []string{"plain", "summary"}
	}
	for _, name := range names {
		path := strings.ReplaceAll(name, ".", "/")
		options := testtable.Options{
			Location: s.profile.root + "/" + path,
			Columns:  []testtable.Column{{Name: "id", Type: "long"}, {Name: "city", Type: "string"}},
		}
		if s.profile.keepsDataApart && name == "sales.returns" {
			require.NoError(t, os.Symlink(path+"/data", filepath.Join(s.dir, "apart")))
			options.EditEntry = func(_, dataFile map[string]any) {
				dataFile["file_path"] = strings.Replace(dataFile["file_path"].(string), path+"/data", "apart", 1)
			}
		}
		written := testtable.New(t, filepath.Join(s.dir, path), options)
		s.tables[strings.ReplaceAll(name, ".", separator)] = &table{Table: written, name: name}
		s.Commit(t, name)
		s.Commit(t, name)
	}
}

func (s *Server) table(name string) *table { return s.tables[strings.ReplaceAll(name, ".", separator)] }

// Commit appends a row to a table, given by its dotted name.
func (s *Server) Commit(t testing.TB, name string) testserver.Table {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	target := s.table(name)
	row := testserver.Row{ID: int64(len(target.rows) + 1), City: "São Paulo, for " + name}
	target.Append(testtable.Row{"id": row.ID, "city": row.City})
	target.rows = append(target.rows, row)
	described := testserver.Table{Location: target.Location, MetadataLocation: target.MetadataLocation, Rows: target.rows}
	for _, snapshot := range target.Snapshots {
		described.Snapshots = append(described.Snapshots, snapshot.ID)
	}
	s.Tables[name] = described
	return described
}

// LoseMetadata deletes a table's current metadata file.
func (s *Server) LoseMetadata(t testing.TB, name string) {
	t.Helper()
	require.NoError(t, os.Remove(s.table(name).MetadataPath))
}

// AddOtherFormats adds names to sales that are not Iceberg tables.
func (s *Server) AddOtherFormats(names ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.others = append(s.others, names...)
}

func (t *table) metadata() (fields, error) {
	text, err := os.ReadFile(t.MetadataPath)
	if err != nil {
		return nil, err
	}
	var metadata fields
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	err = decoder.Decode(&metadata)
	return metadata, err
}
