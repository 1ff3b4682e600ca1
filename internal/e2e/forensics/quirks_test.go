package forensics

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	"bergfs/internal/testing/avrotest"
	"bergfs/internal/testing/testtable"
)

// replaceIn edits a metadata file as text, which can say what the writer's types cannot.
func replaceIn(t *testing.T, path string, pairs ...string) {
	write(t, path, strings.NewReplacer(pairs...).Replace(string(e2e.Read(t, path))))
}

func TestACutListIsNoticedWithoutTotals(t *testing.T) {
	t.Parallel()
	table := testtable.New(t, scratch(t), testtable.Options{Hooks: testtable.Hooks{Avro: avrotest.Layout{Codec: "null", BlockRecords: 1}}})
	table.Append(row(1, "a"))
	table.Append(row(2, "b"))
	last := table.Append(row(3, "c"))
	replaceIn(t, table.MetadataPath, `"total-`, `"x-total-`, `"added-`, `"x-added-`)

	// Every block ends with the same 16 bytes as the header.
	whole := string(e2e.Read(t, last.ListPath))
	pieces := strings.SplitAfter(whole, whole[len(whole)-16:])
	write(t, last.ListPath, pieces[0]+pieces[1])
	result := e2e.Run(t, "cat", table.Dir, "rows/current/all.csv")
	assert.Contains(t, result.Stderr, "fewer than its parent's list")
	assert.Equal(t, "wrong-summary", verify(t, 1, table.Dir, "--deep").Problems[0].Problem)

	require.NoError(t, os.Truncate(last.ListPath, int64(len(pieces[0]))))
	result = e2e.Run(t, "cat", table.Dir, "rows/current/all.csv")
	assert.Equal(t, 1, result.Status)
	assert.Contains(t, result.Stderr, "cut short")
}

func TestASnapshotIDPastTheSignedRange(t *testing.T) {
	t.Parallel()
	const odd = "9223372036854775808"
	table := testtable.New(t, scratch(t), testtable.Options{})
	first := table.Append(row(1, "a"))
	table.Append(row(2, "b"))
	replaceIn(t, table.MetadataPath, "snap-"+first.Name(), "snap-"+first.Name(), first.Name(), odd)

	assert.Equal(t, "id,name\n1,a\n", e2e.Run(t, "cat", table.Dir, "rows/"+odd+"/all.csv").Stdout)
	assert.Equal(t, "_change_type,id,name\nINSERT,2,b\n", e2e.Run(t, "cat", table.Dir, "diff/main/changes.csv").Stdout)
	result := e2e.Run(t, "verify", table.Dir, "--deep")
	assert.Equal(t, 0, result.Status)
	assert.Contains(t, result.Stdout, "note: the snapshot id "+odd)
}

func TestManifestsThatLackAPartitionField(t *testing.T) {
	t.Parallel()
	table := testtable.New(t, scratch(t), testtable.Options{})
	table.Append(row(1, "a"), row(2, "b"), row(3, nil))
	table.Commit(testtable.Change{Delete: hasID(2), Using: testtable.PartitionPositions})
	table.EditMetadata = func(m map[string]any) {
		field := map[string]any{"name": "name", "transform": "identity", "source-id": 2, "field-id": 1000}
		m["partition-specs"] = []any{map[string]any{"spec-id": 0, "fields": []any{field}}}
	}
	table.Publish()

	for path, want := range map[string]string{
		"rows/current/all.csv":                    "id,name\n1,a\n3,\n",
		"rows/current/where/name='a'/all.csv":     "id,name\n1,a\n",
		"rows/current/where/name is null/all.csv": "id,name\n3,\n",
		"diff/main/changes.csv":                   "_change_type,id,name\nDELETE,2,b\n",
	} {
		assert.Equal(t, want, e2e.Run(t, "cat", table.Dir, path).Stdout, path)
	}
	dir := strings.TrimSpace(e2e.Run(t, "ls", table.Dir, "current/data").Stdout)
	assert.Regexp(t, `^name=__UNKNOWN__~`, dir)
	assert.Contains(t, e2e.Run(t, "ls", table.Dir, "current/data/"+dir).Stdout, ".parquet")
	verify(t, 0, table.Dir, "--deep")

	// Now the partition's column is one that the file does not store.
	table.AddColumn(testtable.Column{Name: "region", Type: "string"})
	table.Append(row(4, "d"))
	replaceIn(t, table.MetadataPath, `"source-id":2`, `"source-id":3`, `"source-id": 2`, `"source-id": 3`)
	result := e2e.Run(t, "cat", table.Dir, "rows/current/all.csv")
	assert.Equal(t, 1, result.Status)
	assert.Contains(t, result.Stderr, "leaves out that partition value")
	assert.Equal(t, "wrong-partition", verify(t, 1, table.Dir, "--deep").Problems[0].Problem)
}
