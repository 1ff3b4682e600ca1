// Command manual writes bergfs's man pages and shell completions into a directory.
package main

import (
	"cmp"
	"errors"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
	"github.com/spf13/pflag"

	"bergfs/internal/cli"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: manual DIR VERSION")
	}
	man, completions := filepath.Join(os.Args[1], "man"), filepath.Join(os.Args[1], "completions")
	root := cli.Command()
	root.DisableAutoGenTag = true
	prepare(root)
	err := errors.Join(
		os.MkdirAll(man, 0o755),
		os.MkdirAll(completions, 0o755),
		doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "bergfs " + os.Args[2], Manual: "bergfs manual"}, man),
		root.GenBashCompletionFileV2(filepath.Join(completions, "bergfs.bash"), true),
		root.GenZshCompletionFile(filepath.Join(completions, "_bergfs")),
		root.GenFishCompletionFile(filepath.Join(completions, "bergfs.fish"), true),
	)
	if err != nil {
		log.Fatal(err)
	}
}

var indented = regexp.MustCompile(`(?m)(^  .*\n?)+`)

// prepare rewrites help for cobra's generator. That reads it as Markdown, which would
// join indented lines, and lists flags without the names of their values.
func prepare(command *cobra.Command) {
	text := indented.ReplaceAllString(cmp.Or(command.Long, command.Short), "\n```\n$0\n```\n") + "\n\n# OPTIONS\n"
	command.InitDefaultHelpFlag()
	command.InitDefaultVersionFlag()
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		value, usage := pflag.UnquoteUsage(flag)
		term := "**--" + flag.Name + "**"
		if flag.Shorthand != "" {
			term = "**-" + flag.Shorthand + "**, " + term
		}
		if value != "" {
			term += " *" + value + "*"
		}
		if !slices.Contains([]string{"", "false", "[]"}, flag.DefValue) {
			usage += " (default " + flag.DefValue + ")"
		}
		text += "\n" + term + "\n: " + usage + "\n"
		flag.Hidden = true
	})
	command.Long, command.Use = text, command.Use+" [flags]"
	for _, child := range command.Commands() {
		prepare(child)
	}
}
