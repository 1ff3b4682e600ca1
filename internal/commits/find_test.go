package commits

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/iceberg"
)

type object = map[string]any

// history describes a table's metadata. The snapshots are one line, with ids from 1.
type history struct {
	// snapshots and files are times in milliseconds. The last file is the current one.
	snapshots, files []int64
	// versions number the files. They default to 0, 1, 2 and so on.
	versions []int
	// unlogged are the snapshots that the snapshot log lacks.
	unlogged map[int]bool
}

func (h history) location(file int) string {
	version := file
	if h.versions != nil {
		version = h.versions[file]
	}
	return fmt.Sprintf("s3://lake/t/metadata/%05d-0a1b2c3d-0000-4000-8000-000000000000.metadata.json", version)
}

func (h history) text(t *testing.T) []byte {
	var snapshots, snapshotLog, metadataLog []object
	for i, timestampMs := range h.snapshots {
		id := i + 1
		snapshot := object{"snapshot-id": id, "timestamp-ms": timestampMs}
		if i > 0 {
			snapshot["parent-snapshot-id"] = i
		}
		snapshots = append(snapshots, snapshot)
		if !h.unlogged[id] {
			snapshotLog = append(snapshotLog, object{"snapshot-id": id, "timestamp-ms": timestampMs})
		}
	}
	last := len(h.files) - 1
	for file, timestampMs := range h.files[:last] {
		metadataLog = append(metadataLog, object{"metadata-file": h.location(file), "timestamp-ms": timestampMs})
	}
	text, err := json.Marshal(object{
		"format-version":    2,
		"current-schema-id": 0,
		"schemas":           []object{{"schema-id": 0, "fields": []object{}}},
		"last-updated-ms":   h.files[last],
		"snapshots":         snapshots,
		"snapshot-log":      snapshotLog,
		"metadata-log":      metadataLog,
	})
	require.NoError(t, err)
	return text
}

// transactions returns a text such as "[[1] [2 3]]", in the order of time.
func (h history) transactions(t *testing.T) string {
	text := h.text(t)
	metadata, err := iceberg.ParseMetadata(text)
	require.NoError(t, err)
	found := FindTransactions(metadata, text, h.location(len(h.files)-1)).In(metadata)
	var groups [][]int64
	for _, snapshot := range metadata.Snapshots {
		if found.IsIntermediate(snapshot) {
			continue
		}
		var ids []int64
		for _, member := range found.Of(snapshot) {
			ids = append(ids, member.ID)
		}
		groups = append(groups, ids)
	}
	return fmt.Sprint(groups)
}

func TestFindTransactions(t *testing.T) {
	for name, test := range map[string]struct {
		history history
		want    string
	}{
		"a file for each snapshot": {
			history: history{snapshots: []int64{10, 11, 12}, files: []int64{5, 10, 11, 12}},
			want:    "[[1] [2] [3]]",
		},
		"an upsert, then a change of the schema": {
			history: history{snapshots: []int64{10, 20, 21, 22}, files: []int64{5, 10, 22, 30}},
			want:    "[[1] [2 3 4]]",
		},
		"two in a row": {
			history: history{snapshots: []int64{10, 11, 12, 13}, files: []int64{5, 11, 13}},
			want:    "[[1 2] [3 4]]",
		},
		"two snapshots in one millisecond": {
			history: history{snapshots: []int64{10, 10, 20, 20}, files: []int64{5, 10, 20}},
			want:    "[[1 2] [3 4]]",
		},
		"two files in one millisecond": {
			history: history{snapshots: []int64{10, 10}, files: []int64{5, 10, 10}},
			want:    "[[1] [2]]",
		},
		"a log that was trimmed": {
			history: history{snapshots: []int64{10, 11, 20, 21, 30, 31}, files: []int64{21, 31}, versions: []int{2, 3}},
			want:    "[[1] [2] [3] [4] [5 6]]",
		},
		"no log": {
			history: history{snapshots: []int64{10, 11}, files: []int64{11}},
			want:    "[[1] [2]]",
		},
		"a writer that left a file out of the log": {
			history: history{snapshots: []int64{10, 20}, files: []int64{5, 20}, versions: []int{0, 2}},
			want:    "[[1] [2]]",
		},
		"a catalog whose clock is behind the writers'": {
			history: history{snapshots: []int64{10, 20, 21}, files: []int64{5, 9, 19, 25}},
			want:    "[[1] [2] [3]]",
		},
		"a clock that went back": {
			history: history{snapshots: []int64{10, 30, 20}, files: []int64{5, 10, 30, 20}},
			want:    "[[1] [3] [2]]",
		},
		"Java, which logs only the last, behind a catalog with its own clock": {
			history: history{snapshots: []int64{10, 20, 21}, files: []int64{5, 12, 25}, unlogged: map[int]bool{2: true}},
			want:    "[[1] [2 3]]",
		},
		"a commit to main and to a branch of it": {
			history: history{snapshots: []int64{10, 11}, files: []int64{5, 11}, unlogged: map[int]bool{2: true}},
			want:    "[[1] [2]]",
		},
	} {
		assert.Equal(t, test.want, test.history.transactions(t), name)
	}
}
