package iceberg

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"bergfs/internal/fault"
)

const (
	maxFormatVersion = 3
	// MainBranch is the branch that holds the current snapshot.
	MainBranch = "main"
)

// Metadata is one version of a table. It is never modified once parsed.
type Metadata struct {
	Header
	*Definitions
	CurrentSchema *Schema
	// NameMapping is the property schema.name-mapping.default, unparsed.
	NameMapping string
	// MetadataPath is the property write.metadata.path.
	MetadataPath string
	// Snapshots are in the order of their commits.
	Snapshots []*Snapshot
	// Current is nil when the table is empty.
	Current *Snapshot
	Refs    map[string]Ref
	// SnapshotLog is sorted by time; entries of one time keep their order.
	SnapshotLog []LogEntry
	// PreviousFiles are earlier metadata files, some of which may be gone.
	PreviousFiles []string
	// StatisticsFiles are the table's Puffin and partition statistics files.
	StatisticsFiles []StatisticsFile
	// Warnings say, for people, which snapshots, refs and log entries are not shown as
	// the file has them.
	Warnings []string
	// UnreadableSnapshots counts those that were left out of Snapshots.
	UnreadableSnapshots int

	snapshots map[int64]*Snapshot
	// standIns are the ids that replace those which are not longs, by recorded spelling.
	standIns map[string]int64
}

// Header is the part of a metadata file that every format version has.
type Header struct {
	FormatVersion int    `json:"format-version"`
	UUID          string `json:"table-uuid"`
	Location      string `json:"location"`
	LastUpdatedMs int64  `json:"last-updated-ms"`
}

// Ref is a branch or a tag.
type Ref struct {
	SnapshotID         int64  `json:"snapshot-id"`
	Type               string `json:"type"`
	MinSnapshotsToKeep *int64 `json:"min-snapshots-to-keep"`
	MaxSnapshotAgeMs   *int64 `json:"max-snapshot-age-ms"`
	MaxRefAgeMs        *int64 `json:"max-ref-age-ms"`
}

// IsBranch tells a branch from a tag.
func (r Ref) IsBranch() bool { return r.Type == "branch" }

// StatisticsFile is a file of statistics about one snapshot.
type StatisticsFile struct {
	SnapshotID int64  `json:"snapshot-id"`
	Path       string `json:"statistics-path"`
	Size       int64  `json:"file-size-in-bytes"`
}

type metadataJSON struct {
	tableJSON
	historyJSON
}

// tableJSON is the part of a metadata file that is not about snapshots.
type tableJSON struct {
	Header
	Schema          *Schema                    `json:"schema"`
	Schemas         []*Schema                  `json:"schemas"`
	CurrentSchemaID *int                       `json:"current-schema-id"`
	Spec            json.RawMessage            `json:"partition-spec"`
	Specs           []*Spec                    `json:"partition-specs"`
	Properties      map[string]json.RawMessage `json:"properties"`
	MetadataLog     []struct {
		File string `json:"metadata-file"`
	} `json:"metadata-log"`
}

// ParseHeader reads just the header of PlainText's result.
func ParseHeader(text []byte) (Header, error) {
	var header Header
	err := json.Unmarshal(text, &header)
	return header, explainJSON(text, err)
}

// ParseMetadata reads PlainText's result. A later format version is
// fault.Unsupported.
func ParseMetadata(text []byte) (*Metadata, error) {
	m, err := parseMetadata(text)
	if err != nil && json.Valid(text) {
		return nil, withRemedy(err, metadataRemedy)
	}
	return m, err
}

// decode reads the file in one pass, and a second time if its history is odd.
func (m *Metadata) decode(text []byte) (*metadataJSON, error) {
	stored := new(metadataJSON)
	err := json.Unmarshal(text, stored)
	_, isMistyped := errors.AsType[*json.UnmarshalTypeError](err)
	if !isMistyped && (err != nil || !stored.looksOdd()) {
		return stored, err
	}
	var loose struct {
		tableJSON
		rawHistoryJSON
	}
	if err := json.Unmarshal(text, &loose); err != nil {
		return stored, err
	}
	history, err := readOddHistory(&loose.rawHistoryJSON)
	if err != nil {
		return stored, err
	}
	m.Warnings = history.warnings
	m.UnreadableSnapshots = history.leftOut
	m.standIns = history.standIns
	return &metadataJSON{tableJSON: loose.tableJSON, historyJSON: history.historyJSON}, nil
}

func parseMetadata(text []byte) (*Metadata, error) {
	// Real objects take over 40 bytes each. Empty ones would take 80 times their size.
	const leastObjectBytes, always = 16, 1000
	if objects := bytes.Count(text, []byte("{")); objects > always+len(text)/leastObjectBytes {
		return nil, fmt.Errorf("it has %d objects in %d bytes, so most of them say nothing", objects, len(text))
	}
	m := new(Metadata)
	stored, err := m.decode(text)
	if err != nil {
		// A later version may differ anywhere, so its number is the better answer.
		stored.Header, _ = ParseHeader(text)
	}
	switch {
	case stored.FormatVersion > maxFormatVersion:
		return nil, fault.Unsupported.Errorf("format version %d is not supported", stored.FormatVersion).
			WithRemedy("bergfs reads versions 1 to %d; this table's metadata.json and versions/ can still be read", maxFormatVersion)
	case err != nil:
		return nil, explainJSON(text, err)
	case stored.FormatVersion < 1:
		return nil, errors.New("it has no valid format-version")
	case slices.Contains(stored.Schemas, nil) || slices.Contains(stored.Specs, nil):
		return nil, errors.New("it lists a null schema or partition spec")
	}

	m.Header = stored.Header
	m.NameMapping = looseString(stored.Properties["schema.name-mapping.default"])
	m.MetadataPath = looseString(stored.Properties["write.metadata.path"])
	m.SnapshotLog = stored.SnapshotLog
	m.StatisticsFiles = slices.Concat(stored.Statistics, stored.PartitionStatistics)
	slices.SortStableFunc(m.SnapshotLog, func(a, b LogEntry) int { return cmp.Compare(a.TimestampMs, b.TimestampMs) })
	for _, entry := range stored.MetadataLog {
		m.PreviousFiles = append(m.PreviousFiles, entry.File)
	}
	if err := errors.Join(m.setDefinitions(stored), m.setSnapshots(stored)); err != nil {
		return nil, err
	}
	return m, nil
}

func (m *Metadata) setDefinitions(stored *metadataJSON) error {
	if len(stored.Schemas) == 0 && stored.Schema != nil {
		stored.Schemas = []*Schema{stored.Schema}
	}
	if len(stored.Specs) == 0 && stored.Spec != nil {
		spec := new(Spec)
		if err := json.Unmarshal(fmt.Appendf(nil, `{"fields":%s}`, stored.Spec), spec); err != nil {
			return fmt.Errorf("partition-spec: %w", err)
		}
		stored.Specs = []*Spec{spec}
	}
	m.Definitions = &Definitions{Schemas: stored.Schemas, Specs: stored.Specs}
	switch {
	case stored.CurrentSchemaID != nil:
		m.CurrentSchema = m.Schema(*stored.CurrentSchemaID)
	case stored.Schema != nil:
		m.CurrentSchema = stored.Schema
	case len(m.Schemas) == 1:
		m.CurrentSchema = m.Schemas[0]
	}
	if m.CurrentSchema == nil {
		return errors.New("its current schema is missing")
	}
	return nil
}

func (m *Metadata) setSnapshots(stored *metadataJSON) error {
	m.Snapshots = stored.Snapshots
	slices.SortStableFunc(m.Snapshots, func(a, b *Snapshot) int {
		return cmp.Or(cmp.Compare(a.Sequence, b.Sequence), cmp.Compare(a.TimestampMs, b.TimestampMs))
	})
	m.snapshots = make(map[int64]*Snapshot, len(m.Snapshots))
	for _, snapshot := range m.Snapshots {
		m.snapshots[snapshot.ID] = snapshot
		if snapshot.ParentID != nil && *snapshot.ParentID == noSnapshot {
			snapshot.ParentID = nil
		}
	}
	for _, snapshot := range m.Snapshots {
		if parent := m.Parent(snapshot); parent != nil && parent.KeyID == "" {
			snapshot.parentList = parent.ManifestList
		}
	}

	m.Refs = make(map[string]Ref, len(stored.Refs)+1)
	for name, ref := range stored.Refs {
		if ref.SnapshotID != noSnapshot {
			ref.Type = strings.ToLower(ref.Type)
			m.Refs[name] = ref
		}
	}
	main, hasMain := m.Refs[MainBranch]
	if id := stored.CurrentSnapshotID; id != nil && *id != noSnapshot {
		if hasMain && main.SnapshotID != *id {
			return fmt.Errorf("its current snapshot is %d, but its main branch is at %d", *id, main.SnapshotID)
		}
		main.SnapshotID, main.Type, hasMain = *id, "branch", true
		m.Refs[MainBranch] = main
	}
	if hasMain {
		if m.Current = m.snapshots[main.SnapshotID]; m.Current == nil {
			return fmt.Errorf("its current snapshot, %d, is not among its snapshots", main.SnapshotID)
		}
	}
	return nil
}

// looseString reads a JSON string, and takes any other value as it is spelled.
func looseString(value json.RawMessage) string {
	var text string
	if json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}

var embeddedNames = strings.NewReplacer("tableJSON.", "", "rawHistoryJSON.", "", "Header.", "")

func explainJSON(text []byte, err error) error {
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line := 1 + bytes.Count(text[:min(int(syntax.Offset), len(text))], []byte("\n"))
		return fmt.Errorf("it is not valid JSON (line %d, byte %d): %w", line, syntax.Offset, err)
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		// The path also names the structs that are embedded on the way to the key.
		key := embeddedNames.Replace(mismatch.Field)
		return fmt.Errorf("%s holds an unexpected %s", cmp.Or(key, "it"), mismatch.Value)
	}
	return err
}
