package nodes

import (
	"strconv"
	"strings"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/query"
	"bergfs/resolver"
)

const undoGapText = `Commits between the end of these changes and this version have expired, so it is not
known that this version descends from them. The expired commits count as one edit. A
cell that they changed, and then changed back, is taken back like any other.
`

// undoNaming is undo/, whose names are those of diff/.
type undoNaming struct{ view *rowsView }

func (undoNaming) isPinned(name string) bool { return diffNaming{}.isPinned(name) }

func (n undoNaming) find(dir Place, table *resolver.Table, head *iceberg.Snapshot, name string) (Node, error) {
	left, right, err := resolvePair(table, name)
	if fault.Is(err, fault.Invalid) || fault.Is(err, fault.NotFound) {
		return nil, refusal(err, attemptsRevision(table, name))
	}
	if err != nil {
		return nil, err
	}
	asked := resolver.Step{From: left.Snapshot, To: right.Snapshot}
	later := table.Route(asked.To, head)
	if err := checkDescent(table, asked.To, head, later); err != nil {
		return nil, err
	}
	if err := checkDirection(table, asked, head); err != nil {
		return nil, err
	}
	whole, err := wholeTransactions(table, asked, later)
	if err != nil {
		return nil, err
	}
	if err := checkFirstCommit(table, whole, name); err != nil {
		return nil, err
	}
	canonical := pairName(table, whole)
	if whole != asked && strings.Contains(name, pairSeparator) {
		n.view.tree.Monitor.Notice("an undo starts or ends inside a transaction, and takes back all of it, as half of an upsert would lose rows",
			"table", table.Files.Dir, "asked", pairName(table, asked), "undone", canonical)
	}
	if canonical != name {
		return newLink(dir, name, canonical), nil
	}
	return n.newDir(dir, table, whole, later, head), nil
}

func pairName(table *resolver.Table, step resolver.Step) string {
	return table.Version(step.From).SnapshotName() + pairSeparator + table.Version(step.To).SnapshotName()
}

// checkDescent refuses changes that a version never had, given the route from their end to it.
func checkDescent(table *resolver.Table, end, head *iceberg.Snapshot, route resolver.Route) error {
	if len(route.Steps) == 0 || !route.Steps[0].Undo {
		return nil
	}
	return fault.Invalid.Errorf("snapshot %s is not in the history of %s, so it has nothing to take back there",
		table.Version(end).SnapshotName(), table.Version(head).SnapshotName()).
		WithRemedy("log.txt shows whether it was rolled back, is on another branch, or was published under another id")
}

// checkDirection refuses a pair whose sides are swapped, as its files would be empty as if all
// were well. A pair may lead backwards where a rollback did.
func checkDirection(table *resolver.Table, changes resolver.Step, head *iceberg.Snapshot) error {
	if table.Route(changes.From, changes.To).Relation != resolver.Descendant {
		return nil
	}
	relation := table.Route(changes.From, head).Relation
	if relation != resolver.Ancestor && relation != resolver.Same {
		return nil
	}
	swapped := resolver.Step{From: changes.To, To: changes.From}
	return fault.Invalid.Errorf("%s leads from a later snapshot to an earlier one", pairName(table, changes)).
		WithRemedy("name the last good snapshot first, as in undo/%s", pairName(table, swapped))
}

// checkFirstCommit refuses to take a whole table for the work of a snapshot that only seems to
// be its first, unless the name asks for just that.
func checkFirstCommit(table *resolver.Table, changes resolver.Step, name string) error {
	if changes.From != nil || strings.HasPrefix(name, resolver.Empty+pairSeparator) {
		return nil
	}
	route := table.Route(nil, changes.To)
	if len(route.Steps) == 0 || !route.HidesHistory && !table.MayHaveLostParent(route.Steps[0].To) {
		return nil
	}
	return fault.Invalid.Errorf("snapshot %d has no parent but may not be the table's first, so what it changed is not known", route.Steps[0].To.ID).
		WithRemedy("use a metadata file that has its parent as the source, or write undo/%s to remove all of its rows", pairName(table, changes))
}

// wholeTransactions widens some changes to the transactions that they start and end in. Later
// is the route from their end to the version, past which it does not go.
func wholeTransactions(table *resolver.Table, changes resolver.Step, later resolver.Route) (resolver.Step, error) {
	steps := table.Route(changes.From, changes.To).Steps
	if len(steps) == 0 {
		return changes, nil
	}
	transactions := table.Transactions()
	for _, step := range later.Steps {
		if !transactions.Together(changes.To, step.To) {
			break
		}
		changes.To = step.To
	}
	if !transactions.Together(changes.From, steps[0].To) {
		return changes, nil
	}
	first := transactions.Of(changes.From).First()
	before, err := table.Resolve(strconv.FormatInt(first.ID, 10) + "~1")
	if err != nil {
		return changes, fault.NotFound.Errorf("the changes start inside a transaction, and %w", err)
	}
	changes.From = before.Snapshot
	return changes, nil
}

func (n undoNaming) newDir(dir Place, table *resolver.Table, bad resolver.Step, later resolver.Route, head *iceberg.Snapshot) Dir {
	view := n.view
	reversal := &query.Reversal{
		Version: view.version,
		Bad:     bad,
		Later:   query.NewTrail(table, later, 0, newKeptRoute(view.tree, table, bad.To, head, later)),
		HasGap:  len(later.Steps) > 0 && later.Steps[0].Gap,
	}
	place := dir.child(pairName(table, bad), reversal.Later.Digest).fixedAt(dir.ModTime)
	return newSmallDir(place, &undoView{Place: place, rows: view, reversal: reversal, laterCommits: len(later.Steps)})
}

// undoView is some changes to take back from a version.
type undoView struct {
	Place
	rows         *rowsView
	reversal     *query.Reversal
	laterCommits int
}

func (v *undoView) members() []member {
	members := []member{parsingMember(v.Place, "by", v)}
	if v.reversal.HasGap {
		members = append(members, textMember(v.Place, warningName, undoGapText))
	}
	return members
}

// parse reads the names in by/.
func (v *undoView) parse(dir Place, name string) (Node, error) {
	schema := v.rows.version.Schema
	columns, err := keyColumns(name, schema)
	if err != nil {
		return nil, refusal(err, attemptsKey(name, schema))
	}
	place := dir.child(name)
	repair := v.rows.tree.Planner.Undo(query.Scope(place.ID), v.reversal, columns)
	return newSmallDir(place, &repairView{Place: place, undo: v, query: repair}), nil
}
