package pages

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"bergfs/internal/report"
)

const (
	historyPageSize = 30
	// laneWidth is in pixels. Lanes past drawnLanes share the last.
	laneWidth  = 16
	drawnLanes = 8
	// A row of the graph is drawn in a box of this height, and stretched to fit.
	rowTop, rowMiddle, rowBottom = 0, 50, 100
)

// history is one page of the commit graph.
type history struct {
	Rows  []historyRow
	Width int
	Pager pager
}

// historyRow is one line of log.txt.
type historyRow struct {
	// Kind is commit, move, expired, change or join.
	Kind  string
	Lines []stroke
	// Mark is nil for a row that the lines only pass.
	Mark *stroke
	// Bracket is top, middle or bottom in a transaction of several snapshots.
	Bracket string

	ID, Operation, Text string
	Time                time.Time
	Labels              []label
	// Who is the engine and the user, and Job the rest of what the writer recorded.
	Who, Job            string
	RowsURL, ChangesURL string
}

// stroke is a line in a lane's colour, or the place of a mark.
type stroke struct {
	Lane, X int
	Path    string
}

type label struct{ Kind, Text string }

var (
	rowKinds = map[report.RowKind]string{
		report.CommitRow:  "commit",
		report.MoveRow:    "move",
		report.ExpiredRow: "expired",
		report.ChangeRow:  "change",
		report.JoinRow:    "join",
	}
	brackets = map[report.Bracket]string{report.BracketTop: "top", report.BracketMiddle: "middle", report.BracketBottom: "bottom"}
)

func (v *visit) loadHistory(ctx context.Context, home tableHome) (*history, error) {
	if len(home.table.Snapshots) == 0 {
		return &history{}, nil
	}
	all, err := report.LogRows(ctx, home.table)
	if err != nil {
		return nil, err
	}
	// A page has so many commits, each with the rows that follow it.
	var starts []int
	for i, row := range all {
		if row.Kind == report.CommitRow {
			starts = append(starts, i)
		}
	}
	starts[0] = 0
	shown, pager, err := pageOf(v, pageParameter, starts, historyPageSize)
	if err != nil {
		return nil, err
	}
	end := len(all)
	if pager.To < pager.Total {
		end = starts[pager.To]
	}
	h := &history{Pager: pager}
	for i := shown[0]; i < end; i++ {
		row := describeRow(home, all[i])
		row.Lines = linesOf(all[i], lanesBelow(all, i))
		h.Rows = append(h.Rows, row)
		h.Width = max(h.Width, laneWidth*min(len(all[i].Drawn), drawnLanes))
	}
	return h, nil
}

func describeRow(home tableHome, from report.LogRow) historyRow {
	row := historyRow{
		Kind:      rowKinds[from.Kind],
		Bracket:   brackets[from.Bracket],
		ID:        strconv.FormatInt(from.SnapshotID, 10),
		Operation: shorten(from.Operation, labelBytes),
		Text:      shorten(from.Text, cellBytes),
		Time:      from.Time,
	}
	if from.Lane != report.NoLane && from.Kind != report.JoinRow {
		row.Mark = new(strokeIn(from.Lane))
	}
	row.RowsURL = home.rowsURL(row.ID)
	if from.Kind != report.CommitRow {
		return row
	}
	row.ChangesURL = home.changesURL(from.Snapshot)
	author := from.Author
	row.Who = shorten(strings.TrimSpace(author.User+" "+author.Engine), labelBytes)
	author.Engine = ""
	author.User = ""
	row.Job = shorten(report.DescribeAuthor(author), cellBytes)
	for _, text := range from.Labels[:min(len(from.Labels), shownRefs)] {
		row.Labels = append(row.Labels, labelOf(text))
	}
	return row
}

func labelOf(text string) label {
	kind, name, _ := strings.Cut(text, " ")
	switch kind {
	case "branch", "tag":
		return label{Kind: kind, Text: name}
	case "current", "transaction":
		return label{Kind: kind, Text: text}
	}
	return label{Kind: "other", Text: text}
}

func lanesBelow(all []report.LogRow, i int) []bool {
	if i+1 == len(all) {
		return nil
	}
	below := slices.Clone(all[i+1].Drawn)
	if all[i+1].Kind == report.ExpiredRow {
		below[all[i+1].Lane] = true
	}
	return below
}

func strokeIn(lane int) stroke {
	lane = min(lane, drawnLanes-1)
	return stroke{Lane: lane, X: laneWidth*lane + laneWidth/2}
}

// linesOf draws the lanes that come into a row from above, and those that go on below.
func linesOf(row report.LogRow, below []bool) []stroke {
	var lines []stroke
	for lane := range min(max(len(row.Drawn), len(below)), drawnLanes) {
		comes := lane < len(row.Drawn) && row.Drawn[lane] || row.Kind == report.ExpiredRow && lane == row.Lane
		goes := lane < len(below) && below[lane]
		if row.Kind == report.JoinRow && (lane == row.Lane || lane == row.Into && !comes) || !comes && !goes {
			continue
		}
		top, bottom := rowMiddle, rowMiddle
		if comes {
			top = rowTop
		}
		if goes {
			bottom = rowBottom
		}
		line := strokeIn(lane)
		line.Path = pathOf("M", line.X, top, "V", bottom)
		lines = append(lines, line)
	}
	if row.Kind == report.JoinRow {
		bend := strokeIn(row.Lane)
		into := strokeIn(row.Into).X
		bend.Path = pathOf("M", bend.X, rowTop, "C", bend.X, rowMiddle, into, rowMiddle, into, rowBottom)
		lines = append(lines, bend)
	}
	return lines
}
