package commands

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
)

// demoIn runs the demo with one directory as its home, its temporary directory and
// its working directory, so that all it leaves behind is there.
func demoIn(t *testing.T, dir string, args ...string) *process {
	e2e.NeedFUSE(t)
	command := exec.Command(e2e.Program, append([]string{"demo"}, args...)...)
	command.Dir, command.Env = dir, append(os.Environ(), "TMPDIR="+dir, "HOME="+dir, "XDG_CACHE_HOME="+dir)
	return start(t, command)
}

// tourOf returns the command that enters the mount, and the ones to try there.
func tourOf(t *testing.T, printed string) (enter string, tour []string) {
	tour = regexp.MustCompile(`(?m)^  \S.*$`).FindAllString(printed, -1)
	require.Greater(t, len(tour), 3, printed)
	return tour[0], tour[1:]
}

func TestDemo(t *testing.T) {
	t.Parallel()
	home := realTempDir(t)
	demo := demoIn(t, home)
	printed := demo.awaitOutput("Ctrl-C")
	enter, tour := tourOf(t, printed)
	for _, command := range tour {
		assert.NotEmpty(t, e2e.Shell(t, "", enter+"\n"+command), command)
	}
	assert.Equal(t, printed, demo.printed(), "the tour logs nothing")
	dir := strings.TrimSpace(e2e.Shell(t, "", enter+"; pwd"))
	assert.Equal(t, "ordered_at_day=2026-03-01\nordered_at_day=2026-03-02\nordered_at_day=2026-03-03\n",
		e2e.Shell(t, dir, "ls shop/orders/at/2026-03-05/data/"))
	assert.Contains(t, e2e.Shell(t, dir, "cat shop/orders/refs/main/snapshot.json"), *e2e.AnswerFor(t, "shop/orders").Current)
	for _, table := range []string{"shop/orders", "shop/customers"} {
		e2e.CheckFiles(t, filepath.Join(dir, table), e2e.AnswerFor(t, table))
	}

	// A second demo finds a place of its own.
	second := demoIn(t, home)
	enterSecond, _ := tourOf(t, second.awaitOutput("Ctrl-C"))
	assert.NotEqual(t, enter, enterSecond)
	assert.Zero(t, second.signal(syscall.SIGTERM))

	sitIn(t, dir+"/shop/orders/current")
	assert.Zero(t, demo.signal(syscall.SIGINT))
	assert.False(t, isMounted(dir))
	assert.Empty(t, e2e.List(t, home))
}

func TestDemoOnAMountpoint(t *testing.T) {
	t.Parallel()
	home := realTempDir(t)
	require.NoError(t, os.Mkdir(home+"/mine", 0o755))
	for _, name := range []string{"mine", "it's new"} {
		demo := demoIn(t, home, name)
		enter, _ := tourOf(t, demo.awaitOutput("Ctrl-C"))
		assert.Equal(t, home+"/"+name+"\ncustomers\norders\n", e2e.Shell(t, "/", enter+"; pwd; ls shop"))
		assert.Zero(t, demo.signal(syscall.SIGINT))
		assert.Equal(t, []string{"mine"}, e2e.List(t, home), "only what the demo made is removed")
	}
}

func TestDemoAsADaemon(t *testing.T) {
	t.Parallel()
	home := realTempDir(t)
	freeAtEnd(t, home+"/bergfs-demo")
	demo := demoIn(t, home, "--daemon")
	require.Zero(t, demo.wait(), demo.printed())
	enter, _ := tourOf(t, demo.printed())
	assert.Equal(t, "customers\norders\n", e2e.Shell(t, "", enter+"; ls shop"))
	followCure(t, e2e.Result{Stderr: demo.printed()})
	e2e.Eventually(t, "the demo has tidied up", func() bool { return len(e2e.List(t, home)) == 0 })
}

func TestDemoThatCannotMountLeavesNothing(t *testing.T) {
	t.Parallel()
	home := realTempDir(t)
	demo := demoIn(t, home, "no/such/place")
	assert.Equal(t, failed, demo.wait())
	assert.Contains(t, demo.printed(), "mkdir -p")
	assert.Empty(t, e2e.List(t, home))
}

func TestTheReadmesTranscriptIsWhatTheDemoPrints(t *testing.T) {
	t.Parallel()
	demo := demoIn(t, realTempDir(t))
	script, _ := tourOf(t, demo.awaitOutput("Ctrl-C"))
	var want string
	transcript := regexp.MustCompile("(?s)```console\n(.*?)```").FindSubmatch(e2e.Read(t, e2e.Root("README.md")))
	for _, line := range e2e.Lines(transcript[1]) {
		if command, ok := strings.CutPrefix(line, "$ "); ok {
			script += "\n" + command
		} else {
			want += line + "\n"
		}
	}
	assert.Equal(t, want, e2e.Shell(t, "", script))
	assert.Zero(t, demo.signal(syscall.SIGINT))
}
