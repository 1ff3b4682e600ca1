package resolver_test

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/testing/testcorpus"
	"bergfs/internal/testing/testtree"
)

// reading is what engines read from one version, with the schema that they used.
type reading struct {
	name   string
	schema any
	rows   []json.RawMessage
}

// readings returns a table's snapshots, oldest first, and then current.
func readings(t *testing.T, table string) (all []reading) {
	want := testcorpus.AnswerFor(t, table)
	metadata := testcorpus.Parse(t, testcorpus.ReadFile(t, filepath.Join(testcorpus.Warehouse, table, want.Metadata))).(map[string]any)
	schemas := map[any]any{}
	for _, schema := range metadata["schemas"].([]any) {
		schemas[member(schema, "schema-id")] = schema
	}
	for _, snapshot := range metadata["snapshots"].([]any) {
		id := member(snapshot, "snapshot-id").(json.Number).String()
		all = append(all, reading{id, schemas[member(snapshot, "schema-id")], want.Snapshots[id].Rows})
	}
	return append(all, reading{"current", schemas[metadata["current-schema-id"]], want.CurrentRows})
}

func member(object any, name string) any {
	members, _ := object.(map[string]any)
	return members[name]
}

// sighting is a value as an engine read it, with its type then.
type sighting struct{ value, of any }

// project spells a value in another type, by field id. The first sighting that has a
// field supplies it, so that a dropped column comes from a version that still had it.
func project(seen []sighting, to any) any {
	if len(seen) == 0 || seen[0].value == nil {
		return nil
	}
	inner := func(pick func(sighting) (sighting, bool), to any) any {
		var children []sighting
		for _, s := range seen {
			if child, ok := pick(s); ok {
				children = append(children, child)
			}
		}
		return project(children, to)
	}
	switch member(to, "type") {
	case "struct":
		fields := map[string]any{}
		for _, field := range member(to, "fields").([]any) {
			fields[member(field, "name").(string)] = inner(func(s sighting) (sighting, bool) {
				for _, old := range member(s.of, "fields").([]any) {
					if member(old, "id") == member(field, "id") {
						return sighting{member(s.value, member(old, "name").(string)), member(old, "type")}, true
					}
				}
				return sighting{}, false
			}, member(field, "type"))
		}
		return fields
	case "list":
		items := []any{}
		for i := range seen[0].value.([]any) {
			items = append(items, inner(func(s sighting) (sighting, bool) { return sighting{s.value.([]any)[i], member(s.of, "element")}, true }, member(to, "element")))
		}
		return items
	case "map":
		entries := map[string]any{}
		for key := range seen[0].value.(map[string]any) {
			entries[key] = inner(func(s sighting) (sighting, bool) { return sighting{member(s.value, key), member(s.of, "value")}, true }, member(to, "value"))
		}
		return entries
	}
	return seen[0].value
}

// bagAs returns a side's rows in a schema. Rows are told apart by their id, and in the
// tables whose schemas change, no row is ever updated.
func bagAs(t *testing.T, side reading, schema any, sources []reading) testcorpus.Bag {
	bag := testcorpus.Bag{}
	for _, row := range side.rows {
		var seen []sighting
		for _, source := range sources {
			for _, other := range source.rows {
				if value := testcorpus.Parse(t, other); member(value, "id") == member(testcorpus.Parse(t, row), "id") {
					seen = append(seen, sighting{value, source.schema})
				}
			}
		}
		bag[testcorpus.Canonical(project(seen, schema))]++
	}
	return bag
}

func TestDiffsAcrossSchemas(t *testing.T) {
	t.Parallel()
	tree := testtree.Open(t, testcorpus.Warehouse)
	tables := slices.DeleteFunc(testcorpus.Tables(t), func(table string) bool {
		return !strings.HasPrefix(table, "evolve/") && !strings.HasPrefix(table, "v3/")
	})
	require.Len(t, tables, 8)
	for _, table := range tables {
		t.Run(table, func(t *testing.T) {
			tree := tree.For(t)
			all := readings(t, table)
			current := all[len(all)-1]
			evolves := member(all[0].schema, "schema-id") != member(current.schema, "schema-id")
			for i, left := range all[:len(all)-1] {
				for j, right := range append(all, reading{name: "empty", schema: left.schema}) {
					want := difference(testcorpus.BagOf(t, left.rows), testcorpus.BagOf(t, right.rows))
					if evolves {
						later := left // which has the wider types
						if j > i && right.name != "empty" {
							later = right
						}
						sources := append([]reading{later}, all...)
						want = difference(bagAs(t, left, right.schema, sources), bagAs(t, right, right.schema, sources))
					}
					dir := table + "/diff/" + left.name + ".." + right.name
					assert.Equal(t, want, testcorpus.ReadChanges(t, tree, dir+"/changes.jsonl"), dir)
					assert.Equal(t, want, netOfChangelog(t, tree, dir+"/changelog.jsonl"), dir)
				}
			}
		})
	}
}

func netOfChangelog(t *testing.T, tree *testtree.Tree, path string) map[string]testcorpus.Bag {
	bags := map[any]testcorpus.Bag{"INSERT": {}, "DELETE": {}}
	for _, line := range testcorpus.Lines(tree.Read(path)) {
		row := testcorpus.Parse(t, []byte(line)).(map[string]any)
		bag := bags[row["_change_type"]]
		for _, own := range []string{"_change_type", "_snapshot_id", "_committed_at"} {
			delete(row, own)
		}
		bag[testcorpus.Canonical(row)]++
	}
	return difference(bags["DELETE"], bags["INSERT"])
}

func difference(left, right testcorpus.Bag) map[string]testcorpus.Bag {
	return map[string]testcorpus.Bag{"INSERT": right.Minus(left), "DELETE": left.Minus(right)}
}

func TestWhereAgreesWithEngines(t *testing.T) {
	t.Parallel()
	tree := testtree.Open(t, testcorpus.Warehouse)
	for _, table := range []string{"deletes/position_parquet", "deletes/equality_parquet", "deletes/equality_scope", "v3/vectors", "evolve/partitions"} {
		for filter, matches := range map[string]func(float64) bool{"id<=2": func(id float64) bool { return id <= 2 }, "id>3": func(id float64) bool { return id > 3 }} {
			bags := map[string]testcorpus.Bag{}
			for id, snapshot := range testcorpus.AnswerFor(t, table).Snapshots {
				var rows []string
				for _, row := range snapshot.Rows {
					var key struct{ ID *float64 }
					require.NoError(t, json.Unmarshal(row, &key))
					if key.ID != nil && matches(*key.ID) {
						rows = append(rows, string(row))
					}
				}
				bags[id] = testcorpus.BagOf(t, rows)
			}
			for left := range bags {
				for right := range bags {
					path := table + "/diff/" + left + ".." + right + "/where/" + filter + "/changes.jsonl"
					assert.Equal(t, difference(bags[left], bags[right]), testcorpus.ReadChanges(t, tree, path), path)
				}
			}
		}
	}
}
