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
	"bergfs/internal/report"
	"bergfs/resolver"
)

const pairSeparator = ".."

// diffNaming is diff/. It lists only links, one for each commit, so that find and
// grep -r compare nothing.
type diffNaming struct{ tree *Tree }

func (diffNaming) listed(table *resolver.Table) ([]string, Type) {
	var names []string
	for _, snapshot := range table.Snapshots {
		if snapshot.ParentID == nil || table.Parent(snapshot) != nil {
			names = append(names, strconv.FormatInt(snapshot.ID, 10))
		}
	}
	return names, TypeLink
}

func (diffNaming) isPinned(name string) bool {
	left, right, isPair := strings.Cut(name, pairSeparator)
	return resolver.IsPinned(left) && (!isPair || resolver.IsPinned(right))
}

func (diffNaming) isAttempt(table *resolver.Table, name string) bool {
	return attemptsRevision(table, name)
}

func (n diffNaming) find(dir Place, table *resolver.Table, name string) (Node, error) {
	left, right, err := resolvePair(table, name)
	if err != nil {
		return nil, err
	}
	if canonical := left.SnapshotName() + pairSeparator + right.Name(); canonical != name {
		return newLink(dir.at(commitTime(right)), name, canonical), nil
	}
	c := &comparison{tree: n.tree, Diff: resolver.NewDiff(left, right), route: table.Route(left.Snapshot, right.Snapshot), schemas: [2]*iceberg.Schema{left.Schema, right.Schema}}
	// The route gets shorter when commits along it expire.
	c.Place = dir.child(name, left.Key(), right.Key(), string(c.route.Relation), strconv.Itoa(len(c.route.Steps))).fixedAt(commitTime(right))
	return newSmallDir(c.Place, c), nil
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

func (c *comparison) members() []member {
	members := append((&changesView{Place: c.Place, comparison: c}).members(),
		c.tree.generatedMember(c.Place, "summary.json", c.writeSummary),
		member{name: "added", node: c.sideDir("added", c.Right, func(d *resolver.FileDiff) []*iceberg.Entry { return d.Added })},
		member{name: "removed", node: c.sideDir("removed", c.Left, func(d *resolver.FileDiff) []*iceberg.Entry { return d.Removed })},
	)
	if warnings := c.route.Warnings; len(warnings) > 0 {
		members = append(members, c.tree.generatedMember(c.Place, warningName, func(_ context.Context, w io.Writer) error {
			_, err := fmt.Fprintf(w, "%s\nchanges.csv and changes.jsonl are exact either way.\n", strings.ReplaceAll(strings.Join(warnings, "\n"), ". ", ".\n"))
			return err
		}))
	}
	return members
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

func (c *comparison) writeSummary(ctx context.Context, w io.Writer) error {
	files, err := c.files(ctx)
	if err != nil {
		return err
	}
	return report.Summary(ctx, w, report.Comparison{
		Left:        c.Left,
		Right:       c.Right,
		LeftSchema:  c.schemas[0],
		RightSchema: c.schemas[1],
		Route:       c.route,
		Files:       files,
	})
}

// diffSide is added/ or removed/, which show the files that only one side has.
type diffSide struct {
	place      Place
	comparison *comparison
	version    *resolver.Version
	pick       func(*resolver.FileDiff) []*iceberg.Entry
}

func (c *comparison) sideDir(name string, version *resolver.Version, pick func(*resolver.FileDiff) []*iceberg.Entry) Dir {
	side := &diffSide{place: c.child(name), comparison: c, version: version, pick: pick}
	return newSmallDir(side.place, side)
}

func (s *diffSide) members() []member {
	return []member{s.member("data", false), s.member("deletes", true)}
}

func (s *diffSide) member(name string, deletes bool) member {
	tree := s.comparison.tree
	return tree.partitionMember(s.place, name, s.version, chosenFiles(func(ctx context.Context) (*resolver.Folder, error) {
		return cache.Load(ctx, tree.Memory, sideKey(s.place.child(name).ID), func(ctx context.Context) (*resolver.Folder, int64, error) {
			files, err := s.comparison.files(ctx)
			if err != nil {
				return nil, 0, err
			}
			entries := slices.DeleteFunc(slices.Clone(s.pick(files)), func(e *iceberg.Entry) bool { return (e.Content != iceberg.Data) != deletes })
			return resolver.Arrange(entries), files.Footprint, nil
		})
	}))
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
