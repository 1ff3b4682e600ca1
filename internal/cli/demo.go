package cli

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"bergfs/internal/demo"
	"bergfs/internal/fault"
	"bergfs/internal/plaintext"
)

// demoExample is the file that the demo's commands fetch over the network.
const demoExample = "shop/orders/rows/current/all.csv"

// demoFlags are those of a mount, and of a server for --serve.
type demoFlags struct {
	*mounter
	server   *serveFlags
	isServed bool
}

func demoCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "demo [MOUNTPOINT]",
		Short: "Mount an example warehouse, and print things to try",
		Long: `Mount the example warehouse that is built into bergfs, and print things to try.
MOUNTPOINT is made if it is missing; the default is bergfs-demo in the temporary
directory. With --serve it is shown in a browser instead, which needs no FUSE,
and the flags from --http on mean what they do in bergfs serve.
Ctrl-C ends the demo, and removes all that it made.`,
		Args: takes("at most a MOUNTPOINT", 0, 1),
	}
	d := &demoFlags{mounter: addMounter(command)}
	d.server = &serveFlags{settings: d.settings}
	command.Flags().BoolVar(&d.isServed, "serve", false, "serve it to a browser, as bergfs serve does, instead of mounting it")
	// The server's flags are made apart, so that they can be told from the rest.
	serving := new(cobra.Command)
	serving.Flags().SortFlags = false
	d.server.addAddresses(serving)
	d.server.addAccess(serving)
	command.Flags().AddFlagSet(serving.Flags())
	checkMount := command.PreRunE
	command.PreRunE = func(command *cobra.Command, args []string) error {
		if err := checkMount(command, args); err != nil {
			return err
		}
		return d.check(serving.Flags(), args)
	}
	command.RunE = d.work(d.run)
	return command
}

func (d *demoFlags) check(serving *pflag.FlagSet, args []string) (err error) {
	if !d.isServed {
		serving.VisitAll(func(flag *pflag.Flag) {
			if flag.Changed {
				err = fmt.Errorf("--%s goes with --serve", flag.Name)
			}
		})
		return err
	}
	if len(args) > 0 || d.daemon {
		return errors.New("--serve mounts nothing, so it takes no MOUNTPOINT and no --daemon")
	}
	return d.server.check()
}

func (d *demoFlags) run(command *cobra.Command, args []string) error {
	if d.wantsDaemon() {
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
	if d.config.CacheDir == "" {
		d.config.CacheDir = filepath.Join(scratch, "cache")
	}
	if !command.Flags().Changed("log-level") {
		d.logLevel = slog.LevelWarn
	}
	if d.isServed {
		d.server.metrics = d.metrics
		return d.server.serve(command.Context(), warehouse, command.OutOrStdout(), demoExample)
	}
	return d.mountDemo(command, warehouse, args)
}

func (d *demoFlags) mountDemo(command *cobra.Command, warehouse string, args []string) error {
	mountpoint, made, err := demoMountpoint(args)
	if err != nil {
		return err
	} else if made {
		defer os.Remove(mountpoint) //nolint:errcheck // it stays if somebody has filled it
	}
	err = d.serve(command.Context(), warehouse, mountpoint, func(mountpoint string) { d.printTour(command.OutOrStdout(), warehouse, mountpoint) })
	// With the built-in warehouse, these kinds mean that this host does not let us mount.
	if fault.Is(err, fault.Unsupported) || fault.Is(err, fault.Denied) {
		return fault.KindOf(err).Errorf("%w", err).WithRemedy("run bergfs demo --serve, which needs no FUSE; or %s", fault.Advice(err))
	}
	return err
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

func (m *mounter) printTour(w io.Writer, warehouse, mountpoint string) {
	fmt.Fprintf(w, "The example warehouse is mounted. In another shell, try:\n\n  cd %s\n", plaintext.ShellWord(mountpoint))
	columns := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, stop := range demo.Tour {
		fmt.Fprintf(columns, "  %s\t# %s\n", stop.Command, stop.Shows)
	}
	_ = columns.Flush() // the mount works without the tour
	fmt.Fprintf(w, "\nFor files in a loader's own shape: bergfs ls -R %s --feeds %s\n",
		plaintext.ShellWord(warehouse), plaintext.ShellWord(filepath.Join(warehouse, demo.FeedsName)))
	if m.daemon {
		fmt.Fprintf(w, "\nTo end it, run: bergfs unmount %s\n", plaintext.ShellWord(mountpoint))
	} else {
		fmt.Fprintln(w, "\nPress Ctrl-C to unmount.")
	}
}
