// Package keybounds takes out of tasks the equality deletes that cannot touch their data
// files, going by the bounds that manifests record. Entries keep no statistics, so it reads
// the manifests again, and does so only for tasks that have equality deletes.
package keybounds

import (
	"context"
	"slices"

	"bergfs/cache"
	"bergfs/iceberg"
	"bergfs/internal/memory"
	"bergfs/resolver"
)

const (
	// maxKeyColumns is how many of a delete file's columns are tried. Some writers compare
	// all of a table's.
	maxKeyColumns = 4
	// narrowedRunBytes is about what a narrowed run adds to its task.
	narrowedRunBytes = 80
)

// NullFinder reads a delete file to learn whether any of its rows has null in a column.
type NullFinder func(ctx context.Context, entry *iceberg.Entry, columnID int) (bool, error)

// Pruner prunes the tasks of one version.
type Pruner struct {
	Version *resolver.Version
	// Filter is the one that chose the tasks. It may be nil.
	Filter  *iceberg.Filter
	Memory  *cache.Memory
	HasNull NullFinder
}

// Prune narrows the equality deletes of some tasks, in place. A task's digest then covers
// only the delete files whose bounds meet those of its data file.
func (p Pruner) Prune(ctx context.Context, tasks []*iceberg.Task) error {
	var data, deletes []*iceberg.Entry
	var affected []*iceberg.Task
	trees := map[*iceberg.DeleteGroup]*node{}
	for _, task := range tasks {
		runs := equalityRuns(task)
		if len(runs) > 0 {
			affected = append(affected, task)
			data = append(data, task.Data)
		}
		for _, run := range runs {
			if _, isKnown := trees[run.Group]; !isKnown {
				trees[run.Group] = nil
				deletes = append(deletes, run.Group.Files...)
			}
		}
	}
	if len(affected) == 0 {
		return nil
	}
	memory.Charge(ctx, int64(narrowedRunBytes*len(affected)))
	ctx = memory.Untracked(ctx)

	reader := boundsReader{Pruner: p, columns: keyColumns(p.Version.Definitions, deletes)}
	deleteBoxes := map[*iceberg.Entry]box{}
	err := reader.eachBox(ctx, deletes, func(i int, keys box) { deleteBoxes[deletes[i]] = keys })
	if err != nil {
		return err
	}
	for group := range trees {
		trees[group] = reader.treeOf(group, deleteBoxes)
	}
	return reader.eachBox(ctx, data, func(i int, keys box) {
		for _, run := range equalityRuns(affected[i]) {
			*run = narrow(*run, trees[run.Group], keys)
		}
	})
}

func equalityRuns(task *iceberg.Task) (runs []*iceberg.DeleteRun) {
	if task.Equality.Group != nil {
		runs = append(runs, &task.Equality)
	}
	if task.Global.Group != nil {
		runs = append(runs, &task.Global)
	}
	return runs
}

func narrow(run iceberg.DeleteRun, tree *node, keys box) iceberg.DeleteRun {
	meeting := search{from: run.From, keys: keys, found: noFiles()}
	meeting.visit(tree)
	if meeting.found.isEmpty() {
		return iceberg.DeleteRun{}
	}
	return run.Narrowed(meeting.found.first, meeting.found.digest())
}

func (r boundsReader) treeOf(group *iceberg.DeleteGroup, boxes map[*iceberg.Entry]box) *node {
	files := make([]*node, len(group.Files))
	for number, entry := range group.Files {
		keys := boxes[entry]
		if keys == nil {
			keys = make(box, len(r.columns))
		}
		files[number] = newFileNode(number, digestOf(entry), keys)
	}
	return newTree(files, 0)
}

func digestOf(entry *iceberg.Entry) iceberg.Digest {
	task := iceberg.Task{Data: entry}
	return task.DataDigest()
}

// triedIDs returns the columns of a delete file whose bounds count.
func triedIDs(entry *iceberg.Entry) []int {
	ids := entry.Deletes.EqualityIDs
	return ids[:min(len(ids), maxKeyColumns)]
}

// keyColumns returns the columns whose bounds count for any of some delete files.
func keyColumns(definitions *iceberg.Definitions, deletes []*iceberg.Entry) (columns []iceberg.Column) {
	var ids []int
	for _, entry := range deletes {
		ids = append(ids, triedIDs(entry)...)
	}
	slices.Sort(ids)
	for _, id := range slices.Compact(ids) {
		if column, ok := comparableColumn(definitions, id); ok {
			columns = append(columns, column)
		}
	}
	return columns
}

// comparableColumn returns a column in its newest type, if the bounds that were written
// under any schema can be read in that. REPLACE TABLE may give an id to another type.
func comparableColumn(definitions *iceberg.Definitions, id int) (iceberg.Column, bool) {
	newest, _, ok := definitions.Column(id)
	if !ok || newest.Repeated || newest.Type.Kind.IsNested() {
		return iceberg.Column{}, false
	}
	for _, schema := range definitions.Schemas {
		if older, isThere := schema.Column(id); isThere && !newest.Type.Holds(older.Type) {
			return iceberg.Column{}, false
		}
	}
	return newest, true
}
