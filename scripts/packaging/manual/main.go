// Command manual writes bergfs's man pages and shell completions into a directory.
package main

import (
	"errors"
	"log"
	"os"
	"path/filepath"
	"regexp"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"

	"bergfs/internal/cli"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: manual DIR VERSION")
	}
	man, completions := filepath.Join(os.Args[1], "man"), filepath.Join(os.Args[1], "completions")
	root := cli.Command()
	root.DisableAutoGenTag = true
	keepTables(root)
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

// keepTables fences indented lines, as help is read as Markdown, which would join them.
func keepTables(command *cobra.Command) {
	command.Long = indented.ReplaceAllString(command.Long, "\n```\n$0\n```\n")
	for _, child := range command.Commands() {
		keepTables(child)
	}
}
