package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"bergfs/internal/search"
)

// searchFlags are those of bergfs search alone.
type searchFlags struct {
	filters                   []string
	orphans, asJSON, exitCode bool
}

func searchCommand() *cobra.Command {
	flags := &searchFlags{}
	command := &cobra.Command{
		Use:   "search SOURCE [TABLE...] --where FILTER",
		Short: "Find every stored copy of some rows, in all of history",
		Long: `Find every stored row that matches a filter: in any retained snapshot or branch,
deleted but still stored, in a dropped or renamed column, in a delete file, or left
in a manifest's bounds and partition values. For each match it says what still holds
it, and what would remove it. Nothing is changed or deleted.

TABLE is a table or a namespace, as shop.orders or shop/orders; the default is all.
FILTER is as in where/, but is not percent-decoded. A name in it stands for every
column that ever had that name.

It says "none" only if everything was read. Otherwise, as after any failure, the exit
status is 3. With --exit-code, it is 1 if there is a match.

` + sourcesHelp,
		Example: `  bergfs search /data/warehouse --where "email = 'ada@example.com'"
  bergfs search s3://lake/warehouse shop --where 'customer_id = 42' --orphans --exit-code
  bergfs search catalog:prod shop.orders --where 'order_id = 1023' --json | jq .row`,
		Args: cobra.MatchAll(takes("a SOURCE, and any number of TABLEs", 1, -1), flags.check),
	}
	command.Flags().StringArrayVar(&flags.filters, "where", nil, "the `FILTER` that rows must match")
	command.Flags().BoolVar(&flags.orphans, "orphans", false, "also search the files in a table's directory that no snapshot holds")
	command.Flags().BoolVar(&flags.asJSON, "json", false, "print a JSON line for each match, and the report on standard error")
	command.Flags().BoolVar(&flags.exitCode, "exit-code", false, "exit with 1 if there is a match")
	s := addSettings(command)
	command.RunE = s.work(func(command *cobra.Command, args []string) error {
		summary, err := runSearch(command.Context(), s, flags, args)
		switch {
		case err != nil:
			return noAnswer{error: err}
		case summary.Incomplete > 0:
			return noAnswer{error: fmt.Errorf("the search is incomplete: %s", summary.FirstGap)}
		case summary.Matches > 0 && flags.exitCode:
			return errFound
		}
		return nil
	})
	return command
}

// check refuses a second filter, since to drop one in silence could read as "none".
func (f *searchFlags) check(*cobra.Command, []string) error {
	switch {
	case len(f.filters) > 1:
		return errors.New("search takes one --where; join the conditions with AND or OR")
	case len(f.filters) == 0 || strings.TrimSpace(f.filters[0]) == "":
		return errors.New(`search needs a filter, such as --where "email = 'ada@example.com'"`)
	}
	return nil
}

func runSearch(ctx context.Context, s *settings, flags *searchFlags, args []string) (search.Summary, error) {
	tree, err := s.open(ctx, args[0], "")
	if err != nil {
		return search.Summary{}, err
	}
	defer tree.Close()
	ctx, meter := withProgress(ctx, "files")
	defer meter.Stop()

	var output io.Writer = os.Stdout
	if term.IsTerminal(int(os.Stdout.Fd())) {
		output = meter.Above(os.Stdout)
	}
	report := search.NewText(output)
	var printer search.Printer = report
	if flags.asJSON {
		report = search.NewText(meter.Above(os.Stderr))
		printer = search.NewJSON(output, report)
	}
	options := search.Options{
		Resolver: tree.Resolver,
		Rows:     tree.Rows,
		Names:    args[1:],
		Filter:   flags.filters[0],
		Orphans:  flags.orphans,
		Memory:   tree.Shares.Sorting,
		Mask:     s.mask,
	}
	if tree.SingleTable {
		options.Table = tree.Source
	}
	summary, err := search.Run(ctx, options, printer)
	meter.Stop()
	if err != nil {
		return summary, err
	}
	return summary, report.Finish(summary)
}
