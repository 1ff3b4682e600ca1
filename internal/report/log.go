package report

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"bergfs/iceberg"
	"bergfs/internal/plaintext"
	"bergfs/resolver"
)

// Log writes log.txt, which draws the table's history, newest first.
func Log(w io.Writer, table *resolver.Table) error {
	name := plaintext.Escape(cmp.Or(table.Name.String(), "This table"))
	if len(table.Snapshots) == 0 {
		_, err := fmt.Fprintf(w, "%s has no snapshots.\n", name)
		return err
	}
	var text bytes.Buffer
	fmt.Fprintf(&text, "%s has %s. Newest first; times are UTC; counts are as the writers gave them.\n\n",
		name, english.Plural(len(table.Snapshots), "snapshot", ""))
	if table.Pointer.History != nil {
		fmt.Fprintf(&text, "This is not the whole history. %s\n\n", plaintext.Escape(table.Pointer.History.Explanation))
	}
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', tabwriter.DiscardEmptyColumns)
	for _, row := range logRows(table.Metadata) {
		row.write(columns)
	}
	if err := columns.Flush(); err != nil {
		return err
	}
	// The columns pad the last cell of each line too.
	for line := range bytes.Lines(text.Bytes()) {
		if _, err := fmt.Fprintf(w, "%s\n", bytes.TrimRight(line, " \n")); err != nil {
			return err
		}
	}
	return nil
}

// logRow is one line of log.txt. Any of its cells may be empty.
type logRow struct {
	graph, id, time, operation, details, labels, author string
}

func (r logRow) write(columns io.Writer) {
	for _, cell := range []string{r.graph, r.id, r.time, r.operation, r.details, r.labels, r.author} {
		// A column of empty cells is discarded only if they end in vertical tabs.
		fmt.Fprint(columns, plaintext.Escape(cell), "\v")
	}
	fmt.Fprintln(columns)
}

// logRows returns a row for each commit and for each move of main, newest first, and
// the rows that the graph needs between them.
func logRows(metadata *iceberg.Metadata) []logRow {
	moves := findMoves(metadata)
	labels := findLabels(metadata, moves)
	graph := newGraph(metadata.Current)
	slices.Reverse(moves)

	var rows []logRow
	for _, snapshot := range slices.Backward(metadata.Snapshots) {
		for len(moves) > 0 && moves[0].entry.TimestampMs >= snapshot.TimestampMs {
			rows = append(rows, moveRow(graph.drawMove(), moves[0]))
			moves = moves[1:]
		}
		rows = append(rows, commitRow(graph.drawCommit(snapshot.ID), snapshot, labels[snapshot.ID]))
		parent := metadata.Parent(snapshot)
		if snapshot.ParentID != nil && parent == nil {
			rows = append(rows, logRow{graph: graph.drawExpired(), id: strconv.FormatInt(*snapshot.ParentID, 10), operation: "expired"})
		}
		join := graph.followParent(parent)
		if join != "" {
			rows = append(rows, logRow{graph: join})
		}
	}
	return rows
}

func moveRow(graph string, m move) logRow {
	return logRow{
		graph:     graph,
		time:      m.entry.Time().Format(time.DateTime),
		operation: string(m.kind),
		details:   fmt.Sprintf("main to %d", m.to.ID),
	}
}

func commitRow(graph string, snapshot *iceberg.Snapshot, labels []string) logRow {
	summary := snapshot.Summary()
	author := summary.Author()
	return logRow{
		graph:     graph,
		id:        strconv.FormatInt(snapshot.ID, 10),
		time:      snapshot.Time().Format(time.DateTime),
		operation: summary.Operation(),
		details:   describeCounts(summary),
		labels:    strings.Join(labels, ", "),
		author:    joinNonEmpty(" ", author.Engine, author.User, author.Application),
	}
}

// describeCounts returns a text such as "+44 -61 rows, +4 -7 files".
func describeCounts(summary iceberg.Summary) string {
	addedDeletes := summary.Count("added-position-deletes") + summary.Count("added-equality-deletes")
	removedDeletes := summary.Count("removed-position-deletes") + summary.Count("removed-equality-deletes")
	return joinNonEmpty(", ",
		describeCount("row", summary.Count("added-records"), summary.Count("deleted-records")),
		describeCount("delete", addedDeletes, removedDeletes),
		describeCount("file", summary.Count("added-data-files"), summary.Count("deleted-data-files")),
	)
}

func describeCount(noun string, added, removed int64) string {
	var words []string
	if added != 0 {
		words = append(words, "+"+humanize.Comma(added))
	}
	if removed != 0 {
		words = append(words, "-"+humanize.Comma(removed))
	}
	if len(words) == 0 {
		return ""
	}
	words = append(words, english.PluralWord(int(added+removed), noun, ""))
	return strings.Join(words, " ")
}

func joinNonEmpty(separator string, texts ...string) string {
	texts = slices.DeleteFunc(texts, func(text string) bool { return text == "" })
	return strings.Join(texts, separator)
}
