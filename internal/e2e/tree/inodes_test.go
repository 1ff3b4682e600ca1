package tree

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	"bergfs/internal/testing/testcorpus"
)

func TestInodesSurviveARemount(t *testing.T) {
	t.Parallel()
	const inodes = `find . shop/orders/{rows/main,diff/main}/ -name .bergfs -prune -o -printf '%i %y %p\n' | sort`
	warehouse := sample(t)
	first := e2e.Shell(t, e2e.Mount(t, warehouse).Dir, inodes)
	second := e2e.Mount(t, warehouse)
	second.Read(testcorpus.Orders, "snapshots", testcorpus.Audit, "metadata/files.jsonl") // the order of lookups must not count
	assert.Equal(t, first, e2e.Shell(t, second.Dir, inodes))

	owners := map[string]string{}
	for _, line := range e2e.Lines(first) {
		inode, rest, _ := strings.Cut(line, " ")
		isStored := rest[0] == 'f' && (strings.Contains(rest, "/data/") || strings.Contains(rest, "/deletes/"))
		if other, taken := owners[inode]; taken && !isStored {
			t.Errorf("%s and %s are one inode", other, rest)
		}
		owners[inode] = rest
	}
}

func TestDataFileIsOneInodeInEverySnapshot(t *testing.T) {
	t.Parallel()
	m := e2e.Mount(t, e2e.Warehouse)
	first := statOf(t, firstFile(t, m, testcorpus.Load1))
	assert.Greater(t, int(first.Nlink), 1)
	for _, path := range []string{
		firstFile(t, m, testcorpus.Load2), firstFile(t, m, testcorpus.Repair),
		testcorpus.Only(t, m.Path(testcorpus.Orders, "diff", testcorpus.Load1, "added/data/*/*")),
		testcorpus.Only(t, m.Path(testcorpus.Orders, "rows", testcorpus.Load3, "where/ordered_at<'2026-03-02'/data/*/*")),
	} {
		assert.Equal(t, first, statOf(t, path), path)
	}
	assert.NotEqual(t, first.Ino, statOf(t, firstFile(t, m, testcorpus.Compacted)).Ino)
	assert.EqualValues(t, 1, statOf(t, m.Path(testcorpus.Orders, "log.txt")).Nlink)
}

// A copy has its original's uuid and paths, but can be damaged by itself.
func TestCopyOfATableSharesNoInode(t *testing.T) {
	t.Parallel()
	c := testcorpus.CopyOf(t, testcorpus.Orders)
	require.NoError(t, os.CopyFS(c.Warehouse+"/shop/backup", os.DirFS(c.Dir)))
	testcorpus.Write(t, c.DataFile(testcorpus.Load1), []byte("damaged"))
	m := e2e.Mount(t, c.Warehouse)
	assert.Equal(t, "damaged", string(e2e.Read(t, firstFile(t, m, testcorpus.Load1))))
	e2e.CheckFiles(t, m.Path("shop/backup"), c.Answer)
}

func TestModificationTimes(t *testing.T) {
	t.Parallel()
	m := e2e.Mount(t, e2e.Warehouse)
	const first, deleted, last = "2026-03-02T09:00:00Z", "2026-03-05T16:45:31.228Z", "2026-03-10T02:00:11.762Z"
	updated := testcorpus.TimeOf(t, testcorpus.ReadObject(t, m.Path(testcorpus.Orders, "metadata.json"))["last-updated-ms"])
	for pattern, want := range map[string]string{
		"snapshots/" + testcorpus.Repair + "/data/*-01/*":    first,
		"snapshots/" + testcorpus.Repair + "/deletes/*-02/*": deleted,
		"snapshots/" + testcorpus.Deletion:                   deleted,
		"snapshots/" + testcorpus.Deletion + "/data":         deleted,
		"snapshots/" + testcorpus.Deletion + "/*shot.json":   deleted,
		"rows/" + testcorpus.Deletion + "/all.csv":           deleted,
		"at/2026-03-02*":      first,
		"current":             last,
		"current/data/*-01/*": last,
		"metadata.json":       updated,
		".":                   updated,
		"snapshots":           updated,
		"log.txt":             updated,
	} {
		info, err := os.Lstat(testcorpus.Only(t, m.Path(testcorpus.Orders, pattern)))
		require.NoError(t, err)
		moment, err := time.Parse(time.RFC3339, want)
		require.NoError(t, err)
		assert.Equal(t, moment, info.ModTime().UTC(), pattern)
	}
	assert.Equal(t, testcorpus.Audit+"\n"+testcorpus.Compacted+"\n"+testcorpus.Repair+"\n", e2e.Shell(t, m.Path(testcorpus.Orders), "ls -t snapshots | sed -n 1,3p"))
}
