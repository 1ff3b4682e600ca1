package verify

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"bergfs/internal/plaintext"
)

const (
	// shownFiles keeps a table's report to about a screen.
	shownFiles = 20
	// shownIDs is as many as fit on a line.
	shownIDs = 3
)

// page writes indented lines, in which other people's text can do no harm.
type page struct{ *bufio.Writer }

func (p page) line(depth int, format string, args ...any) {
	fmt.Fprintf(p, "%s%s\n", strings.Repeat("  ", depth), plaintext.Escape(fmt.Sprintf(format, args...)))
}

// WriteText writes the reports for people.
func (reports Reports) WriteText(output io.Writer) error {
	p, counts := page{bufio.NewWriter(output)}, map[string]int{}
	for _, r := range reports {
		counts[r.Status]++
		p.table(r)
	}
	if len(reports) > 1 {
		var totals []string
		for _, status := range []string{sound, damaged, unchecked} {
			if counts[status] > 0 {
				totals = append(totals, fmt.Sprint(counts[status], " ", status))
			}
		}
		p.line(0, "%d tables: %s", len(reports), strings.Join(totals, ", "))
	}
	return p.Flush()
}

func counted(n int, noun string) string { return english.Plural(n, noun, noun+"s") }

func (p page) table(r *Report) {
	status := r.Status
	if status != sound {
		status = strings.ToUpper(status)
	}
	if r.Files > 0 {
		status += fmt.Sprintf(" (%s, %s, %s)", counted(r.Snapshots, "snapshot"), counted(int(r.Files), "file"), humanize.IBytes(uint64(r.Bytes)))
	}
	p.line(0, "%s: %s", r.Table, status)
	if r.Cause != "" {
		p.line(1, "%s", r.Cause)
		p.remedy(1, r.Failure)
	}
	for _, problem := range r.Problems[:min(len(r.Problems), shownFiles)] {
		p.problem(r, problem)
	}
	p.more(len(r.Problems), "problem")
	if spoiled := int(r.Spoiled.indexes.GetCardinality()); spoiled > 0 {
		refs := ""
		if len(r.SpoiledRefs) > 0 {
			refs = ", including " + strings.Join(r.SpoiledRefs, ", ")
		}
		p.line(1, "spoiled: %d of %s%s", spoiled, counted(r.Snapshots, "snapshot"), refs)
	}
	for _, orphan := range r.Orphans[:min(len(r.Orphans), shownFiles)] {
		p.line(1, "orphan: %s", r.relative(orphan))
	}
	p.more(len(r.Orphans), "orphan")
	for _, note := range slices.Concat(r.Warnings, r.OrphanDoubts) {
		p.line(1, "note: %s", note)
	}
	if len(r.Expired) > 0 {
		p.line(1, "note: only earlier metadata files account for %s", counted(len(r.Expired), "file"))
	}
}

func (p page) more(total int, noun string) {
	if total > shownFiles {
		p.line(1, "and %s; --json lists them all", counted(total-shownFiles, "more "+noun))
	}
}

func (p page) remedy(depth int, f Failure) {
	if f.Remedy != "" {
		p.line(depth, "remedy: %s", f.Remedy)
	}
}

func (r *Report) relative(location string) string { return strings.TrimPrefix(location, r.Dir+"/") }

func (p page) problem(r *Report, problem Problem) {
	p.line(1, "%s: %s %s", strings.ReplaceAll(problem.Problem, "-", " "), strings.ReplaceAll(problem.Kind, "-", " "), r.relative(problem.File))
	if detail := problem.detail(); detail != "" {
		p.line(2, "%s", detail)
	}
	p.remedy(2, problem.Failure)
	if problem.Problem != unchecked && !problem.Snapshots.indexes.IsEmpty() {
		p.line(2, "spoils %s", problem.Snapshots)
	}
}

func (p Problem) detail() string {
	var parts []string
	switch p.Problem {
	case wrongSize:
		parts = []string{fmt.Sprintf("it has %s, not the recorded %d", counted(int(*p.Found), "byte"), *p.Recorded)}
	case wrongCount:
		parts = []string{fmt.Sprintf("it has %s, not the recorded %d", counted(int(*p.Found), "record"), *p.Recorded)}
	}
	return strings.Join(slices.DeleteFunc(append(parts, p.Cause), func(part string) bool { return part == "" }), "; ")
}

// String names a few snapshots, or the first and last of many.
func (s Snapshots) String() string {
	ids := s.list()
	if len(ids) <= shownIDs {
		return english.PluralWord(len(ids), "snapshot", "") + " " + strings.Join(ids, ", ")
	}
	return fmt.Sprintf("%s, first %s, last %s", counted(len(ids), "snapshot"), ids[0], ids[len(ids)-1])
}
