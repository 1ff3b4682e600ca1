package iceberg

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/cespare/xxhash/v2"
)

// maxWarnings keeps a writer that is always odd from filling the log.
const maxWarnings = 20

// historyJSON is the part of a metadata file that is about snapshots.
type historyJSON struct {
	CurrentSnapshotID   *int64           `json:"current-snapshot-id"`
	Snapshots           []*Snapshot      `json:"snapshots"`
	Refs                map[string]Ref   `json:"refs"`
	SnapshotLog         []LogEntry       `json:"snapshot-log"`
	Statistics          []StatisticsFile `json:"statistics"`
	PartitionStatistics []StatisticsFile `json:"partition-statistics"`
}

// looksOdd reports whether a history that decoded may hide a null, a gap or a repeat.
func (h *historyJSON) looksOdd() bool {
	seen := make(map[int64]bool, len(h.Snapshots))
	for _, snapshot := range h.Snapshots {
		if snapshot == nil || snapshot.ID == 0 || seen[snapshot.ID] {
			return true
		}
		seen[snapshot.ID] = true
	}
	return slices.ContainsFunc(h.SnapshotLog, func(entry LogEntry) bool { return entry.TimestampMs == 0 })
}

// rawHistoryJSON is historyJSON with each item left undecoded.
type rawHistoryJSON struct {
	CurrentSnapshotID   json.RawMessage            `json:"current-snapshot-id"`
	Snapshots           []json.RawMessage          `json:"snapshots"`
	Refs                map[string]json.RawMessage `json:"refs"`
	SnapshotLog         []json.RawMessage          `json:"snapshot-log"`
	Statistics          []json.RawMessage          `json:"statistics"`
	PartitionStatistics []json.RawMessage          `json:"partition-statistics"`
}

// oddHistory reads a history one item at a time, so that an odd item costs only itself.
type oddHistory struct {
	historyJSON
	warnings []string
	// unshown counts the warnings past maxWarnings.
	unshown int
	// standIns are the ids given to those that are not longs, by their recorded spelling.
	standIns map[string]int64
	taken    map[int64]bool
	// leftOut counts the snapshots that could not be read, and causes says why, by id.
	leftOut int
	causes  map[int64]error
}

func readOddHistory(raw *rawHistoryJSON) (*oddHistory, error) {
	h := &oddHistory{standIns: map[string]int64{}, taken: map[int64]bool{noSnapshot: true}, causes: map[int64]error{}}
	h.readSnapshots(raw.Snapshots)
	h.readLog(raw.SnapshotLog)
	h.Statistics = h.readStatistics(slices.Concat(raw.Statistics, raw.PartitionStatistics))
	if !isNull(raw.CurrentSnapshotID) {
		h.CurrentSnapshotID = new(h.snapshotID(raw.CurrentSnapshotID))
	}
	if err := h.readRefs(raw.Refs); err != nil {
		return nil, err
	}
	current := h.CurrentSnapshotID
	if main, ok := h.Refs[MainBranch]; ok {
		current = &main.SnapshotID
	}
	if current != nil && h.causes[*current] != nil {
		return nil, fmt.Errorf("its current snapshot, %d, cannot be read: %w", *current, h.causes[*current])
	}
	if h.unshown > 0 {
		h.warnings = append(h.warnings, fmt.Sprintf("%d more warnings about the table's snapshots are not shown", h.unshown))
	}
	return h, nil
}

func (h *oddHistory) warn(format string, args ...any) {
	if len(h.warnings) == maxWarnings {
		h.unshown++
		return
	}
	h.warnings = append(h.warnings, fmt.Sprintf(format, args...))
}

func (h *oddHistory) readSnapshots(items []json.RawMessage) {
	// The ids that are longs come first, so that no stand-in takes one of them.
	for _, item := range items {
		var keys map[string]json.RawMessage
		if json.Unmarshal(item, &keys) != nil {
			continue
		}
		if id, ok := looseLong(keys["snapshot-id"]); ok {
			h.taken[id] = true
		}
	}
	seen := map[int64]*Snapshot{}
	for i, item := range items {
		snapshot := new(Snapshot)
		err := h.decode(item, snapshot, "snapshot-id")
		twin := seen[snapshot.ID]
		switch {
		case err == nil && twin == nil:
			seen[snapshot.ID] = snapshot
			h.Snapshots = append(h.Snapshots, snapshot)
			continue
		case err == nil && twin.ManifestList == snapshot.ManifestList && slices.Equal(twin.Manifests, snapshot.Manifests):
			h.warn("snapshot %d is listed twice, with the same files; the first is used", snapshot.ID)
			continue
		case err == nil:
			err = errors.New("its id is listed twice, with different files")
		}
		h.leftOut++
		if snapshot.ID == 0 && twin == nil {
			h.warn("item %d of the snapshots is left out: %v", i+1, err)
			continue
		}
		h.causes[snapshot.ID] = err
		h.warn("snapshot %d is left out, as if it had expired: %v", snapshot.ID, err)
	}
	h.Snapshots = slices.DeleteFunc(h.Snapshots, func(s *Snapshot) bool { return h.causes[s.ID] != nil })
}

// readLog starts again after an entry that cannot be read. Were only that one dropped,
// its neighbour would be taken for the snapshot of its time.
func (h *oddHistory) readLog(items []json.RawMessage) {
	for i, item := range items {
		var entry LogEntry
		if err := h.decode(item, &entry, "snapshot-id", "timestamp-ms"); err != nil {
			h.warn("entry %d of the snapshot log is left out, with all before it: %v", i+1, err)
			h.SnapshotLog = nil
			continue
		}
		h.SnapshotLog = append(h.SnapshotLog, entry)
	}
}

func (h *oddHistory) readRefs(items map[string]json.RawMessage) error {
	h.Refs = map[string]Ref{}
	for _, name := range slices.Sorted(maps.Keys(items)) {
		var ref Ref
		err := h.decode(items[name], &ref, "snapshot-id")
		switch {
		case err == nil:
			h.Refs[name] = ref
		case name != MainBranch:
			h.warn("the ref %q is left out: %v", name, err)
		case h.CurrentSnapshotID == nil || *h.CurrentSnapshotID == noSnapshot:
			return fmt.Errorf("its main branch cannot be read: %w", err)
		default:
			h.warn("the main branch is taken from current-snapshot-id, as its own entry cannot be read: %v", err)
		}
	}
	return nil
}

func (h *oddHistory) readStatistics(items []json.RawMessage) []StatisticsFile {
	var files []StatisticsFile
	for _, item := range items {
		var file StatisticsFile
		if err := h.decode(item, &file, "snapshot-id"); err != nil {
			h.warn("a statistics file is left out: %v", err)
			continue
		}
		files = append(files, file)
	}
	return files
}

// numberKeys are the numbers other than ids in a history's items. They are true if an
// item can do without them.
var numberKeys = map[string]bool{
	"sequence-number": false, "timestamp-ms": false, "schema-id": false,
	"first-row-id": true, "added-rows": true, "file-size-in-bytes": true,
	"min-snapshots-to-keep": true, "max-snapshot-age-ms": true, "max-ref-age-ms": true,
}

// decode reads an item after respelling its numbers. On failure, it still fills in the
// fields that could be read.
func (h *oddHistory) decode(item json.RawMessage, into any, required ...string) error {
	var keys map[string]json.RawMessage
	if err := json.Unmarshal(item, &keys); err != nil {
		return explainJSON(item, err)
	}
	for _, key := range required {
		if isNull(keys[key]) {
			return fmt.Errorf("it has no %s", key)
		}
	}
	for _, key := range []string{"snapshot-id", "parent-snapshot-id"} {
		if !isNull(keys[key]) {
			keys[key] = strconv.AppendInt(nil, h.snapshotID(keys[key]), 10)
		}
	}
	for key, dispensable := range numberKeys {
		if n, ok := looseLong(keys[key]); ok {
			keys[key] = strconv.AppendInt(nil, n, 10)
		} else if dispensable {
			delete(keys, key)
		}
	}
	respelled, err := json.Marshal(keys)
	if err != nil {
		return err
	}
	return explainJSON(respelled, json.Unmarshal(respelled, into))
}

// snapshotID reads an id. One that is not a long gets a stand-in: the negative number
// with the same 64 bits, as a manifest would hold it, or failing that a hash.
func (h *oddHistory) snapshotID(value json.RawMessage) int64 {
	if id, ok := looseLong(value); ok {
		return id
	}
	recorded := looseString(value)
	if id, ok := h.standIns[recorded]; ok {
		return id
	}
	bits, err := strconv.ParseUint(recorded, 10, 64)
	if err != nil || h.taken[int64(bits)] {
		bits = xxhash.Sum64String(recorded) | 1<<63
	}
	for h.taken[int64(bits)] {
		bits--
	}
	id := int64(bits)
	h.taken[id] = true
	h.standIns[recorded] = id
	h.warn("the snapshot id %.40s is not a signed 64-bit number, so it is shown as %d", recorded, id)
	return id
}

func isNull(value json.RawMessage) bool { return value == nil || string(value) == "null" }

// looseLong reads a whole number, also from a string or with a fraction of zero.
func looseLong(value json.RawMessage) (int64, bool) {
	const maxExactFloat = 1 << 53
	text := looseString(value)
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return n, true
	}
	f, err := strconv.ParseFloat(text, 64)
	return int64(f), err == nil && f == math.Trunc(f) && math.Abs(f) < maxExactFloat
}
