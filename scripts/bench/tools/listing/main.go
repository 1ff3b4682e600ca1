// Command listing writes the metadata of a table of very many data files, and prints
// their paths. The data files themselves are not written.
package main

import (
	"bytes"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"

	"github.com/apache/iceberg-go"
	"golang.org/x/sync/errgroup"
)

const (
	formatVersion    = 2
	filesPerManifest = 1000
	snapshotID       = 4358109269873137077
	committedAtMs    = 1772442000000
)

// table has one manifest for each day.
type table struct {
	dir, location string
	schema        *iceberg.Schema
	spec          iceberg.PartitionSpec
}

func main() {
	t := table{schema: eventSchema(), spec: byDayAndRegion()}
	flag.StringVar(&t.dir, "dir", "", "the directory to write into")
	flag.StringVar(&t.location, "location", "", "the table's recorded location")
	days := flag.Int("manifests", 200, "how many manifests, of 1,000 files each")
	flat := flag.Bool("flat", false, "leave the table unpartitioned")
	flag.Parse()
	if *flat {
		t.spec = iceberg.NewPartitionSpec()
	}
	debug.SetGCPercent(1000) // much is allocated and little is kept
	if err := t.write(*days); err != nil {
		log.Fatal(err)
	}
}

func (t table) write(days int) error {
	manifests := make([]iceberg.ManifestFile, days)
	var group errgroup.Group
	group.SetLimit(runtime.NumCPU())
	for day := range days {
		group.Go(func() (err error) {
			manifests[day], err = t.writeManifest(day)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	var list bytes.Buffer
	sequence := int64(1)
	if err := iceberg.WriteManifestList(formatVersion, &list, snapshotID, nil, &sequence, 0, manifests); err != nil {
		return err
	}
	name := fmt.Sprintf("snap-%d.avro", snapshotID)
	if err := t.save(name, list.Bytes()); err != nil {
		return err
	}
	return t.writeMetadata(t.locate(name), days*filesPerManifest)
}

func (t table) writeManifest(day int) (iceberg.ManifestFile, error) {
	random := rand.New(rand.NewPCG(snapshotID, uint64(day)))
	var paths strings.Builder
	var rows int64
	files := make([]dataFile, filesPerManifest)
	for task := range files {
		files[task] = t.inventFile(random, day, task)
		rows += files[task].Records
		fmt.Fprintln(&paths, files[task].Path)
	}
	fmt.Print(paths.String()) // one write, so that workers do not mix their lines

	content, err := t.encodeManifest(files)
	if err != nil {
		return nil, err
	}
	name := newUUID(random) + "-m0.avro"
	manifest := iceberg.NewManifestFile(formatVersion, t.locate(name), int64(len(content)), 0, snapshotID).
		AddedFiles(filesPerManifest).AddedRows(rows).Partitions(t.summaries(day)).Build()
	return manifest, t.save(name, content)
}

func (t table) writeMetadata(manifestList string, files int) error {
	return t.save("v1.metadata.json", mustJSON(object{
		"format-version": formatVersion, "table-uuid": "5f0c1d6e-3b7a-4c58-9e21-7d4a8b90c3f2", "location": t.location,
		"last-sequence-number": 1, "last-updated-ms": committedAtMs, "last-column-id": len(columns),
		"schemas": []any{t.schema}, "current-schema-id": 0,
		"partition-specs": []any{t.spec}, "default-spec-id": 0, "last-partition-id": t.spec.LastAssignedFieldID(),
		"sort-orders": []object{{"order-id": 0, "fields": []any{}}}, "default-sort-order-id": 0,
		"current-snapshot-id": snapshotID,
		"refs":                object{"main": object{"snapshot-id": snapshotID, "type": "branch"}},
		"snapshot-log":        []object{{"snapshot-id": snapshotID, "timestamp-ms": committedAtMs}},
		"snapshots": []object{{
			"snapshot-id": snapshotID, "sequence-number": 1, "timestamp-ms": committedAtMs, "schema-id": 0,
			"manifest-list": manifestList,
			"summary":       object{"operation": "append", "total-data-files": strconv.Itoa(files), "total-delete-files": "0"},
		}},
	}))
}

func (t table) locate(name string) string { return t.location + "/metadata/" + name }

func (t table) save(name string, content []byte) error {
	dir := filepath.Join(t.dir, "metadata")
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, name), content, 0o644)
}
