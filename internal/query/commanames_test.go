package query_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/iceberg"
	"bergfs/internal/query"
)

func TestANameWithACommaNeedsQuotesOnlyIfItIsAmbiguous(t *testing.T) {
	t.Parallel()
	table := &iceberg.Type{Kind: iceberg.Struct}
	for i, name := range []string{"a,b", "x", "y", "x,y"} {
		table.Fields = append(table.Fields, iceberg.Field{ID: i + 1, Name: name, Type: iceberg.Type{Kind: iceberg.Long}})
	}
	names := query.Names{Types: []*iceberg.Type{table}}
	for text, want := range map[string][]string{
		"a,b":           {"a,b"},
		"x, a,b as c,y": {"x", "c", "y"},
		"-a,b":          {"x", "y", "x,y"},
		"x,y":           {"x", "y"},
		`"x,y"`:         {"x,y"},
	} {
		selection, err := query.ParseSelection(text, names)
		require.NoError(t, err, text)
		var got []string
		for _, pick := range selection.Picks {
			got = append(got, pick.Name)
		}
		assert.Equal(t, want, got, text)
	}
	order, err := query.ParseOrder("a,b desc,x", names)
	require.NoError(t, err)
	require.Len(t, order, 2)
	assert.Equal(t, "a,b", order[0].Path)
	assert.True(t, order[0].Descending)
}
