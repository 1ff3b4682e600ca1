package testtable

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strconv"
	"time"

	"github.com/stretchr/testify/require"
)

// Data is rows to add: one file for each partition that they fall in.
type Data struct {
	Rows []Row
	// Name is the path below data/. Files for further partitions take it in a new directory.
	Name string
	// GroupRows is the most rows in a row group. Zero means no limit.
	GroupRows int
}

// Change is one commit. Its deletes never touch the rows that it adds, but for DeleteAdded.
type Change struct {
	Add []Data
	// Remove picks data files to drop. With Add, that is an overwrite.
	Remove func(*File) bool
	// Compact picks data files whose live rows move to new files, one a partition.
	Compact func(*File) bool
	// Delete picks rows to delete, by the method Using.
	Delete func(Row) bool
	Using  Method
	// DeleteAdded lets a Delete by position reach the rows in Add, as Flink's does.
	DeleteAdded bool
	// DeleteKeys writes equality deletes.
	DeleteKeys Keys
	// RewriteManifests merges the manifests that the commit inherits.
	RewriteManifests bool

	// Branch defaults to main. A new branch starts from main.
	Branch string
	// Staged moves no ref.
	Staged bool
	// ID defaults to a random one, and Time to a minute after the last commit.
	ID   int64
	Time time.Time
	// Summary adds to the snapshot's summary, or overrides it.
	Summary map[string]string
}

// All picks every file.
func All(*File) bool { return true }

// Append commits rows to main.
func (t *Table) Append(rows ...Row) *Snapshot { return t.Commit(Change{Add: []Data{{Rows: rows}}}) }

// Commit writes a snapshot, and returns its model.
func (t *Table) Commit(change Change) *Snapshot {
	t.t.Helper()
	branch := cmp.Or(change.Branch, "main")
	s := t.begin(cmp.Or(t.Refs[branch].Snapshot, t.Current()), change)
	inherited := slices.Concat(s.Data, s.Deletes)
	if change.Remove != nil {
		s.drop(change.Remove)
	}
	t.deleteKeys(s, change.DeleteKeys)
	if change.Compact != nil {
		t.rewrite(s, change.Compact)
	}
	if change.Delete != nil && !change.DeleteAdded {
		t.deleteRows(s, change.Delete, change.Using)
	}
	for _, data := range change.Add {
		t.add(s, t.records(data.Rows), data)
	}
	if change.Delete != nil && change.DeleteAdded {
		t.deleteRows(s, change.Delete, change.Using)
	}
	require.False(t.t, t.Version == 1 && len(s.Deletes) > 0, "format version 1 has no delete files")

	live := slices.Concat(s.Data, s.Deletes)
	added, removed := without(live, inherited), without(inherited, live)
	t.writeManifests(s, added, removed, change.RewriteManifests)
	s.Summary = summarize(s, added, removed)
	s.Summary["operation"] = operation(change, added, removed)
	maps.Copy(s.Summary, change.Summary)
	t.Snapshots = append(t.Snapshots, s)
	if change.Staged {
		t.Publish()
	} else {
		t.Branch(branch, s)
	}
	return s
}

func (t *Table) begin(parent *Snapshot, change Change) *Snapshot {
	t.now = cmp.Or(change.Time, t.now.Add(time.Minute))
	if t.Version > 1 {
		t.lastSequence++
	}
	s := &Snapshot{
		ID: cmp.Or(change.ID, t.random.Int64()), Sequence: t.lastSequence, Parent: parent,
		Time: t.now, Schema: t.Schema(), Published: len(t.metadataLog), deleted: map[*File][]bool{},
	}
	if parent != nil {
		s.Data, s.Deletes, s.deleted = slices.Clone(parent.Data), slices.Clone(parent.Deletes), maps.Clone(parent.deleted)
	}
	return s
}

func (t *Table) records(rows []Row) []record {
	records := make([]record, len(rows))
	for i, row := range rows {
		records[i] = store(t.Schema().Columns, row)
	}
	return records
}

func (t *Table) add(s *Snapshot, rows []record, data Data) {
	for i, rows := range t.spec.split(rows) {
		name := data.Name
		if name == "" {
			name = t.fresh("%05d.parquet")
		} else if i > 0 {
			name = path.Join(t.fresh("%05d"), name)
		}
		file := t.writeRows(s, name, s.Schema.Columns, rows, data.GroupRows)
		file.rows = rows
		s.Data = append(s.Data, file.in(t.spec, t.spec.tuple(rows[0])))
	}
}

// writeRows writes a Parquet file below data/.
func (t *Table) writeRows(s *Snapshot, name string, columns []Column, rows []record, groupRows int) *File {
	data := t.parquetFile(columns, rows, groupRows)
	file := &File{Size: int64(len(data)), Records: int64(len(rows)), AddedBy: s, fields: statistics(columns, rows)}
	file.fields["content"], file.fields["file_format"] = dataContent, "PARQUET"
	file.Path, file.Location = t.write("data/"+name, data)
	return file
}

func (f *File) in(spec *spec, partition []any) *File {
	f.spec, f.Spec, f.Partition = spec, spec.fields, partition
	return f
}

// drop removes data files, and the deletes that concern only them. It returns their live rows.
func (s *Snapshot) drop(pick func(*File) bool) (rows []record) {
	dropped := map[*File]bool{}
	for _, file := range s.Data {
		if dropped[file] = pick(file); dropped[file] {
			for _, position := range s.live(file) {
				rows = append(rows, file.rows[position])
			}
			delete(s.deleted, file)
		}
	}
	s.Data = slices.DeleteFunc(s.Data, func(file *File) bool { return dropped[file] })
	s.Deletes = slices.DeleteFunc(s.Deletes, func(file *File) bool { return dropped[file.target] })
	return rows
}

// rewrite moves rows to new files, which hold only the current schema's columns.
func (t *Table) rewrite(s *Snapshot, pick func(*File) bool) {
	rows := s.drop(pick)
	for i, row := range rows {
		rows[i] = store(s.Schema.Columns, load(s.Schema.Columns, row))
	}
	t.add(s, rows, Data{})
}

func without(files, others []*File) []*File {
	skip := make(map[*File]bool, len(others))
	for _, file := range others {
		skip[file] = true
	}
	return slices.DeleteFunc(slices.Clone(files), func(file *File) bool { return skip[file] })
}

func (f *File) isData() bool { return f.fields["content"] == dataContent }

func operation(change Change, added, removed []*File) string {
	addsData := slices.ContainsFunc(added, (*File).isData)
	deletes := len(removed) > 0 || slices.ContainsFunc(added, func(file *File) bool { return !file.isData() })
	keepsRows := change.Add == nil && change.Remove == nil && change.Delete == nil && change.DeleteKeys.Rows == nil
	switch {
	case keepsRows && (change.Compact != nil || change.RewriteManifests):
		return "replace"
	case !deletes:
		return "append"
	case !addsData:
		return "delete"
	}
	return "overwrite"
}

func summarize(s *Snapshot, added, removed []*File) map[string]string {
	counts := map[string]int64{
		"total-data-files": 0, "total-delete-files": 0, "total-records": 0, "total-files-size": 0,
		"total-position-deletes": 0, "total-equality-deletes": 0,
	}
	for verb, files := range map[string][]*File{"added": added, "removed": removed, "total": slices.Concat(s.Data, s.Deletes)} {
		for _, file := range files {
			counts[verb+"-files-size"] += file.Size
			if file.isData() {
				verb := cmp.Or(map[string]string{"removed": "deleted"}[verb], verb)
				counts[verb+"-data-files"]++
				counts[verb+"-records"] += file.Records
				continue
			}
			counts[verb+"-delete-files"]++
			if file.fields["content"] == equalityContent {
				counts[verb+"-equality-deletes"] += file.Records
			} else {
				counts[verb+"-position-deletes"] += file.Records
			}
		}
	}
	summary := map[string]string{}
	for key, count := range counts {
		summary[key] = strconv.FormatInt(count, 10)
	}
	return summary
}
