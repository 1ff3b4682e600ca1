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
	// OwnFilesOnly narrows a step from empty to the files that its commit added.
	OwnFilesOnly bool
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
		if step.Gap || (step.From != nil && step.To != nil) {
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
		// Most diffs are of one commit, and need no walk through the history.
		return Route{Relation: Ancestor, Steps: []Step{{From: left, To: right}}}
	}
	// Each side's commits are newest first. Those that both have are taken off the end.
	onlyLeft := slices.Collect(t.Ancestry(left))
	onlyRight := slices.Collect(t.Ancestry(right))
	var base *iceberg.Snapshot
	for len(onlyLeft) > 0 && len(onlyRight) > 0 && oldest(onlyLeft) == oldest(onlyRight) {
		base = oldest(onlyRight)
		onlyLeft = withoutOldest(onlyLeft)
		onlyRight = withoutOldest(onlyRight)
	}
	if base == nil && (endsInExpired(onlyLeft) || endsInExpired(onlyRight)) {
		return t.routeAcrossGap(left, right, onlyLeft, onlyRight)
	}
	route := Route{Steps: append(t.undo(onlyLeft), t.redo(onlyRight)...)}
	switch {
	case len(route.Steps) == 0:
		route.Relation = Same
	case len(onlyLeft) == 0:
		route.Relation = Ancestor
	case len(onlyRight) == 0:
		route.Relation = Descendant
		route.Warnings = []string{"The left side is the later one, so the changelog undoes commits, newest first. " + undoneRows}
	default:
		route.Relation = Diverged
		route.Warnings = []string{fmt.Sprintf("These versions are not ancestor and descendant. The changelog first undoes the left side's commits "+
			"back to their common ancestor, %s, and then makes the right side's. %s", t.Version(base).SnapshotName(), undoneRows)}
	}
	return route
}

func oldest(commits []*iceberg.Snapshot) *iceberg.Snapshot { return commits[len(commits)-1] }

func withoutOldest(commits []*iceberg.Snapshot) []*iceberg.Snapshot { return commits[:len(commits)-1] }

// endsInExpired reports whether a whole line of ancestors stops short of a first commit.
func endsInExpired(commits []*iceberg.Snapshot) bool {
	return len(commits) > 0 && oldest(commits).ParentID != nil
}

const undoneRows = "An undone commit's rows carry its _snapshot_id, with inserts and deletes swapped."

// routeAcrossGap follows the later side's history as far as it goes, and jumps the rest.
func (t *Table) routeAcrossGap(left, right *iceberg.Snapshot, onlyLeft, onlyRight []*iceberg.Snapshot) Route {
	route := Route{Relation: Unconnected}
	var jump Step
	isLeftLater := right == nil || (left != nil && left.TimestampMs > right.TimestampMs)
	if isLeftLater {
		jump = Step{From: oldest(onlyLeft), To: right, Undo: true, Gap: true}
		route.Steps = append(t.undo(withoutOldest(onlyLeft)), jump)
	} else {
		jump = Step{From: left, To: oldest(onlyRight), Gap: true}
		route.Steps = append([]Step{jump}, t.redo(withoutOldest(onlyRight))...)
	}
	route.Warnings = []string{fmt.Sprintf("These versions are not known to be ancestor and descendant, because commits between them have expired. "+
		"The changelog gives all that differs between %s and %s as one step, under _snapshot_id %d, whichever commits made it.",
		t.Version(jump.From).SnapshotName(), t.Version(jump.To).SnapshotName(), jump.Commit().ID)}
	if jump.Undo {
		route.Warnings = append(route.Warnings, undoneRows)
	}
	return route
}

// undo returns the steps that take back some commits, which are given newest first.
func (t *Table) undo(commits []*iceberg.Snapshot) (steps []Step) {
	for _, commit := range commits {
		steps = append(steps, Step{From: commit, To: t.Parent(commit), Undo: true})
	}
	return steps
}

// redo returns the steps that make some commits, which are given newest first.
func (t *Table) redo(commits []*iceberg.Snapshot) (steps []Step) {
	for _, commit := range slices.Backward(commits) {
		steps = append(steps, Step{From: t.Parent(commit), To: commit})
	}
	return steps
}

// Diff returns a step's two sides, to be read as another version of the table is.
func (s Step) Diff(like *Version) Diff {
	left := *like
	left.Snapshot = s.From
	right := *like
	right.Snapshot = s.To
	return Diff{Left: &left, Right: &right}
}
