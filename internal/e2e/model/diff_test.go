package model

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	tt "bergfs/internal/testing/testtable"
)

// change is a line of a diff.
type change struct {
	kind, snapshot string
	committedAt    any
	changedColumns any
	row            object
}

// readChanges reads a JSONL file, and checks that the CSV beside it says the same.
func readChanges(t *testing.T, stem string, schema *tt.Schema) (changes []change) {
	rows := readRows(t, stem+".jsonl")
	records, err := csv.NewReader(bytes.NewReader(e2e.Read(t, stem+".csv"))).ReadAll()
	require.NoError(t, err)
	require.Len(t, records, 1+len(rows), stem)
	header := records[0]
	require.Equal(t, "_change_type", header[0])
	require.Equal(t, schema.Names(), header[len(header)-len(schema.Columns):])
	for i, row := range rows {
		require.Len(t, row, len(header))
		for j, cell := range records[1+i] {
			switch value := row[header[j]].(type) {
			case nil:
				require.Empty(t, cell)
			case object, []any:
				require.Equal(t, value, e2e.Parse(t, []byte(cell)))
			default:
				require.Equal(t, fmt.Sprint(value), cell)
			}
		}
		snapshot, _ := row["_snapshot_id"].(string)
		changes = append(changes, change{row["_change_type"].(string), snapshot, row["_committed_at"], row["_changed_columns"], row})
		maps.DeleteFunc(row, func(name string, _ any) bool { return strings.HasPrefix(name, "_") })
	}
	return changes
}

// commits splits a changelog where its snapshot changes.
func commits(changes []change) (steps [][]change) {
	for i, c := range changes {
		if i == 0 || c.snapshot != changes[i-1].snapshot {
			steps = append(steps, nil)
		}
		steps[len(steps)-1] = append(steps[len(steps)-1], c)
	}
	return steps
}

// sides returns the rows that changes take away, and those that they bring.
func sides(changes []change) (before, after e2e.Bag) {
	before, after = e2e.Bag{}, e2e.Bag{}
	for _, c := range changes {
		map[string]e2e.Bag{"DELETE": before, "UPDATE_BEFORE": before, "INSERT": after, "UPDATE_AFTER": after}[c.kind][e2e.Canonical(c.row)]++
	}
	return before, after
}

// comparison is one directory under diff/, and what the model says of it.
type comparison struct {
	*testing.T
	table       *tt.Table
	left, right *tt.Snapshot
	schema      *tt.Schema
	dir         string
	// filter and key may be nil.
	filter *filter
	key    []field
}

func compare(t *testing.T, m *e2e.Mounted, table *tt.Table, left, right *tt.Snapshot) comparison {
	schema := table.Schema()
	if side := cmp.Or(right, left); side != nil {
		schema = side.Schema // empty has none of its own
	}
	// The right side's schema, but for the columns that the left side has promoted.
	schema = &tt.Schema{Columns: slices.Clone(schema.Columns)}
	for i, c := range schema.Columns {
		if left != nil && slices.ContainsFunc(left.Schema.Columns, func(l tt.Column) bool { return l.Name == c.Name && l.Type == promotions[c.Type] }) {
			schema.Columns[i].Type = promotions[c.Type]
		}
	}
	return comparison{T: t, table: table, left: left, right: right, schema: schema, dir: m.Path("diff", left.Name()+".."+right.Name())}
}

func (c comparison) where(f filter) comparison {
	c.filter, c.dir = &f, c.dir+"/"+f.path()
	return c
}

func (c comparison) by(names string) comparison {
	for name := range strings.SplitSeq(names, ",") {
		c.key = append(c.key, field{names: strings.Split(name, ".")})
	}
	c.dir += "/by/" + names
	return c
}

func (c comparison) scan(s *tt.Snapshot) e2e.Bag {
	rows := modelRows(c.T, s, c.schema)
	if c.filter != nil {
		rows = c.filter.keep(rows)
	}
	return bagOf(rows)
}

func (c comparison) check() {
	changes := readChanges(c.T, c.dir+"/changes", c.schema)
	c.checkStep(changes, c.scan(c.left), c.scan(c.right))
	c.checkChangelog(commits(readChanges(c.T, c.dir+"/changelog", c.schema)))
}

func (c comparison) checkStep(changes []change, from, to e2e.Bag) {
	deleted, inserted := sides(changes)
	sameRows(c.T, from.Minus(to), deleted, c.dir+": the deletes")
	sameRows(c.T, to.Minus(from), inserted, c.dir+": the inserts")
	c.checkPairs(changes)
}

// checkPairs checks that just the keys with one delete and one insert are updates.
func (c comparison) checkPairs(changes []change) {
	byKey := map[string][]int{}
	for i, change := range changes {
		var key []any
		for _, f := range c.key {
			key = append(key, f.of(change.row))
		}
		byKey[e2e.Canonical(key)] = append(byKey[e2e.Canonical(key)], i)
	}
	isGone := func(i int) bool { return changes[i].kind == "DELETE" || changes[i].kind == "UPDATE_BEFORE" }
	for key, lines := range byKey {
		if c.key == nil || len(lines) != 2 || isGone(lines[0]) == isGone(lines[1]) {
			for _, i := range lines {
				require.Contains(c.T, []string{"INSERT", "DELETE"}, changes[i].kind, "%s: key %s", c.dir, key)
				require.Nil(c.T, changes[i].changedColumns)
			}
			continue
		}
		before, after := changes[lines[0]], changes[lines[1]]
		require.Equal(c.T, []any{"UPDATE_BEFORE", "UPDATE_AFTER", 1}, []any{before.kind, after.kind, lines[1] - lines[0]}, "%s: key %s", c.dir, key)
		var changed []any
		for _, name := range c.schema.Names() {
			if e2e.Canonical(before.row[name]) != e2e.Canonical(after.row[name]) {
				changed = append(changed, name)
			}
		}
		require.Equal(c.T, []any{changed, changed}, []any{before.changedColumns, after.changedColumns}, "%s: key %s", c.dir, key)
	}
}

// ancestry returns a snapshot and its ancestors that remain, newest first, and then
// nil if none of them has expired.
func (c comparison) ancestry(s *tt.Snapshot) (line []*tt.Snapshot) {
	for ; slices.Contains(c.table.Snapshots, s); s = s.Parent {
		line = append(line, s)
	}
	if s == nil {
		line = append(line, nil)
	}
	return line
}

func (c comparison) checkChangelog(steps [][]change) {
	state := c.scan(c.left)
	for _, step := range steps {
		deleted, inserted := sides(step)
		require.Empty(c.T, deleted.Minus(state), "%s: the changelog deletes rows that are not there", c.dir)
		state = state.Minus(deleted)
		for row, count := range inserted {
			state[row] += count
		}
		c.checkPairs(step)
	}
	sameRows(c.T, c.scan(c.right), state, c.dir+": the replayed changelog")

	line := c.ancestry(c.right)
	distance := slices.Index(line, c.left)
	if c.filter == nil && c.key == nil {
		require.Equal(c.T, distance < 0 && c.left != c.right, slices.Contains(e2e.List(c.T, c.dir), "WARNING.txt"), "%s/WARNING.txt", c.dir)
	}
	if distance < 0 {
		return
	}
	for _, s := range slices.Backward(line[:distance]) {
		var step []change
		if len(steps) > 0 && steps[0][0].snapshot == s.Name() {
			step, steps = steps[0], steps[1:]
			require.Equal(c.T, s.Time.Format("2006-01-02T15:04:05.000000-07:00"), step[0].committedAt)
		}
		c.checkStep(step, c.scan(s.Parent), c.scan(s))
	}
	require.Empty(c.T, steps, "%s: commits out of order", c.dir)
}

func filesOf(s *tt.Snapshot) map[string][]*tt.File {
	if s == nil {
		return nil
	}
	return map[string][]*tt.File{"data": s.Data, "deletes": s.Deletes}
}

func partitionNames(file *tt.File) (names []string) {
	for _, field := range file.Spec {
		names = append(names, field.Name)
	}
	return names
}

func (c comparison) checkFiles() {
	for side, pair := range map[string][2]*tt.Snapshot{"added": {c.right, c.left}, "removed": {c.left, c.right}} {
		for _, kind := range []string{"data", "deletes"} {
			want := map[string]string{} // a Puffin file is listed once in each partition of its vectors
			for _, file := range filesOf(pair[0])[kind] {
				if !slices.Contains(filesOf(pair[1])[kind], file) {
					want[fmt.Sprintf("%s %v %#v", file.Path, partitionNames(file), file.Partition)] = filepath.Base(file.Path)
				}
			}
			dir := c.dir + "/" + side + "/" + kind
			require.ElementsMatch(c.T, slices.Collect(maps.Values(want)), baseNames(c.T, dir), dir)
		}
	}
}

func TestDiffsOfRandomHistories(t *testing.T) {
	eachSeed(t, 5, func(t *testing.T, d dice) {
		h := newHistory(t, d, 16)
		m, other := mount(t, h.Dir), mount(t, h.Dir, "--memory", "16M")
		versions := append([]*tt.Snapshot{nil}, h.Snapshots...)
		for range 3 {
			a, b := pick(d, versions...), pick(d, versions...)
			for _, c := range []comparison{compare(t, m, h.Table, a, b), compare(t, m, h.Table, b, a)} {
				c.checkFiles()
				f := filters{d, fieldsOf(c.schema.Columns), slices.Concat(modelRows(t, a, c.schema), modelRows(t, b, c.schema))}.next()
				key := pick(d, "id", "id", "name,n", "s.a", "x", "l", "m,ok")
				for _, view := range []comparison{c, c.by(key), pick(d, c.where(f), c.where(f).by(key))} {
					view.check()
					file := strings.TrimPrefix(view.dir, m.Dir+"/") + pick(d, "/changes.csv", "/changelog.jsonl")
					require.Equal(t, m.Read(file), other.Read(file), "two mounts differ in %s", file)
				}
			}
		}
	})
}

// With 16 MiB of memory a diff sorts 4 MiB at a time, and these rows take over 12.
func TestDiffThatSpills(t *testing.T) {
	t.Parallel()
	const count, keptEvery = 30_000, 3
	padding := strings.Repeat("p", 150)
	table := tt.New(t, t.TempDir(), tt.Options{})
	var before, after []tt.Row
	want := []string{"_change_type,_changed_columns,id,name"}
	for i := range count {
		id := i * 7919 % count // every id once, out of order
		before = append(before, tt.Row{"id": id, "name": padding})
		after = append(after, tt.Row{"id": i, "name": padding + strings.Repeat("!", i%keptEvery)})
		if i%keptEvery != 0 {
			want = append(want, fmt.Sprintf(`UPDATE_BEFORE,"[""name""]",%d,%s`, i, padding), fmt.Sprintf(`UPDATE_AFTER,"[""name""]",%d,%s`, i, after[i]["name"]))
		}
	}
	table.Commit(tt.Change{Add: []tt.Data{{Rows: before[:count/2]}, {Rows: before[count/2:], GroupRows: 4000}}})
	table.Commit(tt.Change{Remove: tt.All, Add: []tt.Data{{Rows: after}}})

	roomy, tight := mount(t, table.Dir), mount(t, table.Dir, "--memory", "16M")
	assert.True(t, slices.Equal(want, e2e.Lines(tight.Read("diff/current/by/id/changes.csv"))), "the updates, in the order of their keys")
	for _, file := range []string{"diff/current/changes.csv", "diff/empty..current/changelog.jsonl"} {
		assert.True(t, roomy.Read(file) == tight.Read(file), "%s depends on --memory", file)
	}
}
