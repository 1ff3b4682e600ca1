package commands

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
)

// Each user has a group of the same number, and no other.
const (
	root     = 0
	ordinary = 65534 // nobody, as fusermount3 wants a user with a name
	stranger = 54321
)

// host is a mount namespace with a /dev and a fuse.conf of its own, so that a test
// can set FUSE up in any way without touching the machine's.
type host struct {
	t   *testing.T
	pid int
	// home holds the command, a warehouse, and the mountpoint lake, which is the
	// ordinary user's.
	home string
}

// The namespace holds on to every mount that was there when it was made, so these
// tests do not run beside the others.
func newHost(t *testing.T, setup string) *host {
	e2e.NeedFUSE(t)
	e2e.NeedProgram(t, "unshare", "nsenter", "mount", "fusermount3")
	e2e.Need(t, "root", os.Geteuid() == root && e2e.Exec(t, "", "unshare", "--mount", "true").Status == 0)
	_, err := os.Stat("/etc/fuse.conf")
	e2e.Need(t, "/etc/fuse.conf", err == nil)

	home := realTempDir(t)
	require.NoError(t, os.Chmod(filepath.Dir(home), 0o755))
	require.NoError(t, os.Rename(e2e.CopyTables(t, "shop/orders"), home+"/warehouse"))
	command := exec.Command("unshare", "--mount", "--propagation=private", "bash", "-euc", `
		mkdir bin lake cache; touch bin/bergfs fuse.conf
		chmod -R a+rX .; chown `+strconv.Itoa(ordinary)+` lake cache
		mount --bind "$0" bin/bergfs
		mount --bind fuse.conf /etc/fuse.conf
		mount -t tmpfs -o mode=755 dev /dev
		mknod -m 666 /dev/null c 1 3
		`+setup+`
		echo ready; exec sleep infinity`, e2e.Program)
	command.Dir = home
	holder := start(t, command)
	holder.awaitOutput("ready")
	h := &host{t, holder.Process.Pid, home}
	t.Cleanup(func() { h.run(root, "bergfs unmount --lazy lake") })
	return h
}

const withFUSE = "mknod -m 666 /dev/fuse c 10 229\n"

func (h *host) run(user int, script string) e2e.Result {
	h.t.Helper()
	return h.runInGroup(user, user, script)
}

func (h *host) runInGroup(user, group int, script string) e2e.Result {
	h.t.Helper()
	return e2e.Exec(h.t, "", "nsenter", "--mount", "--target", strconv.Itoa(h.pid), "--setuid", strconv.Itoa(user), "--setgid", strconv.Itoa(group),
		"bash", "-euo", "pipefail", "-c", `cd "$0"; export PATH=$0/bin:$PATH XDG_CACHE_HOME=$0/cache LC_ALL=C; `+script, h.home)
}

func (h *host) isShutOut(user, group int) {
	h.t.Helper()
	for _, script := range []string{"ls lake", "cat lake/shop/orders/log.txt", "cat lake/shop/orders/current/data/*/*", "cat lake/.bergfs/errors.log"} {
		result := h.runInGroup(user, group, script)
		assert.Empty(h.t, result.Stdout, script)
		assert.Contains(h.t, result.Stderr, "Permission denied", script)
	}
}

func (h *host) canRead(user, group int) {
	h.t.Helper()
	assert.Contains(h.t, succeeds(h.t, h.runInGroup(user, group, "cd lake/shop/orders; cat current/data/*/* rows/main/all.csv >/dev/null; cat log.txt")), "branch main")
}

const mountLake = "bergfs mount warehouse lake --daemon"

func TestOrdinaryUser(t *testing.T) {
	h := newHost(t, withFUSE)
	succeeds(t, h.run(ordinary, mountLake))
	h.canRead(ordinary, ordinary)
	assert.Equal(t, "65534 65534 555\n65534 65534 444\n", succeeds(t, h.run(ordinary, "stat -c '%u %g %a' lake/shop lake/README.txt")))
	assert.Contains(t, h.run(ordinary, "mkdir lake/new").Stderr, "Read-only file system")
	h.isShutOut(stranger, stranger)
	h.isShutOut(root, root)

	refused(t, h.run(stranger, "bergfs unmount lake"), failed)
	refused(t, h.run(ordinary, mountLake), failed, "already mounted")
	refused(t, h.run(ordinary, "exec 3<lake/README.txt; bergfs unmount lake"), failed, "is in use", "--lazy")
	assert.Empty(t, succeeds(t, h.run(ordinary, "bergfs unmount lake; ls lake")))

	refused(t, h.run(ordinary, "bergfs mount warehouse bin"), failed, "may not mount on", "a directory that you can write to")
}

func TestOrdinaryUsersSignals(t *testing.T) {
	h := newHost(t, withFUSE)
	const mountAndSit = `
		bergfs mount warehouse lake 2>/dev/null &
		until [ -e lake/README.txt ]; do kill -0 $!; sleep 0.01; done
		exec 3<lake/shop
	`
	assert.Empty(t, succeeds(t, h.run(ordinary, mountAndSit+"kill -TERM $!; wait $!; ls lake")))

	h.run(ordinary, mountAndSit+"kill -KILL $!; wait $!")
	refused(t, h.run(ordinary, mountLake), failed, "stale mount", "bergfs unmount")
	assert.Empty(t, succeeds(t, h.run(ordinary, "bergfs unmount lake; ls lake")))
}

// An ordinary user gets no passthrough, so bergfs serves each read itself.
func TestReadsWithoutPassthrough(t *testing.T) {
	h := newHost(t, withFUSE)
	answer := e2e.AnswerFor(t, "shop/orders")
	stored, err := filepath.Glob(h.home + "/warehouse/shop/orders/data/*/" + filepath.Base(answer.Snapshots[*answer.Current].Data[0].Path))
	require.NoError(t, err)
	require.Len(t, stored, 1)
	large := make([]byte, 70<<20+123)              // so large that its pages are dropped behind the reader
	_, _ = rand.NewChaCha8([32]byte{}).Read(large) // it cannot fail
	require.NoError(t, os.WriteFile(stored[0], large, 0o644))

	succeeds(t, h.run(ordinary, mountLake+" --log-file cache/log"))
	file := "lake/shop/orders/current/data/*/" + filepath.Base(stored[0])
	for script, want := range map[string][]byte{
		"sha256sum <" + file:                                          large,
		"cat " + file + " | sha256sum":                                large,
		"tail -c 70001 " + file + " | sha256sum":                      large[len(large)-70001:],
		"dd status=none iflag=direct bs=1M <" + file + " | sha256sum": large,
		"cp " + file + " cache/copy; sha256sum <cache/copy":           large,
	} {
		assert.Equal(t, fmt.Sprintf("%x  -\n", sha256.Sum256(want)), succeeds(t, h.run(ordinary, script)), script)
	}
	assert.Contains(t, succeeds(t, h.run(ordinary, "cat lake/.bergfs/status.json")), `"passthrough-opens": 0`)
	assert.Len(t, e2e.Lines(e2e.Read(t, h.home+"/cache/log")), 2, "the mount and the wrong size are logged, and no read")
}

func TestAllowOtherNeedsFuseConf(t *testing.T) {
	h := newHost(t, withFUSE+"echo '#user_allow_other' >fuse.conf")
	refused(t, h.run(ordinary, mountLake+" --allow-other"), failed, "add the line user_allow_other to /etc/fuse.conf")
	succeeds(t, h.run(root, "echo user_allow_other >>fuse.conf"))
	succeeds(t, h.run(ordinary, mountLake+" --allow-other"))
	h.canRead(stranger, stranger)
	h.canRead(root, root)
}

func TestKernelEnforcesOwnerAndUmask(t *testing.T) {
	h := newHost(t, withFUSE)
	remount := func(flags string) {
		h.run(root, "bergfs unmount lake")
		succeeds(t, h.run(root, mountLake+" "+flags))
		h.canRead(root, root) // what the kernel has cached for root must not let others in
	}
	const modes = "stat -L -c '%u %g %a' lake lake/shop/orders/{current,log.txt}"

	remount("")
	h.isShutOut(ordinary, ordinary)

	remount("--allow-other")
	h.canRead(stranger, stranger)

	remount("--allow-other --uid nobody --gid 4242 --umask 027")
	assert.Equal(t, "65534 4242 550\n65534 4242 550\n65534 4242 440\n", succeeds(t, h.run(root, modes)))
	h.canRead(ordinary, ordinary)
	h.canRead(stranger, 4242)
	h.isShutOut(stranger, stranger)

	remount("-o allow_other,uid=65534,gid=4242,umask=077")
	assert.Equal(t, "65534 4242 500\n65534 4242 500\n65534 4242 400\n", succeeds(t, h.run(root, modes)))
	h.canRead(ordinary, ordinary)
	h.isShutOut(stranger, 4242)
}

func TestSourceThatTheUserMayNotRead(t *testing.T) {
	h := newHost(t, withFUSE+"mkdir -m 700 warehouse/private")
	refused(t, h.run(ordinary, "bergfs mount warehouse/private lake"), failed, "permission denied", "remedy: ")
	succeeds(t, h.run(ordinary, mountLake))
	assert.Contains(t, h.run(ordinary, "ls lake/private").Stderr, "Permission denied")
	h.canRead(ordinary, ordinary)
}

func TestMissingFUSE(t *testing.T) {
	for name, c := range map[string]struct{ setup, cause, cure string }{
		"no device":      {"", "there is no /dev/fuse", "modprobe fuse"},
		"closed device":  {"mknod -m 600 /dev/fuse c 10 229", "cannot use /dev/fuse", "chmod 666 /dev/fuse"},
		"no fusermount3": {withFUSE + `for p in $(type -ap fusermount3 fusermount); do mount --bind /dev/null $p; done`, "fusermount3 is not installed", "install fuse3"},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t, c.setup)
			for _, script := range []string{mountLake, "bergfs mount warehouse lake", "TMPDIR=cache bergfs demo"} {
				refused(t, h.run(ordinary, script), failed, c.cause, c.cure)
			}
			assert.Contains(t, h.run(ordinary, "TMPDIR=cache bergfs demo").Stderr, "bergfs demo --serve")
			assert.Empty(t, e2e.List(t, h.home+"/cache"))
			assert.Equal(t, "orders\n", succeeds(t, h.run(ordinary, "bergfs ls warehouse shop")))
			assert.Contains(t, succeeds(t, h.run(ordinary, "bergfs cat warehouse shop/orders/rows/main/all.csv")), "order_id,")
		})
	}
}
