// Package demo holds the example warehouse: a shop whose orders were loaded daily
// in March 2026, spoiled by a bad update, repaired and compacted.
package demo

import (
	"embed"
	"io/fs"
	"os"
)

//go:embed warehouse
var files embed.FS

// Feeds is a feeds file for the warehouse.
//
//go:embed warehouse/feeds.yaml
var Feeds string

// FeedsName is the name of that file in the directory that Extract writes.
const FeedsName = "feeds.yaml"

// Extract writes the warehouse to a directory.
func Extract(dir string) error {
	warehouse, err := fs.Sub(files, "warehouse")
	if err != nil {
		return err
	}
	return os.CopyFS(dir, warehouse)
}

// Tour is commands to run at the top of the mount, each with what it shows.
var Tour = []struct{ Command, Shows string }{
	{"cat shop/orders/log.txt", "the table's history"},
	{"cat shop/orders/rows/current/preview.txt", "its rows now"},
	{"wc -l shop/orders/rows/@2026-03-05/all.csv", "as CSV, as of 5 March"},
	{"ls shop/orders/at/2026-03-05/data/", "the files behind that"},
	{"cat shop/orders/refs/main/snapshot.json", "the latest commit"},
	{`cat "shop/orders/rows/main/where/product='grinder'/preview.txt"`, "only some rows"},
	{"grep ',0.00,' shop/orders/diff/empty..main/changelog.csv", "who zeroed the prices?"},
	{"cat shop/orders/diff/@2026-03-06..@2026-03-07/by/order_id/changes.csv", "before and after"},
}
