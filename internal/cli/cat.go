package cli

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"bergfs/internal/progress"
	"bergfs/internal/vfs"
)

func catCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "cat SOURCE PATH...",
		Short: "Write files of the tree to standard output, without mounting",
		Long: `Write files of the tree that mounting SOURCE would show. It needs no FUSE. Rows
are streamed as they are read, with no limit on their size, so check the exit
status: after a failure the output is incomplete.

` + pathHelp + "\n\n" + sourcesHelp,
		Example: `  bergfs cat /data/warehouse shop/orders/log.txt
  bergfs cat s3://lake/warehouse shop/orders/rows/@yesterday/all.csv | gzip > orders.csv.gz`,
		Args: takes("a SOURCE and at least one PATH", 2, -1),
	}
	s := addSettings(command)
	s.addFeeds(command)
	command.RunE = s.work(func(command *cobra.Command, args []string) (failed error) {
		tree, err := s.open(command.Context(), args[0], "")
		if err != nil {
			return err
		}
		defer tree.Close()
		files := filesOf(tree)
		for _, path := range args[1:] {
			if err := cat(command.Context(), files, path); err != nil {
				s.report(fmt.Errorf("%s: %w", path, err))
				failed = errReported
			}
		}
		return failed
	})
	return command
}

// withProgress shows a meter if standard error is a terminal. The meter may be nil.
func withProgress(ctx context.Context, unit string) (context.Context, *progress.Meter) {
	if !term.IsTerminal(int(os.Stderr.Fd())) {
		return ctx, nil
	}
	return progress.Start(ctx, os.Stderr, unit)
}

// terminalOutput takes the meter away before the rows come, as they share a screen.
type terminalOutput struct{ meter *progress.Meter }

func (t terminalOutput) Write(p []byte) (int, error) {
	t.meter.Stop()
	return os.Stdout.Write(p)
}

func cat(ctx context.Context, files *vfs.FS, path string) error {
	ctx, meter := withProgress(ctx, "rows")
	defer meter.Stop()
	var output io.Writer = os.Stdout
	if term.IsTerminal(int(os.Stdout.Fd())) {
		output = terminalOutput{meter}
	}
	item, err := files.Walk(ctx, path, true)
	if err != nil {
		return err
	}
	return files.Copy(ctx, output, item)
}
