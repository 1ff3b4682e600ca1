// Package testhistory makes tables with seeded random histories: three kinds of delete,
// transactions, compactions, rollbacks, branches, expiry and schema changes. In every
// snapshot the column id is unique. The columns id and region keep their names and types.
package testhistory

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"bergfs/internal/testing/testtable"
)

// Seeds histories of so many Operations have between them all that the package can do.
const (
	Seeds      = 8
	Operations = 24
)

// History is a table on which random operations have been made.
type History struct {
	*testtable.Table
	// Random is for the test's own choices too.
	Random *rand.Rand
}

// EachSeed runs a test for some seeds, or for as many as BERGFS_SEEDS says.
func EachSeed(t *testing.T, seeds int, test func(t *testing.T, seed int)) {
	if text := os.Getenv("BERGFS_SEEDS"); text != "" {
		var err error
		seeds, err = strconv.Atoi(text)
		require.NoError(t, err, "BERGFS_SEEDS")
	}
	for seed := range seeds {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			t.Parallel()
			test(t, seed)
		})
	}
}

// New makes a table in a temporary directory, and so many operations on it.
func New(t testing.TB, seed, operations int) *History {
	h := &History{Random: rand.New(rand.NewPCG(uint64(seed), 1))}
	versions := []int{2, 3, 2, 3, 2, 1}
	columns := testtable.Columns("id long", "region string", "n int", "x float", "note string")
	columns = append(columns, testtable.Struct("s", testtable.Columns("a long", "b string")...), testtable.List("l", "long"))
	h.Table = testtable.New(t, t.TempDir(), testtable.Options{
		Version:   versions[seed%len(versions)],
		Seed:      uint64(seed),
		Columns:   columns,
		Partition: h.partitionSpec(),
	})
	h.insert("main")
	for range operations {
		h.Operate()
	}
	return h
}

// Pick returns one of some items.
func Pick[T any](h *History, items ...T) T { return items[h.Random.IntN(len(items))] }

func (h *History) oneIn(n int) bool { return h.Random.IntN(n) == 0 }

// Operate makes one more random operation.
func (h *History) Operate() {
	some := Pick(h, h.Snapshots...)
	branch := Pick(h, "main", "main", "main", "main", "side")
	switch h.Random.IntN(24) {
	case 0:
		h.Rollback(Pick(h, h.Snapshots[len(h.Snapshots)/2:]...))
	case 1:
		h.Branch("side", some)
	case 2:
		h.expire(Pick(h, some, h.Snapshots[0], h.Snapshots[0]))
	case 3:
		h.Repartition(h.partitionSpec()...)
	case 4, 5, 6:
		h.Alter(h.alter)
	case 7, 8:
		h.Transaction(func() {
			for range 2 + h.Random.IntN(2) {
				h.write(branch)
			}
		})
	case 9, 10:
		h.Transaction(func() { h.upsertInTwoCommits(branch) })
	case 11, 12:
		for range 3 {
			h.upsertByEquality(branch)
		}
	default:
		h.write(branch)
	}
}

// expire takes a transaction's snapshots oldest first, as expiry by age does. Without its
// last one, a metadata file's time no longer shows which snapshots it added.
func (h *History) expire(snapshot *testtable.Snapshot) {
	parent := snapshot.Parent
	outlivesParent := parent == nil || parent.Published != snapshot.Published || !h.Remains(parent)
	if snapshot != h.Current() && outlivesParent {
		h.Expire(snapshot)
	}
}

func (h *History) partitionSpec() []testtable.Partition {
	return Pick(h, nil,
		[]testtable.Partition{{Source: "region", Transform: "identity"}},
		[]testtable.Partition{{Source: "id", Transform: "truncate[10]"}})
}

var promotions = map[string]string{"int": "long", "float": "double"}

// alter renames, drops, adds, widens or moves columns.
func (h *History) alter(columns []testtable.Column) []testtable.Column {
	number := h.Schema().ID
	note := &columns[slices.IndexFunc(columns, func(c testtable.Column) bool { return strings.HasPrefix(c.Name, "note") })]
	switch h.Random.IntN(5) {
	case 0:
		note.Name = fmt.Sprint("note", number)
	case 1:
		*note = testtable.Column{Name: note.Name, Type: note.Type}
	case 2:
		slices.Reverse(columns)
	case 3:
		return append(columns, testtable.Column{Name: fmt.Sprint("new", number), Type: "long"})
	default:
		for i, column := range columns {
			if wider, isNarrow := promotions[column.Type]; isNarrow {
				columns[i].Type = wider
			}
		}
	}
	return columns
}
