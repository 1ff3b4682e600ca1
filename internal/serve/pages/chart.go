package pages

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"bergfs/iceberg"
)

const (
	// chartPoints is about one for every five pixels of a wide window.
	chartPoints = 200
	// The last version gets this share of the width, in percent, as it is current still.
	lastShare = 6.0
	// headroom is the share of a plot's height, in percent, that stays above its line.
	headroom = 8.0
	ticks    = 4
)

// chart is the rows and bytes of the versions that have been current. Its coordinates are
// percentages.
type chart struct {
	Points []chartPoint
	Rows   plot
	Bytes  plot
	Ticks  []chartTick
	// Versions counts those that the points were chosen from.
	Versions  int64
	IsThinned bool
}

type chartPoint struct {
	X, Width, RowsY, BytesY float64
	// Text is read out when the point is picked.
	Text, URL string
	IsLast    bool

	entry iceberg.LogEntry
	size  size
}

// plot is one line, and the area below it.
type plot struct {
	Line, Area string
	Greatest   int64
}

type chartTick struct {
	X    float64
	Text string
}

// sizeClaimedBy returns what a writer has said of a table's size, if anything.
func sizeClaimedBy(summary iceberg.Summary) (size, bool) {
	rows := summary.Count("total-records") - summary.Count("total-position-deletes")
	return size{Rows: max(rows, 0), Doubt: "about", Bytes: max(summary.Count("total-files-size"), 0)}, summary["total-records"] != ""
}

// newChart decodes only the summaries of the points that it shows.
func newChart(home tableHome) *chart {
	entries := seenVersions(home)
	c := &chart{Versions: int64(len(entries)), IsThinned: len(entries) > chartPoints}
	for _, entry := range thin(entries) {
		snapshot := home.table.Snapshot(entry.SnapshotID)
		claimed, isClaimed := sizeClaimedBy(snapshot.Summary())
		if !isClaimed {
			continue
		}
		c.Points = append(c.Points, chartPoint{
			Text:  fmt.Sprintf("%s · %s · %s · %d", spellMoment(entry.Time()), plural(claimed.Rows, "row"), spellBytes(claimed.Bytes), snapshot.ID),
			URL:   home.rowsURL(snapshotName(snapshot)),
			entry: entry,
			size:  claimed,
		})
		c.Rows.Greatest = max(c.Rows.Greatest, claimed.Rows)
		c.Bytes.Greatest = max(c.Bytes.Greatest, claimed.Bytes)
	}
	if len(c.Points) > 0 {
		c.layOut()
	}
	return c
}

// seenVersions returns the versions that readers have seen and that remain, oldest first.
func seenVersions(home tableHome) []iceberg.LogEntry {
	table := home.table
	entries := slices.Clone(table.SnapshotLog)
	if len(entries) == 0 {
		for snapshot := range table.Ancestry(table.Current) {
			entries = append(entries, iceberg.LogEntry{TimestampMs: snapshot.TimestampMs, SnapshotID: snapshot.ID})
		}
		slices.Reverse(entries)
		// Writers' clocks can disagree.
		for i := 1; i < len(entries); i++ {
			entries[i].TimestampMs = max(entries[i].TimestampMs, entries[i-1].TimestampMs)
		}
	}
	transactions := table.Transactions()
	return slices.DeleteFunc(entries, func(entry iceberg.LogEntry) bool {
		snapshot := table.Snapshot(entry.SnapshotID)
		return snapshot == nil || transactions.IsIntermediate(snapshot)
	})
}

// thin keeps the first entry, and the last of each slice of the time that they span.
func thin(entries []iceberg.LogEntry) []iceberg.LogEntry {
	if len(entries) <= chartPoints {
		return entries
	}
	first := entries[0].TimestampMs
	sliceMs := (entries[len(entries)-1].TimestampMs-first)/chartPoints + 1
	kept := []iceberg.LogEntry{entries[0]}
	for i := 1; i < len(entries); i++ {
		if i+1 == len(entries) || (entries[i].TimestampMs-first)/sliceMs != (entries[i+1].TimestampMs-first)/sliceMs {
			kept = append(kept, entries[i])
		}
	}
	return kept
}

func (c *chart) layOut() {
	first := c.Points[0].entry.Time()
	last := c.Points[len(c.Points)-1].entry.Time()
	span := last.Sub(first)
	// Versions that are a moment apart must still be wide enough for a click.
	least := min(1, (100-lastShare)/2/float64(len(c.Points)))
	timeShare := 100 - lastShare - least*float64(len(c.Points)-1)
	for i := range c.Points {
		point := &c.Points[i]
		point.X = 100 * float64(i) / float64(len(c.Points))
		if span > 0 {
			point.X = least*float64(i) + timeShare*float64(point.entry.Time().Sub(first))/float64(span)
		}
		point.Width = 100 - point.X
		point.RowsY = c.Rows.add(point.X, point.size.Rows)
		point.BytesY = c.Bytes.add(point.X, point.size.Bytes)
		if i > 0 {
			c.Points[i-1].Width = point.X - c.Points[i-1].X
		}
	}
	c.Points[len(c.Points)-1].IsLast = true
	c.Rows.finish()
	c.Bytes.finish()
	c.addTicks(span)
}

// addTicks puts a label at the first point of each stretch of the axis.
func (c *chart) addTicks(span time.Duration) {
	const day = 24 * time.Hour
	layout := "Jan 2 15:04:05"
	switch {
	case span > 300*day:
		layout = "Jan 2, 2006"
	case span > 4*day:
		layout = "Jan 2"
	case span > time.Hour:
		layout = "Jan 2 15:04"
	}
	next := 0.0
	for _, point := range c.Points {
		if point.X >= next {
			c.Ticks = append(c.Ticks, chartTick{X: point.X, Text: point.entry.Time().Format(layout)})
			next = point.X + 100/(ticks+1)
		}
	}
}

// add extends the line by a step, and returns the height of a value.
func (p *plot) add(x float64, value int64) float64 {
	y := 100 - (100-headroom)*float64(value)/float64(max(p.Greatest, 1))
	if p.Line == "" {
		p.Line = pathOf("M", x, y)
	} else {
		p.Line += pathOf(" H", x, "V", y)
	}
	return y
}

func (p *plot) finish() {
	p.Line += " H 100"
	p.Area = p.Line + " V 100 H 0 Z"
}

// pathOf spells the commands and the numbers of an SVG path.
func pathOf(words ...any) string {
	spelled := make([]string, len(words))
	for i, word := range words {
		spelled[i] = fmt.Sprint(word)
		if number, isFraction := word.(float64); isFraction {
			spelled[i] = humanize.FtoaWithDigits(number, 2)
		}
	}
	return strings.Join(spelled, " ")
}
