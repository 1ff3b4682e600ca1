package cli

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"bergfs/internal/fault"
	"bergfs/internal/progress"
	"bergfs/internal/storage"
	"bergfs/nodes"
)

// copyBytes is large enough that a remote file's read-ahead grows quickly.
const copyBytes = 1 << 20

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
	command.RunE = work(func(command *cobra.Command, args []string) (failed error) {
		tree, err := s.open(command.Context(), args[0], "")
		if err != nil {
			return err
		}
		defer tree.Close()
		for _, path := range args[1:] {
			if err := cat(command.Context(), tree.Root(), path); err != nil {
				report(fmt.Errorf("%s: %w", path, err))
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

func cat(ctx context.Context, root nodes.Dir, path string) error {
	ctx, meter := withProgress(ctx, "rows")
	defer meter.Stop()
	var output io.Writer = os.Stdout
	if term.IsTerminal(int(os.Stdout.Fd())) {
		output = terminalOutput{meter}
	}
	node, err := nodes.Walk(ctx, root, path, true)
	if err != nil {
		return err
	}
	switch node := node.(type) {
	case nodes.Streamer:
		return node.Stream(ctx, output)
	case nodes.File:
		return copyFile(ctx, output, node)
	}
	return fault.Invalid.Errorf("it is a directory").WithRemedy("bergfs ls shows what is in it")
}

func copyFile(ctx context.Context, w io.Writer, node nodes.File) error {
	file, err := openFile(ctx, node)
	if fault.Is(err, fault.Stale) { // its size has just been corrected
		file, err = openFile(ctx, node)
	}
	if err != nil {
		return err
	}
	defer file.Close()
	meter := progress.From(ctx)
	meter.Measure("bytes")
	meter.Expect(file.Size())
	buffer := make([]byte, min(copyBytes, file.Size()))
	for offset := int64(0); offset < file.Size(); offset += int64(len(buffer)) {
		buffer = buffer[:min(int64(len(buffer)), file.Size()-offset)]
		if n, err := file.ReadAt(ctx, buffer, offset); n < len(buffer) {
			return err
		}
		if _, err := w.Write(buffer); err != nil {
			return err
		}
		meter.Add(int64(len(buffer)))
	}
	return nil
}

func openFile(ctx context.Context, node nodes.File) (storage.File, error) {
	stat, err := node.Stat(ctx)
	if err != nil {
		return nil, err
	}
	return node.Open(ctx, stat)
}
