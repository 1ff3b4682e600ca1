package report

import (
	"slices"
	"strings"

	"bergfs/iceberg"
)

// graph draws lines of descent beside a list of commits, newest first. Each line runs
// down a lane, and the first lane is kept for the main branch.
type graph struct {
	lanes []lane
	// last is the lane of the commit that was drawn last.
	last int
}

type lane struct {
	isTaken bool
	// next is the commit that a taken lane leads to.
	next int64
	// isDrawn is false for a free lane, and for main's lane above its newest commit.
	isDrawn bool
}

func newGraph(current *iceberg.Snapshot) *graph {
	if current == nil {
		return &graph{}
	}
	return &graph{lanes: []lane{{isTaken: true, next: current.ID}}}
}

// drawCommit returns a commit's row. A call of followParent must come before the next.
func (g *graph) drawCommit(id int64) string {
	g.last = g.laneLeadingTo(id)
	if g.last < 0 {
		g.last = g.freeLane()
	}
	return g.drawRow(g.last, "*")
}

// drawMove returns the row for a move of the main branch.
func (g *graph) drawMove() string { return g.drawRow(0, "↩") }

// drawExpired returns the row for the last commit's parent, which has expired.
func (g *graph) drawExpired() string { return g.drawRow(g.last, "~") }

// followParent leads the last commit's lane on to its parent, or frees it if the parent
// is nil. If another lane leads there already, it returns the row that joins the two.
func (g *graph) followParent(parent *iceberg.Snapshot) string {
	g.lanes[g.last] = lane{}
	if parent == nil {
		return ""
	}
	other := g.laneLeadingTo(parent.ID)
	toParent := lane{isTaken: true, next: parent.ID, isDrawn: true}
	g.lanes[g.last] = toParent
	if other < 0 {
		return ""
	}
	left := min(g.last, other)
	right := max(g.last, other)
	row := g.drawJoin(left, right)
	g.lanes[left] = toParent
	g.lanes[right] = lane{}
	return row
}

// laneLeadingTo returns -1 if no lane leads to a commit.
func (g *graph) laneLeadingTo(id int64) int {
	return slices.IndexFunc(g.lanes, func(l lane) bool { return l.isTaken && l.next == id })
}

// freeLane returns the first lane that is not taken, and adds one if all are.
func (g *graph) freeLane() int {
	free := slices.IndexFunc(g.lanes, func(l lane) bool { return !l.isTaken })
	if free >= 0 {
		return free
	}
	g.lanes = append(g.lanes, lane{})
	return len(g.lanes) - 1
}

// drawRow draws every lane, with a mark in one of them.
func (g *graph) drawRow(marked int, mark string) string {
	cells := make([]string, max(len(g.lanes), marked+1))
	for i := range cells {
		switch {
		case i == marked:
			cells[i] = mark
		case g.lanes[i].isDrawn:
			cells[i] = "│"
		default:
			cells[i] = " "
		}
	}
	return strings.TrimRight(strings.Join(cells, " "), " ")
}

// drawJoin bends the right lane into the left one, across any lanes between them.
func (g *graph) drawJoin(left, right int) string {
	// A space follows each lane, so lane i is character 2*i.
	row := []rune(g.drawRow(right, "╯"))
	row[2*left] = '╭'
	if g.lanes[left].isDrawn {
		row[2*left] = '├'
	}
	for i := 2*left + 1; i < 2*right; i++ {
		if row[i] == '│' {
			row[i] = '┼'
		} else {
			row[i] = '─'
		}
	}
	return string(row)
}
