package report

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"bergfs/internal/plaintext"
)

// shownRefs keeps the list of refs to a glance.
const shownRefs = 10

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
		p.refs(s)
		p.line("\nIn the current snapshot:")
		p.smallFiles(s)
		p.deletedRows(s.DeletedRows)
		p.partitions(s.Partitions)
		p.expiry(s.Expiry)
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
	p.line("\nExpiring all that can expire would free %s.", sizeText(s.Expiry[len(s.Expiry)-1].Frees.Bytes))
	p.line("The metadata.json files and orphans are not counted. storage.json has every figure, in bytes.")
}

func (p storagePage) usageRow(name string, u Usage) {
	p.line("%s\t%s\t%s\t%s\t%s\t%s", name, sizeText(u.Bytes), sizeText(u.Data.Bytes), sizeText(u.Deletes.Bytes),
		sizeText(u.Metadata.Bytes), humanize.Comma(u.Files))
}

// expiry comes last on the page, as it has a line for each snapshot.
func (p storagePage) expiry(steps []ExpiryStep) {
	p.line("\nexpiring up to\tcommitted\tsnapshots\tfrees")
	for _, step := range steps {
		frees := sizeText(step.Frees.Bytes)
		if len(step.KeptBy) > 0 {
			frees += " (this one is kept by " + plaintext.Escape(strings.Join(step.KeptBy, ", ")) + ")"
		}
		p.line("%s\t%s\t%s\t%s", step.SnapshotID, step.CommittedAt, humanize.Comma(int64(step.Expires)), frees)
	}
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
	figures := fmt.Sprintf("%s of %s (%.1f%%)", humanize.Comma(rows.Deleted), countText(rows.Stored, "stored row"), 100*rows.Share)
	switch {
	case rows.Exact:
		p.line("  Deleted rows: %s.", figures)
	case rows.EqualityKeys == 0:
		p.line("  Deleted rows: up to %s.", figures)
	default:
		p.line("  Deleted rows: up to %s by position, and those that %s of equality deletes hide.", figures, countText(rows.EqualityKeys, "key"))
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
