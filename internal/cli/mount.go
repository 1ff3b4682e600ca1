package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	systemd "github.com/coreos/go-systemd/v22/daemon"
	"github.com/spf13/cobra"

	"bergfs/fs"
	"bergfs/internal/stack"
	"bergfs/internal/storage/local"
)

// mounter holds the flags of a command that mounts.
type mounter struct {
	*settings
	kernel  fs.Options
	daemon  bool
	metrics string
}

func addMounter(command *cobra.Command) *mounter {
	m := &mounter{settings: addSettings(command), kernel: fs.Options{UID: uint32(os.Geteuid()), GID: uint32(os.Getegid())}}
	m.addFeeds(command)
	flags := command.Flags()
	flags.BoolVar(&m.daemon, "daemon", false, "go to the background once the mount answers")
	flags.BoolVar(&m.kernel.AllowOther, "allow-other", false, "let other users in, as far as the files' modes allow")
	define(command, "uid", "USER", "", "the owner of all files (default you)", parseOwner(&m.kernel.UID, lookupUser))
	define(command, "gid", "GROUP", "", "the group of all files (default yours)", parseOwner(&m.kernel.GID, lookupGroup))
	define(command, "umask", "OCTAL", "022", "the permissions to take off 555 and 444", parseUmask(&m.kernel.Umask))
	flags.BoolVar(&m.kernel.SmallInodes, "inode32", false, "give inode numbers that fit 32 bits, for old programs")
	flags.StringVar(&m.metrics, "metrics", "", "serve Prometheus metrics at http://`ADDR`/metrics")
	options := flags.StringArrayP("options", "o", nil, "any of these flags, and properties, as an fstab `LIST`: name=value,name=value")
	command.PreRunE = func(command *cobra.Command, _ []string) error {
		if err := m.applyOptions(command, *options); err != nil {
			return err
		}
		return m.parseProperties()
	}
	return m
}

func mountCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "mount SOURCE MOUNTPOINT",
		Short: "Mount a catalog, a warehouse or a table",
		Long: `Mount SOURCE, read-only, on the directory MOUNTPOINT. README.txt there explains
the tree. Ctrl-C or bergfs unmount ends the mount; SIGHUP refreshes it at once.

` + sourcesHelp,
		Example: `  bergfs mount /data/warehouse ~/lake
  bergfs mount s3://lake/warehouse ~/lake --daemon -p s3.region=eu-west-1
  bergfs mount https://catalog.example.com ~/lake -p warehouse=sales -p token=$TOKEN`,
		Args: takes("a SOURCE and a MOUNTPOINT", 2, 2),
	}
	m := addMounter(command)
	command.RunE = m.work(func(command *cobra.Command, args []string) error {
		if m.wantsDaemon() {
			return runAsDaemon()
		}
		return m.serve(command.Context(), args[0], args[1], func(string) {})
	})
	return command
}

// serve mounts a source, calls ready, and returns when the mount has ended.
func (m *mounter) serve(ctx context.Context, source, mountpoint string, ready func(mountpoint string)) error {
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	signal.Ignore(syscall.SIGPIPE) // a closed log must not leave a stale mount

	mountpoint, err := local.RealPath(mountpoint)
	if err == nil {
		err = fs.CheckMountpoint(mountpoint, m.kernel.AllowOther)
	}
	if err != nil {
		return err
	}
	tree, err := m.open(ctx, source, mountpoint)
	if err != nil {
		return err
	}
	defer tree.Close()
	if holdsFiles(mountpoint) {
		tree.Monitor.Warn("the mountpoint is not empty, and the mount hides its files", "mountpoint", mountpoint,
			"remedy", "if SOURCE and MOUNTPOINT were swapped, unmount it; the files are untouched")
	}
	metrics, err := newExporter(m.metrics)
	if err != nil {
		return err
	}
	defer metrics.Close()
	mount, err := m.mount(tree, mountpoint, metrics)
	if err != nil {
		return err
	}
	ready(mountpoint)
	_, _ = systemd.SdNotify(false, systemd.SdNotifyReady) // does nothing outside a unit
	detach(m.logFile.path)
	for {
		select {
		case <-hangups:
			m.refresh(ctx, tree, mount)
			continue
		case <-ctx.Done():
			_, _ = systemd.SdNotify(false, systemd.SdNotifyStopping)
		case <-mount.Done():
		}
		if err := mount.Close(); err != nil {
			return err
		}
		tree.Monitor.Info("unmounted", "mountpoint", mountpoint)
		return nil
	}
}

func holdsFiles(dir string) bool {
	file, err := os.Open(dir)
	if err != nil {
		return false
	}
	defer file.Close()
	names, _ := file.Readdirnames(1) // the error is io.EOF for an empty directory
	return len(names) > 0
}

// mount also starts to serve the metrics, which may be nil.
func (m *mounter) mount(tree *stack.Stack, mountpoint string, metrics *exporter) (*fs.Mount, error) {
	options := m.kernel
	options.Source = tree.Source
	options.MaxAge = tree.ClientMaxAge
	options.MaxInodeBytes = tree.Shares.Inodes
	options.Lists = tree.Lists
	options.LocalDirs = tree.LocalDirs
	options.Monitor = tree.Monitor
	attrs := []any{"source", tree.Source, "mountpoint", mountpoint}
	if metrics != nil {
		options.Observe = metrics.observe
		attrs = append(attrs, "metrics", "http://"+metrics.listener.Addr().String()+"/metrics")
	}
	mount, err := fs.New(mountpoint, tree.Root(), options)
	if err != nil {
		return nil, err
	}
	if metrics != nil {
		go metrics.serve(tree.Monitor)
	}
	tree.Monitor.Info("mounted", attrs...)
	return mount, nil
}

func (m *mounter) refresh(ctx context.Context, tree *stack.Stack, mount *fs.Mount) {
	m.reopenLog(tree)
	tree.Reload(ctx)
	// The kernel may wait for a slow lookup here, and Ctrl-C must not wait with it.
	go func() {
		mount.Refresh()
		tree.Monitor.Info("refreshed")
	}()
}

func unmountCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "unmount MOUNTPOINT",
		Aliases: []string{"umount"},
		Short:   "End a mount, also one whose process has died",
		Args:    takes("a MOUNTPOINT", 1, 1),
		ValidArgsFunction: func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
			return fs.Mountpoints(), cobra.ShellCompDirectiveNoFileComp
		},
	}
	lazy := command.Flags().BoolP("lazy", "z", false, "free the directory now, and end the mount when its last user leaves")
	command.RunE = new(settings).work(func(_ *cobra.Command, args []string) error {
		mountpoint, err := local.RealPath(args[0])
		if err != nil {
			return err
		}
		return fs.Unmount(mountpoint, *lazy)
	})
	return command
}
