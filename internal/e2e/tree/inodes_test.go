package tree

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
)

func TestInodesSurviveARemount(t *testing.T) {
	t.Parallel()
	const inodes = `find . shop/orders/{rows/main,diff/main}/ -name .bergfs -prune -o -printf '%i %y %p\n' | sort`
	warehouse := sample(t)
	first := e2e.Shell(t, e2e.Mount(t, warehouse).Dir, inodes)
	second := e2e.Mount(t, warehouse)
	second.Read(orders, "snapshots", audit, "metadata/files.jsonl") // the order of lookups must not count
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
	first := statOf(t, firstFile(t, m, load1))
	assert.Greater(t, int(first.Nlink), 1)
	for _, path := range []string{
		firstFile(t, m, load2), firstFile(t, m, repair),
		only(t, m.Path(orders, "diff", load1, "added/data/*/*")),
		only(t, m.Path(orders, "rows", load3, "where/ordered_at<'2026-03-02'/data/*/*")),
	} {
		assert.Equal(t, first, statOf(t, path), path)
	}
	assert.NotEqual(t, first.Ino, statOf(t, firstFile(t, m, compacted)).Ino)
	assert.EqualValues(t, 1, statOf(t, m.Path(orders, "log.txt")).Nlink)
}

// A copy has its original's uuid and paths, but can be damaged by itself.
func TestCopyOfATableSharesNoInode(t *testing.T) {
	t.Parallel()
	c := copyOf(t, orders)
	require.NoError(t, os.CopyFS(c.warehouse+"/shop/backup", os.DirFS(c.dir)))
	write(t, c.dataFile(load1), []byte("damaged"))
	m := e2e.Mount(t, c.warehouse)
	assert.Equal(t, "damaged", string(e2e.Read(t, firstFile(t, m, load1))))
	e2e.CheckFiles(t, m.Path("shop/backup"), c.answer)
}

func TestModificationTimes(t *testing.T) {
	t.Parallel()
	m := e2e.Mount(t, e2e.Warehouse)
	const first, deleted, last = "2026-03-02T09:00:00Z", "2026-03-05T16:45:31.228Z", "2026-03-10T02:00:11.762Z"
	updated := timeOf(t, readObject(t, m.Path(orders, "metadata.json"))["last-updated-ms"])
	for pattern, want := range map[string]string{
		"snapshots/" + repair + "/data/*-01/*":    first,
		"snapshots/" + repair + "/deletes/*-02/*": deleted,
		"snapshots/" + deletion:                   deleted,
		"snapshots/" + deletion + "/data":         deleted,
		"snapshots/" + deletion + "/*shot.json":   deleted,
		"rows/" + deletion + "/all.csv":           deleted,
		"at/2026-03-02*":                          first,
		"current":                                 last,
		"current/data/*-01/*":                     last,
		"metadata.json":                           updated,
		".":                                       updated,
		"snapshots":                               updated,
		"log.txt":                                 updated,
	} {
		info, err := os.Lstat(only(t, m.Path(orders, pattern)))
		require.NoError(t, err)
		moment, err := time.Parse(time.RFC3339, want)
		require.NoError(t, err)
		assert.Equal(t, moment, info.ModTime().UTC(), pattern)
	}
	assert.Equal(t, audit+"\n"+compacted+"\n"+repair+"\n", e2e.Shell(t, m.Path(orders), "ls -t snapshots | sed -n 1,3p"))
}
