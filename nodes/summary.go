package nodes

import (
	"context"
	"fmt"
	"io"

	"bergfs/internal/report"
	"bergfs/internal/rows"
)

// summaryMembers are the files that sum up a view's rows.
func (v *rowsView) summaryMembers(dir Place) []member {
	count := v.tree.generatedMember(dir, "count.txt", v.writeCount)
	count.listedIf = v.isQuickToCount
	count.opensUnlisted = true
	return []member{
		count,
		v.statsMember(dir, "stats.txt", report.Stats.WriteText),
		v.statsMember(dir, "stats.json", report.Stats.WriteJSON),
	}
}

// isQuickToCount reports whether count.txt is listed, as ls -l must count to learn its size.
func (v *rowsView) isQuickToCount(ctx context.Context) (bool, error) {
	plan, err := v.query.Plan(ctx)
	if err != nil {
		return false, err
	}
	estimate := plan.Source.Estimate()
	return estimate.Accuracy == rows.Exact || estimate.Bytes <= v.tree.listedBytes(), nil
}

func (v *rowsView) writeCount(ctx context.Context, w io.Writer) error {
	count, err := v.query.Count(ctx)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(w, count)
	return err
}

// statsMember is never listed, as it takes a pass over all rows.
func (v *rowsView) statsMember(dir Place, name string, write func(report.Stats, io.Writer) error) member {
	generated := v.tree.newGeneratedFile(dir.child(name), func(ctx context.Context, w io.Writer) error {
		summary, err := v.query.Summary(ctx)
		if err != nil {
			return err
		}
		return write(statsOf(summary), w)
	})
	return member{name: name, node: &statsFile{generatedFile: generated, view: v, name: name}, listedIf: neverListed, opensUnlisted: true}
}

func neverListed(context.Context) (bool, error) { return false, nil }

func statsOf(summary *rows.Summary) report.Stats {
	stats := report.Stats{Rows: summary.Rows}
	for _, column := range summary.Columns {
		stats.Columns = append(stats.Columns, report.ColumnStats{
			Name:    column.Path,
			Type:    column.Type,
			Nulls:   column.Nulls,
			Minimum: column.Minimum,
			Maximum: column.Maximum,
		})
	}
	return stats
}

// statsFile keeps a stat within --max-render.
type statsFile struct {
	*generatedFile
	view *rowsView
	name string
}

// StatForReading implements Costly.
func (f *statsFile) StatForReading(ctx context.Context) (Stat, error) { return f.Stat(ctx) }

func (f *statsFile) Stat(ctx context.Context) (Stat, error) {
	if err := f.view.checkLimit(ctx, f.name, narrowRemedy); err != nil {
		return f.Outline(), err
	}
	return f.generatedFile.Stat(ctx)
}
