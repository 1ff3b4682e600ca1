// Command bergfs mounts an Apache Iceberg catalog as a read-only directory tree.
package main

import (
	"os"

	"bergfs/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args)) }
