package nodes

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

// writeLog draws the table's history, newest first.
func writeLog(w io.Writer, _ *Tree, table *resolver.Table) error {
	name := cmp.Or(table.Name.String(), "This table")
	if len(table.Snapshots) == 0 {
		_, err := fmt.Fprintf(w, "%s has no snapshots.\n", plaintext.Escape(name))
		return err
	}
	var text bytes.Buffer
	fmt.Fprintf(&text, "%s has %s. Newest first; times are UTC; counts are as the writers gave them.\n\n",
		plaintext.Escape(name), english.Plural(len(table.Snapshots), "snapshot", ""))

	if history := table.Pointer.History; history != nil {
		fmt.Fprintf(&text, "This is not the whole history. %s\n\n", plaintext.Escape(history.Explanation))
	}
	story, graph := readStory(table.Metadata), newGraph(table.Current)
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', tabwriter.DiscardEmptyColumns)
	row := func(cells ...string) {
		const width = 7
		for i := range width {
			if i < len(cells) {
				fmt.Fprint(columns, plaintext.Escape(cells[i]))
			}
			fmt.Fprint(columns, "\v")
		}
		fmt.Fprintln(columns)
	}
	moves := story.moves
	for _, s := range slices.Backward(table.Snapshots) {
		for ; len(moves) > 0 && moves[len(moves)-1].TimestampMs >= s.TimestampMs; moves = moves[:len(moves)-1] {
			move := moves[len(moves)-1]
			row(graph.event(), "", move.Time().Format(time.DateTime), move.verb, move.text)
		}
		summary := s.Summary()
		author := summary.Author()
		row(graph.commit(s.ID), strconv.FormatInt(s.ID, 10), s.Time().Format(time.DateTime), summary.Operation(),
			describeCounts(summary), strings.Join(story.labels[s.ID], ", "), joinWords(author.Engine, author.User, author.Application))
		if s.ParentID != nil && table.Parent(s) == nil {
			row(graph.lost(), strconv.FormatInt(*s.ParentID, 10), "", "expired")
		}
		if join := graph.descend(table.Parent(s)); join != "" {
			row(join)
		}
	}
	if err := columns.Flush(); err != nil {
		return err
	}
	for line := range bytes.Lines(text.Bytes()) {
		if _, err := w.Write(append(bytes.TrimRight(line, " \n"), '\n')); err != nil {
			return err
		}
	}
	return nil
}

func joinWords(words ...string) string {
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), " ")
}

func describeCounts(s iceberg.Summary) string {
	var parts []string
	describe := func(noun string, added, removed int64) {
		var counts []string
		if added != 0 {
			counts = append(counts, "+"+humanize.Comma(added))
		}
		if removed != 0 {
			counts = append(counts, "-"+humanize.Comma(removed))
		}
		if counts != nil {
			parts = append(parts, strings.Join(counts, " ")+" "+english.PluralWord(int(added+removed), noun, ""))
		}
	}
	describe("row", s.Count("added-records"), s.Count("deleted-records"))
	describe("delete", s.Count("added-position-deletes")+s.Count("added-equality-deletes"),
		s.Count("removed-position-deletes")+s.Count("removed-equality-deletes"))
	describe("file", s.Count("added-data-files"), s.Count("deleted-data-files"))
	return strings.Join(parts, ", ")
}
