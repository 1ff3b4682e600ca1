package vfs_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"bergfs/internal/testing/testcorpus"
	"bergfs/internal/testing/testtree"
	"bergfs/internal/vfs"
)

func TestAnETagFollowsTheContentsAndTheRelease(t *testing.T) {
	etagOf := func(release, path string) string {
		tree := testtree.Open(t, testcorpus.Warehouse)
		item, err := tree.TryStat(testcorpus.Orders, path)
		assert.NoError(t, err)
		return vfs.New(tree.Root(), vfs.Options{Release: release}).ETag(item)
	}
	etag := etagOf("1.0", "rows/main/all.csv")
	assert.Equal(t, etag, etagOf("1.0", "rows/current/all.csv"), "another run and another link")
	assert.NotEqual(t, etag, etagOf("1.1", "rows/main/all.csv"))
	assert.NotEqual(t, etag, etagOf("1.0", "rows/main~1/all.csv"))
	assert.NotEqual(t, etag, etagOf("1.0", "rows/main/all.jsonl"))
}
