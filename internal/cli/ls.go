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
	"bergfs/internal/vfs"
	"bergfs/nodes"
)

type lister struct {
	long, all, recursive bool
	settings             *settings
	files                *vfs.FS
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
	command.Flags().BoolVarP(&l.long, "long", "l", false, "show types, sizes, times and link targets; this reads rows to size their files")
	command.Flags().BoolVarP(&l.all, "all", "a", false, "show names that start with a dot")
	command.Flags().BoolVarP(&l.recursive, "recursive", "R", false, "list subdirectories too, as paths")
	s := addSettings(command)
	s.addFeeds(command)
	command.RunE = s.work(func(command *cobra.Command, args []string) error {
		ctx, target := command.Context(), strings.Join(args[1:], "")
		tree, err := s.open(ctx, args[0], "")
		if err != nil {
			return err
		}
		defer tree.Close()
		l.settings = s
		l.files = filesOf(tree)
		item, err := l.files.Walk(ctx, target, !l.long)
		if err != nil {
			return fmt.Errorf("%s: %w", target, err)
		}
		output := bufio.NewWriter(command.OutOrStdout())
		l.output = output
		if item.Type() == nodes.TypeDir {
			l.list(ctx, item, target, "")
		} else {
			l.check(target, l.show(ctx, item, target))
		}
		if err := output.Flush(); err != nil || !l.failed {
			return err
		}
		return errReported
	})
	return command
}

// check reports an error and lets the listing go on, as ls does.
func (l *lister) check(path string, err error) {
	if err != nil {
		l.failed = true
		l.settings.report(fmt.Errorf("%s: %w", path, err))
	}
}

// list shows the directory at prefix below the PATH that was asked for.
func (l *lister) list(ctx context.Context, dir *vfs.Item, target, prefix string) {
	listing, _, err := l.files.List(ctx, dir)
	l.check(path.Join(".", target, prefix), err)
	for i := range listing.Len {
		entry := listing.At(i)
		if entry.Err != nil {
			l.check(path.Join(".", target, prefix), entry.Err)
			return
		}
		if !l.all && strings.HasPrefix(entry.Name, ".") {
			continue
		}
		name := prefix + entry.Name
		descend := l.recursive && entry.Type == nodes.TypeDir
		var item *vfs.Item
		if l.long || descend {
			item, err = l.files.Find(ctx, dir, entry.Name)
			if err != nil {
				l.check(path.Join(target, name), err)
				continue
			}
		}
		l.check(path.Join(target, name), l.show(ctx, item, name))
		if descend {
			l.list(ctx, item, target, name+"/")
		}
	}
}

// show needs the item only for a long listing.
func (l *lister) show(ctx context.Context, item *vfs.Item, name string) error {
	name = plaintext.Escape(name)
	if !l.long {
		fmt.Fprintln(l.output, name)
		return nil
	}
	item, err := l.files.Stat(ctx, item)
	if err != nil {
		return err
	}
	attributes := item.Attributes()
	kind := "d"
	size := "-"
	switch attributes.Type {
	case nodes.TypeLink:
		var target string
		target, err = l.files.ReadLink(item)
		kind = "l"
		name += " -> " + target
	case nodes.TypeFile:
		kind = "-"
		size = fmt.Sprint(attributes.Size)
		err = item.Failure()
		if err != nil {
			size = "?"
		}
	}
	fmt.Fprintf(l.output, "%s %12s %s %s\n", kind, size, attributes.ModTime.UTC().Format(time.RFC3339), name)
	return err
}
