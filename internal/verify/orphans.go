package verify

import (
	"context"
	"maps"
	"slices"

	"bergfs/internal/verify/survey"
)

// findOrphans fails nothing: a table is whole without a listing.
func (c *check) findOrphans(ctx context.Context, named inventory) {
	if limit := c.table.Pointer.History; limit != nil {
		c.report.OrphanDoubts = append(c.report.OrphanDoubts,
			"orphans were not looked for, as files that this metadata does not name may be in use: "+limit.Explanation)
		return
	}
	listing, err := survey.ListTable(ctx, c.store, c.report.Dir)
	left := listing.Files
	if err == nil {
		for _, set := range []claims{named.lists, named.manifests, named.others} {
			for s := range set {
				left.Take(s.location)
			}
		}
		err = c.accountForHistory(ctx, left)
	}
	if err != nil {
		c.report.OrphanDoubts = append(c.report.OrphanDoubts, "orphans could not be looked for: "+c.explain(err).Cause)
		return
	}
	c.report.Orphans = append(c.report.Orphans, slices.Sorted(maps.Values(left))...)
	if len(left) > 0 && c.blind {
		c.report.OrphanDoubts = append(c.report.OrphanDoubts, "these may not be orphans: metadata that could not be read may name them")
	}
	if left.ContainsFunc(survey.IsMetadataFile) {
		c.report.OrphanDoubts = append(c.report.OrphanDoubts, "these may not be orphans: a metadata file is among them, which a later commit or another table may have written")
	}
}
