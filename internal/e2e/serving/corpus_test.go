//go:build servers

package serving

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	"bergfs/internal/fault"
	"bergfs/internal/stack"
	"bergfs/internal/testing/testcorpus"
	"bergfs/internal/testing/testtree"
	"bergfs/nodes"
)

// The corpus's checks ask for thousands of paths, too many to start a client for each. So they
// first run on the tree itself, only to learn which paths those are. Each client then fetches
// them all in one run, and the checks run again on what it got.

// client fetches many paths at once.
type client interface {
	// download writes each file into a directory, under its number. It leaves out a file that
	// the server calls missing, and fails the test on any other error.
	download(t *testing.T, paths []string, into string)
	// list returns each directory's names. All but those of files end in a slash.
	list(t *testing.T, dirs []string) [][]string
}

// fetched is a testcorpus.Reader of what a client got.
type fetched struct {
	t *testing.T
	// files has nil for a missing one.
	files map[string]*string
	dirs  map[string][]string
	// tree, if not nil, supplies whatever is asked for.
	tree *testtree.Tree
}

func (f fetched) file(path string) *string {
	if _, isKnown := f.files[path]; !isKnown {
		require.NotNil(f.t, f.tree, "%s is not in the tree's own listing", path)
		text, err := f.tree.TryRead(path)
		f.files[path] = &text
		if fault.Is(err, fault.NotFound) {
			f.files[path] = nil
		}
	}
	return f.files[path]
}

func (f fetched) dir(path string) []string {
	if _, isKnown := f.dirs[path]; !isKnown {
		require.NotNil(f.t, f.tree, "%s is not in the tree's own listing", path)
		entries, err := f.tree.TryList(path)
		require.NoError(f.t, err, path)
		f.dirs[path] = nil
		for _, entry := range entries {
			f.dirs[path] = append(f.dirs[path], marked(entry.Name, entry.Type == nodes.TypeFile))
		}
	}
	return f.dirs[path]
}

func marked(name string, isFile bool) string {
	if isFile {
		return name
	}
	return name + "/"
}

func (f fetched) Read(path ...string) string {
	text := f.file(strings.Join(path, "/"))
	require.NotNil(f.t, text, "%s is missing", path)
	return *text
}

func (f fetched) ReadOptional(path string) string {
	if f.file(path) == nil {
		return ""
	}
	return f.Read(path)
}

func (f fetched) List(path ...string) (names []string) {
	for _, name := range f.dir(strings.Join(path, "/")) {
		names = append(names, strings.TrimSuffix(name, "/"))
	}
	return names
}

func (f fetched) FilesUnder(dir string) (paths []string) {
	for _, entry := range f.dir(dir) {
		name, isDir := strings.CutSuffix(entry, "/")
		if isDir {
			paths = append(paths, f.FilesUnder(dir+"/"+name)...)
		} else {
			paths = append(paths, dir+"/"+name)
		}
	}
	return paths
}

// FinalName tells where a link leads by reading through it, which every protocol can do.
func (f fetched) FinalName(link string) *string {
	if text := f.file(link + "/snapshot.json"); text != nil {
		id, _ := testcorpus.Parse(f.t, []byte(*text)).(testcorpus.Object)["snapshot-id"].(string)
		if id != "" {
			return &id
		}
	}
	if f.file(link+"/schema.json") != nil {
		return new("empty")
	}
	return nil
}

func (f fetched) check(t *testing.T) {
	for _, table := range testcorpus.Tables(t) {
		t.Run(table, func(t *testing.T) {
			f.t = t
			want := testcorpus.AnswerFor(t, table)
			testcorpus.CheckFiles(t, f, table, want)
			testcorpus.CheckRows(t, f, table, want)
			testcorpus.CheckDiffs(t, f, table, want)
		})
	}
}

func fetch(t *testing.T, c client, paths, dirs []string) fetched {
	f := fetched{files: map[string]*string{}, dirs: map[string][]string{}}
	into := t.TempDir()
	c.download(t, paths, into)
	for i, path := range paths {
		data, err := os.ReadFile(numbered(into, i))
		f.files[path] = new(string(data))
		if err != nil {
			require.ErrorIs(t, err, os.ErrNotExist)
			f.files[path] = nil
		}
	}
	listings := c.list(t, dirs)
	require.Len(t, listings, len(dirs))
	for i, dir := range dirs {
		f.dirs[dir] = listings[i]
	}
	return f
}

func numbered(dir string, i int) string { return filepath.Join(dir, strconv.Itoa(i)) }

func TestCorpus(t *testing.T) {
	tree := testtree.Open(t, e2e.Warehouse, func(config *stack.Config) { config.Refresh = time.Hour })
	wanted := fetched{files: map[string]*string{}, dirs: map[string][]string{}, tree: tree}
	require.True(t, t.Run("paths", wanted.check))
	paths := slices.Sorted(maps.Keys(wanted.files))
	dirs := slices.Sorted(maps.Keys(wanted.dirs))
	t.Logf("%d files and %d directories", len(paths), len(dirs))

	s := serveAll(t, e2e.Warehouse)
	t.Cleanup(func() { assert.NotContains(t, withoutAccesses(s.log(t)), "level=ERROR") })
	clients := map[string]client{
		"http/curl":  curl{server: s},
		"s3/boto3":   python{server: s, library: "boto3"},
		"s3/pyarrow": python{server: s, library: "pyarrow"},
		"s3/rclone":  rclone{server: s},
		"sftp/sftp":  openSSH{server: s},
		"sftp/lftp":  lftp{server: s},
	}
	for name, c := range clients {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fetch(t, c, paths, dirs).check(t)
		})
	}
	t.Run("sftp/sshfs", func(t *testing.T) {
		t.Parallel()
		// sshfs refuses to follow a link that has .. in it, so those go unchecked here.
		climbs := regexp.MustCompile(`/(refs|at)/[^/]+/\w+\.json$`).MatchString
		got := fetch(t, mounted{dir: s.sshfs(t)}, slices.DeleteFunc(slices.Clone(paths), climbs), dirs)
		for _, path := range paths {
			if climbs(path) {
				got.files[path] = wanted.files[path]
			}
		}
		got.check(t)
	})
}

func withoutAccesses(log string) string {
	return strings.Join(slices.DeleteFunc(e2e.Lines(log), func(line string) bool { return strings.Contains(line, " msg=access ") }), "\n")
}
