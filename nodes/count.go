package nodes

import (
	"context"
	"fmt"
	"io"

	"bergfs/internal/rows"
)

// summaryMembers are the files that sum up a view's rows.
func (v *rowsView) summaryMembers() []member {
	count := v.tree.generatedMember(v.Place, "count.txt", v.writeCount)
	count.listedIf = v.isQuickToCount
	count.opensUnlisted = true
	return []member{count}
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
