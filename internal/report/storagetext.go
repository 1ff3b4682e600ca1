package report

import (
	"bytes"
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"bergfs/internal/plaintext"
)

const (
	// shownSteps keeps the table of expiry to a glance.
	shownSteps = 8
	shownRefs  = 10
)

// storagePage writes lines whose cells, between tabs, are aligned.
type storagePage struct{ *tabwriter.Writer }

func (p storagePage) line(format string, args ...any) { fmt.Fprintf(p, format+"\n", args...) }

func sizeText(bytes int64) string { return humanize.IBytes(uint64(bytes)) }

func countText(count int64, noun string) string {
	return humanize.Comma(count) + " " + english.PluralWord(int(count), noun, "")
}

// WriteText writes storage.txt.
func (s *Storage) WriteText(w io.Writer) error {
	var text bytes.Buffer
	p := storagePage{Writer: tabwriter.NewWriter(&text, 0, 0, 3, ' ', 0)}
	if s.Snapshots == 0 {
		p.line("The table has no snapshots, so it stores no data.")
	} else {
		p.usage(s)
		p.expiry(s)
		p.refs(s)
		p.line("\nIn the current snapshot:")
		p.smallFiles(s)
		p.deletedRows(s.DeletedRows)
		p.partitions(s.Partitions)
		p.line("\nThe metadata.json files and orphans are not counted. storage.json has every figure, in bytes.")
	}
	if err := p.Flush(); err != nil {
		return err
	}
	_, err := text.WriteTo(w)
	return err
}

func (p storagePage) usage(s *Storage) {
	p.line("%s in %s, for %s.\n", sizeText(s.Total.Bytes), countText(s.Total.Files, "file"), countText(int64(s.Snapshots), "snapshot"))
	p.line("\tall\tdata\tdeletes\tmetadata\tfiles")
	p.usageRow("live now", s.Live)
	p.usageRow("only in history", s.History)
}

func (p storagePage) usageRow(name string, u Usage) {
	p.line("%s\t%s\t%s\t%s\t%s\t%s", name, sizeText(u.Bytes), sizeText(u.Data.Bytes), sizeText(u.Deletes.Bytes),
		sizeText(u.Metadata.Bytes), humanize.Comma(u.Files))
}

func (p storagePage) expiry(s *Storage) {
	steps := notableSteps(s.Expiry)
	if len(steps) == 0 {
		p.line("\nExpiring snapshots would free nothing.")
		return
	}
	p.line("\nexpiring up to\tcommitted\tsnapshots\tfrees")
	for _, step := range steps {
		p.line("%s\t%s\t%s\t%s", step.SnapshotID, step.CommittedAt, humanize.Comma(int64(step.Expires)), sizeText(step.Frees.Bytes))
	}
}

// notableSteps returns every step that frees something, or of many, those that first reach
// each equal share of all that can be freed.
func notableSteps(all []ExpiryStep) []ExpiryStep {
	var freeing []ExpiryStep
	var total int64
	for _, step := range all {
		if step.Frees.Bytes > total {
			freeing = append(freeing, step)
			total = step.Frees.Bytes
		}
	}
	if len(freeing) <= shownSteps {
		return freeing
	}
	var notable []ExpiryStep
	var reached int64
	for _, step := range freeing {
		if shares := step.Frees.Bytes * shownSteps / total; shares > reached {
			notable = append(notable, step)
			reached = shares
		}
	}
	return notable
}

func (p storagePage) refs(s *Storage) {
	if len(s.Refs) == 0 {
		return
	}
	p.line("\nBranches and tags keep %s of the history from expiring:", sizeText(s.KeptByRefs.Bytes))
	for _, ref := range s.Refs[:min(len(s.Refs), shownRefs)] {
		p.line("  %s %s\t%s\t%s by it alone", ref.Type, plaintext.Escape(ref.Name), sizeText(ref.Keeps.Bytes), sizeText(ref.Alone.Bytes))
	}
	if len(s.Refs) > shownRefs {
		p.line("  and %d more", len(s.Refs)-shownRefs)
	}
}

func (p storagePage) smallFiles(s *Storage) {
	small := s.SmallFiles
	if small.Files == 0 {
		p.line("  Small files: none under %s.", sizeText(small.UnderBytes))
		return
	}
	advice := "Compaction would not make them fewer."
	if small.AfterCompaction < small.Files {
		advice = fmt.Sprintf("Compaction could make them %s.", humanize.Comma(small.AfterCompaction))
	}
	p.line("  Small files: %s of %s, under %s. %s", humanize.Comma(small.Files), countText(s.Live.Data.Files, "data file"),
		sizeText(small.UnderBytes), advice)
}

func (p storagePage) deletedRows(rows DeletedRows) {
	stored := countText(rows.Stored, "stored row")
	switch {
	case rows.ByPosition > 0:
		bound := ""
		if !rows.Exact {
			bound = "up to "
		}
		p.line("  Deleted rows: %s%s of %s (%.1f%%).", bound, humanize.Comma(rows.ByPosition), stored, 100*rows.Share)
	case rows.EqualityKeys > 0:
		p.line("  Deleted rows: none by position, of %s.", stored)
	default:
		p.line("  Deleted rows: none of %s.", stored)
	}
	if rows.EqualityKeys > 0 {
		p.line("    Equality deletes hold %s too. rows/current/count.txt has the rows that are left.", countText(rows.EqualityKeys, "key"))
	}
}

func (p storagePage) partitions(partitions PartitionSpread) {
	if partitions.Count < 2 {
		return
	}
	intro := fmt.Sprintf("  Partitions: %s, with a median of %s.", humanize.Comma(int64(partitions.Count)), sizeText(partitions.MedianBytes))
	if partitions.Skewed == 0 {
		p.line("%s None is skewed.", intro)
		return
	}
	p.line("%s Skewed, at %d times that or more: %s.", intro, skewFactor, humanize.Comma(int64(partitions.Skewed)))
	for _, partition := range partitions.Largest {
		if partition.Skewed {
			p.line("    data/%s\t%s\t%s", plaintext.Escape(partition.Partition), sizeText(partition.Bytes), countText(partition.Files, "file"))
		}
	}
}
