// Command plan is the iceberg-go peer. It writes the path of each of a table's data
// files to OUTPUT, then prints the seconds that took and its own /proc status.
//
// Usage: plan METADATA OUTPUT
package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: plan METADATA OUTPUT")
	}
	start := time.Now()
	if err := plan(context.Background(), os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
	took := time.Since(start)
	status, err := os.ReadFile("/proc/self/status")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%f\n%s", took.Seconds(), status)
}

func plan(ctx context.Context, metadata, output string) error {
	loaded, err := table.NewFromLocation(ctx, table.Identifier{"bench"}, metadata, io.LoadFSFunc(nil, metadata), nil)
	if err != nil {
		return err
	}
	tasks, err := loaded.Scan().PlanFiles(ctx)
	if err != nil {
		return err
	}
	file, err := os.Create(output)
	if err != nil {
		return err
	}
	lines := bufio.NewWriter(file)
	for _, task := range tasks {
		fmt.Fprintln(lines, task.File.FilePath())
	}
	return errors.Join(lines.Flush(), file.Close())
}
