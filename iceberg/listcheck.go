package iceberg

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"

	"bergfs/internal/avro"
)

// Avro has no trailer, so a manifest list that was cut between two blocks still
// decodes. This file weighs a list against what else is known about its snapshot.

// listTotals are the live files and records that a manifest list counts.
type listTotals struct {
	dataFiles, deleteFiles, records int64
	knowsFiles, knowsRecords        bool
}

func totalsOf(manifests []ManifestFile) listTotals {
	totals := listTotals{knowsFiles: true, knowsRecords: true}
	for i := range manifests {
		m := &manifests[i]
		if m.Files[Added] < 0 || m.Files[Existing] < 0 {
			totals.knowsFiles = false
		}
		if m.HoldsDeletes {
			totals.deleteFiles += m.Files[Added] + m.Files[Existing]
			continue
		}
		if m.Rows[Added] < 0 || m.Rows[Existing] < 0 {
			totals.knowsRecords = false
		}
		totals.dataFiles += m.Files[Added] + m.Files[Existing]
		totals.records += m.Rows[Added] + m.Rows[Existing]
	}
	return totals
}

func (t listTotals) files() int64 { return t.dataFiles + t.deleteFiles }

// counter is Count for a caller that must tell a missing counter from zero.
func (s Summary) counter(key string) (int64, bool) {
	n, err := strconv.ParseInt(s[key], 10, 64)
	return n, err == nil && n >= 0
}

func (s Summary) addedFiles() int64 {
	return s.Count("added-data-files") + s.Count("added-delete-files")
}

// HasTotals reports whether the summary says how many files the snapshot has.
func (s Summary) HasTotals() bool {
	_, ok := s.counter("total-data-files")
	return ok
}

// MissingFiles returns how many more live files a snapshot's summary counts than
// its manifest list does, where both tell. Without totals, it counts those it added.
func MissingFiles(manifests []ManifestFile, snapshot *Snapshot) int64 {
	summary := snapshot.Summary()
	counted := summary.Count("total-data-files") + summary.Count("total-delete-files")
	if !summary.HasTotals() {
		counted = max(counted, summary.addedFiles())
	}
	totals := totalsOf(manifests)
	if !totals.knowsFiles {
		return 0
	}
	return max(counted-totals.files(), 0)
}

// SummaryConflicts describes each way in which a manifest list disagrees with its
// snapshot's summary.
func SummaryConflicts(manifests []ManifestFile, snapshot *Snapshot) []string {
	summary := snapshot.Summary()
	totals := totalsOf(manifests)
	var conflicts []string
	compare := func(key string, listed int64, isKnown bool) {
		if recorded, ok := summary.counter(key); ok && isKnown && recorded != listed {
			conflicts = append(conflicts, fmt.Sprintf("the summary's %s is %d, but the list counts %d", key, recorded, listed))
		}
	}
	compare("total-data-files", totals.dataFiles, totals.knowsFiles)
	compare("total-delete-files", totals.deleteFiles, totals.knowsFiles)
	compare("total-records", totals.records, totals.knowsRecords)
	if summary.HasTotals() || len(conflicts) > 0 {
		return conflicts
	}
	hasOwn := slices.ContainsFunc(manifests, func(m ManifestFile) bool {
		return m.AddedSnapshotID == snapshot.ID || m.Sequence == snapshot.Sequence && m.Sequence > 0
	})
	switch added := summary.addedFiles(); {
	case totals.knowsFiles && added > totals.files():
		return []string{fmt.Sprintf("the summary says that %d files were added, but the list counts %d in all", added, totals.files())}
	case !hasOwn && (added > 0 || summary.Count("added-records") > 0):
		return []string{"the summary says that files were added, but the list has no manifest of this snapshot"}
	case len(manifests) == 0 && summary.Operation() == "append" && summary["added-data-files"] != "0":
		return []string{"the snapshot is an append, but its list is empty"}
	}
	return nil
}

// ComparableList returns the parent's manifest list if the summary has no totals, but
// says enough for MissingSinceParent. Otherwise it returns "".
func (s *Snapshot) ComparableList() string {
	summary := s.Summary()
	_, countsDeleted := summary.counter("deleted-data-files")
	if summary.HasTotals() || summary.Operation() != "append" && !countsDeleted {
		return ""
	}
	return s.parentList
}

// MissingSinceParent returns how many fewer live files a manifest list counts than the
// parent's list and the snapshot's summary add up to.
func MissingSinceParent(manifests, parent []ManifestFile, snapshot *Snapshot) int64 {
	summary := snapshot.Summary()
	now, before := totalsOf(manifests), totalsOf(parent)
	if !now.knowsFiles || !before.knowsFiles {
		return 0
	}
	missing := max(before.dataFiles+summary.Count("added-data-files")-summary.Count("deleted-data-files")-now.dataFiles, 0)
	// Any other commit may drop delete files without counting them.
	if summary.Operation() == "append" {
		missing += max(before.deleteFiles-summary.Count("removed-delete-files")-now.deleteFiles, 0)
	}
	return missing
}

// ListLooksCut reports whether a manifest list ends where a truncated one would. A
// sound one can end there too.
func ListLooksCut(data []byte) bool {
	container, err := avro.Open(bytes.NewReader(data), int64(len(data)))
	return err != nil || container.LooksCut()
}
