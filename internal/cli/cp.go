package cli

import (
	"errors"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"bergfs/fs"
	"bergfs/internal/export"
	"bergfs/internal/fault"
	"bergfs/internal/stack"
	"bergfs/internal/storage/local"
)

func cpCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "cp SOURCE PATH DEST",
		Short: "Copy a file or a directory of the tree, from one version",
		Long: `Copy a file or a directory of the tree that mounting SOURCE would show. It needs
no FUSE. The links in PATH are followed once, so all comes from one version, and
rows are streamed, with no limit on their size.

DEST appears whole or not at all. For a file, it may be a directory to put that
in. For a directory, DEST is the copy itself: it may be new, or an earlier copy,
of which only what has changed is copied again. One with other files is refused.

` + pathHelp + "\n\n" + sourcesHelp,
		Example: `  bergfs cp /data/warehouse shop/orders/rows/main/all.csv orders.csv
  bergfs cp s3://lake/warehouse shop/orders/rows/main/parquet /srv/orders
  bergfs cp s3://lake/warehouse billing/current /srv/outbox --feeds feeds.yaml`,
		Args: takes("a SOURCE, a PATH and a DEST", 3, 3),
	}
	s := addSettings(command)
	s.addFeeds(command)
	command.RunE = s.work(func(command *cobra.Command, args []string) error {
		ctx, stop := signal.NotifyContext(command.Context(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
		defer stop()
		tree, err := s.open(ctx, args[0], "")
		if err != nil {
			return err
		}
		defer tree.Close()
		ctx, meter := withProgress(ctx, "rows")
		options := export.Options{
			Files:         filesOf(tree),
			Monitor:       tree.Monitor,
			Release:       tree.Release,
			CheckWritable: func(path string) error { return checkWritable(tree, path) },
		}
		result, err := export.Copy(ctx, options, args[1], args[2])
		meter.Stop()
		if err != nil && ctx.Err() != nil {
			return errors.New("the copy was interrupted, and DEST is as it was")
		}
		if err != nil {
			return err
		}
		tree.Monitor.Debug("copied", "files-copied", result.Copied, "files-kept", result.Kept)
		return nil
	})
	return command
}

// checkWritable refuses a real path that is in a mount or a warehouse.
func checkWritable(tree *stack.Stack, path string) error {
	for _, mountpoint := range fs.Mountpoints() {
		if local.Contains(mountpoint, path) {
			return fault.Invalid.Errorf("%s is in the mount %s, which is read-only", path, mountpoint).WithRemedy("choose a path outside it")
		}
	}
	return tree.CheckWritable(path)
}
