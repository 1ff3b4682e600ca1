package search

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"bergfs/internal/plaintext"
	"bergfs/internal/verify/survey"
)

// shownGaps keeps a table's failures to about a screen.
const shownGaps = 20

// Text is the Printer for people.
type Text struct {
	output *bufio.Writer
	// first is the first match in the file that is being printed, and holding is that of
	// its match that takes the most to remove.
	first   *Match
	holding *Holding
}

// NewText writes nothing yet.
func NewText(output io.Writer) *Text { return &Text{output: bufio.NewWriter(output)} }

// line escapes all that it writes, since names and values are other people's text.
func (t *Text) line(depth int, format string, args ...any) error {
	_, err := fmt.Fprintf(t.output, "%s%s\n", strings.Repeat("  ", depth), plaintext.Escape(fmt.Sprintf(format, args...)))
	return err
}

// note is line for a write whose error the next flush will return.
func (t *Text) note(depth int, format string, args ...any) { _ = t.line(depth, format, args...) }

func counted[N int | int64](count N, noun string) string {
	return humanize.Comma(int64(count)) + " " + english.PluralWord(int(count), noun, "")
}

// relative shortens a location in the table's directory, however its scheme is spelled.
func (m *Match) relative(location string) string {
	below, isInside := strings.CutPrefix(survey.Key(location), survey.Key(m.dir)+"/")
	if isInside && strings.HasSuffix(location, below) {
		return below
	}
	return location
}

// Match implements Printer.
func (t *Text) Match(m *Match) error {
	t.enterFile(m)
	if m.Position == nil {
		return t.line(1, "%s, in the %s of %s: %s", m.State, m.Place, m.relative(m.About), m.Row)
	}
	err := t.line(1, "%s, row %d: %s", m.State, *m.Position, m.Row)
	if m.State == Deleted && !m.VisibleIn.set.IsEmpty() {
		t.note(2, "still shown by %s", m.VisibleIn)
	}
	return err
}

// enterFile names a match's file, if the match before was in another.
func (t *Text) enterFile(m *Match) {
	if t.first == nil || t.first.File != m.File {
		t.endFile()
		t.first = m
		t.holding = m.Holding
		t.note(0, "%s: %s %s", m.Table, m.Kind, m.relative(m.File))
	}
	if m.State == Live {
		t.holding = m.Holding
	}
}

func (t *Text) endFile() {
	if t.first == nil {
		return
	}
	if untested := t.first.Untested; len(untested) > 0 {
		t.note(1, "not tested: %s, which the file does not store", strings.Join(untested, ", "))
	}
	holders := t.holding.Snapshots.String()
	if len(t.holding.Refs) > 0 {
		holders += "; kept by " + strings.Join(t.holding.Refs, ", ")
	}
	t.note(1, "held by: %s", holders)
	for _, manifest := range t.holding.Manifests {
		t.note(1, "also in: manifest %s", t.first.relative(manifest))
	}
	t.note(1, "to remove: %s", strings.Join(t.holding.Removal, "; "))
	t.first = nil
}

// Table implements Printer.
func (t *Text) Table(o *Outcome) error {
	t.endFile()
	extent := fmt.Sprintf("(%s, %s)", counted(o.Snapshots, "snapshot"), counted(o.Files, "file"))
	switch {
	case len(o.Gaps) > 0:
		t.note(0, "%s: INCOMPLETE, with %s in what could be read", o.Table, counted(o.Matches, "match"))
	case o.Skipped != "":
		t.note(0, "%s: skipped, as %s", o.Table, o.Skipped)
	case o.Matches == 0:
		t.note(0, "%s: no match %s", o.Table, extent)
	default:
		t.note(0, "%s: %s %s", o.Table, counted(o.Matches, "match"), extent)
	}
	for _, gap := range o.Gaps[:min(len(o.Gaps), shownGaps)] {
		t.gap(gap)
	}
	if len(o.Gaps) > shownGaps {
		t.note(1, "and %d more; bergfs verify --json lists damaged files", len(o.Gaps)-shownGaps)
	}
	for _, note := range o.Notes {
		t.note(1, "note: %s", note)
	}
	return t.output.Flush()
}

func (t *Text) gap(gap Gap) {
	t.note(1, "not checked: %s", gap)
	if gap.Remedy != "" {
		t.note(2, "remedy: %s", gap.Remedy)
	}
}

// Finish writes the verdict. It says "none" only if everything was read.
func (t *Text) Finish(s Summary) error {
	scope := counted(s.Searched, "table") + " searched"
	if s.Skipped > 0 {
		scope += fmt.Sprintf(", %d skipped", s.Skipped)
	}
	if !s.Orphans {
		scope += "; --orphans also searches the files that no snapshot holds"
	}
	switch {
	case s.Incomplete > 0:
		t.note(0, "INCOMPLETE: %s could not be searched in full, so this proves no erasure", counted(s.Incomplete, "table"))
	case s.Matches == 0:
		t.note(0, "none: %s", scope)
	default:
		t.note(0, "%s: %s", counted(s.Matches, "match"), scope)
	}
	return t.output.Flush()
}
