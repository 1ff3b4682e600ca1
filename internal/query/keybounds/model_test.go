package keybounds_test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/testing/testtable"
	"bergfs/internal/testing/testtree"
)

const longText = "sixteen-letters-"

// keyValues are in order, so that a run of them has narrow bounds.
var keyValues = map[string][]any{
	"int":          {math.MinInt32, -2, -1, 0, 1, 255, 256, math.MaxInt32},
	"float":        {math.Inf(-1), -1.5, math.Copysign(0, -1), 0.0, 0.5, math.Inf(1), math.NaN()},
	"decimal(9,2)": {-70000, -129, -1, 0, 127, 128, 70000},
	"string":       {"", "a", longText, longText + "a", longText + "b", "z", "\uffee", "\U0001f600"},
	"uuid":         {uuidOf(0), uuidOf(1), uuidOf(0x7f), uuidOf(0x80), uuidOf(0xff)},
	"date":         {-200000, -141427, -1, 0, 20000},
}

var promotions = map[string]string{"int": "long", "float": "double", "decimal(9,2)": "decimal(18,2)"}

func uuidOf(first byte) string { return string(slices.Repeat([]byte{first}, 16)) }

// upserter writes a random history. Each row has a number of its own in the column n.
type upserter struct {
	*testtable.Table
	random  *rand.Rand
	keyType string
	rows    int
	// extra is the name of a second key column, or "" while there is none.
	extra string
}

func newUpserter(t *testing.T, keyType string, seed uint64) *upserter {
	u := &upserter{random: rand.New(rand.NewPCG(seed, 1)), keyType: keyType}
	options := testtable.Options{Seed: seed, Columns: testtable.Columns("n long", "k "+keyType, "p long")}
	if seed%2 == 1 {
		options.Partition = []testtable.Partition{{Source: "p"}}
	}
	options.EditEntry = func(_, file map[string]any) {
		for _, name := range []string{"null_value_counts", "nan_value_counts", "lower_bounds", "upper_bounds"} {
			if u.random.IntN(8) == 0 {
				file[name] = nil
			}
		}
	}
	u.Table = testtable.New(t, t.TempDir(), options)
	return u
}

func (u *upserter) nearbyRows() (rows []testtable.Row) {
	values := keyValues[u.keyType]
	first := u.random.IntN(len(values))
	for range 1 + u.random.IntN(3) {
		u.rows++
		row := testtable.Row{"n": u.rows, "p": u.random.IntN(2)}
		if u.random.IntN(6) > 0 {
			row["k"] = values[min(first+u.random.IntN(2), len(values)-1)]
		}
		if u.extra != "" && u.random.IntN(2) == 0 {
			row[u.extra] = u.random.IntN(2)
		}
		rows = append(rows, row)
	}
	return rows
}

func (u *upserter) alter(step int) {
	switch step {
	case 3:
		u.extra = "later"
		u.AddColumn(testtable.Column{Name: u.extra, Type: "long"})
	case 6:
		u.Alter(func(columns []testtable.Column) []testtable.Column {
			if wider, ok := promotions[u.keyType]; ok {
				columns[1].Type = wider
			}
			return columns
		})
	case 11:
		u.extra = ""
		u.Alter(func(columns []testtable.Column) []testtable.Column { return columns[:3] })
	}
}

func (u *upserter) commit() {
	change := testtable.Change{Add: []testtable.Data{{Rows: u.nearbyRows()}}}
	choices := [][]string{{"k"}, {"k"}, {"k", "p"}}
	if u.extra != "" {
		choices = append(choices, []string{u.extra}, []string{"k", u.extra})
	}
	change.DeleteKeys = testtable.Keys{Columns: choices[u.random.IntN(len(choices))], Rows: u.nearbyRows(), Global: u.random.IntN(3) == 0}
	switch u.random.IntN(12) {
	case 0:
		change = testtable.Change{Add: change.Add, Compact: testtable.All}
	case 1:
		change.DeleteKeys = testtable.Keys{}
	case 2:
		change.RewriteManifests = true
	case 3, 4, 5:
		remainder := u.random.Int64N(3)
		change.Delete = func(row testtable.Row) bool { return row["n"].(int64)%3 == remainder }
		change.Using = testtable.Method(u.random.IntN(2))
		change.DeleteAdded = true
	}
	u.Commit(change)
}

func numbersOf(snapshot *testtable.Snapshot) map[string]bool {
	numbers := map[string]bool{}
	if snapshot != nil {
		for _, row := range snapshot.Rows() {
			numbers[fmt.Sprint(row["n"])] = true
		}
	}
	return numbers
}

// changesOf spells the changes from one snapshot to another, sorted, under a commit's name.
func changesOf(from, to, commit *testtable.Snapshot) (changes []string) {
	before := numbersOf(from)
	after := numbersOf(to)
	for n := range before {
		if !after[n] {
			changes = append(changes, commit.Name()+" DELETE "+n)
		}
	}
	for n := range after {
		if !before[n] {
			changes = append(changes, commit.Name()+" INSERT "+n)
		}
	}
	slices.Sort(changes)
	return changes
}

// changesIn spells a changelog as changesOf does, and keeps the order of its commits.
func changesIn(tree *testtree.Tree, dir string) (changes []string) {
	first := 0
	for _, row := range tree.ReadObjects(dir, "changelog.jsonl") {
		commit := fmt.Sprint(row["_snapshot_id"], " ")
		if len(changes) > 0 && !strings.HasPrefix(changes[first], commit) {
			first = len(changes)
		}
		changes = append(changes, fmt.Sprintf("%s%v %v", commit, row["_change_type"], row["n"]))
		slices.Sort(changes[first:])
	}
	return changes
}

func TestUpsertsGiveTheModelsRowsAndChanges(t *testing.T) {
	t.Parallel()
	for i, keyType := range slices.Sorted(maps.Keys(keyValues)) {
		for seed := uint64(2 * i); seed < uint64(2*i+2); seed++ {
			t.Run(fmt.Sprint(keyType, " ", seed), func(t *testing.T) {
				t.Parallel()
				table := newUpserter(t, keyType, seed)
				for step := range 14 {
					table.alter(step)
					table.commit()
				}
				checkHistory(t, table.Table)
			})
		}
	}
}

func checkHistory(t *testing.T, table *testtable.Table) {
	tree := testtree.Open(t, table.Dir)
	var made, undone [][]string
	for _, snapshot := range table.Snapshots {
		var numbers []string
		for _, row := range tree.ReadObjects("rows", snapshot.Name(), "all.jsonl") {
			numbers = append(numbers, fmt.Sprint(row["n"]))
		}
		require.ElementsMatch(t, slices.Collect(maps.Keys(numbersOf(snapshot))), numbers, "commit %d", snapshot.Sequence)
		made = append(made, changesOf(snapshot.Parent, snapshot, snapshot))
		undone = slices.Insert(undone, 0, changesOf(snapshot, snapshot.Parent, snapshot))
	}
	middle := table.Snapshots[5]
	assert.Equal(t, slices.Concat(made...), changesIn(tree, "diff/empty..current"))
	assert.Equal(t, slices.Concat(made[6:]...), changesIn(tree, "diff/"+middle.Name()+"..current"))
	assert.Equal(t, slices.Concat(undone...), changesIn(tree, "diff/current..empty"))

	// Commits that are read together give the very bytes that they give one by one.
	const view = "/where/p=1/by/k/changelog.jsonl"
	var oneByOne string
	for _, snapshot := range table.Snapshots[6:] {
		oneByOne += tree.Read(fmt.Sprintf("diff/%s..%s+schema%d%s", snapshot.Parent.Name(), snapshot.Name(), table.Schema().ID, view))
	}
	assert.Equal(t, oneByOne, tree.Read("diff/"+middle.Name()+"..current"+view))
}
