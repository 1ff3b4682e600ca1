package nodes_test

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/fault"
	"bergfs/internal/stack"
	"bergfs/internal/testing/testtable"
	"bergfs/internal/testing/testtree"
)

func TestATablesDirectoriesHaveTheTimeOfItsLastCommit(t *testing.T) {
	warehouse := t.TempDir()
	table := testtable.New(t, warehouse+"/db/t", testtable.Options{})
	tree := testtree.Open(t, warehouse)
	for range 2 {
		commit := table.Append(testtable.Row{"id": 1})
		for _, dir := range []string{".", "snapshots", "refs", "at", "rows", "diff", "versions"} {
			assert.Equal(t, commit.Time, tree.Stat("db/t", dir).ModTime.UTC(), dir)
		}
	}

	alone := testtree.Open(t, table.Dir)
	assert.Equal(t, table.Current().Time, alone.Stat(".").ModTime.UTC(), "a poller may look at nothing but the top of the mount")

	cold := testtree.Open(t, warehouse)
	cold.List("db")
	cold.Stat("db/t")
	assert.Zero(t, cold.Counter("metadata-files-read"), "ls -l of a namespace reads no table")
}

func TestVersionsBehindACatalogGoPastTheMetadataLog(t *testing.T) {
	keepOne := func(metadata map[string]any) {
		log, _ := metadata["metadata-log"].([]map[string]any)
		metadata["metadata-log"] = log[max(0, len(log)-1):]
	}
	table := testtable.New(t, t.TempDir(), testtable.Options{Hooks: testtable.Hooks{EditMetadata: keepOne}})
	for range 4 {
		table.Append(testtable.Row{"id": 1})
	}
	path := filepath.Join(t.TempDir(), "catalog.db")
	database, err := sql.Open("sqlite", path)
	require.NoError(t, err)
	_, err = database.Exec(`create table iceberg_tables (catalog_name, table_namespace, table_name, metadata_location);
		create table iceberg_namespace_properties (catalog_name, namespace, property_key, property_value);
		insert into iceberg_tables values ('c', 'db', 't', ?)`, table.MetadataPath)
	require.NoError(t, err)
	require.NoError(t, database.Close())

	assert.Len(t, testtree.Open(t, "sqlite:///"+path).List("db/t/versions/raw"), 5)
}

func TestVersionsFollowTheMetadataLogsWhereNumbersGiveNoOrder(t *testing.T) {
	for _, pattern := range []string{"00000-%d.metadata.json", "commit-%d.metadata.json"} {
		table := testtable.New(t, t.TempDir(), testtable.Options{})
		text, err := os.ReadFile(table.MetadataPath)
		require.NoError(t, err)
		var metadata map[string]any
		require.NoError(t, json.Unmarshal(text, &metadata))
		require.NoError(t, os.Remove(table.MetadataPath))

		var path string
		for i := range 5 {
			path = filepath.Join(table.Dir, "metadata", fmt.Sprintf(pattern, i))
			text, err = json.Marshal(metadata)
			require.NoError(t, err)
			require.NoError(t, os.WriteFile(path, text, 0o644))
			metadata["metadata-log"] = []map[string]any{{"metadata-file": path, "timestamp-ms": i}}
		}
		assert.Len(t, testtree.Open(t, path).List("versions/raw"), 5, pattern)
	}
}

func TestFilesImportedFromBesideATableAreFoundInACopiedWarehouse(t *testing.T) {
	original := t.TempDir()
	warehouse := t.TempDir()
	toImports := func(_, file map[string]any) {
		file["file_path"] = original + "/imports/" + filepath.Base(file["file_path"].(string))
	}
	table := testtable.New(t, warehouse+"/db/t", testtable.Options{Location: original + "/db/t", Hooks: testtable.Hooks{EditEntry: toImports}})
	file := table.Append(testtable.Row{"id": 1, "name": "ash"}).Data[0].Path
	moveTo := func(root string) {
		require.NoError(t, os.Mkdir(root+"/imports", 0o755))
		moved := root + "/imports/" + filepath.Base(file)
		require.NoError(t, os.Rename(file, moved))
		file = moved
	}
	const want = "id,name\n1,ash\n"

	moveTo(warehouse)
	assert.Equal(t, want, testtree.Open(t, warehouse).Read("db/t/rows/current/all.csv"))
	testtree.Open(t, warehouse+"/db").Fails("t/rows/current/all.csv", fault.Denied, "--remap")

	moveTo(original)
	allow := func(config *stack.Config) { config.AllowedDirs = []string{original} }
	assert.Equal(t, want, testtree.Open(t, warehouse, allow).Read("db/t/rows/current/all.csv"), "a file that was not copied")
}

func TestASnapshotThatLostItsParentIsNotTakenForTheFirst(t *testing.T) {
	table := testtable.New(t, t.TempDir(), testtable.Options{})
	first := table.Append(testtable.Row{"id": 1})
	table.Append(testtable.Row{"id": 2})
	tree := testtree.Open(t, table.Dir)
	tree.Misses("diff", first.Name(), "WARNING.txt")

	table.EditMetadata = func(metadata map[string]any) {
		for _, snapshot := range metadata["snapshots"].([]map[string]any) {
			delete(snapshot, "parent-snapshot-id")
		}
	}
	table.Expire(first)
	assert.Contains(t, tree.Read("diff/main/WARNING.txt"), "has no parent")
	assert.Equal(t, 2, strings.Count(tree.Read("diff/main/changes.csv"), "INSERT"))
	assert.Contains(t, tree.Warnings(), "a whole table as one commit's work")
}
