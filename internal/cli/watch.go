package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"bergfs/internal/stack"
	"bergfs/internal/storage/local"
	"bergfs/internal/watch"
)

// minWatchInterval keeps --refresh 0 from asking the catalog without pause.
const minWatchInterval = 50 * time.Millisecond

func watchCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "watch SOURCE TABLE|FEED [-- COMMAND...]",
		Short: "Print a line, or run a command, for each new version",
		Long: `Print a line of JSON for each new version of a table, or with --feeds of a feed.
A transaction is one version, and so is a rollback. It looks every --refresh.

With a COMMAND, run that instead, once for each version and in order. It finds
the version in BERGFS_SNAPSHOT_ID, the directory of its rows in BERGFS_PATH, and
that of its changes in BERGFS_CHANGES.

With --state, no version is skipped across restarts, and one whose COMMAND fails
is repeated until that succeeds.

` + sourcesHelp,
		Example: `  bergfs watch /data/warehouse shop.orders
  bergfs watch s3://lake/warehouse billing --feeds feeds.yaml --state billing.state -- ./send.sh`,
		Args: checkWatchArguments,
	}
	options := watch.Options{Output: os.Stdout, ErrorOutput: os.Stderr}
	define(command, "state", "FILE", "", "remember in FILE the last version that was dealt with", func(path string) (err error) {
		if path == "" {
			return errors.New("name a file")
		}
		options.StatePath, err = local.RealPath(path)
		return err
	})
	command.Flags().BoolVar(&options.Initial, "initial", false, "begin with the current version, unless the state has another")
	command.Flags().BoolVar(&options.Once, "once", false, "end when no new version is left, or when COMMAND fails")
	s := addSettings(command)
	s.addFeeds(command)
	command.RunE = s.work(func(command *cobra.Command, args []string) error {
		options.Command = args[2:]
		return s.watch(command.Context(), args[0], args[1], options)
	})
	return command
}

func checkWatchArguments(command *cobra.Command, args []string) error {
	own := args
	if dash := command.ArgsLenAtDash(); dash >= 0 {
		own = args[:dash]
	}
	return takes("a SOURCE and a TABLE or FEED, and any COMMAND after --", 2, 2)(command, own)
}

func (s *settings) watch(ctx context.Context, source, name string, options watch.Options) error {
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	tree, err := s.open(ctx, source, "")
	if err != nil {
		return err
	}
	defer tree.Close()
	if options.StatePath != "" {
		if err := checkWritable(tree, options.StatePath); err != nil {
			return err
		}
	}
	options.Subject, err = subjectOf(tree, name)
	if err != nil {
		return err
	}
	options.Monitor = tree.Monitor
	options.Interval = max(tree.ClientMaxAge, minWatchInterval)
	go func() {
		for range hangups {
			s.reopenLog(tree)
			tree.Reload(ctx)
		}
	}()
	return watch.Run(ctx, options)
}

func subjectOf(tree *stack.Stack, name string) (watch.Subject, error) {
	if tree.HasFeeds() {
		return watch.Feed(tree.Feeds, name), nil
	}
	return watch.Table(tree.Catalog(), name)
}
