package cli

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"path"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"bergfs/internal/plaintext"
	"bergfs/nodes"
)

type lister struct {
	long, all, recursive bool
	output               io.Writer
	failed               bool
}

func lsCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "ls SOURCE [PATH]",
		Short: "List a directory of the tree, without mounting",
		Long:  "List a directory of the tree that mounting SOURCE would show. It needs no FUSE.\n\n" + pathHelp + "\n\n" + sourcesHelp,
		Example: `  bergfs ls /data/warehouse shop/orders/refs -l
  bergfs ls /data/warehouse shop/orders/at/2026-03-05/data -R`,
		Args: takes("a SOURCE and at most one PATH", 1, 2),
	}
	l := new(lister)
	command.Flags().BoolVarP(&l.long, "long", "l", false, "show types, sizes, times and link targets; this renders files to size them")
	command.Flags().BoolVarP(&l.all, "all", "a", false, "show names that start with a dot")
	command.Flags().BoolVarP(&l.recursive, "recursive", "R", false, "list subdirectories too, as paths")
	s := addSettings(command)
	command.RunE = work(func(command *cobra.Command, args []string) error {
		ctx, target := command.Context(), strings.Join(args[1:], "")
		tree, err := s.open(ctx, args[0], "")
		if err != nil {
			return err
		}
		defer tree.Close()
		node, err := nodes.Walk(ctx, tree.Root(), target, !l.long)
		if err != nil {
			return fmt.Errorf("%s: %w", target, err)
		}
		output := bufio.NewWriter(command.OutOrStdout())
		l.output = output
		if dir, ok := node.(nodes.Dir); ok {
			l.list(ctx, dir, target, "")
		} else {
			l.check(target, l.show(ctx, node, target))
		}
		if err := output.Flush(); err != nil || !l.failed {
			return err
		}
		return errReported
	})
	return command
}

// check reports an error and lets the listing go on, as ls does.
func (l *lister) check(path string, err error) bool {
	if err != nil {
		l.failed = true
		report(fmt.Errorf("%s: %w", path, err))
	}
	return err == nil
}

// list shows the directory at prefix below the PATH that was asked for.
func (l *lister) list(ctx context.Context, dir nodes.Dir, target, prefix string) {
	listing, err := dir.List(ctx)
	if !l.check(path.Join(".", target, prefix), err) {
		return
	}
	for i := range listing.Len {
		entry := listing.At(i)
		if !l.all && strings.HasPrefix(entry.Name, ".") {
			continue
		}
		name, descend := prefix+entry.Name, l.recursive && entry.Type == nodes.TypeDir
		var node nodes.Node
		if l.long || descend {
			if node, err = dir.Lookup(ctx, entry.Name); !l.check(path.Join(target, name), err) {
				continue
			}
		}
		l.check(path.Join(target, name), l.show(ctx, node, name))
		if child, ok := node.(nodes.Dir); ok && descend {
			l.list(ctx, child, target, name+"/")
		}
	}
}

// show needs the node only for a long listing.
func (l *lister) show(ctx context.Context, node nodes.Node, name string) (err error) {
	name = plaintext.Escape(name)
	if !l.long {
		fmt.Fprintln(l.output, name)
		return nil
	}
	kind, size, modTime := "d", "-", node.Info().ModTime
	switch node := node.(type) {
	case *nodes.Link:
		kind, name, err = "l", name+" -> "+node.Target, node.Err
	case nodes.File:
		var stat nodes.Stat
		kind, size = "-", "?"
		if stat, err = node.Stat(ctx); err == nil {
			size, modTime = fmt.Sprint(stat.Size), stat.ModTime
		}
	}
	fmt.Fprintf(l.output, "%s %12s %s %s\n", kind, size, modTime.UTC().Format(time.RFC3339), name)
	return err
}
