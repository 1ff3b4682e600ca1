package iceberg

import (
	"cmp"
	"encoding/json"
	"iter"
	"sort"
	"strconv"
	"time"

	"bergfs/internal/fault"
)

// noSnapshot is how Java spells a null snapshot id before version 3.
const noSnapshot = -1

// Snapshot is the state of a table after one commit.
type Snapshot struct {
	ID int64 `json:"snapshot-id"`
	// ParentID may name a snapshot that has expired.
	ParentID     *int64 `json:"parent-snapshot-id"`
	Sequence     int64  `json:"sequence-number"`
	TimestampMs  int64  `json:"timestamp-ms"`
	ManifestList string `json:"manifest-list"`
	// Manifests stands in for ManifestList in early version 1 tables.
	Manifests  []string `json:"manifests"`
	SchemaID   *int     `json:"schema-id"`
	FirstRowID *int64   `json:"first-row-id"`
	AddedRows  *int64   `json:"added-rows"`
	KeyID      string   `json:"key-id"`
	// StoredSummary is decoded on demand, as a table can have many thousands.
	StoredSummary json.RawMessage `json:"summary"`

	// parentList is the parent's manifest list, or "".
	parentList string
}

// Time returns when the snapshot was made.
func (s *Snapshot) Time() time.Time { return time.UnixMilli(s.TimestampMs).UTC() }

// Summary is what a writer says about a commit. It may be wrong, or empty.
type Summary map[string]string

// Summary decodes the snapshot's summary.
func (s *Snapshot) Summary() Summary {
	summary := Summary{}
	if json.Unmarshal(s.StoredSummary, &summary) != nil {
		var loose map[string]json.RawMessage
		_ = json.Unmarshal(s.StoredSummary, &loose) // a summary that is no object says nothing
		for key, value := range loose {
			summary[key] = looseString(value)
		}
	}
	return summary
}

// Operation is append, replace, overwrite or delete; "" with no summary at all.
func (s Summary) Operation() string {
	if len(s) == 0 {
		return ""
	}
	return cmp.Or(s["operation"], "overwrite")
}

// Count returns a counter such as added-records, or 0.
func (s Summary) Count(key string) int64 {
	n, _ := strconv.ParseInt(s[key], 10, 64)
	return n
}

// Author is who made a commit, as far as its writer recorded that.
type Author struct {
	Engine      string `json:"engine,omitempty"`
	Application string `json:"application,omitempty"`
	User        string `json:"user,omitempty"`
}

// writerMarks are the summary keys by which engines name a job or a query.
var writerMarks = []struct{ key, engine string }{
	{"spark.app.id", "spark"},
	{"flink.job-id", "flink"},
	{"trino_query_id", "trino"},
	{"presto_query_id", "presto"},
	{"kafka.connect.commit-id", "kafka-connect"},
}

// Author collects the summary's hints about who made the commit.
func (s Summary) Author() Author {
	author := Author{
		Engine:      s["engine-name"],
		Application: cmp.Or(s["app-id"], s["app-name"]),
		User:        cmp.Or(s["trino_user"], s["spark.user"], s["user"], s["author"]),
	}
	for _, mark := range writerMarks {
		if id := s[mark.key]; id != "" {
			author.Engine, author.Application = cmp.Or(author.Engine, mark.engine), cmp.Or(author.Application, id)
		}
	}
	if version := s["engine-version"]; version != "" && author.Engine != "" {
		author.Engine += " " + version
	}
	author.Engine = cmp.Or(author.Engine, s["iceberg-version"])
	return author
}

// Snapshot finds a snapshot by id, or returns nil.
func (m *Metadata) Snapshot(id int64) *Snapshot { return m.snapshots[id] }

// SnapshotNamed finds a snapshot by its id in decimal, or returns nil. An id that is not
// a long is found as it was recorded, as well as by its stand-in.
func (m *Metadata) SnapshotNamed(name string) *Snapshot {
	if id, ok := m.standIns[name]; ok {
		return m.snapshots[id]
	}
	id, err := strconv.ParseInt(name, 10, 64)
	if err != nil || strconv.FormatInt(id, 10) != name {
		return nil
	}
	return m.snapshots[id]
}

// Parent returns a snapshot's parent, or nil if it has none or that has expired.
func (m *Metadata) Parent(s *Snapshot) *Snapshot {
	if s.ParentID == nil {
		return nil
	}
	return m.snapshots[*s.ParentID]
}

// Ancestry yields a snapshot, which may be nil, and then its retained ancestors.
func (m *Metadata) Ancestry(s *Snapshot) iter.Seq[*Snapshot] {
	return func(yield func(*Snapshot) bool) {
		// The count ends a cycle in damaged metadata.
		for at, left := s, len(m.Snapshots); at != nil && left > 0 && yield(at); left-- {
			at = m.Parent(at)
		}
	}
}

// SchemaOf returns the schema that a snapshot was written with, or the current
// one if that is not recorded.
func (m *Metadata) SchemaOf(s *Snapshot) *Schema {
	if s == nil || s.SchemaID == nil {
		return m.CurrentSchema
	}
	return cmp.Or(m.Schema(*s.SchemaID), m.CurrentSchema)
}

// LogEntry records that a snapshot became the current one.
type LogEntry struct {
	TimestampMs int64 `json:"timestamp-ms"`
	SnapshotID  int64 `json:"snapshot-id"`
}

// Time returns when the snapshot became current.
func (e LogEntry) Time() time.Time { return time.UnixMilli(e.TimestampMs).UTC() }

// TimeLayout spells the time of a commit.
const TimeLayout = "2006-01-02T15:04:05.000Z"

// AsOf returns the snapshot that was current at a time. Where the log cannot
// tell, the answer is fault.NotFound and never a neighbour.
func (m *Metadata) AsOf(moment time.Time) (*Snapshot, error) {
	log, ms := m.SnapshotLog, moment.UnixMilli()
	spelled := moment.UTC().Format(TimeLayout)
	next := sort.Search(len(log), func(i int) bool { return log[i].TimestampMs > ms })
	switch {
	case len(log) == 0:
		return nil, fault.NotFound.Errorf("the table's snapshot log is empty").WithRemedy("use snapshots/ or refs/")
	case next == 0:
		return nil, fault.NotFound.Errorf("%s is before the snapshot log begins, at %s", spelled, log[0].Time().Format(TimeLayout)).
			WithRemedy("list at/ for the times that are known")
	}
	entry := log[next-1]
	snapshot := m.Snapshot(entry.SnapshotID)
	if snapshot == nil || next < len(log) && ms > entry.TimestampMs && m.skipsExpired(entry, log[next]) {
		return nil, fault.NotFound.Errorf("the snapshot that was current at %s has expired", spelled).
			WithRemedy("list at/ for the times that are known")
	}
	return snapshot, nil
}

// skipsExpired detects a writer that cut an expired snapshot out of the middle
// of the log: the later entry is a new commit whose parent is gone.
func (m *Metadata) skipsExpired(earlier, later LogEntry) bool {
	s := m.Snapshot(later.SnapshotID)
	return s != nil && s.TimestampMs > earlier.TimestampMs && s.ParentID != nil && m.Parent(s) == nil
}
