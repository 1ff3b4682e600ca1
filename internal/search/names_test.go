package search_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/testing/testtable"
	"bergfs/internal/testing/testtree"
)

func TestPartitionFieldsAndDirectoriesAreFilters(t *testing.T) {
	t.Parallel()
	table := people(t, testtable.Options{})
	table.Repartition(testtable.Partition{Source: "id", Transform: "truncate[10]", Name: "tens"}, testtable.Partition{Source: "name"})
	table.Append(row{"id": 3, "name": "o'hara/x"}, row{"id": 14, "name": "ada"}, row{"id": 25})
	tree := testtree.Open(t, table.Dir)
	for filter, want := range map[string]int{
		"tens = 0":                        3,
		"tens >= 10 and name = 'ada'":     1,
		"not tens between 0 and 10":       1,
		"name=ada":                        2,
		"name=o%27hara%2Fx":               1,
		"name=__HIVE_DEFAULT_PARTITION__": 1,
		"name=null":                       0,
	} {
		assert.Len(t, find(t, tree, filter).lines, want, filter)
	}
	for _, filter := range []string{"name=ada or id=1", "tens=ten", "id=ada"} {
		_, err := try(t, tree, filter)
		require.Error(t, err, filter)
	}
}
