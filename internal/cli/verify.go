package cli

import (
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"bergfs/internal/verify"
)

func verifyCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "verify SOURCE [TABLE...]",
		Short: "Find missing, wrong-sized, unreadable and orphan files",
		Long: `Check every file that a retained snapshot names against the store, and say which
snapshots a bad one spoils. Files that nothing names are listed as orphans, which
are not damage. Nothing is changed or deleted.

--deep also reads every row, and reports wrong record counts, values outside their
partition or their recorded bounds, deletes that miss their data files, and manifest
lists that disagree with their snapshot's summary.

TABLE is a table or a namespace, as shop.orders or shop/orders; the default is all.
The exit status is 1 if a table is damaged or could not be checked.

` + sourcesHelp,
		Example: `  bergfs verify /data/warehouse
  bergfs verify s3://lake/warehouse shop.orders --deep
  bergfs verify /mnt/image/warehouse --sha256 > evidence.sha256`,
		Args: takes("a SOURCE, and any number of TABLEs", 1, -1),
	}
	deep := command.Flags().Bool("deep", false, "also decode data and delete files, and compare them with the metadata")
	evidence := command.Flags().Bool("sha256", false, "print a list for sha256sum -c, and the report on standard error")
	asJSON := command.Flags().Bool("json", false, "report in JSON, one line a table")
	s := addSettings(command)
	command.RunE = s.work(func(command *cobra.Command, args []string) error {
		tree, err := s.open(command.Context(), args[0], "")
		if err != nil {
			return err
		}
		defer tree.Close()
		ctx, meter := withProgress(command.Context(), "files")
		defer meter.Stop()
		options, output := verify.Options{Resolver: tree.Resolver, Rows: tree.Rows, Deep: *deep, Mask: s.mask}, os.Stdout
		if tree.SingleTable {
			options.Table = tree.Source
		}
		if *evidence {
			if options.Evidence, output = os.Stdout, os.Stderr; term.IsTerminal(int(os.Stdout.Fd())) {
				options.Evidence = terminalOutput{meter}
			}
		}
		reports, err := verify.Run(ctx, options, args[1:])
		if meter.Stop(); err != nil {
			return err
		}
		write := reports.WriteText
		if *asJSON {
			write = reports.WriteJSON
		}
		if err := write(output); err != nil || reports.OK() {
			return err
		}
		return errReported
	})
	return command
}
