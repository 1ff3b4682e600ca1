package forensics

import (
	"fmt"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	"bergfs/internal/testing/testtable"
)

var changeFiles = []string{"changelog.csv", "changelog.jsonl", "changes.csv", "changes.jsonl"}

// summary is the part of summary.json that says how a changelog goes.
type summary struct {
	Relation string
	Warnings []string
	Commits  []struct {
		ID     string `json:"snapshot-id"`
		Undone bool
		Gap    bool `json:"includes-expired-commits"`
	}
}

// fails checks a read's errno, and that the log gives its cause.
func fails(t *testing.T, m *e2e.Mounted, path string, errno syscall.Errno, cause string) {
	t.Helper()
	_, err := os.ReadFile(m.Path(path))
	assert.ErrorIs(t, err, errno, path)
	assert.Contains(t, m.Log(), cause, path)
}

func lines(text ...string) string { return strings.Join(text, "\n") + "\n" }

func TestRevisionSpellings(t *testing.T) {
	t.Parallel()
	s := newStory(t, scratch(t), testtable.Options{})
	s.Tag("v1", s.first)
	s.Branch("feature/x", s.second)
	s.Tag("a..b", s.deleted)
	s.Tag("123", s.deleted)
	s.Tag("empty", s.second)
	negative := s.Commit(testtable.Change{ID: -5, Branch: "side", Delete: hasID(3)})
	m := e2e.Mount(t, s.Dir)

	at := func(s *testtable.Snapshot, layout string) string { return "@" + s.Time.Format(layout) }
	spellings := map[string]*testtable.Snapshot{
		"current": s.compacted, "main": s.compacted, "@now": s.compacted, "main~0": s.compacted, "side~": s.compacted,
		"main~1": s.deleted, "a%2E%2Eb": s.deleted, "%3123": s.deleted, s.deleted.Name(): s.deleted,
		"current~1~1": s.second, "feature%2Fx": s.second, "%65mpty": s.second, s.compacted.Name() + "~2": s.second,
		at(s.second, "2006-01-02T15:04:05.000Z"): s.second, at(s.second, "2006-01-02 15:04:05.000 UTC"): s.second,
		fmt.Sprint("@", s.second.Time.UnixMilli()): s.second, at(s.second, "20060102T150405Z") + "~1": s.first,
		"v1": s.first, "-5": negative, "side": negative, "empty": nil, "v1~1": nil,
	}
	leadsTo := func(name, want string) {
		target, err := os.Readlink(m.Path("diff", name))
		if name == want {
			assert.DirExists(t, m.Path("diff", name))
		} else if assert.NoError(t, err) {
			assert.Equal(t, want, target, name)
		}
	}
	for left, from := range spellings {
		for right, to := range spellings {
			leadsTo(left+".."+right, pair(from, to))
		}
		if from != nil {
			leadsTo(left, pair(from.Parent, from))
		}
	}

	assert.ElementsMatch(t, names(s.Snapshots...), m.List("diff"))
	assert.Empty(t, e2e.Shell(t, m.Dir, "find diff -mindepth 1 ! -type l"))
	inEveryView := strings.Join(changeFiles, " ") + " transactions.csv transactions.jsonl as select "
	assert.ElementsMatch(t, strings.Fields(inEveryView+"added by removed summary.json where"), m.List("diff/main"))
	assert.ElementsMatch(t, strings.Fields(inEveryView+"by"), m.List("diff/main/where/id=1"))
	assert.ElementsMatch(t, strings.Fields(inEveryView+"where upserts.csv upserts.jsonl deletes.csv deletes.jsonl"), m.List("diff/main/by/id"))
	assert.Empty(t, append(m.List("diff/main/by"), m.List("diff/main/where")...))
	assert.Zero(t, m.Counter("files-decoded"), "listing renders nothing")

	for name, cause := range map[string]string{
		"nope": `unknown revision \"nope\"`, "main..nada": `unknown revision \"nada\"`, "77..main": "unknown snapshot 77",
		"main~9": "before the first commit", "@1999-01-01..main": "before the snapshot log", "main..": "unknown revision",
		"v1...main": `unknown revision \".main\"`,
	} {
		fails(t, m, "diff/"+name+"/changes.csv", syscall.ENOENT, cause)
	}
	fails(t, m, "diff/@03-04-2026..main/changes.csv", syscall.EINVAL, "03-04-2026")
	fails(t, m, "diff/main/by/id,nome/changes.csv", syscall.EINVAL, `unknown column \"nome\"`)
	fails(t, m, "diff/main/where/nume=1/changes.csv", syscall.EINVAL, `unknown column \"nume\"`)
}

func TestAddedAndRemovedFiles(t *testing.T) {
	t.Parallel()
	s := newStory(t, scratch(t), testtable.Options{})
	m := e2e.Mount(t, s.Dir)
	for dir, files := range map[string][]*testtable.File{
		"main/added/data": s.compacted.Data, "main/added/deletes": nil, "main/removed/data": s.deleted.Data,
		"main~1/added/deletes": s.deleted.Deletes, "main~1/added/data": nil, "main~1..main~2/removed/deletes": s.deleted.Deletes,
	} {
		var want, got []string
		for _, file := range files {
			want = append(want, string(e2e.Read(t, file.Path)))
		}
		for _, path := range e2e.FilesUnder(t, m.Path("diff", dir)) {
			got = append(got, string(e2e.Read(t, path)))
		}
		assert.ElementsMatch(t, want, got, dir)
	}
}

func TestChangelogsSayWhenTheyAreNotHistory(t *testing.T) {
	t.Parallel()
	table := testtable.New(t, scratch(t), testtable.Options{})
	add := func(id int, branch string) *testtable.Snapshot {
		return table.Commit(testtable.Change{ID: int64(id), Branch: branch, Add: []testtable.Data{{Rows: []testtable.Row{row(id, "r")}}}})
	}
	table.Tag("old", add(1, ""))
	gone := add(2, "")
	add(3, "")
	add(4, "side")
	add(5, "")
	table.Expire(gone)
	m := e2e.Mount(t, table.Dir)

	assert.Equal(t, []string{"1", "4", "5"}, m.List("diff"))
	fails(t, m, "diff/3/changes.csv", syscall.ENOENT, "has expired")
	for name, want := range map[string]struct{ relation, warning, commits, changelog string }{
		"3..5":     {"ancestor", "", "5", "INSERT 5 5"},
		"5..5":     {"same", "", "", ""},
		"5..3":     {"descendant", "undoes commits", "5 undone", "DELETE 5 5"},
		"4..5":     {"diverged", "not ancestor and descendant", "4 undone, 5", "DELETE 4 4, INSERT 5 5"},
		"1..5":     {"unconnected", "expired", "3 gap, 5", "INSERT 3 2, INSERT 3 3, INSERT 5 5"},
		"5..1":     {"unconnected", "expired", "5 undone, 3 undone gap", "DELETE 5 5, DELETE 3 2, DELETE 3 3"},
		"empty..5": {"unconnected", "expired", "3 gap, 5", "INSERT 3 1, INSERT 3 2, INSERT 3 3, INSERT 5 5"},
	} {
		t.Run(name, func(t *testing.T) {
			var commits, changelog []string
			got := decode[summary](t, m.Read("diff", name, "summary.json"))
			for _, c := range got.Commits {
				commits = append(commits, c.ID+map[bool]string{true: " undone"}[c.Undone]+map[bool]string{true: " gap"}[c.Gap])
			}
			for _, line := range e2e.Lines(m.Read("diff", name, "changelog.csv"))[1:] {
				cells := strings.Split(line, ",")
				changelog = append(changelog, cells[0]+" "+cells[1]+" "+cells[3])
			}
			assert.Equal(t, []string{want.relation, want.commits, want.changelog}, []string{got.Relation, strings.Join(commits, ", "), strings.Join(changelog, ", ")})
			if want.warning == "" {
				assert.Empty(t, got.Warnings)
				assert.NoFileExists(t, m.Path("diff", name, "WARNING.txt"))
				return
			}
			assert.Contains(t, strings.Join(got.Warnings, " "), want.warning)
			assert.Contains(t, m.Read("diff", name, "WARNING.txt"), want.warning)
			assert.Contains(t, m.Log(), want.warning)
			assert.Contains(t, e2e.Run(t, "cat", table.Dir, "diff/"+name+"/changelog.csv").Stderr, want.warning)
		})
	}
}

func TestLargeDiffsOpenByName(t *testing.T) {
	t.Parallel()
	table := testtable.New(t, scratch(t), testtable.Options{})
	table.Transaction(func() {
		table.Append(row(0, "first"))
		for range 100 {
			table.Commit(testtable.Change{})
		}
		// A diff is judged by recorded sizes, so the files need not be large.
		for id, size := range []int64{64 << 20, 1} {
			table.EditEntry = func(_, file map[string]any) { file["file_size_in_bytes"] = size }
			table.Append(row(1+id, "large"))
		}
	})
	m := e2e.Mount(t, table.Dir)
	listed := func(dir string) string {
		return e2e.Shell(t, m.Path("diff", dir), "ls | { grep -E '^(change|README)' || true; } | LC_ALL=C sort | xargs")
	}
	all := strings.Join(changeFiles, " ") + "\n"
	assert.Equal(t, all, listed("main~102..main~2"), "100 commits")
	assert.Equal(t, "README.txt changes.csv changes.jsonl\n", listed("empty..main~2"), "101 commits")
	assert.Equal(t, all, listed("main~1"), "64 MiB")
	assert.Equal(t, "README.txt\n", listed("main~2..main"), "a byte more")
	assert.Equal(t, all, listed("main~2..main/where/id=2"))
	assert.Len(t, e2e.Lines(m.Read("diff/empty..main/changelog.csv")), 4)

	m = e2e.Mount(t, table.Dir, "--max-render", "64M")
	assert.Equal(t, lines("_change_type,id,name", "INSERT,1,large"), m.Read("diff/main~1/changes.csv"))
	decoded := m.Counter("files-decoded")
	for _, name := range append(changeFiles, "by/id/changes.csv") {
		fails(t, m, "diff/main~2..main/"+name, syscall.EFBIG, "bergfs cat")
	}
	assert.Equal(t, decoded, m.Counter("files-decoded"), "it fails at once")
	assert.Len(t, e2e.Lines(m.Read("diff/main~2..main/where/id=2/changes.csv")), 2)
	assert.Len(t, e2e.Lines(e2e.Run(t, "cat", table.Dir, "--max-render", "1K", "diff/main~2..main/changes.csv").Stdout), 3)
}

func TestADamagedSideFailsTheDiff(t *testing.T) {
	t.Parallel()
	for name, pick := range map[string]func(story) string{
		"data file":     func(s story) string { return addedBy(s.second).Path },
		"delete file":   func(s story) string { return addedBy(s.deleted).Path },
		"manifest":      func(s story) string { return manifestOf(s.deleted, addedBy(s.deleted)) },
		"manifest list": func(s story) string { return s.deleted.ListPath },
	} {
		for harm, do := range map[string]func(*testing.T, string){
			"missing": func(t *testing.T, path string) { require.NoError(t, os.Remove(path)) },
			"garbled": garble,
		} {
			t.Run(harm+" "+name, func(t *testing.T) {
				s := newStory(t, scratch(t), testtable.Options{})
				do(t, pick(s))
				m := e2e.Mount(t, s.Dir)
				for _, dir := range []string{pair(s.deleted, s.compacted), pair(s.compacted, s.deleted), pair(s.first, s.deleted)} {
					for _, file := range append(changeFiles, "by/id/changes.csv", "where/id>0/changes.jsonl") {
						fails(t, m, "diff/"+dir+"/"+file, syscall.EIO, pick(s))
					}
					assert.Equal(t, 1, e2e.Run(t, "cat", s.Dir, "diff/"+dir+"/changes.csv").Status)
					if strings.HasPrefix(name, "manifest") {
						fails(t, m, "diff/"+dir+"/summary.json", syscall.EIO, pick(s))
						_, err := fs.ReadDir(os.DirFS(m.Dir), "diff/"+dir+"/removed/data")
						assert.ErrorIs(t, err, syscall.EIO)
					}
				}
				// A damaged commit in between fails only the changelog.
				around := "diff/" + pair(s.first, s.compacted)
				assert.Equal(t, lines("_change_type,id,name", "DELETE,1,a", "INSERT,3,c"), m.Read(around, "changes.csv"))
				assert.Subset(t, m.List(around), changeFiles)
				fails(t, m, around+"/changelog.csv", syscall.EIO, pick(s))
			})
		}
	}
}
