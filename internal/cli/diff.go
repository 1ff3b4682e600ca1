package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"bergfs/internal/compare"
	"bergfs/internal/plaintext"
	"bergfs/internal/render"
	"bergfs/internal/stack"
)

// differ is the flags of bergfs diff.
type differ struct {
	*settings
	key         string
	rightSource string
	// right has only the right source's properties.
	right settings
	// encoder is nil for the text that people read.
	encoder  render.Encoder
	exitCode bool
}

func diffCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "diff SOURCE VIEW VIEW",
		Short: "Show the rows that differ between two versions or two tables",
		Long: `Show the rows that turn the left VIEW into the right. A VIEW is a directory under
a table's rows/, with any steps, as in shop/orders/rows/main/where/price>0. The two
may be of different tables, and with --right-source, of different catalogs.

Columns pair by name, and are widened where their types differ. A column that does
not pair is reported, is left out, and counts as a difference. --by pairs a row's
old and new values, and marks the cells that changed; it fails if a key that changed
is not unique. Colours are used only on a terminal, and not if NO_COLOR is set.

With --exit-code, the exit status is 0 if the views are the same, 1 if they differ,
2 for a wrong call, and 3 for a failure.

` + sourcesHelp,
		Example: `  bergfs diff /data/warehouse shop/orders/rows/@yesterday shop/orders/rows/main --by order_id
  bergfs diff catalog:production shop/orders/rows/main shop/orders/rows/main \
      --right-source catalog:staging --by order_id --format csv --exit-code`,
		Args: takes("a SOURCE and two VIEWs", 3, 3),
	}
	d := new(differ)
	d.addFlags(command)
	d.settings = addSettings(command)
	command.PreRunE = func(*cobra.Command, []string) error { return d.checkFlags(command) }
	command.RunE = d.work(func(command *cobra.Command, args []string) error {
		result, err := d.run(command.Context(), args[0], args[1], args[2])
		switch {
		case !d.exitCode:
			return err
		case err != nil:
			return noAnswer{error: err}
		case result.Differs():
			return errFound
		}
		return nil
	})
	return command
}

func (d *differ) addFlags(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&d.key, "by", "", "find updates by the columns in `KEY`, with commas between them")
	flags.StringVar(&d.rightSource, "right-source", "", "find the right VIEW in this `SOURCE`")
	flags.StringArrayVar(&d.right.pairs, "right-property", nil, "a property of the right source, as `KEY=VALUE`; -p is for the left alone")
	define(command, "format", "FORMAT", "text", "text, or csv or jsonl with the columns of changes.csv", d.setFormat)
	flags.BoolVar(&d.exitCode, "exit-code", false, "exit with 1 if the views differ, and with 3 for a failure")
	formats := cobra.FixedCompletions([]string{"text", "csv", "jsonl"}, cobra.ShellCompDirectiveNoFileComp)
	_ = command.RegisterFlagCompletionFunc("format", formats)
	_ = command.RegisterFlagCompletionFunc("right-property", completeProperty)
}

func (d *differ) setFormat(name string) error {
	switch name {
	case "text":
		d.encoder = nil
	case "csv":
		d.encoder = render.CSV{}
	case "jsonl":
		d.encoder = render.JSONL{}
	default:
		return errors.New("use text, csv or jsonl")
	}
	return nil
}

func (d *differ) checkFlags(command *cobra.Command) error {
	// An unset variable must not compare a table with itself, and find it the same.
	for _, name := range []string{"right-source", "by"} {
		if flag := command.Flag(name); flag.Changed && flag.Value.String() == "" {
			return fmt.Errorf("--%s is empty", name)
		}
	}
	if d.rightSource == "" && len(d.right.pairs) > 0 {
		return errors.New("--right-property needs --right-source")
	}
	if d.right.parseProperties() != nil {
		return errors.New("a --right-property is not KEY=VALUE")
	}
	return d.parseProperties()
}

func (d *differ) run(ctx context.Context, source, leftPath, rightPath string) (*compare.Result, error) {
	trees, err := d.openSides(ctx, source)
	if err != nil {
		return nil, err
	}
	defer trees.close()
	left, err := compare.FindView(ctx, filesOf(trees.left), leftPath)
	if err != nil {
		return nil, err
	}
	right, err := compare.FindView(ctx, filesOf(trees.right), rightPath)
	if err != nil {
		return nil, err
	}
	if trees.left != trees.right {
		left.Name += " in " + d.mask(trees.left.Source)
		right.Name += " in " + d.mask(trees.right.Source)
	}
	diff, err := compare.New(ctx, trees.left.Planner, left, right, d.key)
	if err != nil {
		return nil, err
	}
	return d.write(ctx, diff, trees.left)
}

func (d *differ) write(ctx context.Context, diff *compare.Diff, tree *stack.Stack) (*compare.Result, error) {
	ctx, meter := withProgress(ctx, "rows")
	defer meter.Stop()
	isTerminal := term.IsTerminal(int(os.Stdout.Fd()))
	var output io.Writer = os.Stdout
	if isTerminal {
		output = terminalOutput{meter: meter}
	}
	if d.encoder != nil {
		if isTerminal {
			output = escapedLines{output: output}
		}
		result, err := diff.WriteAs(ctx, output, d.encoder)
		meter.Stop()
		if err == nil {
			printNotes(slices.Concat(result.Unpaired, result.Notes))
		}
		return result, err
	}
	colour := isTerminal && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	result, err := diff.WriteText(ctx, output, compare.TextOptions{Colour: colour, Disk: tree.Disk})
	meter.Stop()
	if err != nil || result.Differs() {
		return result, err
	}
	printNotes(result.Notes)
	if isTerminal {
		fmt.Println("The two views have the same rows.")
	}
	return result, nil
}

func printNotes(notes []string) {
	for _, note := range notes {
		fmt.Fprintln(os.Stderr, "bergfs:", plaintext.Escape(note))
	}
}

// escapedLines keeps cells from driving a terminal. It is given whole lines.
type escapedLines struct{ output io.Writer }

func (e escapedLines) Write(p []byte) (int, error) {
	var escaped bytes.Buffer
	for line := range bytes.Lines(p) {
		text, hasEnd := bytes.CutSuffix(line, []byte("\n"))
		escaped.WriteString(plaintext.Escape(string(text)))
		if hasEnd {
			escaped.WriteByte('\n')
		}
	}
	if _, err := escaped.WriteTo(e.output); err != nil {
		return 0, err
	}
	return len(p), nil
}
