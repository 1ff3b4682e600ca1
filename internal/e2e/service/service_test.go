// Package service tests bergfs as systemd, logrotate and Prometheus meet it.
package service

import (
	"encoding/json"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/fs"
	"bergfs/internal/e2e"
	"bergfs/internal/testing/testtable"
	"bergfs/internal/testing/testtree"
)

func TestMain(m *testing.M) { e2e.Main(m) }

func TestJSONLog(t *testing.T) {
	t.Parallel()
	m := e2e.Mount(t, e2e.Warehouse, "--log-format", "json")
	_, err := os.Stat(m.Path("shop/orders/diff/two\nlines"))
	require.ErrorIs(t, err, syscall.ENOENT)
	m.Unmount()

	byMessage := map[any]map[string]any{}
	for _, line := range e2e.Lines(m.Log()) {
		var record map[string]any
		require.NoError(t, json.Unmarshal([]byte(line), &record), line)
		_, err := time.Parse(time.RFC3339, record["time"].(string))
		assert.NoError(t, err)
		byMessage[record["msg"]] = record
	}
	assert.Subset(t, byMessage["mounted"], map[string]any{"level": "INFO", "mountpoint": m.Dir})
	assert.Subset(t, byMessage["request failed"], map[string]any{"level": "WARN", "errno": "ENOENT", "cause": `unknown revision "two\nlines"`})
	assert.Contains(t, byMessage["request failed"], "remedy")
	assert.Contains(t, byMessage, "unmounted")
}

func waitForLog(t *testing.T, path, text string) {
	e2e.Eventually(t, path+" says "+text, func() bool {
		log, _ := os.ReadFile(path) // it may not be there yet
		return strings.Contains(string(log), text)
	})
}

func TestHangupReopensTheLog(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "logs")
	require.NoError(t, os.Mkdir(dir, 0o755))
	log := dir + "/bergfs.log"
	m := e2e.Mount(t, e2e.Warehouse, "--log-file", log)
	waitForLog(t, log, "mounted")
	require.NoError(t, os.Rename(log, log+".1"))
	assert.NoDirExists(t, m.Path("shop/orders/diff/before"))
	require.NoError(t, m.Process.Signal(syscall.SIGHUP))
	waitForLog(t, log, "refreshed")
	assert.NoDirExists(t, m.Path("shop/orders/diff/after"))

	rotated, fresh := string(e2e.Read(t, log+".1")), string(e2e.Read(t, log))
	assert.Contains(t, rotated, "diff/before")
	assert.NotContains(t, rotated, "diff/after")
	assert.Contains(t, fresh, "diff/after")
	assert.Empty(t, m.Log())

	// With nowhere to open a new log, it keeps the old one, and the mount.
	require.NoError(t, os.Rename(dir, dir+".moved"))
	require.NoError(t, m.Process.Signal(syscall.SIGHUP))
	waitForLog(t, dir+".moved/bergfs.log", "cannot be opened again")
	assert.NotEmpty(t, m.Read("shop/orders/log.txt"))
}

func scrape(t *testing.T, url string) map[string]float64 {
	response, err := (&http.Client{Timeout: e2e.Patience}).Get(url)
	require.NoError(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, response.StatusCode, string(text))
	values := map[string]float64{}
	for _, line := range e2e.Lines(text) {
		if space := strings.LastIndexByte(line, ' '); line[0] != '#' {
			values[line[:space]], err = strconv.ParseFloat(line[space+1:], 64)
			require.NoError(t, err, line)
		}
	}
	return values
}

func TestMetrics(t *testing.T) {
	t.Parallel()
	m := e2e.Mount(t, e2e.Warehouse, "--metrics", "127.0.0.1:0")
	announced := regexp.MustCompile(`metrics=(http://(127\.0\.0\.1:\d+)/metrics)`)
	e2e.Eventually(t, "the log gives the address", func() bool { return announced.MatchString(m.Log()) })
	address := announced.FindStringSubmatch(m.Log())
	assert.Subset(t, scrape(t, address[1]), map[string]float64{"bergfs_metadata_files_read_total": 0, "bergfs_errors_total": 0})

	m.Read("shop/customers/rows/current/all.csv")
	assert.NoDirExists(t, m.Path("shop/customers/rows/nope"))
	got := scrape(t, address[1])
	assert.Subset(t, got, map[string]float64{"bergfs_metadata_files_read_total": 1, "bergfs_manifests_read_total": 1, "bergfs_errors_total": 1})
	for _, name := range []string{
		`bergfs_request_duration_seconds_count{op="lookup"}`, `bergfs_request_duration_seconds_bucket{op="read",le="+Inf"}`,
		"bergfs_memory_cache_bytes", "bergfs_disk_cache_bytes", "go_goroutines", "process_resident_memory_bytes",
	} {
		assert.Positive(t, got[name], name)
	}
	page := string(e2e.Read(t, e2e.Root("docs/operations.md")))
	for name := range got {
		if strings.HasPrefix(name, "bergfs_") && !strings.Contains(name, "{") {
			assert.Contains(t, page, "`"+name+"`", "the page lacks a metric")
		}
	}

	dir := t.TempDir()
	busy := e2e.Run(t, "mount", e2e.Warehouse, dir, "--metrics", address[2])
	assert.Equal(t, 1, busy.Status)
	assert.Contains(t, busy.Stderr, "--metrics")
	assert.NotContains(t, fs.Mountpoints(), dir)
}

func TestThePageListsEveryFlag(t *testing.T) {
	t.Parallel()
	flagsIn := func(pattern, text string) (flags []string) {
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
			flags = append(flags, match[1])
		}
		return flags
	}
	assert.ElementsMatch(t,
		flagsIn(`(?m)^  (?:-\w,|   ) --([\w-]+)`, e2e.Run(t, "mount", "--help").Stdout),
		append(flagsIn("(?m)^\\| (?:`-\\w`, )?`--([\\w-]+)", string(e2e.Read(t, e2e.Root("docs/operations.md")))), "help"))
}

// unit stands in for systemd: it runs the packaged unit's commands, and takes notifications.
type unit struct {
	t         *testing.T
	variables map[string]string
	socket    *net.UnixConn
}

func newUnit(t *testing.T, source string) *unit {
	e2e.NeedFUSE(t)
	e2e.NeedProgram(t, "/bin/kill")
	dir, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	u := &unit{t: t, variables: map[string]string{
		"SOURCE": source, "MOUNTPOINT": dir + "/the mount", "CACHE_DIRECTORY": dir + "/cache", "NOTIFY_SOCKET": dir + "/notify",
		"OPTIONS": "--refresh 1h --log-file " + dir + "/log",
	}}
	u.socket, err = net.ListenUnixgram("unixgram", &net.UnixAddr{Name: dir + "/notify"})
	require.NoError(t, err)
	t.Cleanup(func() {
		if assert.NoError(t, u.socket.Close()); u.isMounted() {
			assert.NoError(t, fs.Unmount(u.variables["MOUNTPOINT"], true))
		}
	})
	return u
}

func (u *unit) isMounted() bool { return slices.Contains(fs.Mountpoints(), u.variables["MOUNTPOINT"]) }

// command expands a line as systemd.service(5) says: $NAME into words, ${NAME} into one.
func (u *unit) command(setting string) *exec.Cmd {
	text := strings.ReplaceAll(string(e2e.Read(u.t, e2e.Root("scripts/packaging/bergfs@.service"))), "/usr/bin/bergfs", e2e.Program)
	line := regexp.MustCompile(`(?m)^` + setting + `=-?(.*)$`).FindStringSubmatch(text)
	require.NotNil(u.t, line, setting)
	var args []string
	for _, word := range regexp.MustCompile(`'[^']*'|\S+`).FindAllString(line[1], -1) {
		if value, ok := u.variables[strings.TrimPrefix(word, "$")]; ok {
			args = append(args, strings.Fields(value)...)
		} else {
			args = append(args, os.Expand(strings.Trim(word, "'"), func(name string) string {
				if name == "$" {
					return name
				}
				return u.variables[name]
			}))
		}
	}
	command := exec.CommandContext(u.t.Context(), args[0], args[1:]...)
	command.Env = os.Environ()
	for name, value := range u.variables {
		command.Env = append(command.Env, name+"="+value)
	}
	return command
}

func (u *unit) run(setting string) {
	output, err := u.command(setting).CombinedOutput()
	require.NoError(u.t, err, "%s: %s", setting, output)
	assert.Empty(u.t, string(output), setting)
}

func (u *unit) start() *exec.Cmd {
	u.run("ExecStartPre")
	daemon := u.command("ExecStart")
	require.NoError(u.t, daemon.Start())
	u.variables["MAINPID"] = strconv.Itoa(daemon.Process.Pid)
	return daemon
}

func (u *unit) notification() string {
	require.NoError(u.t, u.socket.SetReadDeadline(time.Now().Add(e2e.Patience)))
	message := make([]byte, 4096)
	n, err := u.socket.Read(message)
	require.NoError(u.t, err)
	return string(message[:n])
}

func TestUnitStartsReloadsAndStops(t *testing.T) {
	t.Parallel()
	table := testtable.New(t, t.TempDir(), testtable.Options{})
	first := table.Append(testtable.Row{"id": 1})
	u := newUnit(t, table.Dir)
	daemon := u.start()
	require.Equal(t, "READY=1", u.notification())
	current := func() string {
		target, err := os.Readlink(u.variables["MOUNTPOINT"] + "/current")
		require.NoError(t, err)
		return filepath.Base(target)
	}
	assert.Equal(t, first.Name(), current(), "ready means that the mount answers")

	second := table.Append(testtable.Row{"id": 2})
	assert.Equal(t, first.Name(), current())
	u.run("ExecReload")
	e2e.Eventually(t, "the commit shows", func() bool { return current() == second.Name() })

	require.NoError(t, daemon.Process.Signal(syscall.SIGTERM))
	assert.Equal(t, "STOPPING=1", u.notification())
	assert.NoError(t, daemon.Wait())
	assert.False(t, u.isMounted())
	u.run("ExecStopPost")
}

func TestUnitReloadsItsFeeds(t *testing.T) {
	t.Parallel()
	feeds := testtree.FeedsFile(t, "feeds: {before: {table: shop.orders}}")
	u := newUnit(t, e2e.Warehouse)
	u.variables["OPTIONS"] += " --feeds " + feeds
	daemon := u.start()
	require.Equal(t, "READY=1", u.notification())
	dir := u.variables["MOUNTPOINT"]
	assert.FileExists(t, dir+"/before/current/all.csv")

	require.NoError(t, os.WriteFile(feeds, []byte("feeds: {after: {table: shop.orders}}"), 0o644))
	u.run("ExecReload")
	waitForLog(t, filepath.Dir(dir)+"/log", "refreshed")
	assert.Equal(t, []string{".bergfs", "README.txt", "after"}, e2e.List(t, dir))
	assert.NoDirExists(t, dir+"/before")
	require.NoError(t, daemon.Process.Signal(syscall.SIGTERM))
	assert.NoError(t, daemon.Wait())
}

func TestUnitRestartsAfterAKill(t *testing.T) {
	t.Parallel()
	u := newUnit(t, e2e.Warehouse)
	for range 2 {
		daemon := u.start()
		require.Equal(t, "READY=1", u.notification())
		u.run("ExecStopPost")
		require.FileExists(t, u.variables["MOUNTPOINT"]+"/README.txt", "a live mount is left alone")

		require.NoError(t, daemon.Process.Kill())
		require.Error(t, daemon.Wait())
		u.run("ExecStopPost")
		require.False(t, u.isMounted())
	}
}

func TestAFailedStartIsNeverReady(t *testing.T) {
	t.Parallel()
	u := newUnit(t, t.TempDir()+"/absent")
	daemon := u.start()
	require.Error(t, daemon.Wait())
	assert.Equal(t, 1, daemon.ProcessState.ExitCode())
	// Datagrams keep their order, so anything that it sent comes first.
	_, err := u.socket.WriteTo([]byte("last"), u.socket.LocalAddr())
	require.NoError(t, err)
	assert.Equal(t, "last", u.notification())
}
