package resolver

import (
	"fmt"
	"slices"

	"bergfs/iceberg"
)

// Relation says how the left side of a diff is related to the right.
type Relation string

const (
	Same       Relation = "same"
	Ancestor   Relation = "ancestor"
	Descendant Relation = "descendant"
	Diverged   Relation = "diverged"
	// Unconnected sides have no retained history in common.
	Unconnected Relation = "unconnected"
)

// Route leads from the left side of a diff to the right, commit by commit.
type Route struct {
	Relation Relation
	Steps    []Step
	// Warnings say where the steps are something other than commits as they were made.
	Warnings []string
	// HidesHistory is set if a step shows a whole table as one commit's work, though
	// there may have been others before it.
	HidesHistory bool
}

// Step is the difference that one commit makes. Either side may be nil, for empty.
type Step struct {
	From, To *iceberg.Snapshot
	// Undo marks a step from a commit back to its parent.
	Undo bool
	// Gap marks a step across commits that have expired.
	Gap bool
}

// Commit returns the snapshot that the step makes, or undoes.
func (s Step) Commit() *iceberg.Snapshot {
	if s.Undo {
		return s.From
	}
	return s.To
}

// Route undoes the left side's commits back to what both sides share, and then
// makes the right side's.
func (t *Table) Route(left, right *iceberg.Snapshot) Route {
	route := t.routeByParents(left, right)
	for i, step := range route.Steps {
		if step.Gap || step.From != nil && step.To != nil {
			continue
		}
		reason := t.doubtAboutFirstCommit(step.Commit())
		if reason == "" {
			continue
		}
		route.Steps[i].Gap = true
		route.HidesHistory = true
		route.Warnings = append(route.Warnings, fmt.Sprintf("Snapshot %d has no parent, so all of its rows appear as one commit's. "+
			"Earlier commits may have written them. %s", step.Commit().ID, reason))
	}
	return route
}

// doubtAboutFirstCommit says why a snapshot without a parent need not be the table's
// first, or returns "".
func (t *Table) doubtAboutFirstCommit(snapshot *iceberg.Snapshot) string {
	if t.Pointer != nil && t.Pointer.History != nil && t.Pointer.History.HidesSnapshots {
		return t.Pointer.History.Explanation
	}
	summary := snapshot.Summary()
	_, countsAdded := summary["added-data-files"]
	if countsAdded && summary.Count("total-data-files") > summary.Count("added-data-files") {
		return "Its summary counts more data files than it added."
	}
	return ""
}

func (t *Table) routeByParents(left, right *iceberg.Snapshot) Route {
	if left != nil && right != nil && left == t.Parent(right) {
		return Route{Relation: Ancestor, Steps: []Step{{From: left, To: right}}} // no need to walk the history
	}
	down, up := slices.Collect(t.Ancestry(left)), slices.Collect(t.Ancestry(right))
	var base *iceberg.Snapshot
	for len(down) > 0 && len(up) > 0 && down[len(down)-1] == up[len(up)-1] {
		base, down, up = up[len(up)-1], down[:len(down)-1], up[:len(up)-1]
	}
	isCut := func(line []*iceberg.Snapshot) bool { return len(line) > 0 && line[len(line)-1].ParentID != nil }
	if base == nil && (isCut(down) || isCut(up)) {
		return t.routeAcrossGap(left, right, down, up)
	}
	route := Route{Steps: append(t.undo(down), t.redo(up)...)}
	switch {
	case len(route.Steps) == 0:
		route.Relation = Same
	case len(down) == 0:
		route.Relation = Ancestor
	case len(up) == 0:
		route.Relation = Descendant
		route.Warnings = []string{"The left side is the later one, so the changelog undoes commits, newest first. " + undoneRows}
	default:
		route.Relation = Diverged
		route.Warnings = []string{fmt.Sprintf("These versions are not ancestor and descendant. The changelog first undoes the left side's commits "+
			"back to their common ancestor, %s, and then makes the right side's. %s", t.Version(base).SnapshotName(), undoneRows)}
	}
	return route
}

const undoneRows = "An undone commit's rows carry its _snapshot_id, with inserts and deletes swapped."

// routeAcrossGap follows the later side's history as far as it goes, and jumps the rest.
func (t *Table) routeAcrossGap(left, right *iceberg.Snapshot, down, up []*iceberg.Snapshot) Route {
	route := Route{Relation: Unconnected}
	var jump Step
	if right == nil || left != nil && left.TimestampMs > right.TimestampMs {
		jump = Step{From: down[len(down)-1], To: right, Undo: true, Gap: true}
		route.Steps = append(t.undo(down[:len(down)-1]), jump)
	} else {
		jump = Step{From: left, To: up[len(up)-1], Gap: true}
		route.Steps = append([]Step{jump}, t.redo(up[:len(up)-1])...)
	}
	route.Warnings = []string{fmt.Sprintf("These versions are not known to be ancestor and descendant, because commits between them have expired. "+
		"The changelog gives all that differs between %s and %s as one step, under _snapshot_id %d, whichever commits made it.",
		t.Version(jump.From).SnapshotName(), t.Version(jump.To).SnapshotName(), jump.Commit().ID)}
	if jump.Undo {
		route.Warnings = append(route.Warnings, undoneRows)
	}
	return route
}

// undo and redo take commits newest first.
func (t *Table) undo(commits []*iceberg.Snapshot) (steps []Step) {
	for _, commit := range commits {
		steps = append(steps, Step{From: commit, To: t.Parent(commit), Undo: true})
	}
	return steps
}

func (t *Table) redo(commits []*iceberg.Snapshot) (steps []Step) {
	for _, commit := range slices.Backward(commits) {
		steps = append(steps, Step{From: t.Parent(commit), To: commit})
	}
	return steps
}

// Diff returns a step's two sides, to be read as another version of the table is.
func (s Step) Diff(like *Version) Diff {
	left, right := *like, *like
	left.Snapshot, right.Snapshot = s.From, s.To
	return Diff{&left, &right}
}
