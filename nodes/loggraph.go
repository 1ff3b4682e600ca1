package nodes

import (
	"slices"
	"strings"

	"bergfs/iceberg"
)

// graph draws lines of descent beside a list of commits, newest first. The first
// lane is kept for the main branch.
type graph struct {
	lanes []lane
	// at is the lane of the commit that was drawn last.
	at int
}

type lane struct {
	// awaited is the commit that the lane leads to, if taken is set.
	awaited int64
	taken   bool
	// drawn is unset for main's lane above its newest commit.
	drawn bool
}

func newGraph(current *iceberg.Snapshot) *graph {
	if current == nil {
		return new(graph)
	}
	return &graph{lanes: []lane{{awaited: current.ID, taken: true}}}
}

func (g *graph) awaiting(id int64) int {
	return slices.IndexFunc(g.lanes, func(l lane) bool { return l.taken && l.awaited == id })
}

// row draws every lane, with a mark in one.
func (g *graph) row(at int, mark string) string {
	cells := make([]string, max(len(g.lanes), at+1))
	for i := range cells {
		switch {
		case i == at:
			cells[i] = mark
		case g.lanes[i].drawn:
			cells[i] = "│"
		default:
			cells[i] = " "
		}
	}
	return strings.TrimRight(strings.Join(cells, " "), " ")
}

func (g *graph) commit(id int64) string {
	if g.at = g.awaiting(id); g.at < 0 {
		if g.at = slices.IndexFunc(g.lanes, func(l lane) bool { return !l.taken }); g.at < 0 {
			g.at, g.lanes = len(g.lanes), append(g.lanes, lane{})
		}
	}
	return g.row(g.at, "*")
}

// event marks a move of the main branch.
func (g *graph) event() string { return g.row(0, "↩") }

// lost marks the last commit's parent as expired.
func (g *graph) lost() string { return g.row(g.at, "~") }

// descend leads the last commit's lane on to its parent, which may be nil. If
// another lane leads there already, it returns the row that joins the two.
func (g *graph) descend(parent *iceberg.Snapshot) string {
	g.lanes[g.at] = lane{}
	if parent == nil {
		return ""
	}
	other := g.awaiting(parent.ID)
	g.lanes[g.at] = lane{awaited: parent.ID, taken: true, drawn: true}
	if other < 0 {
		return ""
	}
	left, right := min(g.at, other), max(g.at, other)
	cells := []rune(g.row(right, "╯"))
	for i := 2*left + 1; i < 2*right; i++ {
		cells[i] = map[rune]rune{' ': '─', '│': '┼'}[cells[i]]
	}
	cells[2*left] = map[rune]rune{' ': '╭', '│': '├'}[cells[2*left]]
	g.lanes[left], g.lanes[right] = g.lanes[g.at], lane{}
	return string(cells)
}
