package shaping

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	"bergfs/internal/testing/testcorpus"
	"bergfs/internal/testing/testtable"
	"bergfs/internal/testing/testtree"
)

// The plain view is checked against the engines that wrote these tables.
func TestStepsKeepTheValuesOfEveryTable(t *testing.T) {
	t.Parallel()
	testtree.Open(t, testcorpus.Warehouse).EachTable(t, func(t *testing.T, tree *testtree.Tree, dir string, _ testcorpus.Answer) {
		view := dir + "/rows/current"
		plain, err := tree.TryRead(view, "all.jsonl")
		if err != nil {
			_, sortErr := tree.TryRead(view, "order/_file/all.jsonl")
			require.Error(t, sortErr)
			return
		}
		rows := tree.ReadObjects(view, "all.jsonl")
		assert.Equal(t, testcorpus.Number(len(rows)).String()+"\n", tree.Read(view, "count.txt"))
		assert.Equal(t, slices.Sorted(strings.Lines(plain)), slices.Sorted(strings.Lines(tree.Read(view, "order/_pos desc/all.jsonl"))))
		for _, field := range tree.ReadObject(view, "schema.json")["fields"].([]any) {
			name := field.(testcorpus.Object)["name"].(string)
			quoted := strings.NewReplacer(`"`, `""`, "%", "%25", "/", "%2F").Replace(name)
			selected := tree.ReadObjects(view, "select", `"`+quoted+`"`, "all.jsonl")
			require.Len(t, selected, len(rows))
			for i, row := range rows {
				require.Equal(t, testcorpus.Object{name: row[name]}, selected[i])
			}
		}
	})
}

func TestJoinAcceptsSortedFiles(t *testing.T) {
	t.Parallel()
	e2e.NeedProgram(t, "join")
	table := testtable.New(t, t.TempDir(), testtable.Options{})
	for id, name := range []any{"b", "é", "B", "a b", nil, "a", "10", "9", "a-"} {
		table.Append(testtable.Row{"id": id, "name": name})
	}
	file := filepath.Join(t.TempDir(), "sorted.csv")
	sorted := testtree.Open(t, table.Dir).Read("rows/main/select/name,id/order/name/as/csv,header=false/all.csv")
	require.NoError(t, os.WriteFile(file, []byte(sorted), 0o600))
	join := exec.CommandContext(t.Context(), "join", "--check-order", "-t,", file, file)
	join.Env = append(os.Environ(), "LC_ALL=C")
	joined, err := join.CombinedOutput()
	require.NoError(t, err, "%s", joined)
	assert.Equal(t, ",4,4\n10,6,6\n9,7,7\nB,2,2\na,5,5\na b,3,3\na-,8,8\nb,0,0\né,1,1\n", string(joined))
}
