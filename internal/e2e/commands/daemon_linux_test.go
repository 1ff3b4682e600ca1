package commands

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"bergfs/internal/e2e"
)

// Under x-systemd.automount, a process of another group would wait for its own mount.
func TestDaemonLeavesItsProcessGroupOnlyOnceMounted(t *testing.T) {
	e2e.NeedFUSE(t)
	e2e.NeedProgram(t, "pgrep")
	asked, answer := make(chan struct{}, 16), make(chan struct{})
	catalog := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		asked <- struct{}{}
		<-answer
		fmt.Fprint(w, `{"defaults": {}, "overrides": {}, "namespaces": []}`)
	}))
	defer catalog.Close()
	letAnswer := sync.OnceFunc(func() { close(answer) })
	defer letAnswer()

	dir := t.TempDir()
	parent := exec.Command(e2e.Program, "mount", "--daemon", catalog.URL, dir, "--cache-dir", t.TempDir())
	require.NoError(t, parent.Start())
	<-asked
	daemon, _ := strconv.Atoi(strings.TrimSpace(e2e.Exec(t, "", "pgrep", "-P", strconv.Itoa(parent.Process.Pid)).Stdout))
	group, _ := unix.Getpgid(daemon)
	assert.Equal(t, unix.Getpgrp(), group)

	letAnswer()
	require.NoError(t, parent.Wait())
	session, _ := unix.Getsid(daemon)
	assert.Equal(t, daemon, session)
	assert.Zero(t, e2e.Run(t, "unmount", dir).Status)
}
