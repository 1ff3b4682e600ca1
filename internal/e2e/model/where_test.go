package model

import (
	"encoding/json"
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

func parseRows[Line ~string | ~[]byte](t *testing.T, lines []Line) []object {
	rows := make([]object, len(lines))
	for i, line := range lines {
		rows[i] = e2e.Parse(t, []byte(line)).(object)
	}
	return rows
}

func readRows(t *testing.T, path string) []object {
	t.Helper()
	return parseRows(t, e2e.Lines(e2e.Read(t, path)))
}

func modelRows(t *testing.T, s *tt.Snapshot, schema *tt.Schema) []object {
	return parseRows(t, schema.JSON(s.RowsAs(schema)))
}

func bagOf(rows []object) e2e.Bag {
	bag := e2e.Bag{}
	for _, row := range rows {
		bag[e2e.Canonical(row)]++
	}
	return bag
}

// sameRows reports only the rows that differ.
func sameRows(t *testing.T, want, got e2e.Bag, where string) {
	t.Helper()
	if !maps.Equal(want, got) {
		t.Fatalf("%s\nlacks %v\nand should not have %v", where, want.Minus(got), got.Minus(want))
	}
}

// baseNames returns the last names of all files below a directory.
func baseNames(t *testing.T, dir string) (names []string) {
	for _, path := range e2e.FilesUnder(t, dir) {
		names = append(names, filepath.Base(path))
	}
	return names
}

func checkFilter(t *testing.T, view string, f filter, s *tt.Snapshot, byFile [][]object) {
	var want []object
	listed := baseNames(t, view+"/"+f.path()+"/data")
	for i, rows := range byFile {
		if rows = f.keep(rows); len(rows) > 0 {
			require.Contains(t, listed, filepath.Base(s.Data[i].Path), "%s/data", f.path())
		}
		want = append(want, rows...)
	}
	sameRows(t, bagOf(want), bagOf(readRows(t, view+"/"+f.path()+"/all.jsonl")), f.text)
}

// checkFilters tries random filters on some fields of a snapshot.
func checkFilters(t *testing.T, d dice, view string, s *tt.Snapshot, fields []field, count int) {
	var byFile [][]object
	for _, file := range s.Data {
		byFile = append(byFile, parseRows(t, s.Schema.JSON(s.RowsOf(file, s.Schema))))
	}
	random := filters{d, fields, slices.Concat(byFile...)}
	for range count {
		checkFilter(t, view, random.next(), s, byFile)
	}
}

func TestRowsAndFiltersOfRandomHistories(t *testing.T) {
	eachSeed(t, 5, func(t *testing.T, d dice) {
		h := newHistory(t, d, 16)
		m := mount(t, h.Dir)
		for _, s := range h.Snapshots {
			sameRows(t, bagOf(modelRows(t, s, s.Schema)), bagOf(readRows(t, m.Path("rows", s.Name(), "all.jsonl"))), s.Name())
			checkFilters(t, d, m.Path("rows", s.Name()), s, fieldsOf(s.Schema.Columns), 3)
		}
		e2e.CheckView(t, m.Path("rows/current"), h.Schema().Names(), h.Schema().JSON(h.Current().RowsAs(h.Schema())))
	})
}

// Half of the tables have no column bounds, so that the transform alone prunes.
func TestFiltersThroughEveryTransform(t *testing.T) {
	eachSeed(t, 1, func(t *testing.T, d dice) {
		warehouse := t.TempDir()
		m := mount(t, warehouse)
		for _, partition := range everyTransform() {
			name := partition.Source + "-" + partition.Transform
			column := fieldsOf(columns())[slices.IndexFunc(fieldsOf(columns()), func(f field) bool { return f.String() == partition.Source })]
			options := tt.Options{Partition: []tt.Partition{partition}, Hooks: tt.Hooks{ManifestEntries: 2}}
			options.Columns = slices.DeleteFunc(columns(), func(c tt.Column) bool { return c.Name != column.names[0] })
			if d.oneIn(2) {
				options.EditEntry = dropBounds
			}
			table := tt.New(t, filepath.Join(warehouse, name), options)
			rows := make([]tt.Row, 16)
			for i := range rows {
				rows[i] = d.row(options.Columns)
			}
			s := table.Commit(tt.Change{Add: []tt.Data{{Rows: rows, GroupRows: 2}}})
			t.Run(name, func(t *testing.T) { checkFilters(t, d, m.Path(name, "rows", s.Name()), s, []field{column}, 6) })
		}
	})
}

// columnsOf reads the fields of a struct in a schema.json.
func columnsOf(structType object) (columns []tt.Column) {
	for _, item := range structType["fields"].([]any) {
		c := tt.Column{Name: item.(object)["name"].(string)}
		switch kind := item.(object)["type"].(type) {
		case string:
			c.Type = kind
		case object:
			if c.Type = kind["type"].(string); c.Type == "struct" {
				c.Fields = columnsOf(kind)
			}
		}
		columns = append(columns, c)
	}
	return columns
}

// usable leaves out columns that JSON cannot speak for: a variant's null looks like
// SQL's, and the evaluator reads only years of four digits.
func usable(fields []field, rows []object) []field {
	return slices.DeleteFunc(fields, func(f field) bool {
		return f.is("variant") || f.temporal() && slices.ContainsFunc(rows, func(row object) bool {
			text, isText := f.of(row).(string)
			_, readable := parseTime(text)
			return isText && !readable
		})
	})
}

func TestFiltersOfTheCorpus(t *testing.T) {
	eachSeed(t, 1, func(t *testing.T, d dice) {
		e2e.CheckCorpus(t, mount(t, e2e.Warehouse), func(t *testing.T, dir string, want e2e.Answer) {
			view, rows := dir+"/rows/current/", parseRows(t, want.CurrentRows)
			schema := columnsOf(e2e.Parse(t, e2e.Read(t, view+"schema.json")).(object))
			random := filters{d, usable(fieldsOf(schema), rows), rows}
			for range 3 {
				f := random.next()
				sameRows(t, bagOf(f.keep(rows)), bagOf(readRows(t, view+f.path()+"/all.jsonl")), f.text)
			}
		})
	})
}

// Each expected list of ids is worked out by hand.
func TestFilterCorners(t *testing.T) {
	t.Parallel()
	table := tt.New(t, t.TempDir(), tt.Options{Columns: tt.Columns("id long", "n int", "ts timestamp", "name string")})
	table.Append(tt.Row{"id": 1, "n": -1, "ts": -1, "name": "ab"}, tt.Row{"id": 2, "n": 1, "ts": 0, "name": "abc"}, tt.Row{"id": 3})
	m := mount(t, table.Dir)
	for text, want := range map[string]string{
		"n=1 or n=-1 and id=3":                  "2",
		"not n=1 and id<3":                      "1",
		"n not in (1,null)":                     "",
		"not (n=1 and id=2)":                    "1 3",
		"n>-1.5 and n<-0.5":                     "1",
		"n!=0.5":                                "1 2",
		"n<4294967296":                          "1 2",
		"n=4294967297":                          "",
		"id<9223372036854775807":                "1 2 3",
		"id>-9223372036854775808":               "1 2 3",
		"ts<'1970-01-01'":                       "1",
		"ts='1970-01-01 00:00'":                 "2",
		"ts>='1969-12-31T23:59:59.9999995'":     "2",
		"ts<'1970-01-01T00:00:00.0000005'":      "1 2",
		"name like 'ab%'":                       "1 2",
		"name like 'a_'":                        "1",
		"name not like '%c' or name is null":    "1 3",
		"name%3D'abc'":                          "2",
		"not not not name between 'a' and 'ab'": "2",
	} {
		t.Run(text, func(t *testing.T) {
			var ids []string
			for _, row := range readRows(t, m.Path("rows/current/where", text, "all.jsonl")) {
				ids = append(ids, row["id"].(json.Number).String())
			}
			assert.Equal(t, want, strings.Join(ids, " "))
		})
	}
}
