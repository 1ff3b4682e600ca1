package forensics

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	"bergfs/internal/testing/testtable"
)

type report struct {
	Table, Status, Cause string
	Snapshots, Files     int
	Spoiled              []string `json:"spoiled-snapshot-ids"`
	SpoiledRefs          []string `json:"spoiled-refs"`
	Orphans              []string
	Doubts               []string `json:"orphan-doubts"`
	Expired              []string `json:"expired-files"`
	Problems             []problem
}

type problem struct {
	Problem, Kind, File string
	Recorded, Found     int64
	Snapshots           []string `json:"snapshot-ids"`
}

func verifyAll(t *testing.T, status int, args ...string) (reports []report) {
	t.Helper()
	result := e2e.Run(t, append([]string{"verify", "--json"}, args...)...)
	require.Equal(t, e2e.Result{Stdout: result.Stdout, Status: status}, result)
	for _, line := range e2e.Lines(result.Stdout) {
		reports = append(reports, decode[report](t, line))
	}
	return reports
}

func verify(t *testing.T, status int, args ...string) report {
	t.Helper()
	reports := verifyAll(t, status, args...)
	require.Len(t, reports, 1)
	return reports[0]
}

// story is two appends, a delete and a compaction.
type story struct {
	*testtable.Table
	first, second, deleted, compacted *testtable.Snapshot
}

func newStory(t *testing.T, dir string, options testtable.Options) story {
	s := story{Table: testtable.New(t, dir, options)}
	s.first = s.Append(row(1, "a"), row(2, "b"))
	s.second = s.Append(row(3, "c"))
	s.deleted = s.Commit(testtable.Change{Delete: hasID(1)})
	s.compacted = s.Commit(testtable.Change{Compact: testtable.All})
	return s
}

func addedBy(s *testtable.Snapshot) *testtable.File {
	for _, file := range s.Data {
		if file.AddedBy == s {
			return file
		}
	}
	return s.Deletes[len(s.Deletes)-1]
}

func manifestOf(s *testtable.Snapshot, file *testtable.File) string {
	for _, manifest := range s.Manifests {
		for _, live := range manifest.Live {
			if live == file {
				return manifest.Path
			}
		}
	}
	return ""
}

func garble(t *testing.T, path string) { write(t, path, strings.Repeat("x", len(e2e.Read(t, path)))) }

func TestVerifyPassesTheCorpus(t *testing.T) {
	t.Parallel()
	var tables []string
	for _, r := range verifyAll(t, 0, e2e.Warehouse, "--deep") {
		table := strings.ReplaceAll(r.Table, ".", "/")
		tables = append(tables, table)
		assert.Len(t, e2e.AnswerFor(t, table).Snapshots, r.Snapshots, table)
		assert.Empty(t, r.Orphans, table)
	}
	assert.ElementsMatch(t, e2e.Tables(t), tables)
}

func TestVerifyNamesWhatAFileSpoils(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"data-file", "delete-file", "manifest", "manifest-list"} {
		for _, harm := range []string{"missing", "wrong-size", "unreadable"} {
			t.Run(harm+" "+kind, func(t *testing.T) {
				s := newStory(t, scratch(t), testtable.Options{})
				want := map[string]problem{
					"data-file":     {File: addedBy(s.second).Path, Snapshots: names(s.second, s.deleted)},
					"delete-file":   {File: addedBy(s.deleted).Path, Snapshots: names(s.deleted)},
					"manifest":      {File: manifestOf(s.first, addedBy(s.first)), Snapshots: names(s.first, s.second, s.deleted)},
					"manifest-list": {File: s.compacted.ListPath, Snapshots: names(s.compacted)},
				}[kind]
				want.Problem, want.Kind = harm, kind
				args := []string{s.Dir}
				switch size := int64(len(e2e.Read(t, want.File))); harm {
				case "missing":
					require.NoError(t, os.Remove(want.File))
				case "wrong-size":
					require.NoError(t, os.Truncate(want.File, size-9))
					if kind == "manifest-list" { // nothing records its size
						want.Problem = "unreadable"
					} else {
						want.Recorded, want.Found = size, size-9
					}
				case "unreadable":
					if garble(t, want.File); strings.HasSuffix(kind, "-file") {
						assert.Equal(t, "ok", verify(t, 0, s.Dir).Status, "only --deep reads data")
						args = append(args, "--deep")
					}
				}
				got := verify(t, 1, args...)
				assert.Equal(t, "damaged", got.Status)
				assert.Equal(t, []problem{want}, got.Problems)
				assert.Equal(t, want.Snapshots, got.Spoiled)
				assert.Equal(t, kind == "manifest-list", len(got.SpoiledRefs) > 0)
				// What a lost list or manifest named looks like an orphan.
				assert.Equal(t, strings.HasPrefix(kind, "manifest"), len(got.Orphans) > 0)
				assert.Equal(t, len(got.Orphans) > 0, len(got.Doubts) > 0)
			})
		}
	}
}

// Every data and delete file is lost, and the engines say which snapshots had each.
func TestVerifyAgreesWithEnginesOnWhatIsSpoiled(t *testing.T) {
	t.Parallel()
	tables := []string{"shop/orders", "history/manifests", "history/rollback", "history/v1", "v3/vectors", "partitions/awkward"}
	warehouse, err := filepath.EvalSymlinks(e2e.CopyTables(t, tables...))
	require.NoError(t, err)
	want := map[string]map[string]bool{}
	for _, table := range tables {
		require.NoError(t, os.RemoveAll(filepath.Join(warehouse, table, "data")))
		for id, snapshot := range e2e.AnswerFor(t, table).Snapshots {
			for _, file := range append(snapshot.Data, snapshot.Deletes...) {
				_, name, _ := strings.Cut(file.Path, "data/")
				path := warehouse + "/" + table + "/data/" + name
				if want[path] == nil {
					want[path] = map[string]bool{}
				}
				want[path][id] = true
			}
		}
	}
	got := map[string]map[string]bool{}
	for _, r := range verifyAll(t, 1, warehouse, "--deep") {
		for _, p := range r.Problems {
			require.NotContains(t, got, p.File, "a file is reported once")
			got[p.File] = map[string]bool{}
			for _, id := range p.Snapshots {
				got[p.File][id] = true
			}
		}
	}
	assert.Equal(t, want, got)
}

func TestVerifyStatistics(t *testing.T) {
	t.Parallel()
	warehouse := e2e.CopyTables(t, "history/optimized")
	e2e.Shell(t, warehouse, "rm history/optimized/metadata/*_00358_*.stats")
	got := verify(t, 1, warehouse)
	require.Len(t, got.Problems, 1)
	assert.Equal(t, problem{"missing", "statistics-file", got.Problems[0].File, 0, 0, []string{*e2e.AnswerFor(t, "history/optimized").Current}}, got.Problems[0])
}

func TestVerifyDeepCountsRecords(t *testing.T) {
	t.Parallel()
	table := testtable.New(t, scratch(t), testtable.Options{Version: 3})
	table.EditEntry = func(_, file map[string]any) { file["record_count"] = int64(7) }
	appended := table.Append(row(1, "a"), row(2, "b"))
	deleted := table.Commit(testtable.Change{Delete: hasID(1), Using: testtable.Vectors})
	verify(t, 0, table.Dir)
	assert.ElementsMatch(t, []problem{
		{"wrong-count", "data-file", appended.Data[0].Path, 7, 2, names(appended, deleted)},
		{"wrong-count", "delete-file", deleted.Deletes[0].Path, 7, 1, names(deleted)},
	}, verify(t, 1, table.Dir, "--deep").Problems)
}

func TestVerifySparesSnapshotsThatRecordTheRightSize(t *testing.T) {
	t.Parallel()
	table := testtable.New(t, scratch(t), testtable.Options{})
	table.EditEntry = func(_, file map[string]any) { file["file_size_in_bytes"] = int64(5) }
	wrong := table.Append(row(1, "a"))
	table.EditEntry = nil
	table.Commit(testtable.Change{RewriteManifests: true})
	file := wrong.Data[0]
	assert.Equal(t, []problem{{"wrong-size", "data-file", file.Path, 5, file.Size, names(wrong)}}, verify(t, 1, table.Dir).Problems)
}

func TestVerifyGoesOnAfterABrokenTable(t *testing.T) {
	t.Parallel()
	warehouse := scratch(t)
	tables := map[string]story{}
	for _, name := range []string{"a-garbled", "b-future", "c-dangling", "d-outside", "e-whole"} {
		tables[name] = newStory(t, warehouse+"/ns/"+name, testtable.Options{})
	}
	garble(t, tables["a-garbled"].MetadataPath)
	edit := func(name string, edit func(map[string]any)) { tables[name].EditMetadata = edit; tables[name].Publish() }
	edit("b-future", func(m map[string]any) { m["format-version"] = 4 })
	edit("c-dangling", func(m map[string]any) {
		delete(m, "current-snapshot-id")
		m["refs"] = map[string]any{"lost": map[string]any{"snapshot-id": 1, "type": "tag"}}
	})
	outside := filepath.Join(scratch(t), "absent.parquet")
	tables["d-outside"].EditEntry = func(_, file map[string]any) { file["file_path"] = outside }
	tables["d-outside"].Append(row(9, "z"))

	var got []string
	for _, r := range verifyAll(t, 1, warehouse) {
		got = append(got, r.Table+" "+r.Status)
		for _, p := range r.Problems {
			got = append(got, p.Problem+" "+p.Kind)
		}
	}
	assert.Equal(t, []string{
		"ns.a-garbled damaged", "unreadable metadata-file",
		"ns.b-future unchecked", "unchecked metadata-file",
		"ns.c-dangling damaged", "unreadable metadata-file",
		"ns.d-outside unchecked", "unchecked data-file",
		"ns.e-whole ok",
	}, got)
	text := e2e.Run(t, "verify", warehouse).Stdout
	assert.Contains(t, text, "--allow-path")
	assert.Contains(t, text, "format version 4")
	assert.Contains(t, text, "5 tables: 1 ok, 2 damaged, 2 unchecked\n")
}

func TestVerifyTakesNames(t *testing.T) {
	t.Parallel()
	warehouse := scratch(t)
	for _, dir := range []string{"a/b/one", "a/two", "c/v1.2"} {
		testtable.New(t, warehouse+"/"+dir, testtable.Options{})
	}
	require.NoError(t, os.Mkdir(warehouse+"/bare", 0o755))
	for args, want := range map[string]string{
		"": "a.b.one a.two c.v1.2", "a": "a.b.one a.two", "a.b": "a.b.one", "a.b.one": "a.b.one", "a/b/one/": "a.b.one",
		"c/v1.2": "c.v1.2", "c a.two a/two": "a.two c.v1.2",
	} {
		var got []string
		for _, r := range verifyAll(t, 0, append([]string{warehouse}, strings.Fields(args)...)...) {
			got = append(got, r.Table)
		}
		assert.Equal(t, want, strings.Join(got, " "), args)
	}
	got := verifyAll(t, 1, warehouse, "a.nope", "a.two", "bare")
	require.Len(t, got, 3)
	assert.Equal(t, []string{"there is no such table or namespace", "", "it holds no table"}, []string{got[0].Cause, got[1].Cause, got[2].Cause})

	for cause, args := range map[string][]string{"holds no table": {warehouse + "/bare"}, "leave out TABLE": {warehouse + "/a/two", "two"}} {
		result := e2e.Run(t, append([]string{"verify"}, args...)...)
		assert.Equal(t, 1, result.Status)
		assert.Contains(t, result.Stderr, cause)
	}
	assert.Equal(t, 2, e2e.Run(t, "verify").Status)
}

func TestVerifyOrphans(t *testing.T) {
	t.Parallel()
	s := newStory(t, scratch(t), testtable.Options{Hadoop: true})
	orphans := []string{write(t, s.Dir+"/data/p=1/stray.parquet", "x"), write(t, s.Dir+"/metadata/stray.avro", "x"), write(t, s.Dir+"/notes", "")}
	write(t, s.Dir+"/metadata/.v1.metadata.json.crc", "x")
	newStory(t, s.Dir+"/nested/table", testtable.Options{})

	// The first two snapshots expire, and their files stay.
	s.Snapshots = s.Snapshots[2:]
	s.Log = s.Log[2:]
	s.Publish()
	listing := "find . -type f -exec cksum {} + | sort"
	before := e2e.Shell(t, s.Dir, listing)
	got := verify(t, 0, s.Dir, "--deep")
	assert.Equal(t, "ok", got.Status)
	assert.Equal(t, orphans, got.Orphans)
	assert.Empty(t, got.Doubts)
	assert.ElementsMatch(t, []string{s.first.ListPath, s.second.ListPath}, got.Expired)
	assert.Equal(t, before, e2e.Shell(t, s.Dir, listing), "nothing is written")

	s.Snapshots, s.Log = s.Snapshots[1:], s.Log[1:]
	s.Publish()
	got = verify(t, 0, s.Dir)
	assert.Equal(t, orphans, got.Orphans)
	assert.Subset(t, got.Expired, []string{addedBy(s.first).Path, addedBy(s.deleted).Path, s.first.Manifests[0].Path})
}

func TestVerifyDoubtsOrphansOfAnOlderMetadataFile(t *testing.T) {
	t.Parallel()
	table := testtable.New(t, scratch(t), testtable.Options{})
	table.Append(row(1, "a"))
	older := table.MetadataPath
	later := table.Append(row(2, "b"))
	got := verify(t, 0, older)
	assert.Contains(t, got.Orphans, addedBy(later).Path)
	require.Len(t, got.Doubts, 1)
	assert.Contains(t, got.Doubts[0], "a later commit")
}

func TestVerifyReportIsShortAndSafe(t *testing.T) {
	t.Parallel()
	warehouse := scratch(t)
	table := testtable.New(t, warehouse+"/evil\x1b[2J", testtable.Options{})
	first := table.Commit(testtable.Change{ID: 11, Add: []testtable.Data{{Name: "two\nlines.parquet", Rows: []testtable.Row{row(1, "a")}}}})
	table.Commit(testtable.Change{ID: 22, Add: []testtable.Data{{Rows: []testtable.Row{row(2, "b")}}}})
	require.NoError(t, os.Remove(first.Data[0].Path))
	for i := range 25 {
		write(t, fmt.Sprintf("%s/data/stray\a%02d", table.Dir, i), "")
	}
	lines := e2e.Lines(e2e.Run(t, "verify", warehouse).Stdout)
	require.Len(t, lines, 25)
	assert.Regexp(t, `^evil\\x1b\[2J: DAMAGED \(2 snapshots, 6 files, .*B\)$`, lines[0])
	assert.Equal(t, []string{
		`  missing: data file data/two\nlines.parquet`,
		`    spoils snapshots 11, 22`,
		`  spoiled: 2 of 2 snapshots, including main`,
		`  orphan: data/stray\a00`,
	}, lines[1:5])
	assert.Equal(t, "  and 5 more orphans; --json lists them all", lines[24])
}

func TestEvidenceIsWhatSha256sumWrites(t *testing.T) {
	t.Parallel()
	table := testtable.New(t, scratch(t), testtable.Options{})
	for i, name := range []string{"plain.parquet", "new\nline.parquet", `back\slash.parquet`, " *odd é.parquet"} {
		table.Commit(testtable.Change{Add: []testtable.Data{{Name: name, Rows: []testtable.Row{row(i, name)}}}})
	}
	result := e2e.Run(t, "verify", table.Dir, "--sha256", "--json")
	require.Equal(t, 0, result.Status, result.Stderr)
	assert.Equal(t, e2e.Shell(t, "", "find '"+table.Dir+"' -type f -print0 | LC_ALL=C sort -z | xargs -0 sha256sum"), result.Stdout)
	assert.Len(t, e2e.Lines(result.Stdout), decode[report](t, result.Stderr).Files)

	list := write(t, t.TempDir()+"/list", result.Stdout)
	assert.Equal(t, e2e.Result{}, e2e.Exec(t, "", "sha256sum", "--check", "--strict", "--quiet", list))
	garble(t, table.Current().Data[1].Path)
	assert.Equal(t, 1, e2e.Exec(t, "", "sha256sum", "--check", list).Status)
}
