package iceberg

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"bergfs/internal/avro"
	"bergfs/internal/fault"
)

// Manifest holds a manifest's live entries.
type Manifest struct {
	Entries []Entry
	// Footprint is about how many bytes of memory it takes.
	Footprint int64
}

// About what an Entry, a Partition and a partition value take, beyond their text.
const entryBytes, partitionBytes, valueBytes = 96, 120, 64

// ReadManifest decodes a manifest's live entries, and skips their statistics.
func ReadManifest(data []byte, file *ManifestFile, table *Definitions) (*Manifest, error) {
	// The counts may lie, but every entry takes at least a byte.
	expected := min(max(file.Files[Added]+file.Files[Existing], 0), int64(len(data)))
	m := &Manifest{Entries: make([]Entry, 0, expected)}
	var columns func(int) bool
	if file.HoldsDeletes {
		columns = func(id int) bool { return id == deletePathID }
	}
	partitions := map[*Partition]bool{}
	err := ScanManifest(data, file, table, columns, func(entry *Entry, _ *Details) error {
		if entry.Status == Deleted {
			return nil
		}
		if last := len(m.Entries) - 1; last < 0 || m.Entries[last].Partition != entry.Partition {
			partitions[entry.Partition] = true
		}
		m.Entries = append(m.Entries, *entry)
		m.Footprint += entryBytes + int64(len(entry.Path))
		if entry.Deletes != nil {
			m.Footprint += entryBytes + int64(len(entry.Deletes.DataFile))
		}
		return nil
	})
	for p := range partitions {
		m.Footprint += partitionBytes + int64(valueBytes*len(p.Values)+2*len(p.Key))
	}
	return m, err
}

// ScanManifest calls visit for every entry, deleted ones too. Columns selects
// the statistics to decode; if it is nil, no details are decoded at all.
func ScanManifest(data []byte, file *ManifestFile, table *Definitions, columns func(id int) bool, visit func(*Entry, *Details) error) error {
	return scanManifest(data, file, table, columns, func(entry *Entry, details *Details) error {
		entry.Path = strings.Clone(entry.Path)
		return visit(entry, details)
	})
}

// SkimManifest is ScanManifest without details, for a visitor that keeps no part of an
// entry's Path. That is valid only during the call, and so costs no allocation.
func SkimManifest(data []byte, file *ManifestFile, table *Definitions, visit func(*Entry, *Details) error) error {
	return scanManifest(data, file, table, nil, visit)
}

func scanManifest(data []byte, file *ManifestFile, table *Definitions, columns func(id int) bool, visit func(*Entry, *Details) error) error {
	container, err := avro.Open(bytes.NewReader(data), int64(len(data)))
	// Some writers record key metadata for plain files, so only a failure shows encryption.
	if err != nil && file.Encrypted {
		return fault.Unsupported.Errorf("it is encrypted")
	}
	if err != nil {
		return err
	}
	spec, err := file.spec(table, container.Metadata)
	if err != nil {
		return withRemedy(err, manifestRemedy)
	}
	read, err := entryRecord(partitionTuple(spec, table), columns)(container.Schema)
	if err != nil {
		return withRemedy(fmt.Errorf("it is no manifest: %w", err), otherFileRemedy)
	}
	// Version 1 manifests have no sequence numbers, also in an upgraded table.
	numbered := slices.ContainsFunc(container.Schema.Fields, sequenceField.matches)

	unrecorded := newPartialPartition(spec, make([]Type, len(spec.Fields)), make([]Value, len(spec.Fields)), unknownFields(spec, nil))

	var stored storedEntry
	var count int64
	rowIDs := rowIDAssigner{next: file.FirstRowID}
	err = container.Each(func(d *avro.Decoder) error {
		stored.reset(file)
		if read(d, &stored); d.Err() != nil {
			return d.Err()
		}
		if stored.Partition == nil {
			stored.Partition = unrecorded
		}
		count++
		if err := checkDensity(count, len(data), 4); err != nil {
			return err
		}
		if err := stored.complete(file, numbered); err != nil {
			return withRemedy(fmt.Errorf("entry %d: %w", count, err), manifestRemedy)
		}
		if columns != nil {
			stored.details.FirstRowID = stored.FirstRowID
		}
		stored.FirstRowID = rowIDs.assign(&stored.Entry)
		return visit(&stored.Entry, &stored.details)
	})
	if err != nil {
		return err
	}
	return file.checkWhole(container, int64(len(data)), count)
}

// checkWhole notices a manifest that was cut between two blocks. Length and
// counts can each be wrong in a sound table, so it takes two signs.
func (m *ManifestFile) checkWhole(container *avro.Container, length, entries int64) error {
	if length >= m.Length && (m.Length > 0 || entries > 0) {
		return nil
	}
	var recorded int64
	for _, count := range m.Files {
		recorded += max(count, 0)
	}
	if entries < recorded || slices.Contains(m.Files[:], Absent) && container.LooksCut() {
		return fmt.Errorf("it is cut short, at %d bytes and %d entries; the snapshot recorded %d bytes", length, entries, m.Length)
	}
	return nil
}

// storedEntry is an entry as read, before it is checked and completed.
type storedEntry struct {
	Entry
	status, content int64
	deletes         DeleteDetails
	details         Details

	// The pair of a statistics map that is being read.
	key   int
	count int64
	bound []byte
}

// unset marks a sequence number that is to be inherited.
const unset = math.MinInt64

func (e *storedEntry) reset(file *ManifestFile) {
	e.Entry = Entry{SnapshotID: file.AddedSnapshotID, Sequence: unset, FileSequence: unset, FirstRowID: Absent}
	e.content, e.deletes = int64(Data), DeleteDetails{Offset: Absent, Length: Absent}
	e.count, e.bound = Absent, nil
	e.details.reset()
}

func (e *storedEntry) complete(file *ManifestFile, numbered bool) error {
	if uint64(e.status) >= uint64(statusCount) || uint64(e.content) >= uint64(contentCount) {
		return fmt.Errorf("it has the unknown status %d or content %d", e.status, e.content)
	}
	e.Status, e.Content = Status(e.status), Content(e.content)
	switch {
	case e.Path == "":
		return errors.New("it has no file path")
	case file.HoldsDeletes != (e.Content != Data):
		return fmt.Errorf("it holds %s, which the manifest list says this manifest does not", e.Content)
	}

	inherited := int64(Absent)
	if e.Status == Added {
		inherited = file.Sequence
	} else if file.Sequence == 0 || !numbered {
		inherited = 0
	}
	if e.FileSequence == unset {
		e.FileSequence = inherited
	}
	if e.Sequence == unset {
		if e.Sequence = inherited; inherited == Absent && e.Status == Existing {
			return errors.New("it is carried over without its sequence number")
		}
	}

	if e.Content != Data {
		e.Deletes = new(e.deletes)
		// Before version 3, equal bounds on the path are how a writer names the file.
		paths := e.details.Range(Column{Field: &PositionDeleteType.Fields[0]})
		if e.Content == PositionDeletes && e.Deletes.DataFile == "" && paths.Lower == paths.Upper {
			e.Deletes.DataFile = paths.Lower.Bytes
		}
	}
	return nil
}

// checkDensity refuses more records than a file of its size can really hold, as each
// has a path of its own. A small file could otherwise ask for all of memory.
func checkDensity(records int64, fileBytes, perByte int) error {
	const always = 10_000
	if records > always+int64(perByte*fileBytes) {
		return fmt.Errorf("it claims over %d entries in %d bytes", records-1, fileBytes)
	}
	return nil
}
