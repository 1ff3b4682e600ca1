package nodes

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"bergfs/cache"
	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/resolver"
)

const pairSeparator = ".."

// diffDir lists only links, one a commit, so that find and grep -r compare nothing.
func (d *tableDir) diffDir() Dir {
	names := func(table *resolver.Table) (names []string) {
		for _, s := range table.Snapshots {
			if s.ParentID == nil || table.Parent(s) != nil {
				names = append(names, strconv.FormatInt(s.ID, 10))
			}
		}
		return names
	}
	pinned := func(name string) bool {
		left, right, isPair := strings.Cut(name, pairSeparator)
		return resolver.IsPinned(left) && (!isPair || resolver.IsPinned(right))
	}
	return &revisionDir{d.child("diff"), d, names, d.findDiff, pinned, attemptsRevision, TypeLink}
}

func (d *tableDir) findDiff(dir Place, table *resolver.Table, name string) (Node, error) {
	left, right, err := resolvePair(table, name)
	if err != nil {
		return nil, err
	}
	if canonical := left.SnapshotName() + pairSeparator + right.Name(); canonical != name {
		return link(dir.at(commitTime(right)), name, canonical), nil
	}
	c := &comparison{tree: d.tree, Diff: resolver.NewDiff(left, right), route: table.Route(left.Snapshot, right.Snapshot), schemas: [2]*iceberg.Schema{left.Schema, right.Schema}}
	// The route gets shorter when commits along it expire.
	c.Place = dir.child(name, left.Key(), right.Key(), string(c.route.Relation), strconv.Itoa(len(c.route.Steps))).fixedAt(commitTime(right))
	return &menu{c.Place, c.items}, nil
}

// resolvePair reads <rev>..<rev>, or <rev> as that commit against its parent.
func resolvePair(table *resolver.Table, name string) (left, right *resolver.Version, err error) {
	from, to, isPair := strings.Cut(name, pairSeparator)
	if !isPair {
		to = name
	}
	if right, err = table.Resolve(to); err != nil {
		return nil, nil, err
	}
	switch {
	case isPair:
	case right.Snapshot == nil:
		from = resolver.Empty
	default:
		from = right.SnapshotName() + "~1"
	}
	if left, err = table.Resolve(from); err == nil && to == resolver.Empty && left.Snapshot != nil {
		// Having no schema of its own, it would change with every ALTER TABLE.
		right.Schema = table.SchemaOf(left.Snapshot)
	}
	return left, right, err
}

// comparison is what changed between two versions.
type comparison struct {
	Place
	resolver.Diff
	tree  *Tree
	route resolver.Route
	// schemas are each side's own.
	schemas [2]*iceberg.Schema
}

func (c *comparison) items() []item {
	items := append((&changesView{Place: c.Place, comparison: c}).items(),
		c.tree.generatedItem(c.Place, "summary.json", c.writeSummary),
		item{name: "added", node: c.sideDir("added", c.Right, func(d *resolver.FileDiff) []*iceberg.Entry { return d.Added })},
		item{name: "removed", node: c.sideDir("removed", c.Left, func(d *resolver.FileDiff) []*iceberg.Entry { return d.Removed })},
	)
	if warnings := c.route.Warnings; len(warnings) > 0 {
		items = append(items, c.tree.generatedItem(c.Place, warningName, func(_ context.Context, w io.Writer) error {
			_, err := fmt.Fprintf(w, "%s\nchanges.csv and changes.jsonl are exact either way.\n", strings.ReplaceAll(strings.Join(warnings, "\n"), ". ", ".\n"))
			return err
		}))
	}
	return items
}

type (
	fileDiffKey uint64
	sideKey     uint64
)

func (c *comparison) files(ctx context.Context) (*resolver.FileDiff, error) {
	return cache.Load(ctx, c.tree.Memory, fileDiffKey(c.ID), func(ctx context.Context) (*resolver.FileDiff, int64, error) {
		files, err := c.Files(ctx)
		if err != nil {
			return nil, 0, err
		}
		return files, files.Footprint, nil
	})
}

// sideDir shows the files that only one side has.
func (c *comparison) sideDir(name string, side *resolver.Version, pick func(*resolver.FileDiff) []*iceberg.Entry) Dir {
	place := c.child(name)
	kind := func(name string, deletes bool) item {
		return c.tree.partitionItem(place, name, side, chosenFiles(func(ctx context.Context) (*resolver.Folder, error) {
			return cache.Load(ctx, c.tree.Memory, sideKey(place.child(name).ID), func(ctx context.Context) (*resolver.Folder, int64, error) {
				files, err := c.files(ctx)
				if err != nil {
					return nil, 0, err
				}
				entries := slices.DeleteFunc(slices.Clone(pick(files)), func(e *iceberg.Entry) bool { return (e.Content != iceberg.Data) != deletes })
				return resolver.Arrange(entries), files.Footprint, nil
			})
		}))
	}
	return &menu{place, func() []item { return []item{kind("data", false), kind("deletes", true)} }}
}

// keyColumns reads the name of a directory under by/.
func keyColumns(name string, schema *iceberg.Schema) ([]iceberg.Column, error) {
	var columns []iceberg.Column
	for escaped := range strings.SplitSeq(name, ",") {
		column, err := schema.Find(resolver.Unescape(escaped))
		if err != nil {
			var trimmed error
			if column, trimmed = schema.Find(resolver.Unescape(strings.TrimSpace(escaped))); trimmed != nil {
				return nil, fault.Invalid.Errorf("key %q: %w", name, err)
			}
		}
		columns = append(columns, column)
	}
	return columns, nil
}
