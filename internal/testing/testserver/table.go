package testserver

import (
	_ "embed"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
)

var (
	//go:embed writers/write_table.py
	pythonWriter string
	//go:embed writers/WriteTable.java
	javaWriter string
)

// Table is what a real client says of a table that it wrote.
type Table struct {
	Location         string   `json:"location"`
	MetadataLocation string   `json:"metadata-location"`
	ManifestList     string   `json:"manifest-list"`
	Snapshots        []int64  `json:"snapshots"`
	DataFiles        []string `json:"data-files"`
	// Rows are the current rows, by id, as the client reads them back.
	Rows []Row `json:"rows"`
}

// Row is a row of a table made by WriteTable.
type Row struct {
	ID   int64  `json:"id"`
	City string `json:"city"`
}

// WriteTable has PyIceberg, or Iceberg Java on HDFS and PostgreSQL, create a table in
// two commits. It is partitioned by city, with values that need escaping in a path.
func (s *Server) WriteTable(t testing.TB, namespace, name string) Table {
	t.Helper()
	var output string
	switch s.kind {
	case HDFS:
		output = Java(t, javaWriter, namespace, name, "warehouse="+s.Warehouse, "type=hadoop")
	case Postgres:
		output = Java(t, javaWriter, namespace, name, "warehouse="+s.Warehouse, "catalog-impl=org.apache.iceberg.jdbc.JdbcCatalog",
			"uri=jdbc:postgresql://"+s.Address+"/postgres", "jdbc.user="+User, "jdbc.password="+Secret)
	default:
		output = s.Python(t, pythonWriter, namespace, name)
	}
	var table Table
	require.NoError(t, json.Unmarshal([]byte(output), &table), output)
	return table
}
