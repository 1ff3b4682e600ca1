package cli

import (
	"fmt"

	"github.com/spf13/cobra"
)

func resolveCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "resolve SOURCE PATH",
		Short: "Print a path of the tree with its links resolved",
		Long: `Print PATH with every link in it resolved, or fail if it does not exist. The
result names a snapshot by its id, so several commands can read one version.
It reads no rows, and needs no FUSE.

` + pathHelp + "\n\n" + sourcesHelp,
		Example: `  version=$(bergfs resolve /data/warehouse shop/orders/rows/@yesterday)
  bergfs resolve s3://lake/warehouse billing/current --feeds feeds.yaml`,
		Args: takes("a SOURCE and a PATH", 2, 2),
	}
	s := addSettings(command)
	s.addFeeds(command)
	command.RunE = s.work(func(command *cobra.Command, args []string) error {
		tree, err := s.open(command.Context(), args[0], "")
		if err != nil {
			return err
		}
		defer tree.Close()
		item, err := filesOf(tree).Walk(command.Context(), args[1], true)
		if err != nil {
			return fmt.Errorf("%s: %w", args[1], err)
		}
		_, err = fmt.Fprintln(command.OutOrStdout(), item.Path())
		return err
	})
	return command
}
