package search_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/search"
	"bergfs/internal/testing/testcorpus"
	"bergfs/internal/testing/testtree"
)

// Real engines' tables bring ORC, Avro, name mappings, and deletes of every kind.
func TestEachSnapshotShowsAsManyRowsAsEnginesRead(t *testing.T) {
	t.Parallel()
	testtree.Open(t, testcorpus.Warehouse).EachTable(t, func(t *testing.T, tree *testtree.Tree, dir string, want testcorpus.Answer) {
		var schema struct{ Fields []struct{ Name string } }
		require.NoError(t, json.Unmarshal([]byte(tree.Read(dir, "schema.json")), &schema))
		name := strings.ReplaceAll(schema.Fields[0].Name, `"`, `""`)
		everything := fmt.Sprintf(`"%s" is null or "%s" is not null`, name, name)
		shown := map[string]int{}
		for _, l := range find(t, tree, everything, withOrphans, func(o *search.Options) { o.Names = []string{dir} }).lines {
			for _, id := range l.Visible {
				shown[id]++
			}
		}
		for id, snapshot := range want.Snapshots {
			assert.Equal(t, len(snapshot.Rows), shown[id], "snapshot %s", id)
		}
	})
}
