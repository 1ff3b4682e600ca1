// Package verify checks that the files which a table's snapshots name are in the
// store and sound, and finds those that nothing names.
//
// It reads every object without an owner, which keeps the disk cache out: a cached
// copy would hide a loss.
package verify

import (
	"context"
	"io"

	"bergfs/internal/parallel"
	"bergfs/internal/rows"
	"bergfs/internal/verify/survey"
	"bergfs/resolver"
)

// tablesAtOnce hides the round trips of small tables. Each holds all its paths in memory.
const tablesAtOnce = 4

// Options say what to check, and with what.
type Options struct {
	Resolver *resolver.Resolver
	Rows     *rows.Engine
	// Table names the source, if that is just one table.
	Table string
	// Deep decodes data and delete files, and compares them with the metadata.
	Deep bool
	// Evidence, if not nil, is given a line for sha256sum -c about each file.
	Evidence io.Writer
	// Mask hides the secrets in an error.
	Mask func(string) string
}

// Run checks the tables under some names, or all. A table's failure is in its report.
func Run(ctx context.Context, options Options, names []string) (Reports, error) {
	targets, err := survey.Targets(ctx, options.Resolver, options.Table != "", names)
	if err != nil {
		return nil, err
	}
	var reports Reports
	err = parallel.InOrder(ctx, len(targets), tablesAtOnce,
		func(ctx context.Context, i int) (*check, error) { return checkTable(ctx, options, targets[i]), nil },
		func(_ context.Context, _ int, c *check) error {
			if c.skipped {
				return nil
			}
			reports = append(reports, c.report)
			return writeEvidence(options.Evidence, c.digests)
		})
	return reports, err
}
