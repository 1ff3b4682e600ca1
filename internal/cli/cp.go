package cli

import "github.com/spf13/cobra"

func copyCommands() []*cobra.Command { return nil }
