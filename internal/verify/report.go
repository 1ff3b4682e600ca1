package verify

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"

	"bergfs/resolver"
)

// What can be wrong with a file.
const (
	missing    = "missing"
	wrongSize  = "wrong-size"
	wrongCount = "wrong-count"
	unreadable = "unreadable"
	// These are files that decode, and contradict the metadata.
	wrongPartition  = "wrong-partition"
	wrongStatistics = "wrong-statistics"
	wrongSummary    = "wrong-summary"
	strayDelete     = "stray-delete"
	// unchecked is an outage, a refusal or a feature that bergfs lacks: not damage.
	// A table with only such problems is unchecked too.
	unchecked = "unchecked"
)

// What else a table can be.
const (
	sound   = "ok"
	damaged = "damaged"
)

// Reports has one report a table, by name.
type Reports []*Report

// Report is what was found out about one table.
type Report struct {
	Table  string `json:"table"`
	Status string `json:"status"`
	// Failure is set if the check ended early.
	Failure
	Dir          string `json:"directory,omitempty"`
	MetadataFile string `json:"metadata-file,omitempty"`
	Snapshots    int    `json:"snapshots"`
	// Warnings say where the snapshots are not shown as the metadata file has them.
	Warnings []string `json:"warnings,omitempty"`
	// Files and Bytes count what was found.
	Files       int64     `json:"files"`
	Bytes       int64     `json:"bytes"`
	Spoiled     Snapshots `json:"spoiled-snapshot-ids"`
	SpoiledRefs []string  `json:"spoiled-refs"`
	Orphans     []string  `json:"orphans"`
	// OrphanDoubts say why Orphans may be wrong.
	OrphanDoubts []string `json:"orphan-doubts"`
	// Expired are the files that only earlier metadata files lead to.
	Expired  []string  `json:"expired-files"`
	Problems []Problem `json:"-"`

	ids []string
	// refs lead to indexes into ids.
	refs map[string]uint32
}

// Failure is an error, as text.
type Failure struct {
	Cause  string `json:"cause,omitempty"`
	Remedy string `json:"remedy,omitempty"`
}

// Problem is one thing that is wrong with a file.
type Problem struct {
	Problem string `json:"problem"`
	Kind    string `json:"kind"`
	File    string `json:"file"`
	// Recorded and Found are bytes, or records.
	Recorded *int64 `json:"recorded,omitempty"`
	Found    *int64 `json:"found,omitempty"`
	Failure
	Snapshots Snapshots `json:"snapshot-ids"`
}

// Snapshots are some of a table's. Their ids are spelled out only when they are written.
type Snapshots struct {
	indexes *roaring.Bitmap
	ids     []string
}

func (s Snapshots) list() []string {
	ids := make([]string, 0, s.indexes.GetCardinality())
	for index := range roaring.Values(s.indexes) {
		ids = append(ids, s.ids[index])
	}
	return ids
}

// MarshalJSON lists the ids, oldest first.
func (s Snapshots) MarshalJSON() ([]byte, error) { return json.Marshal(s.list()) }

func newReport(table string) *Report {
	return &Report{Table: table, SpoiledRefs: []string{}, Orphans: []string{}, OrphanDoubts: []string{}, Expired: []string{}}
}

func (r *Report) describe(t *resolver.Table) {
	// With write.metadata.path, the metadata file is not in the table's directory.
	if recorded := t.Metadata.Location; recorded != "" {
		r.Dir = strings.TrimSuffix(t.Files.Locate(recorded), "/")
	}
	r.Warnings = t.Warnings
	r.Snapshots, r.refs = len(t.Snapshots), map[string]uint32{}
	indexes := map[int64]uint32{}
	for i, snapshot := range t.Snapshots {
		r.ids, indexes[snapshot.ID] = append(r.ids, strconv.FormatInt(snapshot.ID, 10)), uint32(i)
	}
	for name, ref := range t.Refs {
		if index, ok := indexes[ref.SnapshotID]; ok {
			r.refs[name] = index
		}
	}
}

func (r *Report) conclude() {
	r.Problems = merge(r.Problems)
	r.Status, r.Spoiled = sound, Snapshots{roaring.New(), r.ids}
	if r.Cause != "" || len(r.Problems) > 0 {
		r.Status = unchecked
	}
	for _, p := range r.Problems {
		if p.Problem != unchecked {
			r.Status = damaged
			r.Spoiled.indexes.Or(p.Snapshots.indexes)
		}
	}
	for name, index := range r.refs {
		if r.Spoiled.indexes.Contains(index) {
			r.SpoiledRefs = append(r.SpoiledRefs, name)
		}
	}
	slices.Sort(r.SpoiledRefs)
}

// merge sorts problems, damage first, and joins those that several claims share.
func merge(problems []Problem) (merged []Problem) {
	order := []string{missing, unreadable, wrongSize, wrongCount, wrongPartition, wrongStatistics, strayDelete, wrongSummary, unchecked}
	compare := func(a, b Problem) int {
		if by := cmp.Or(slices.Index(order, a.Problem)-slices.Index(order, b.Problem), strings.Compare(a.File, b.File)); by != 0 {
			return by
		}
		return strings.Compare(a.detail(), b.detail())
	}
	slices.SortFunc(problems, compare)
	for _, p := range problems {
		if last := len(merged) - 1; last >= 0 && compare(merged[last], p) == 0 {
			merged[last].Snapshots.indexes = union(merged[last].Snapshots.indexes, p.Snapshots.indexes)
		} else {
			merged = append(merged, p)
		}
	}
	return merged
}

// OK reports whether every table was checked, and is whole.
func (reports Reports) OK() bool {
	return !slices.ContainsFunc(reports, func(r *Report) bool { return r.Status != sound })
}
