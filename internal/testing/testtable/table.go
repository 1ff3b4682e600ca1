// Package testtable writes Iceberg tables for tests, and keeps a model of what each
// snapshot holds. It follows the spec and shares no code with the readers under test.
// The model follows what each operation means, and knows nothing of sequence numbers.
//
// One goroutine writes a Table. A Snapshot never changes, and any may read it.
package testtable

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"bergfs/internal/testing/avrotest"
)

type object = map[string]any

// Epoch is when every table is created. A commit is a minute after the last, by default.
var Epoch = time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC)

// Options describe a new table.
type Options struct {
	// Version is the format version: 1, 2 (the default) or 3.
	Version int
	// Location is what the metadata records. It defaults to the directory.
	Location string
	// Hadoop names metadata files v1.metadata.json and keeps a version-hint.text.
	// Otherwise they are named 00000-<uuid>.metadata.json.
	Hadoop bool
	// Columns default to "id long" and "name string".
	Columns    []Column
	Partition  []Partition
	Properties map[string]string
	// UUID defaults to one made from the directory.
	UUID string
	// Seed decides the snapshot ids.
	Seed uint64
	Hooks
}

// Hooks write odd files. They may be changed between commits.
type Hooks struct {
	// Avro is the layout of manifests and manifest lists.
	Avro avrotest.Layout
	// ManifestEntries is the most entries in a manifest. Zero means no limit.
	ManifestEntries int
	// MetadataLogEntries is the most entries in the metadata log. Zero means no limit.
	MetadataLogEntries int
	// EditEntry edits a manifest entry, and its data_file, by the spec's field names.
	EditEntry func(entry, dataFile map[string]any)
	// EditManifest edits a record of a manifest list.
	EditManifest func(manifest map[string]any)
	// EditMetadata edits a metadata file's JSON.
	EditMetadata func(metadata map[string]any)
}

// Ref is a branch or a tag.
type Ref struct {
	Snapshot *Snapshot
	Tag      bool
}

// Moment is an entry of the snapshot log.
type Moment struct {
	Time     time.Time
	Snapshot *Snapshot
}

// Table is a table in a local directory. Its exported state is for reading, but for Hooks.
type Table struct {
	Options
	Dir string
	// MetadataPath and MetadataLocation are where the current metadata file is, and is said to be.
	MetadataPath, MetadataLocation string
	// Snapshots are those not expired, oldest first.
	Snapshots []*Snapshot
	Refs      map[string]Ref
	Log       []Moment

	t            testing.TB
	random       *rand.Rand
	now          time.Time
	schemas      []*Schema
	specs        []*spec
	spec         *spec
	partitionIDs map[string]int
	metadataLog  []object
	held         bool

	lastColumnID, lastFile  int
	lastSequence, nextRowID int64
}

// New creates an empty table.
func New(t testing.TB, dir string, options Options) *Table {
	t.Helper()
	dir, err := filepath.Abs(dir)
	require.NoError(t, err)
	sum := sha256.Sum256([]byte(dir))
	options.UUID = cmp.Or(options.UUID, Column{Type: "uuid"}.Spell(string(sum[:16])).(string))
	options.Version, options.Location = cmp.Or(options.Version, 2), cmp.Or(options.Location, dir)
	if options.Columns == nil {
		options.Columns = Columns("id long", "name string")
	}
	table := &Table{
		Options: options, Dir: dir, Refs: map[string]Ref{}, t: t, now: Epoch,
		random: rand.New(rand.NewPCG(options.Seed, 0)), partitionIDs: map[string]int{}, metadataLog: []object{},
	}
	table.schemas = []*Schema{{Columns: table.number(options.Columns)}}
	table.Repartition(options.Partition...)
	return table
}

// Current returns the head of main, or nil.
func (t *Table) Current() *Snapshot { return t.Refs["main"].Snapshot }

// Tag commits a tag.
func (t *Table) Tag(name string, s *Snapshot) { t.setRef(name, Ref{s, true}) }

// Branch commits a new branch, or moves one.
func (t *Table) Branch(name string, s *Snapshot) { t.setRef(name, Ref{s, false}) }

// Rollback makes any snapshot the current one, a minute after the last commit.
func (t *Table) Rollback(s *Snapshot) {
	t.now = t.now.Add(time.Minute)
	t.Branch("main", s)
}

// DropRef commits the removal of a branch or a tag.
func (t *Table) DropRef(name string) {
	delete(t.Refs, name)
	t.Publish()
}

func (t *Table) setRef(name string, ref Ref) {
	if name == "main" && ref.Snapshot != t.Current() {
		t.Log = append(t.Log, Moment{t.now, ref.Snapshot})
	}
	t.Refs[name] = ref
	t.Publish()
}

// Expire commits the removal of snapshots and of the refs to them, and then deletes
// the files that no other snapshot needs. As the spec says, the snapshot log loses
// every entry up to the last one that has expired.
func (t *Table) Expire(snapshots ...*Snapshot) {
	expired := func(s *Snapshot) bool { return slices.Contains(snapshots, s) }
	t.Snapshots = slices.DeleteFunc(slices.Clone(t.Snapshots), expired)
	maps.DeleteFunc(t.Refs, func(_ string, ref Ref) bool { return expired(ref.Snapshot) })
	for slices.ContainsFunc(t.Log, func(m Moment) bool { return expired(m.Snapshot) }) {
		t.Log = t.Log[1:]
	}
	t.Publish()
	unused := map[string]bool{}
	for _, s := range slices.Concat(snapshots, t.Snapshots) {
		for _, path := range s.paths() {
			unused[path] = expired(s)
		}
	}
	for path, remove := range unused {
		if remove {
			require.NoError(t.t, os.Remove(path))
		}
	}
}

// Transaction writes one metadata file for many commits, so that no reader sees the states
// between them. It is also much quicker.
func (t *Table) Transaction(commits func()) {
	t.held = true
	commits()
	t.held = false
	t.Publish()
}

// Publish writes the next metadata file, atomically. Every commit calls it.
func (t *Table) Publish() {
	if t.held {
		return
	}
	metadata, number := t.metadata(), len(t.metadataLog)
	if t.EditMetadata != nil {
		t.EditMetadata(metadata)
	}
	name := fmt.Sprintf("metadata/%05d-%s.metadata.json", number, t.UUID)
	if t.Hadoop {
		name = fmt.Sprintf("metadata/v%d.metadata.json", number+1)
	}
	t.MetadataPath, t.MetadataLocation = t.write(name, mustJSON(metadata))
	t.metadataLog = append(t.metadataLog, object{"timestamp-ms": t.now.UnixMilli(), "metadata-file": t.MetadataLocation})
	if t.Hadoop {
		t.write("metadata/version-hint.text", []byte(strconv.Itoa(number+1)))
	}
}

// write puts a file in place atomically.
func (t *Table) write(name string, data []byte) (path, location string) {
	path = filepath.Join(t.Dir, name)
	draft := filepath.Join(filepath.Dir(path), ".draft")
	require.NoError(t.t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t.t, os.WriteFile(draft, data, 0o644))
	require.NoError(t.t, os.Rename(draft, path))
	return path, t.Location + "/" + name
}

// fresh returns a file name that the table has not used.
func (t *Table) fresh(format string) string {
	t.lastFile++
	return fmt.Sprintf(format, t.lastFile)
}

func (t *Table) keptMetadataLog() []object {
	if t.MetadataLogEntries == 0 {
		return t.metadataLog
	}
	return t.metadataLog[max(len(t.metadataLog)-t.MetadataLogEntries, 0):]
}

func (t *Table) metadata() object {
	schemas, specs, snapshots, log, refs, properties := []object{}, []object{}, []object{}, []object{}, object{}, map[string]string{}
	for _, schema := range t.schemas {
		schemas = append(schemas, schema.json())
	}
	for _, spec := range t.specs {
		specs = append(specs, object{"spec-id": spec.id, "fields": spec.json()})
	}
	for _, s := range t.Snapshots {
		snapshots = append(snapshots, s.json(t.Version))
	}
	for _, moment := range t.Log {
		log = append(log, object{"timestamp-ms": moment.Time.UnixMilli(), "snapshot-id": moment.Snapshot.ID})
	}
	for name, ref := range t.Refs {
		refs[name] = object{"snapshot-id": ref.Snapshot.ID, "type": map[bool]string{false: "branch", true: "tag"}[ref.Tag]}
	}
	maps.Copy(properties, t.Properties)
	metadata := object{
		"format-version": t.Version, "table-uuid": t.UUID, "location": t.Location, "properties": properties,
		"last-updated-ms": t.now.UnixMilli(), "last-column-id": t.lastColumnID,
		"schemas": schemas, "current-schema-id": t.Schema().ID,
		"partition-specs": specs, "default-spec-id": t.spec.id, "last-partition-id": firstPartitionID + len(t.partitionIDs) - 1,
		"sort-orders": []object{{"order-id": 0, "fields": []object{}}}, "default-sort-order-id": 0,
		"snapshots": snapshots, "snapshot-log": log, "refs": refs, "metadata-log": t.keptMetadataLog(),
	}
	if current := t.Current(); current != nil {
		metadata["current-snapshot-id"] = current.ID
	} else if t.Version < 3 {
		metadata["current-snapshot-id"] = -1
	}
	if t.Version == 1 {
		metadata["schema"], metadata["partition-spec"] = t.Schema().json(), t.spec.json()
	} else {
		metadata["last-sequence-number"] = t.lastSequence
	}
	if t.Version >= 3 {
		metadata["next-row-id"] = t.nextRowID
	}
	return metadata
}
