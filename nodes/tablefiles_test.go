package nodes_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"bergfs/internal/testing/testtable"
	"bergfs/internal/testing/testtree"
)

func TestStorageFilesOpenByNameAndFollowCommits(t *testing.T) {
	table := testtable.New(t, t.TempDir(), testtable.Options{})
	tree := testtree.Open(t, table.Dir)
	for id := range 2 {
		commit := table.Append(testtable.Row{"id": id})
		assert.Contains(t, tree.Read("storage.json"), commit.Name())
		assert.NotEmpty(t, tree.Read("storage.txt"))
	}
	assert.NotContains(t, fmt.Sprint(tree.List(".")), "storage")
}

func TestManifestsShowInheritedRowIDs(t *testing.T) {
	table := testtable.New(t, t.TempDir(), testtable.Options{Version: 3})
	table.Append(testtable.Row{"id": 1}, testtable.Row{"id": 2})
	table.Append(testtable.Row{"id": 3})
	tree := testtree.Open(t, table.Dir)
	var manifests string
	for _, name := range tree.List("current/metadata/manifests") {
		manifests += tree.Read("current/metadata/manifests", name)
	}
	for _, text := range []string{manifests, tree.Read("current/metadata/files.jsonl")} {
		assert.Regexp(t, `"record-count":2,.*"first-row-id":0}`, text)
		assert.Regexp(t, `"record-count":1,.*"first-row-id":2}`, text)
	}
}
