package commands

import (
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/moby/sys/mountinfo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
)

func TestSignalsUnmountEvenWithAShellInside(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		dir := mountpoint(t)
		mount := mountInForeground(t, dir)
		sitIn(t, dir+"/shop/orders/current/data")
		file, err := os.Open(dir + "/shop/orders/log.txt")
		require.NoError(t, err)

		assert.Zero(t, mount.signal(signal), mount.printed())
		assert.False(t, isMounted(dir))
		assert.Empty(t, e2e.List(t, dir))
		assert.Contains(t, mount.printed(), "msg=unmounted")
		_, err = io.ReadAll(file)
		assert.Error(t, err, "a file that was open must not seem empty")
		_ = file.Close() // its mount is gone
	}
}

func TestTheMountTable(t *testing.T) {
	t.Parallel()
	m := e2e.Mount(t, e2e.Warehouse)
	mounts, err := mountinfo.GetMounts(mountinfo.SingleEntryFilter(m.Dir))
	require.NoError(t, err)
	require.Len(t, mounts, 1)
	assert.Equal(t, "fuse.bergfs", mounts[0].FSType)
	assert.True(t, strings.HasSuffix(mounts[0].Source, "testdata/corpus/warehouse"), mounts[0].Source)
	assert.Subset(t, strings.Split(mounts[0].Options+","+mounts[0].VFSOptions, ","), []string{"ro", "nosuid", "nodev"})
}

func TestDaemon(t *testing.T) {
	t.Parallel()
	e2e.NeedFUSE(t)
	home := realTempDir(t)
	freeAtEnd(t, home+"/my lake")
	require.NoError(t, os.Symlink(e2e.CopyTables(t, "shop/orders"), home+"/a, warehouse"))

	// The paths are relative, and the pipe would hang if the daemon kept it open.
	assert.Equal(t, "orders\n", e2e.Shell(t, home,
		`mkdir 'my lake'; bergfs mount 'a, warehouse/' 'my lake/' --daemon --log-file log --cache-dir cache | cat; ls 'my lake/shop'`))
	rows := e2e.Shell(t, home, "cat 'my lake'/shop/orders/rows/main/all.jsonl")
	assert.Equal(t, e2e.BagOf(t, e2e.AnswerFor(t, "shop/orders").CurrentRows), e2e.BagOf(t, e2e.Lines(rows)))
	assert.NotEmpty(t, e2e.List(t, home+"/cache"))

	assert.Empty(t, succeeds(t, e2e.Exec(t, home, e2e.Program, "unmount", "my lake/")))
	assert.False(t, isMounted(home+"/my lake"))
	e2e.Eventually(t, "the daemon ends", func() bool {
		log, err := os.ReadFile(home + "/log")
		return err == nil && strings.Contains(string(log), "msg=unmounted")
	})
}

func TestSourceWithAwkwardCharacters(t *testing.T) {
	t.Parallel()
	source := t.TempDir() + `/a, b\c #1 100%?`
	require.NoError(t, os.Rename(e2e.CopyTables(t, "shop/customers"), source))
	e2e.CheckFiles(t, e2e.Mount(t, source).Path("shop/customers"), e2e.AnswerFor(t, "shop/customers"))
}

func TestFailureToMount(t *testing.T) {
	t.Parallel()
	dir, scratch := mountpoint(t), realTempDir(t)
	warehouse := scratch + "/above/warehouse"
	for _, made := range []string{warehouse + "/inside", scratch + "/cache/inside"} {
		require.NoError(t, os.MkdirAll(made, 0o755))
		freeAtEnd(t, made)
	}
	require.NoError(t, os.WriteFile(scratch+"/file", nil, 0o644))
	require.NoError(t, os.Symlink(warehouse+"/inside", scratch+"/link"))
	const elsewhere = "neither inside it nor above it"

	for name, c := range map[string]struct {
		args         []string
		cause, cures string
	}{
		"missing source":        {[]string{scratch + "/none", dir}, "there is nothing at " + scratch + "/none", "give a warehouse"},
		"unknown kind":          {[]string{"nosuch://lake", dir}, "nosuch", "s3://"},
		"missing mountpoint":    {[]string{warehouse, scratch + "/none"}, "does not exist", "mkdir -p " + scratch + "/none"},
		"file as mountpoint":    {[]string{warehouse, scratch + "/file"}, "is not a directory", "choose an empty directory"},
		"on the source":         {[]string{warehouse, warehouse}, "overlaps the source", elsewhere},
		"inside the source":     {[]string{warehouse, warehouse + "/inside"}, "overlaps the source", elsewhere},
		"inside it by a link":   {[]string{warehouse, scratch + "/link"}, "overlaps the source", elsewhere},
		"above the source":      {[]string{warehouse, scratch + "/above"}, "overlaps the source", elsewhere},
		"inside the cache":      {[]string{warehouse, scratch + "/cache/inside", "--cache-dir", scratch + "/cache"}, "overlaps the cache", elsewhere},
		"above the cache":       {[]string{warehouse, dir, "--cache-dir", dir + "/cache"}, "overlaps the cache", elsewhere},
		"above an allowed path": {[]string{warehouse, dir, "--allow-path", dir + "/data"}, "overlaps", elsewhere},
		"cache in the source":   {[]string{warehouse, dir, "--cache-dir", warehouse + "/cache"}, "inside the source", "another --cache-dir"},
		"unwritable log":        {[]string{warehouse, dir, "--log-file", scratch + "/none/log"}, "log file", "another --log-file"},
	} {
		t.Run(name, func(t *testing.T) {
			foreground := e2e.Run(t, append([]string{"mount"}, c.args...)...)
			refused(t, foreground, failed, c.cause, "remedy: ", c.cures)
			assert.Equal(t, foreground, e2e.Run(t, append([]string{"mount", "--daemon"}, c.args...)...))
			assert.False(t, isMounted(c.args[1]))
		})
	}
	assert.Equal(t, []string{"inside"}, e2e.List(t, warehouse))
}

// Swapping the arguments, or picking a data file, must not give a mount that only fails.
func TestSourceThatIsNoMetadataFile(t *testing.T) {
	t.Parallel()
	dir, notes := mountpoint(t), t.TempDir()+"/notes.txt"
	require.NoError(t, os.WriteFile(notes, []byte("no table\n"), 0o644))
	refused(t, e2e.Run(t, "mount", notes, dir, "--daemon"), failed, notes, "metadata file", "remedy: ")
}

func TestCuresCanBePasted(t *testing.T) {
	t.Parallel()
	e2e.NeedFUSE(t)
	for _, name := range []string{"lake", "my lake"} {
		t.Run(name, func(t *testing.T) {
			dir := realTempDir(t) + "/new/" + name
			freeAtEnd(t, dir)
			try := func() e2e.Result { return e2e.Run(t, "mount", e2e.Warehouse, dir, "--daemon") }

			followCure(t, try())
			require.DirExists(t, dir)

			first := mountInForeground(t, dir)
			taken := try()
			refused(t, taken, failed, dir+" is already mounted")
			assert.DirExists(t, dir+"/shop", "the first mount is unharmed")
			followCure(t, taken)
			assert.Zero(t, first.wait())

			mountInForeground(t, dir).signal(syscall.SIGKILL)
			stale := try()
			refused(t, stale, failed, dir+" is a stale mount")
			followCure(t, stale)

			succeeds(t, try())
			sitIn(t, dir)
			busy := e2e.Run(t, "unmount", dir)
			refused(t, busy, failed, dir+" is in use", "--lazy")
			followCure(t, busy)
			assert.False(t, isMounted(dir))
		})
	}
}

func TestUnmountEndsAForegroundMount(t *testing.T) {
	t.Parallel()
	dir, link := mountpoint(t), t.TempDir()+"/link"
	require.NoError(t, os.Symlink(dir, link))
	mount := mountInForeground(t, dir)
	assert.Empty(t, succeeds(t, e2e.Run(t, "unmount", link)))
	assert.Zero(t, mount.wait())
	assert.Empty(t, e2e.List(t, dir))
}

func TestLazyUnmountServesThoseInside(t *testing.T) {
	t.Parallel()
	dir := mountpoint(t)
	mount := mountInForeground(t, dir)
	inside, err := os.OpenRoot(dir + "/shop/orders")
	require.NoError(t, err)
	defer inside.Close()

	refused(t, e2e.Run(t, "unmount", dir), failed, "is in use")
	assert.DirExists(t, dir+"/shop")
	succeeds(t, e2e.Run(t, "unmount", "--lazy", dir))
	assert.Empty(t, e2e.List(t, dir))
	snapshot, err := inside.ReadFile("current/snapshot.json")
	require.NoError(t, err)
	assert.Contains(t, string(snapshot), *e2e.AnswerFor(t, "shop/orders").Current)

	// The old process ends with its last user, and leaves the new mount alone.
	mountInForeground(t, dir)
	require.NoError(t, inside.Close())
	assert.Zero(t, mount.wait())
	assert.DirExists(t, dir+"/shop")
}

func TestUnmountClearsAStaleMountThatIsInUse(t *testing.T) {
	t.Parallel()
	dir := mountpoint(t)
	mount := mountInForeground(t, dir)
	sitIn(t, dir+"/shop")
	mount.signal(syscall.SIGKILL)
	_, err := os.ReadDir(dir)
	require.ErrorIs(t, err, syscall.ENOTCONN)
	succeeds(t, e2e.Run(t, "unmount", dir))
	assert.Empty(t, e2e.List(t, dir))
}

func TestAKillEndsAMountThatHasJustBegun(t *testing.T) {
	t.Parallel()
	dir := mountpoint(t)
	for range 10 {
		mount := start(t, exec.Command(e2e.Program, "mount", e2e.Warehouse, dir))
		// It does not sleep, as the first millisecond is what matters.
		for deadline := time.Now().Add(e2e.Patience); syscall.Access(dir+"/README.txt", 0) != nil; {
			require.True(t, !mount.hasExited() && time.Now().Before(deadline), "it does not mount")
		}
		mount.signal(syscall.SIGKILL)
		succeeds(t, e2e.Run(t, "unmount", dir))
	}
}

func TestUnmountRefusesWhatIsNotAMount(t *testing.T) {
	t.Parallel()
	m := e2e.Mount(t, e2e.Warehouse)
	for _, dir := range []string{realTempDir(t), realTempDir(t) + "/missing", m.Path("shop")} {
		refused(t, e2e.Run(t, "unmount", dir), failed, dir+" is not a bergfs mount", m.Dir)
	}
	assert.True(t, isMounted(m.Dir))
}

func TestSwappedArgumentsGetAWarning(t *testing.T) {
	t.Parallel()
	e2e.NeedFUSE(t)
	warehouse := e2e.CopyTables(t, "shop/customers")
	freeAtEnd(t, warehouse)
	swapped := start(t, exec.Command(e2e.Program, "mount", t.TempDir(), warehouse, "--cache-dir", t.TempDir()))
	assert.Contains(t, swapped.awaitOutput("msg=mounted"), "the mountpoint is not empty")
	assert.Zero(t, swapped.signal(syscall.SIGINT))

	assert.NotContains(t, e2e.Mount(t, warehouse).Log(), "not empty")
}
