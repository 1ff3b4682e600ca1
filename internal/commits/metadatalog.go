package commits

import (
	"cmp"
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"sort"
	"strconv"
)

// metadataFile is one entry of the metadata log. Each is one commit to the catalog.
type metadataFile struct {
	Location    string `json:"metadata-file"`
	TimestampMs int64  `json:"timestamp-ms"`
	// followsLast is set if the file is known to be the very next after the one before it.
	followsLast bool
}

// metadataLog is a table's metadata files in the order of their times, the current one included.
type metadataLog []metadataFile

// readMetadataLog returns nothing for a log that cannot be read.
func readMetadataLog(text []byte, current metadataFile) metadataLog {
	var stored struct {
		Log metadataLog `json:"metadata-log"`
	}
	if err := json.Unmarshal(text, &stored); err != nil {
		return nil
	}
	log := stored.Log
	log = append(log, current)
	latest := log[0].TimestampMs
	for i := 1; i < len(log); i++ {
		previous := log[i-1]
		// After a clock has gone back, the times do not tell which file a snapshot came in.
		isInOrder := previous.TimestampMs > 0 && previous.TimestampMs == latest && log[i].TimestampMs > latest
		log[i].followsLast = isInOrder && !skipsVersions(previous.Location, log[i].Location)
		latest = max(latest, log[i].TimestampMs)
	}
	earliest := current.TimestampMs
	for i := len(log) - 2; i >= 0; i-- {
		if log[i].TimestampMs > earliest {
			log[i].followsLast = false
		}
		earliest = min(earliest, log[i].TimestampMs)
	}
	slices.SortStableFunc(log, func(a, b metadataFile) int { return cmp.Compare(a.TimestampMs, b.TimestampMs) })
	return log
}

// firstSince returns the index of the first file that is not older than a time, or len(l).
func (l metadataLog) firstSince(timestampMs int64) int {
	return sort.Search(len(l), func(i int) bool { return l[i].TimestampMs >= timestampMs })
}

// versionPattern matches v7.metadata.json and 00007-<uuid>.metadata.json, but no bare UUID.
var versionPattern = regexp.MustCompile(`^(?:v(\d+)\.|(\d+)-[[:xdigit:]]{8}-)`)

// skipsVersions detects a writer that committed without adding to the log.
func skipsVersions(earlier, later string) bool {
	from, hasFrom := versionOf(earlier)
	to, hasTo := versionOf(later)
	return hasFrom && hasTo && to != from && to != from+1
}

func versionOf(location string) (int64, bool) {
	groups := versionPattern.FindStringSubmatch(path.Base(location))
	if groups == nil {
		return 0, false
	}
	version, err := strconv.ParseInt(groups[1]+groups[2], 10, 64)
	return version, err == nil
}
