package report

import (
	"slices"
	"strings"

	"bergfs/iceberg"
)

// NoLane is the Lane of a row that has no mark.
const NoLane = -1

// Lanes is the graph in one row. Lines of descent run down lanes, which count from 0 at
// the left. The first is kept for the main branch.
type Lanes struct {
	// Lane has the row's mark. In a JoinRow, it is the lane that ends.
	Lane int
	// Into is the lane, further left, that a JoinRow's Lane bends into.
	Into int
	// Drawn says for each lane whether a line comes down it into this row.
	Drawn []bool
}

// graph lays out lines of descent beside a list of commits, newest first.
type graph struct {
	lanes []lane
	// last is the lane of the commit that was marked last.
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

// markCommit returns a commit's row. A call of followParent must come before the next.
func (g *graph) markCommit(id int64) Lanes {
	g.last = g.laneLeadingTo(id)
	if g.last < 0 {
		g.last = g.freeLane()
	}
	return g.mark(g.last)
}

// markMain returns the row for a move of the main branch.
func (g *graph) markMain() Lanes { return g.mark(0) }

// passing returns a row that the lines only pass through.
func (g *graph) passing() Lanes { return g.mark(NoLane) }

// belowCommit is passing for a row between the last commit and its parent.
func (g *graph) belowCommit() Lanes {
	row := g.passing()
	row.Drawn[g.last] = true
	return row
}

// followParent leads the last commit's lane on to its parent, or frees it if the parent
// is nil. If another lane leads there already, it returns the row that joins the two.
func (g *graph) followParent(parent *iceberg.Snapshot) (row Lanes, isJoined bool) {
	g.lanes[g.last] = lane{}
	if parent == nil {
		return Lanes{}, false
	}
	other := g.laneLeadingTo(parent.ID)
	toParent := lane{isTaken: true, next: parent.ID, isDrawn: true}
	g.lanes[g.last] = toParent
	if other < 0 {
		return Lanes{}, false
	}
	row = g.mark(max(g.last, other))
	row.Into = min(g.last, other)
	g.lanes[row.Into] = toParent
	g.lanes[row.Lane] = lane{}
	return row, true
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

func (g *graph) mark(marked int) Lanes {
	row := Lanes{Lane: marked, Drawn: make([]bool, max(len(g.lanes), marked+1))}
	for i, l := range g.lanes {
		row.Drawn[i] = l.isDrawn
	}
	return row
}

var rowMarks = map[RowKind]rune{CommitRow: '*', MoveRow: '↩', ExpiredRow: '~', JoinRow: '╯'}

// drawLanes draws a row's part of the graph as text, in which lane i is character 2*i.
func drawLanes(row LogRow) string {
	text := slices.Repeat([]rune{' '}, 2*len(row.Drawn))
	for i, isDrawn := range row.Drawn {
		if isDrawn {
			text[2*i] = '│'
		}
	}
	if row.Lane != NoLane {
		text[2*row.Lane] = rowMarks[row.Kind]
	}
	if row.Kind == JoinRow {
		drawBend(text[2*row.Into : 2*row.Lane])
	}
	return strings.TrimRight(string(text), " ")
}

// drawBend leads a line from the right into the first lane of a text, across any others.
func drawBend(text []rune) {
	for i, character := range text {
		switch {
		case i == 0 && character == '│':
			text[i] = '├'
		case i == 0:
			text[i] = '╭'
		case character == '│':
			text[i] = '┼'
		default:
			text[i] = '─'
		}
	}
}
