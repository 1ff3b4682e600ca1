package model

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	tt "bergfs/internal/testing/testtable"
)

// These tests count the work that a mount does.

func dropBounds(_, file map[string]any) { file["lower_bounds"], file["upper_bounds"] = nil, nil }

// work is how far the counters moved.
type work struct{ manifests, decoded, rendered, groupsSkipped int64 }

func measure(m *e2e.Mounted, act func()) work {
	read := func() work {
		return work{m.Counter("manifests-read"), m.Counter("files-decoded"), m.Counter("parts-rendered"), m.Counter("row-groups-skipped")}
	}
	a := read()
	act()
	b := read()
	return work{b.manifests - a.manifests, b.decoded - a.decoded, b.rendered - a.rendered, b.groupsSkipped - a.groupsSkipped}
}

// measureRead opens the file before it asks its size, which takes one pass and not two.
func measureRead(m *e2e.Mounted, path string) (lines []string, done work) {
	done = measure(m, func() {
		file, err := os.Open(m.Path(path))
		if err == nil {
			defer file.Close()
		}
		// This fails the test if the open did.
		lines = e2e.Lines(m.Read(path))
	})
	return lines, done
}

// numbered returns rows with the ids from one number up to another, ten minutes apart.
func numbered(from, to int) (rows []tt.Row) {
	for id := from; id < to; id++ {
		rows = append(rows, tt.Row{"id": id, "name": fmt.Sprintf("row %05d", id), "ts": time.Date(2026, 3, 1, 0, 10*id, 0, 0, time.UTC)})
	}
	return rows
}

var numberedColumns = tt.Columns("id long", "name string", "ts timestamptz")

// filled returns a table with one commit, and so one manifest, for each run of rows.
func filled(t *testing.T, options tt.Options, commits, rows, groupRows int) *tt.Table {
	options.Columns = numberedColumns
	table := tt.New(t, t.TempDir(), options)
	table.Transaction(func() {
		for i := range commits {
			table.Commit(tt.Change{Add: []tt.Data{{Rows: numbered(i*rows, (i+1)*rows), GroupRows: groupRows}}})
		}
	})
	return table
}

func withID(ids ...int64) func(tt.Row) bool {
	return func(row tt.Row) bool { return slices.Contains(ids, row["id"].(int64)) }
}

func TestTransformsPrune(t *testing.T) {
	t.Parallel()
	const days, rowsADay = 5, 144
	for _, c := range []struct {
		source, transform, filter string
		rows, files               int
		// days are the commits whose manifests may be read.
		days []int
	}{
		{"ts", "day", "ts>='2026-03-02' and ts<'2026-03-03'", rowsADay, 1, []int{1}},
		{"ts", "day", "ts>'2026-03-04T23:59:59.999999'", rowsADay, 1, []int{4}},
		{"ts", "hour", "ts>='2026-03-03T10:30' and ts<'2026-03-03T12:00'", 9, 2, []int{2}},
		{"ts", "hour", "ts in ('2026-03-01T05:10','2026-03-05T01:00+01:00')", 2, 2, []int{0, 4}},
		{"ts", "month", "ts<'2026-03-01' or ts is null", 0, 0, nil},
		{"id", "truncate[48]", "not (id<150 or id>=192)", 42, 1, []int{1}},
		{"name", "truncate[7]", "name like 'row 003%'", 100, 1, []int{2}},
		{"id", "bucket[8]", "id=300", 1, days, []int{0, 1, 2, 3, 4}},
	} {
		t.Run(c.transform+" "+c.filter, func(t *testing.T) {
			options := tt.Options{Partition: []tt.Partition{{Source: c.source, Transform: c.transform}}, Hooks: tt.Hooks{EditEntry: dropBounds}}
			table := filled(t, options, days, rowsADay, 0)
			for day, s := range table.Snapshots {
				if !slices.Contains(c.days, day) {
					require.NoError(t, os.Remove(s.Manifests[0].Path))
				}
			}
			m, view := mount(t, table.Dir), "rows/current/where/"+c.filter
			lines, done := measureRead(m, view+"/all.jsonl")
			assert.Len(t, lines, c.rows)
			assert.EqualValues(t, c.files, done.decoded)
			assert.Len(t, e2e.FilesUnder(t, m.Path(view, "data")), c.files)
		})
	}
}

func TestBoundsPruneFilesAndRowGroups(t *testing.T) {
	t.Parallel()
	const files, groups, groupRows = 6, 10, 10
	m := mount(t, filled(t, tt.Options{}, files, groups*groupRows, groupRows).Dir)
	for filter, want := range map[string]struct{ rows, files, groups int64 }{
		"id=250": {1, 1, 1}, "id>=195 and id<215": {20, 2, 3}, "name like 'row 0031%'": {10, 1, 1},
		"ts<'2026-03-01T00:10'": {1, 1, 1}, "id in (5,599)": {2, 2, 2}, "id is null": {}, "id>599": {},
	} {
		lines, done := measureRead(m, "rows/current/where/"+filter+"/all.jsonl")
		assert.EqualValues(t, want.rows, len(lines), filter)
		assert.Equal(t, want.files, done.decoded, filter)
		assert.Equal(t, want.files*groups-want.groups, done.groupsSkipped, filter)
	}
}

func TestListingRendersNothing(t *testing.T) {
	t.Parallel()
	table := filled(t, tt.Options{Partition: []tt.Partition{{Source: "ts", Transform: "day"}}}, 3, 100, 0)
	table.Commit(tt.Change{Delete: withID(1, 200)})
	table.Commit(tt.Change{DeleteKeys: tt.Keys{Columns: []string{"id"}, Rows: numbered(5, 7), Global: true}})
	m := mount(t, table.Dir)
	done := measure(m, func() {
		e2e.Shell(t, m.Dir, `find . >/dev/null; du -s . >/dev/null; ls rows diff >/dev/null
			ls rows/current/{,csv,jsonl,parquet,where} rows/current/where/'id>3'/{,csv,parquet,data} >/dev/null
			ls diff/{current,empty..current}/{,added/data,removed/deletes,by,by/id,where/'id>3',where/'id>3'/by/id} >/dev/null`)
	})
	assert.Zero(t, done.rendered)
	assert.Zero(t, done.decoded)
}

func TestACommitRendersOnlyWhatItTouched(t *testing.T) {
	t.Parallel()
	const files = 8
	for version, method := range map[int]tt.Method{2: tt.PartitionPositions, 3: tt.Vectors} {
		table, cache := filled(t, tt.Options{Version: version}, files, 10, 0), t.TempDir()
		m := mount(t, table.Dir, "--cache-dir", cache, "--refresh", "0s")
		read := func(m *e2e.Mounted) work {
			lines, done := measureRead(m, "rows/"+table.Current().Name()+"/all.csv")
			require.Len(t, lines, 1+len(table.Current().Rows()))
			return done
		}
		assert.EqualValues(t, files, read(m).rendered)
		for _, c := range []struct {
			name    string
			change  tt.Change
			renders int64
		}{
			{"an append", tt.Change{Add: []tt.Data{{Rows: numbered(100, 110)}}}, 1},
			{"a position delete", tt.Change{Delete: withID(3, 25), Using: method}, 2},
			{"an equality delete", tt.Change{DeleteKeys: tt.Keys{Columns: []string{"id"}, Rows: numbered(41, 43)}}, 1},
			{"an equality delete that misses", tt.Change{DeleteKeys: tt.Keys{Columns: []string{"id"}, Rows: numbered(900, 901)}}, 0},
			{"a manifest rewrite", tt.Change{RewriteManifests: true}, 0},
		} {
			table.Commit(c.change)
			e2e.Eventually(t, "the commit shows", func() bool { return slices.Contains(m.List("snapshots"), table.Current().Name()) })
			assert.Equal(t, c.renders, read(m).rendered, "%s in version %d", c.name, version)
		}
		parts := measure(m, func() { e2e.Shell(t, m.Dir, "cat rows/current/csv/* >/dev/null") })
		assert.Zero(t, parts.rendered, "parts share all.csv's work")

		changes := m.Read("diff/empty..current/changelog.csv")
		m.Unmount()
		again := mount(t, table.Dir, "--cache-dir", cache)
		read(again)
		assert.Equal(t, changes, again.Read("diff/empty..current/changelog.csv"))
		assert.Zero(t, again.Counter("parts-rendered"), "after a remount")
		assert.Zero(t, again.Counter("files-decoded"), "after a remount")
	}
}

func TestDeleteFilesAreDecodedOnce(t *testing.T) {
	t.Parallel()
	const files, rows, deletes = 30, 20, 10
	for name, c := range map[string]struct {
		change func(step int) tt.Change
		// passes is how often a data file is read: equality deletes first need its keys.
		passes int
	}{
		"position": {func(step int) tt.Change {
			return tt.Change{Using: tt.PartitionPositions, Delete: func(row tt.Row) bool { return row["id"].(int64)%rows == int64(step) }}
		}, 1},
		"equality": {func(step int) tt.Change {
			keys := slices.DeleteFunc(numbered(0, files*rows), func(row tt.Row) bool { return row["id"].(int)%rows != step })
			return tt.Change{DeleteKeys: tt.Keys{Columns: []string{"id"}, Rows: keys}}
		}, 2},
	} {
		table := filled(t, tt.Options{}, files, rows, 0)
		for step := range deletes {
			table.Commit(c.change(step))
		}
		require.Len(t, table.Current().Deletes, deletes)
		lines, done := measureRead(mount(t, table.Dir), "rows/current/all.jsonl")
		assert.Len(t, lines, files*(rows-deletes), name)
		assert.LessOrEqual(t, done.decoded, int64(c.passes*files+deletes), name)
	}
}

func TestEqualityDeletesLargerThanMemory(t *testing.T) {
	t.Parallel()
	const keys, keyBytes, rows = 100_000, 200, 3000 // 20 MB of keys
	name := func(i int) string { return fmt.Sprintf("%0*d", keyBytes, i) }
	table := tt.New(t, t.TempDir(), tt.Options{})
	var data, doomed []tt.Row
	var want []string
	for i := range keys {
		doomed = append(doomed, tt.Row{"name": name(2 * i)})
	}
	for i := range rows {
		if data = append(data, tt.Row{"id": i, "name": name(61 * i)}); i%2 == 1 {
			want = append(want, strconv.Itoa(i)+","+name(61*i))
		}
	}
	table.Commit(tt.Change{Add: []tt.Data{{Rows: data[:rows/2]}, {Rows: data[rows/2:]}}})
	table.Commit(tt.Change{DeleteKeys: tt.Keys{Columns: []string{"name"}, Rows: doomed}})
	got := e2e.Lines(mount(t, table.Dir, "--memory", "16M").Read("rows/current/all.csv"))
	assert.True(t, slices.Equal(want, got[1:]), "%d rows, not the %d with odd keys", len(got)-1, len(want))
}

func TestADiffReadsOnlyWhatDiffers(t *testing.T) {
	t.Parallel()
	const days, rowsADay = 6, 144
	for name, c := range map[string]struct {
		change tt.Change
		// touched is the day whose manifest and data file may be read, or -1.
		touched, lines int
		decoded        int64
	}{
		"append":          {tt.Change{Add: []tt.Data{{Rows: numbered(0, 3)}}}, -1, 3, 1},
		"position delete": {tt.Change{Delete: withID(150, 151)}, 1, 2, 2},
		"deletion vector": {tt.Change{Delete: withID(150, 151), Using: tt.Vectors}, 1, 2, 2},
		"equality delete": {tt.Change{DeleteKeys: tt.Keys{Columns: []string{"id"}, Rows: numbered(300, 304)}}, 2, 4, 3},
		"copy on write":   {tt.Change{Delete: withID(500), Using: tt.CopyOnWrite}, 3, 1, 2},
	} {
		t.Run(name, func(t *testing.T) {
			options := tt.Options{Partition: []tt.Partition{{Source: "ts", Transform: "day"}}}
			if c.change.Using == tt.Vectors {
				options.Version = 3
			}
			table := filled(t, options, days, rowsADay, 0)
			for day, s := range table.Snapshots {
				if day != c.touched {
					require.NoError(t, os.Remove(s.Manifests[0].Path))
					require.NoError(t, os.Remove(s.Manifests[0].Live[0].Path))
				}
			}
			s := table.Commit(c.change)
			unshared := 0
			for _, manifest := range slices.Concat(s.Manifests, s.Parent.Manifests) {
				if !slices.Contains(s.Manifests, manifest) || !slices.Contains(s.Parent.Manifests, manifest) {
					unshared++
				}
			}
			m := mount(t, table.Dir)
			files := measure(m, func() { compare(t, m, table, s.Parent, s).checkFiles() })
			assert.Equal(t, work{manifests: int64(unshared)}, files)
			lines, done := measureRead(m, "diff/current/changes.jsonl")
			assert.Len(t, lines, c.lines)
			assert.LessOrEqual(t, done.decoded, c.decoded)
		})
	}
}

func TestADiffOfRewrittenManifestsReadsNoRows(t *testing.T) {
	t.Parallel()
	table := filled(t, tt.Options{}, 4, 10, 0)
	table.Commit(tt.Change{Delete: withID(1, 11)})
	table.Commit(tt.Change{DeleteKeys: tt.Keys{Columns: []string{"id"}, Rows: numbered(20, 22)}})
	table.Commit(tt.Change{RewriteManifests: true})
	lines, done := measureRead(mount(t, table.Dir), "diff/current/changes.jsonl")
	assert.Empty(t, lines)
	assert.Zero(t, done.decoded)
}
