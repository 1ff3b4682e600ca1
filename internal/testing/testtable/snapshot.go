package testtable

import (
	"slices"
	"strconv"
	"time"
)

// Snapshot is the model of one version of a table. A nil one is the empty table, to its methods.
type Snapshot struct {
	ID, Sequence int64
	// Parent may have expired.
	Parent  *Snapshot
	Time    time.Time
	Schema  *Schema
	Summary map[string]string
	// Data and Deletes are the live manifest entries. Deletion vectors may share a path.
	Data, Deletes []*File
	Manifests     []*Manifest
	// ListPath is the manifest list on disk.
	ListPath string
	// Published numbers the metadata file that first had the snapshot. The snapshots of
	// one transaction share it.
	Published int

	listLocation          string
	firstRowID, addedRows int64
	// deleted marks the rows of a data file that are gone. Snapshots share its slices.
	deleted map[*File][]bool
}

// File is a data file, a delete file or a deletion vector.
type File struct {
	// Path is where the file is, and Location where the manifest says it is.
	Path, Location string
	Size, Records  int64
	// Partition has a value for each of Spec's fields.
	Partition []any
	Spec      []Partition
	AddedBy   *Snapshot

	spec *spec
	rows []record
	// target is the only data file that a delete file or vector applies to.
	target *File
	// fields are the rest of the entry's data_file.
	fields object
}

// Name is the snapshot's name in a mount: its id, or "empty".
func (s *Snapshot) Name() string {
	if s == nil {
		return "empty"
	}
	return strconv.FormatInt(s.ID, 10)
}

// Rows returns the live rows, in the snapshot's own schema.
func (s *Snapshot) Rows() []Row {
	if s == nil {
		return nil
	}
	return s.RowsAs(s.Schema)
}

// RowsAs returns the live rows, in any of the table's schemas.
func (s *Snapshot) RowsAs(schema *Schema) (rows []Row) {
	if s == nil {
		return nil
	}
	for _, file := range s.Data {
		rows = append(rows, s.RowsOf(file, schema)...)
	}
	return rows
}

// RowsOf returns the live rows of one data file.
func (s *Snapshot) RowsOf(file *File, schema *Schema) (rows []Row) {
	for _, position := range s.live(file) {
		rows = append(rows, load(schema.Columns, file.rows[position]))
	}
	return rows
}

// IsLive reports whether a snapshot has a data file, and has not deleted its row at a position.
func (s *Snapshot) IsLive(file *File, position int) bool {
	return slices.Contains(s.Data, file) && slices.Contains(s.live(file), position)
}

// Stored returns the rows of a data file or an equality delete file by position, deleted
// or not, in any of the table's schemas. Other files have none.
func (f *File) Stored(schema *Schema) (rows []Row) {
	for _, row := range f.rows {
		rows = append(rows, load(schema.Columns, row))
	}
	return rows
}

// IsEquality reports whether the file holds equality deletes.
func (f *File) IsEquality() bool { return f.fields["content"] == equalityContent }

func (s *Snapshot) live(file *File) (positions []int) {
	deleted := s.deleted[file]
	for position := range file.rows {
		if deleted == nil || !deleted[position] {
			positions = append(positions, position)
		}
	}
	return positions
}

// strike deletes the live rows of a file that match, and returns their positions.
func (s *Snapshot) strike(file *File, matches func(record) bool) []int {
	positions := slices.DeleteFunc(s.live(file), func(position int) bool { return !matches(file.rows[position]) })
	if len(positions) > 0 {
		deleted := make([]bool, len(file.rows))
		copy(deleted, s.deleted[file])
		for _, position := range positions {
			deleted[position] = true
		}
		s.deleted[file] = deleted
	}
	return positions
}

func (s *Snapshot) paths() []string {
	paths := []string{s.ListPath}
	for _, manifest := range s.Manifests {
		paths = append(paths, manifest.Path)
	}
	for _, file := range slices.Concat(s.Data, s.Deletes) {
		paths = append(paths, file.Path)
	}
	return paths
}

func (s *Snapshot) json(version int) object {
	snapshot := object{
		"snapshot-id": s.ID, "timestamp-ms": s.Time.UnixMilli(), "summary": s.Summary,
		"manifest-list": s.listLocation, "schema-id": s.Schema.ID,
	}
	if s.Parent != nil {
		snapshot["parent-snapshot-id"] = s.Parent.ID
	}
	if version >= 2 {
		snapshot["sequence-number"] = s.Sequence
	}
	if version >= 3 {
		snapshot["first-row-id"], snapshot["added-rows"] = s.firstRowID, s.addedRows
	}
	return snapshot
}
