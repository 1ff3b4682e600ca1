// Package cli is bergfs's commands, and turns their flags into a tree.
package cli

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"

	"github.com/spf13/cobra"

	"bergfs/internal/fault"
	"bergfs/internal/plaintext"
)

// version is set when a release is built.
var version string

const (
	exitFailure   = 1
	exitWrongCall = 2
	// exitNoAnswer is the failure of a command whose 1 can mean that it found something.
	exitNoAnswer = 3
)

// errReported fails a command that has already said why.
var errReported = errors.New("failed")

// failure is an error in a command's work. Any other is an error in its call.
type failure struct {
	error
	settings *settings
}

func (f failure) Unwrap() error { return f.error }

// errFound is the answer of a command with --exit-code that found something.
var errFound = fmt.Errorf("%w: something was found", errReported)

// noAnswer is a failure that must not pass for errFound.
type noAnswer struct{ error }

func (n noAnswer) Unwrap() error { return n.error }

func statusOf(err error) int {
	if errors.As(err, new(noAnswer)) {
		return exitNoAnswer
	}
	return exitFailure
}

// Main runs a command line, and returns the exit status.
func Main(argv []string) int {
	trimClientVariables()
	root := Command()
	root.SetArgs(fromMountHelper(root, argv))
	command, err := root.ExecuteC()
	if err == nil {
		return 0
	}
	if errors.Is(err, errReported) {
		return statusOf(err)
	}
	if failed, ok := errors.AsType[failure](err); ok {
		failed.settings.report(err)
		return statusOf(err)
	}
	new(settings).report(err)
	fmt.Fprintf(os.Stderr, "Usage: %s\nRun '%s --help' for more.\n", command.UseLine(), command.CommandPath())
	return exitWrongCall
}

func (s *settings) report(err error) {
	fmt.Fprintln(os.Stderr, "bergfs:", plaintext.EscapeLines(s.mask(err.Error())))
	if remedy := fault.Advice(err); remedy != "" {
		fmt.Fprintln(os.Stderr, "  remedy:", plaintext.Escape(s.mask(remedy)))
	}
}

// work marks a function's errors as failures.
func (s *settings) work(run func(*cobra.Command, []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		if err := run(command, args); err != nil {
			return failure{error: err, settings: s}
		}
		return nil
	}
}

// takes checks the number of arguments; most is negative for no limit.
func takes(what string, least, most int) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) < least || most >= 0 && len(args) > most || slices.Contains(args[:least], "") {
			return fmt.Errorf("%s takes %s", command.Name(), what)
		}
		return nil
	}
}

const sourcesHelp = `SOURCE is one of:
  a path, s3://, gs://, abfss://, hdfs://   a warehouse, one table or one metadata file
  http://, https://                         a REST catalog
  sqlite:, postgresql:, mysql:              a JDBC or SQL catalog
  thrift://HOST:9083, glue:                 a Hive Metastore, AWS Glue
  catalog:NAME                              a catalog from .pyiceberg.yaml or PYICEBERG_CATALOG__…`

const pathHelp = `PATH starts at the top of the tree, with slashes and no wildcards, as in
shop/orders/log.txt. The file README.txt there explains the tree.`

// Command returns the bergfs command, from which the manual is also made.
func Command() *cobra.Command {
	root := &cobra.Command{
		Use:   "bergfs COMMAND",
		Short: "Mount an Apache Iceberg catalog as a read-only directory tree",
		Long: `bergfs mounts an Apache Iceberg catalog as a read-only directory tree. Every
version of every table becomes plain files, for ls, cat, diff, rsync or any
tool that reads files. To see for yourself, run: bergfs demo

The exit status is 0, 1 for a failure, or 2 for a wrong call. Where 1 can mean
that something was found, as in search, a failure is 3.`,
		Version:       release(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(suggestFlag)
	root.SetVersionTemplate("bergfs {{.Version}}\n")
	root.AddCommand(
		demoCommand(), mountCommand(), unmountCommand(), serveCommand(), passwordCommand(),
		lsCommand(), catCommand(), cpCommand(), resolveCommand(), watchCommand(),
		diffCommand(), searchCommand(), verifyCommand(),
	)
	root.InitDefaultHelpCmd()
	help, _, _ := root.Find([]string{"help"})
	help.Args = func(_ *cobra.Command, topic []string) error {
		_, _, err := root.Find(topic)
		return err
	}
	return root
}

func release() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" && info.Main.Version != "(devel)" && info.Main.Version != "" {
		return info.Main.Version
	} else if version == "" {
		return "devel"
	}
	return version
}
