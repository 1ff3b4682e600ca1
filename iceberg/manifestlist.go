package iceberg

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"

	"bergfs/internal/avro"
)

// Absent stands for a count or a number that the writer left out.
const Absent = -1

// ManifestFile is a manifest list's entry for one manifest.
type ManifestFile struct {
	Path string
	// Length may be wrong, and is 0 when there is no manifest list.
	Length int64
	// SpecID is Absent when there is no manifest list.
	SpecID                int
	HoldsDeletes          bool
	Sequence, MinSequence int64
	AddedSnapshotID       int64
	// Counts by Status may be Absent, and some writers get them wrong.
	Files, Rows [statusCount]int64
	FirstRowID  int64
	Partitions  []FieldSummary
	Encrypted   bool

	summary FieldSummary // the one being read
}

// FieldSummary describes one partition field's values in a manifest.
type FieldSummary struct {
	ContainsNull, ContainsNaN *bool
	// Lower and Upper are nil when absent.
	Lower, Upper []byte
}

func newManifestFile(snapshot *Snapshot) ManifestFile {
	absent := [statusCount]int64{Absent, Absent, Absent}
	return ManifestFile{SpecID: Absent, AddedSnapshotID: snapshot.ID, Files: absent, Rows: absent, FirstRowID: Absent}
}

func fileCount(id int, status Status) binding[ManifestFile] {
	set := func(m *ManifestFile, n int64) { m.Files[status] = n }
	return optional(id, number(set), status.String()+"_files_count", status.String()+"_data_files_count")
}

func rowCount(id int, status Status) binding[ManifestFile] {
	return optional(id, number(func(m *ManifestFile, n int64) { m.Rows[status] = n }), status.String()+"_rows_count")
}

var manifestFileRecord = record(
	required(500, blob(func(m *ManifestFile, path []byte) { m.Path = string(path) }), "manifest_path"),
	optional(501, number(func(m *ManifestFile, n int64) { m.Length = n }), "manifest_length"),
	required(502, number(func(m *ManifestFile, n int64) { m.SpecID = int(n) }), "partition_spec_id"),
	optional(517, number(func(m *ManifestFile, n int64) { m.HoldsDeletes = n != 0 }), "content"),
	optional(515, number(func(m *ManifestFile, n int64) { m.Sequence = n }), "sequence_number"),
	optional(516, number(func(m *ManifestFile, n int64) { m.MinSequence = n }), "min_sequence_number"),
	optional(503, snapshotID(func(m *ManifestFile, n int64) { m.AddedSnapshotID = n }), "added_snapshot_id"),
	fileCount(504, Added), fileCount(505, Existing), fileCount(506, Deleted),
	rowCount(512, Added), rowCount(513, Existing), rowCount(514, Deleted),
	optional(507, array(maxFields, fieldSummaryRecord, func(m *ManifestFile) {
		m.Partitions, m.summary = append(m.Partitions, m.summary), FieldSummary{}
	}), "partitions"),
	optional(519, blob(func(m *ManifestFile, key []byte) { m.Encrypted = len(key) > 0 }), "key_metadata"),
	optional(520, number(func(m *ManifestFile, n int64) { m.FirstRowID = n }), "first_row_id"),
)

var fieldSummaryRecord = record(
	optional(509, boolean(func(m *ManifestFile, b bool) { m.summary.ContainsNull = &b }), "contains_null"),
	optional(518, boolean(func(m *ManifestFile, b bool) { m.summary.ContainsNaN = &b }), "contains_nan"),
	optional(510, blob(func(m *ManifestFile, bound []byte) { m.summary.Lower = bytes.Clone(bound) }), "lower_bound"),
	optional(511, blob(func(m *ManifestFile, bound []byte) { m.summary.Upper = bytes.Clone(bound) }), "upper_bound"),
)

// ReadManifestList decodes a snapshot's manifest list.
func ReadManifestList(data []byte, snapshot *Snapshot) ([]ManifestFile, error) {
	container, err := avro.Open(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, err
	}
	read, err := manifestFileRecord(container.Schema)
	if err != nil {
		return nil, withRemedy(fmt.Errorf("it is no manifest list: %w", err), otherFileRemedy)
	}
	var manifests []ManifestFile
	err = container.Each(func(d *avro.Decoder) error {
		manifests = append(manifests, newManifestFile(snapshot))
		read(d, &manifests[len(manifests)-1])
		return checkDensity(int64(len(manifests)), len(data), 1)
	})
	if err != nil {
		return nil, err
	}
	// Neither sign is proof alone: summaries can be wrong, and a list can be empty.
	if missing := MissingFiles(manifests, snapshot); missing > 0 && container.LooksCut() {
		return nil, fmt.Errorf("it is cut short: it lacks %d of the files that the snapshot's summary counts", missing)
	}
	return manifests, nil
}

// InlineManifests returns the manifests of a snapshot that has no manifest list.
func InlineManifests(snapshot *Snapshot) []ManifestFile {
	manifests := make([]ManifestFile, len(snapshot.Manifests))
	for i, path := range snapshot.Manifests {
		manifests[i] = newManifestFile(snapshot)
		manifests[i].Path = path
	}
	return manifests
}

// spec finds the manifest's partition spec. The header is only asked when there
// is no list, as some writers fill it in wrongly.
func (m *ManifestFile) spec(table *Definitions, header map[string]string) (*Spec, error) {
	id := m.SpecID
	if id == Absent {
		id, _ = strconv.Atoi(header["partition-spec-id"])
		if fields := header["partition-spec"]; table.Spec(id) == nil && fields != "" {
			spec := new(Spec)
			return spec, json.Unmarshal(fmt.Appendf(nil, `{"spec-id":%d,"fields":%s}`, id, fields), spec)
		}
	}
	if spec := table.Spec(id); spec != nil {
		return spec, nil
	}
	return nil, fmt.Errorf("its partition spec, %d, is not in the table's metadata", id)
}

// partitionRange returns what the manifest list says about a field of the spec.
func (m *ManifestFile) partitionRange(spec *Spec, field int, t Type) Range {
	if len(m.Partitions) != len(spec.Fields) {
		return Range{}
	}
	summary := m.Partitions[field]
	r := boundedRange(t, summary.Lower, summary.Upper)
	// With neither bounds nor NaNs, a writer that denies nulls has not seen the values.
	hasValues := summary.Lower != nil || summary.Upper != nil || summary.ContainsNaN != nil && *summary.ContainsNaN
	r.NoNulls = hasValues && summary.ContainsNull != nil && !*summary.ContainsNull
	r.NoNaNs = summary.ContainsNaN != nil && !*summary.ContainsNaN
	return r
}

// MayHoldValue reports whether any file of the manifest can have the partition
// value that Partition.Human spells as human; a nil human is null.
func (m *ManifestFile) MayHoldValue(table *Definitions, spec *Spec, field int, human *string) bool {
	t := table.PartitionType(spec.Fields[field])
	r := m.partitionRange(spec, field, t)
	if human == nil {
		return !r.NoNulls
	}
	value, ok := spec.Fields[field].Transform.parseHuman(t, *human)
	return !ok || r.mayHold(value)
}

// MayHoldPartition reports whether any file of the manifest can be in a partition.
func (m *ManifestFile) MayHoldPartition(p *Partition) bool {
	if m.SpecID != p.Spec.ID {
		return m.SpecID == Absent
	}
	for field, value := range p.Values {
		if !p.IsKnown(field) {
			continue
		}
		r := m.partitionRange(p.Spec, field, p.Types[field])
		if value.Valid && !r.mayHold(value) || !value.Valid && r.NoNulls {
			return false
		}
	}
	return true
}
