package search_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"bergfs/internal/testing/testtable"
	"bergfs/internal/testing/testtree"
)

func TestBoundsMatchOnlyAsValuesThatARowMayHaveHad(t *testing.T) {
	t.Parallel()
	table := testtable.New(t, t.TempDir(), testtable.Options{})
	table.Append(row{"id": 1, "name": "zoe.zimmermann@example.com"}, row{"id": 9, "name": "ada.lovelace@example.com"})
	table.Commit(testtable.Change{Remove: testtable.All})
	tree := testtree.Open(t, table.Dir)
	for _, filter := range []string{"id = 1 and name like 'ada%'", "name = 'ada.lovelace@example.org'", "id > 3 and id < 5"} {
		assert.Empty(t, find(t, tree, filter).lines, "the file is still there to settle %s", filter)
	}

	expireHistory(table)
	for filter, want := range map[string][]string{
		"id > 3 and id < 5":                   nil,
		"id > 3 and id < 10":                  {`deleted manifest {"id":9}`},
		"id > 0 and id < 5":                   {`deleted manifest {"id":1}`},
		"name = 'zoe.zimmermann@example.com'": {`deleted manifest {"name":"zoe.zimmermann@f"}`},
		"name = 'zoe.zimmermann@acme.com'":    nil,
	} {
		assert.Equal(t, want, find(t, tree, filter).brief(), filter)
	}
}
