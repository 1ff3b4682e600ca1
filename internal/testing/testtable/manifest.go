package testtable

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/stretchr/testify/require"

	"bergfs/internal/testing/avrotest"
)

// Manifest is a manifest file. Snapshots share those that a commit leaves alone.
type Manifest struct {
	Path string
	// Live are the files that it adds or keeps.
	Live []*File

	listed object
}

// The spec's values of manifest_entry.status.
const existingStatus, addedStatus, deletedStatus = 0, 1, 2

// writeManifests writes the manifests that a commit adds or changes, and its list.
func (t *Table) writeManifests(s *Snapshot, added, removed []*File, merge bool) {
	s.firstRowID = t.nextRowID
	t.addManifests(s, added, removed)
	if s.Parent != nil {
		var merged []*File
		for _, manifest := range s.Parent.Manifests {
			switch {
			case merge:
				merged = append(merged, manifest.Live...)
			case len(without(manifest.Live, removed)) < len(manifest.Live):
				t.addManifests(s, manifest.Live, removed)
			case len(manifest.Live) > 0:
				s.Manifests = append(s.Manifests, manifest)
			}
		}
		t.addManifests(s, merged, removed)
	}
	s.addedRows = t.nextRowID - s.firstRowID

	records := make([]object, len(s.Manifests))
	for i, manifest := range s.Manifests {
		records[i] = maps.Clone(manifest.listed)
		if t.EditManifest != nil {
			t.EditManifest(records[i])
		}
	}
	header := map[string]string{"snapshot-id": s.Name(), "format-version": strconv.Itoa(t.Version)}
	data, err := avrotest.Write(mustJSON(listSchema(t.Version)), header, records, t.Avro)
	require.NoError(t.t, err)
	s.ListPath, s.listLocation = t.write(fmt.Sprintf("metadata/snap-%d.avro", s.ID), data)
}

// addManifests writes files to manifests, each of one spec and of data or deletes.
func (t *Table) addManifests(s *Snapshot, files, removed []*File) {
	for _, files := range groupBy(files, func(f *File) [2]any { return [2]any{f.spec, f.isData()} }) {
		for files := range slices.Chunk(files, cmp.Or(t.ManifestEntries, len(files))) {
			s.Manifests = append(s.Manifests, t.writeManifest(s, files, removed))
		}
	}
}

func (t *Table) writeManifest(s *Snapshot, files, removed []*File) *Manifest {
	spec, isData := files[0].spec, files[0].isData()
	manifest := &Manifest{Live: without(files, removed)}
	var entries []object
	var fileCounts, rowCounts [3]int64
	firstRowID, oldest := t.nextRowID, s.Sequence
	for _, file := range files {
		status := existingStatus
		if slices.Contains(removed, file) {
			status = deletedStatus
		} else if oldest = min(oldest, file.AddedBy.Sequence); file.AddedBy == s {
			status = addedStatus
		}
		fileCounts[status]++
		rowCounts[status] += file.Records
		entries = append(entries, t.entry(s, file, status))
	}
	header := map[string]string{
		"schema": string(mustJSON(s.Schema.json())), "schema-id": strconv.Itoa(s.Schema.ID),
		"partition-spec": string(mustJSON(spec.json())), "partition-spec-id": strconv.Itoa(spec.id),
		"format-version": strconv.Itoa(t.Version), "content": map[bool]string{true: "data", false: "deletes"}[isData],
	}
	data, err := avrotest.Write(mustJSON(entrySchema(t.Version, spec)), header, entries, t.Avro)
	require.NoError(t.t, err)
	manifest.listed = object{
		"manifest_length": len(data), "partition_spec_id": spec.id, "content": 1, "partitions": summaries(spec, files),
		"sequence_number": s.Sequence, "min_sequence_number": oldest, "added_snapshot_id": s.ID,
	}
	if isData {
		manifest.listed["content"], manifest.listed["first_row_id"] = 0, firstRowID
	}
	for status, name := range []string{"existing", "added", "deleted"} {
		manifest.listed[name+"_files_count"], manifest.listed[name+"_rows_count"] = fileCounts[status], rowCounts[status]
	}
	manifest.Path, manifest.listed["manifest_path"] = t.write(t.fresh("metadata/%05d-m.avro"), data)
	return manifest
}

// entry leaves an added file's sequence numbers and first row id to be inherited.
func (t *Table) entry(s *Snapshot, file *File, status int) object {
	partition, dataFile := object{}, maps.Clone(file.fields)
	for i, field := range file.spec.fields {
		partition[avroName(field)] = avroValue(field.result(), file.Partition[i])
	}
	maps.Copy(dataFile, object{
		"file_path": file.Location, "partition": partition, "record_count": file.Records,
		"file_size_in_bytes": file.Size, "block_size_in_bytes": 64 << 20,
	})
	entry := object{"status": status, "snapshot_id": s.ID, "data_file": dataFile}
	if status == existingStatus {
		entry["snapshot_id"] = file.AddedBy.ID
	}
	if status != addedStatus {
		entry["sequence_number"], entry["file_sequence_number"] = file.AddedBy.Sequence, file.AddedBy.Sequence
	} else if file.isData() {
		file.fields["first_row_id"] = t.nextRowID
		t.nextRowID += file.Records
	}
	if t.EditEntry != nil {
		t.EditEntry(entry, dataFile)
	}
	return entry
}
