package report

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"bergfs/iceberg"
	"bergfs/internal/commits"
	"bergfs/internal/plaintext"
	"bergfs/resolver"
)

// A line shows at most so many job properties, and so many characters of each.
const maxProperties, maxPropertyLength = 6, 80

// Log is WriteLog for a caller that has no context.
func Log(w io.Writer, table *resolver.Table) error { return WriteLog(context.Background(), w, table) }

// WriteLog writes log.txt, which draws the table's history, newest first.
func WriteLog(ctx context.Context, w io.Writer, table *resolver.Table) error {
	name := plaintext.Escape(cmp.Or(table.Name.String(), "This table"))
	if len(table.Snapshots) == 0 {
		_, err := fmt.Fprintf(w, "%s has no snapshots.\n", name)
		return err
	}
	rows, err := LogRows(ctx, table)
	if err != nil {
		return err
	}
	heading := fmt.Sprintf("%s has %s. Newest first; times are UTC; counts are as the writers gave them.\n\n",
		name, english.Plural(len(table.Snapshots), "snapshot", ""))
	if table.Pointer.History != nil {
		heading += fmt.Sprintf("This is not the whole history. %s\n\n", plaintext.Escape(table.Pointer.History.Explanation))
	}
	if _, err := io.WriteString(w, heading); err != nil {
		return err
	}
	return writeLogRows(w, rows)
}

func writeLogRows(w io.Writer, rows []LogRow) error {
	var text bytes.Buffer
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', tabwriter.DiscardEmptyColumns)
	graphWidth := 0
	for _, row := range rows {
		cells := cellsOf(row)
		cells.write(columns)
		graphWidth = max(graphWidth, utf8.RuneCountInString(cells.graph))
	}
	if err := columns.Flush(); err != nil {
		return err
	}
	for _, row := range rows {
		padded, _ := text.ReadString('\n') // each row has written one line
		line := strings.TrimRight(padded, " \n")
		if row.Kind == ChangeRow {
			// Its text stays out of the columns, which it would widen.
			line = fmt.Sprintf("%-*s  %s", graphWidth, line, plaintext.Escape(row.Text))
		}
		if _, err := fmt.Fprintln(w, line); err != nil {
			return err
		}
	}
	return nil
}

// logCells are one line of log.txt. Any of them may be empty. Scripts match the graph, the
// id, the time, the operation and the counts in a row, so nothing may come between those.
type logCells struct {
	graph, id, time, operation, details, bracket, labels, author string
}

func (c logCells) write(columns io.Writer) {
	for _, cell := range []string{c.graph, c.id, c.time, c.operation, c.details, c.bracket, c.labels, c.author} {
		// A column of empty cells is discarded only if they end in vertical tabs.
		fmt.Fprint(columns, plaintext.Escape(cell), "\v")
	}
	fmt.Fprintln(columns)
}

var bracketMarks = map[Bracket]string{BracketTop: "┐", BracketMiddle: "┤", BracketBottom: "┘"}

func cellsOf(row LogRow) logCells {
	cells := logCells{graph: drawLanes(row)}
	switch row.Kind {
	case CommitRow:
		cells.id = strconv.FormatInt(row.SnapshotID, 10)
		cells.bracket = bracketMarks[row.Bracket]
		cells.labels = strings.Join(row.Labels, ", ")
		cells.author = DescribeAuthor(row.Author)
	case ExpiredRow:
		cells.id = strconv.FormatInt(row.SnapshotID, 10)
	case ChangeRow, JoinRow:
		return cells
	}
	if !row.Time.IsZero() {
		cells.time = row.Time.Format(time.DateTime)
	}
	cells.operation = row.Operation
	cells.details = row.Text
	return cells
}

// DescribeAuthor returns a text such as "spark 3.5.1 ann app-17 dag_id=nightly". It is not escaped.
func DescribeAuthor(author commits.Author) string {
	words := []string{author.Engine, author.User, author.Application}
	for i, property := range author.Properties {
		if i == maxProperties {
			words = append(words, "…")
			break
		}
		word := property.Key + "=" + property.Value
		if utf8.RuneCountInString(word) > maxPropertyLength {
			word = fmt.Sprintf("%.*s…", maxPropertyLength, word)
		}
		words = append(words, word)
	}
	return joinNonEmpty(" ", words...)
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
