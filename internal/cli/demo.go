package cli

import (
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"bergfs/internal/demo"
	"bergfs/internal/plaintext"
)

func demoCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "demo [MOUNTPOINT]",
		Short: "Mount an example warehouse, and print things to try",
		Long: `Mount the example warehouse that is built into bergfs, and print things to try.
MOUNTPOINT is made if it is missing; the default is bergfs-demo in the temporary
directory. Ctrl-C ends the demo, and removes all that it made.`,
		Args: takes("at most a MOUNTPOINT", 0, 1),
	}
	m := addMounter(command)
	command.RunE = m.work(func(command *cobra.Command, args []string) error {
		if m.wantsDaemon() {
			return runAsDaemon()
		}
		scratch, err := os.MkdirTemp("", "bergfs-demo-files-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(scratch) //nolint:errcheck // it is temporary
		warehouse := filepath.Join(scratch, "warehouse")
		if err := demo.Extract(warehouse); err != nil {
			return err
		}
		mountpoint, made, err := demoMountpoint(args)
		if err != nil {
			return err
		} else if made {
			defer os.Remove(mountpoint) //nolint:errcheck // it stays if somebody has filled it
		}
		if m.config.CacheDir == "" {
			m.config.CacheDir = filepath.Join(scratch, "cache")
		}
		if !command.Flags().Changed("log-level") {
			m.logLevel = slog.LevelWarn
		}
		return m.serve(command.Context(), warehouse, mountpoint, func(mountpoint string) { m.printTour(command.OutOrStdout(), mountpoint) })
	})
	return command
}

// demoMountpoint leaves it to mounting to explain a MOUNTPOINT that will not do.
func demoMountpoint(args []string) (dir string, made bool, err error) {
	if len(args) > 0 {
		return args[0], os.Mkdir(args[0], 0o755) == nil, nil
	}
	if dir = filepath.Join(os.TempDir(), "bergfs-demo"); os.Mkdir(dir, 0o755) != nil {
		dir, err = os.MkdirTemp("", "bergfs-demo-")
	}
	return dir, true, err
}

func (m *mounter) printTour(w io.Writer, mountpoint string) {
	fmt.Fprintf(w, "The example warehouse is mounted. In another shell, try:\n\n  cd %s\n", plaintext.ShellWord(mountpoint))
	columns := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, stop := range demo.Tour {
		fmt.Fprintf(columns, "  %s\t# %s\n", stop.Command, stop.Shows)
	}
	_ = columns.Flush() // the mount works without the tour
	if m.daemon {
		fmt.Fprintf(w, "\nTo end it, run: bergfs unmount %s\n", plaintext.ShellWord(mountpoint))
	} else {
		fmt.Fprintln(w, "\nPress Ctrl-C to unmount.")
	}
}
