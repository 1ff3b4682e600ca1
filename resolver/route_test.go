package resolver

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"bergfs/iceberg"
)

func TestRoutes(t *testing.T) {
	const empty = 0
	table := historyTable(t)
	for _, c := range []struct {
		left, right int64
		relation    Relation
		// steps are commits made (+) or undone (-), with ? across a gap.
		steps string
	}{
		{2, 2, Same, ""},
		{empty, empty, Same, ""},
		{8, 8, Same, ""},
		{2, 3, Ancestor, "+3"},
		{empty, 3, Ancestor, "+1 +2 +3"},
		{7, 8, Ancestor, "+8"},
		{5, 1, Descendant, "-5 -4 -2"},
		{2, empty, Descendant, "-2 -1"},
		{3, 5, Diverged, "-3 +4 +5"},
		{-10, 2, Diverged, "--10 +1 +2"},
		{3, 8, Unconnected, "+7? +8"},
		{8, 3, Unconnected, "-8 -7?"},
		{empty, 8, Unconnected, "+7? +8"},
		{7, empty, Unconnected, "-7?"},
	} {
		route := table.Route(table.Snapshot(c.left), table.Snapshot(c.right))
		var steps []string
		for _, step := range route.Steps {
			steps = append(steps, fmt.Sprint(map[bool]string{false: "+", true: "-"}[step.Undo], step.Commit().ID, map[bool]string{true: "?"}[step.Gap]))
		}
		assert.Equal(t, c.relation, route.Relation, c)
		assert.Equal(t, c.steps, strings.Join(steps, " "))
		assert.Equal(t, c.relation == Same || c.relation == Ancestor, len(route.Warnings) == 0, c)
	}
}

func TestEveryRouteLeadsFromLeftToRight(t *testing.T) {
	table := historyTable(t)
	sides := append([]*iceberg.Snapshot{nil}, table.Snapshots...)
	for _, left := range sides {
		for _, right := range sides {
			at := left
			for _, step := range table.Route(left, right).Steps {
				assert.Equal(t, at, step.From)
				at = step.To
			}
			assert.Equal(t, right, at)
		}
	}
}
