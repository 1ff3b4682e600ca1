package commands

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	"bergfs/internal/testing/testtable"
	"bergfs/internal/testing/testtree"
)

const idFeed = "feeds: {f: {table: ., select: id, key: id, history: forever}}"

func newSecretTable(t *testing.T) *testtable.Table {
	table := testtable.New(t, t.TempDir(), testtable.Options{})
	table.Append(testtable.Row{"id": 1, "name": "secret"})
	return table
}

func TestEveryCommandStaysBehindTheFeeds(t *testing.T) {
	t.Parallel()
	table := newSecretTable(t)
	feeds := testtree.FeedsFile(t, idFeed)
	out := t.TempDir()
	run := func(command string, args ...string) e2e.Result {
		return e2e.Run(t, append([]string{command, table.Dir, "--feeds", feeds}, args...)...)
	}
	assert.Equal(t, "README.txt\nf\n", succeeds(t, run("ls")))
	assert.Equal(t, "id\n1\n", succeeds(t, run("cat", "f/current/all.csv")))
	assert.Equal(t, "f/snapshots/"+table.Current().Name()+"/all.csv\n", succeeds(t, run("resolve", "f/current/all.csv")))
	assert.Empty(t, succeeds(t, run("cp", "f/current", out)))
	assert.Equal(t, "all.csv: OK\n", e2e.Shell(t, out, "sha256sum -c SHA256SUMS"))
	assert.Equal(t, "f\n", succeeds(t, run("watch", "f", "--initial", "--once", "--", "printenv", "BERGFS_FEED")))

	const hidden = "rows/current/all.csv"
	for _, result := range []e2e.Result{run("ls", hidden), run("cat", hidden), run("resolve", hidden), run("cp", hidden, out)} {
		refused(t, result, failed, "no such file")
	}
	refused(t, run("watch", "."), failed, "unknown feed")
	refused(t, run("verify"), wrongCall, "--feeds")
}

func TestAMountHelperTakesFeeds(t *testing.T) {
	t.Parallel()
	table := newSecretTable(t)
	helper := filepath.Join(t.TempDir(), "mount.bergfs")
	require.NoError(t, os.Symlink(e2e.Program, helper))
	dir := mountpoint(t)

	wrong := testtree.FeedsFile(t, "feeds:\n  f:\n    table: .\n    select: nme\n")
	refused(t, e2e.Exec(t, "", helper, table.Dir, dir, "-o", "rw,feeds="+wrong), failed, "line 4", "did you mean name?")
	refused(t, e2e.Exec(t, "", helper, table.Dir, dir, "-o", "rw,feeds"), wrongCall, "name a feeds file")
	require.False(t, isMounted(dir))

	succeeds(t, e2e.Exec(t, "", helper, table.Dir, dir, "-o", "rw,_netdev,feeds="+testtree.FeedsFile(t, idFeed)))
	assert.Equal(t, []string{".bergfs", "README.txt", "f"}, e2e.List(t, dir))
	assert.Equal(t, "all.csv: OK\n", e2e.Shell(t, dir+"/f/current", "sha256sum -c SHA256SUMS"))
}

func TestAHangupCutsOffWhatTheKernelHasCached(t *testing.T) {
	t.Parallel()
	feeds := testtree.FeedsFile(t, "feeds: {f: {table: .}}")
	m := e2e.Mount(t, newSecretTable(t).Dir, "--feeds", feeds, "--refresh", "1h")
	const path = "f/current/all.csv"
	require.Equal(t, "id,name\n1,secret\n", m.Read(path))
	held, err := os.Open(m.Path(path))
	require.NoError(t, err)
	defer held.Close()

	require.NoError(t, os.WriteFile(feeds, []byte(idFeed), 0o644))
	require.NoError(t, m.Process.Signal(syscall.SIGHUP))
	e2e.Eventually(t, "it has reloaded", func() bool { return strings.Contains(m.Log(), "msg=refreshed") })
	assert.Equal(t, "id\n1\n", m.Read(path))
	_, err = held.Read(make([]byte, 100))
	assert.ErrorIs(t, err, syscall.ESTALE)
}

func TestAWatchFollowsCommitsAndOutlivesAKill(t *testing.T) {
	t.Parallel()
	table := newSecretTable(t)
	state := t.TempDir() + "/state"
	watch := func() *process {
		return start(t, exec.Command(e2e.Program, "watch", table.Dir, ".", "--state", state, "--refresh", "0"))
	}
	lineOf := func(snapshot *testtable.Snapshot) string { return `"snapshot-id":"` + snapshot.Name() }
	first := watch()
	first.awaitOutput("msg=watching")
	first.awaitOutput(lineOf(table.Append(testtable.Row{"id": 2})))
	first.signal(syscall.SIGKILL)

	missed := table.Append(testtable.Row{"id": 3})
	last := table.Append(testtable.Row{"id": 4})
	second := watch()
	assert.Contains(t, second.awaitOutput(lineOf(last)), lineOf(missed))
	assert.Zero(t, second.signal(syscall.SIGTERM))
}
