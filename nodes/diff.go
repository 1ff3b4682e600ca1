package nodes

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"

	"bergfs/iceberg"
	"bergfs/internal/inventory"
	"bergfs/internal/query"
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
	route := table.Route(left.Snapshot, right.Snapshot)
	// The route gets shorter when commits along it expire.
	place := dir.child(name, left.Key(), right.Key(), string(route.Relation), strconv.Itoa(len(route.Steps)))
	c := &comparison{
		Place:       place.fixedAt(commitTime(right)),
		Diff:        resolver.NewDiff(left, right),
		tree:        n.tree,
		route:       newKeptRoute(n.tree, table, left.Snapshot, right.Snapshot, route),
		leftSchema:  left.Schema,
		rightSchema: right.Schema,
	}
	return newSmallDir(c.Place, c), nil
}

// resolvePair reads <rev>..<rev>, or <rev> as that commit against its parent.
func resolvePair(table *resolver.Table, name string) (left, right *resolver.Version, err error) {
	from, to, isPair := strings.Cut(name, pairSeparator)
	if !isPair {
		to = name
	}
	right, err = table.Resolve(to)
	if err != nil {
		return nil, nil, err
	}
	switch {
	case isPair:
	case right.Snapshot == nil:
		from = resolver.Empty
	default:
		from = right.SnapshotName() + "~1"
	}
	left, err = table.Resolve(from)
	if err != nil {
		return nil, nil, err
	}
	if to == resolver.Empty && left.Snapshot != nil {
		// Having no schema of its own, it would change with every ALTER TABLE.
		right.Schema = table.SchemaOf(left.Snapshot)
	}
	return left, right, nil
}

// comparison is what changed between two versions.
type comparison struct {
	Place
	resolver.Diff
	tree  *Tree
	route keptRoute
	// These are each side's own schema, while the Diff reads both sides in one.
	leftSchema, rightSchema *iceberg.Schema
}

func (c *comparison) members() []member {
	changes := &changesView{Place: c.Place, comparison: c}
	added := &diffSide{place: c.child("added"), comparison: c, version: c.Right, isAdded: true}
	removed := &diffSide{place: c.child("removed"), comparison: c, version: c.Left}
	members := append(changes.members(),
		c.summaryMember(),
		member{name: "added", node: newSmallDir(added.place, added)},
		member{name: "removed", node: newSmallDir(removed.place, removed)},
	)
	if len(c.route.warnings) > 0 {
		members = append(members, c.tree.generatedMember(c.Place, warningName, c.writeWarnings))
	}
	return members
}

func (c *comparison) summaryMember() member {
	const name = "summary.json"
	place := c.child(name)
	if sides := c.route.transaction; sides != nil {
		place = c.child(name, sides.From, sides.To)
	}
	return member{name: name, node: c.tree.newGeneratedFile(place, c.writeSummary)}
}

func (c *comparison) writeWarnings(_ context.Context, w io.Writer) error {
	sentences := strings.ReplaceAll(strings.Join(c.route.warnings, "\n"), ". ", ".\n")
	_, err := fmt.Fprintf(w, "%s\nchanges.csv and changes.jsonl are exact either way.\n", sentences)
	return err
}

func (c *comparison) writeSummary(ctx context.Context, w io.Writer) error {
	route, err := c.route.whole(ctx)
	if err != nil {
		return err
	}
	files, err := c.tree.Planner.FileDiff(ctx, c.Diff)
	if err != nil {
		return err
	}
	return report.Summary(ctx, w, report.Comparison{
		Left:        c.Left,
		Right:       c.Right,
		LeftSchema:  c.leftSchema,
		RightSchema: c.rightSchema,
		Route:       route,
		Transaction: c.route.transaction,
		Files:       files,
	})
}

// diffSide is added/ or removed/, which show the files that only one side has.
type diffSide struct {
	place      Place
	comparison *comparison
	version    *resolver.Version
	isAdded    bool
}

func (s *diffSide) members() []member {
	return []member{s.member("data", false), s.member("deletes", true)}
}

func (s *diffSide) member(name string, holdsDeletes bool) member {
	tree := s.comparison.tree
	group := query.FileGroup{Added: s.isAdded, Deletes: holdsDeletes}
	folder := func(ctx context.Context) (*inventory.Tree, error) {
		return tree.Planner.DiffFolder(ctx, s.comparison.Diff, group)
	}
	return tree.partitionMember(s.place, name, s.version, chosenFiles(folder))
}
