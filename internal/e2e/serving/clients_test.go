//go:build servers

package serving

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/moby/sys/mountinfo"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/e2e"
	"bergfs/internal/serve/web"
	"bergfs/internal/testing/testserve"
)

func asItIs(_ int, path string) string { return path }

type curl struct{ *server }

func (c curl) arguments(more ...string) []string {
	return append([]string{"--disable", "--silent", "--show-error", "--fail", "--location", "--globoff", "--user", user + ":" + testserve.Password}, more...)
}

func (c curl) download(t *testing.T, paths []string, into string) {
	script := c.script(t, paths, func(i int, path string) string {
		return fmt.Sprintf("url = %q\noutput = %q", c.url("http")+web.FileURL(path), numbered(into, i))
	})
	result := c.run(t, "curl", c.arguments("--config", script, "--write-out", "%{http_code} %{exitcode}\n")...)
	outcomes := e2e.Lines(result.Stdout)
	require.Len(t, outcomes, len(paths), result.Stderr)
	for i, outcome := range outcomes {
		require.Contains(t, []string{"200 0", "404 22"}, outcome, paths[i])
	}
}

func (c curl) list(t *testing.T, dirs []string) [][]string {
	into := t.TempDir()
	c.download(t, dirs, into)
	listings := make([][]string, len(dirs))
	for i := range dirs {
		var listing struct{ Entries []struct{ Name, Type string } }
		require.NoError(t, json.Unmarshal(e2e.Read(t, numbered(into, i)), &listing))
		for _, entry := range listing.Entries {
			listings[i] = append(listings[i], marked(entry.Name, entry.Type == "file"))
		}
	}
	return listings
}

// python is boto3 or pyarrow.
type python struct {
	*server
	library string
}

func (s *server) runPython(t *testing.T, script string, args ...string) string {
	t.Helper()
	return s.succeed(t, installed("python/bin/python"), append([]string{e2e.Root("internal/e2e/serving/testdata", script)}, args...)...)
}

func (p python) download(t *testing.T, paths []string, into string) {
	p.runPython(t, "s3client.py", p.library, p.script(t, paths, asItIs), into)
}

func (p python) list(t *testing.T, dirs []string) (listings [][]string) {
	require.NoError(t, json.Unmarshal([]byte(p.runPython(t, "s3client.py", p.library, p.script(t, dirs, asItIs))), &listings))
	return listings
}

type rclone struct{ *server }

func (r rclone) call(t *testing.T, args ...string) e2e.Result {
	t.Helper()
	settings := []string{"--config", os.DevNull, "--retries", "1", "--low-level-retries", "1", "--s3-provider", "Other", "--s3-endpoint", r.url("s3"),
		"--s3-access-key-id", user, "--s3-secret-access-key", testserve.S3Secret}
	return r.run(t, installed("rclone/bin/rclone"), append(settings, args...)...)
}

func (r rclone) download(t *testing.T, paths []string, into string) {
	copied := t.TempDir()
	result := r.call(t, "copy", ":s3:bergfs", copied, "--no-traverse", "--files-from-raw", r.script(t, paths, asItIs))
	require.Zero(t, result.Status, result.Stderr)
	for i, path := range paths {
		if err := os.Rename(filepath.Join(copied, path), numbered(into, i)); err != nil {
			require.ErrorIs(t, err, os.ErrNotExist)
		}
	}
}

func (r rclone) list(t *testing.T, dirs []string) (listings [][]string) {
	// So many fit into one argument.
	const batch = 400
	for some := range slices.Chunk(dirs, batch) {
		var calls []map[string]string
		for _, dir := range some {
			calls = append(calls, map[string]string{"_path": "operations/list", "fs": ":s3:bergfs", "remote": dir})
		}
		input, err := json.Marshal(map[string]any{"inputs": calls})
		require.NoError(t, err)
		result := r.call(t, "rc", "--loopback", "job/batch", "--json", string(input))
		var output struct {
			Results []struct {
				Error string
				List  []struct {
					Name  string
					IsDir bool
				}
			}
		}
		require.NoError(t, json.Unmarshal([]byte(result.Stdout), &output), result.Stderr)
		for _, listed := range output.Results {
			require.Empty(t, listed.Error)
			var names []string
			for _, entry := range listed.List {
				names = append(names, marked(entry.Name, !entry.IsDir))
			}
			listings = append(listings, names)
		}
	}
	return listings
}

// sshOptions trust the host key that is seen first, and from then on only that.
func (s *server) sshOptions() []string {
	options := []string{"-F", os.DevNull}
	for _, option := range []string{
		"IdentityFile=" + s.path("key"), "IdentitiesOnly=yes", "BatchMode=yes", "LogLevel=ERROR", "Port=" + s.sftpPort(),
		"UserKnownHostsFile=" + s.path("known_hosts"), "HostKeyAlias=bergfs", "StrictHostKeyChecking=accept-new",
	} {
		options = append(options, "-o", option)
	}
	return options
}

const sshLogin = user + "@127.0.0.1"

type openSSH struct{ *server }

func (o openSSH) batch(t *testing.T, script string) e2e.Result {
	t.Helper()
	return o.run(t, "sftp", append(o.sshOptions(), "-b", script, sshLogin)...)
}

func (o openSSH) commands(t *testing.T, commands ...string) e2e.Result {
	t.Helper()
	return o.batch(t, o.script(t, commands, asItIs))
}

func (o openSSH) download(t *testing.T, paths []string, into string) {
	result := o.batch(t, o.script(t, paths, func(i int, path string) string { return fmt.Sprintf("-get %q %q", path, numbered(into, i)) }))
	require.Zero(t, result.Status, result.Stderr)
	for line := range strings.Lines(result.Stderr) {
		require.Regexp(t, `^bergfs: |^File ".*" not found`, line)
	}
}

func (o openSSH) list(t *testing.T, dirs []string) [][]string {
	result := o.batch(t, o.script(t, dirs, func(_ int, dir string) string { return fmt.Sprintf("ls -la %q", dir) }))
	require.Equal(t, e2e.Result{Stdout: result.Stdout}, result)
	return parseLongListings(t, result.Stdout, "sftp> ")
}

var longLine = regexp.MustCompile(`^(.)(?:\S+\s+){7}\S+ (.*?)(?: -> .*)?$`)

// parseLongListings reads the output of many ls -l, each after a line that has a prefix.
func parseLongListings(t *testing.T, output, prefix string) (listings [][]string) {
	for _, line := range e2e.Lines(output) {
		if strings.HasPrefix(line, prefix) {
			listings = append(listings, nil)
			continue
		}
		match := longLine.FindStringSubmatch(line)
		require.NotNil(t, match, line)
		listings[len(listings)-1] = append(listings[len(listings)-1], marked(match[2], match[1] == "-"))
	}
	return listings
}

type lftp struct{ *server }

func (l lftp) batch(t *testing.T, script string) e2e.Result {
	t.Helper()
	const opening = "set sftp:connect-program 'ssh -a -x %s'; set net:max-retries 1; open -u %s, sftp://127.0.0.1; source %s"
	return l.run(t, "lftp", "--norc", "-c", fmt.Sprintf(opening, strings.Join(l.sshOptions(), " "), user, script))
}

func (l lftp) download(t *testing.T, paths []string, into string) {
	result := l.batch(t, l.script(t, paths, func(i int, path string) string { return fmt.Sprintf("get %q -o %q", "/"+path, numbered(into, i)) }))
	for line := range strings.Lines(result.Stderr) {
		require.Contains(t, line, "get: Access failed: ")
	}
}

func (l lftp) list(t *testing.T, dirs []string) [][]string {
	result := l.batch(t, l.script(t, dirs, func(_ int, dir string) string { return fmt.Sprintf("echo next; ls %q", "/"+dir) }))
	require.Equal(t, e2e.Result{Stdout: result.Stdout}, result)
	return parseLongListings(t, result.Stdout, "next")
}

// mounted is a directory on which sshfs has mounted the tree.
type mounted struct{ dir string }

func (m mounted) download(t *testing.T, paths []string, into string) {
	for i, path := range paths {
		if _, err := os.Stat(m.dir + "/" + path); !errors.Is(err, os.ErrNotExist) {
			require.NoError(t, os.WriteFile(numbered(into, i), e2e.Read(t, m.dir+"/"+path), 0o600))
		}
	}
}

func (m mounted) list(t *testing.T, dirs []string) [][]string {
	listings := make([][]string, len(dirs))
	for i, dir := range dirs {
		entries, err := os.ReadDir(m.dir + "/" + dir)
		require.NoError(t, err)
		for _, entry := range entries {
			listings[i] = append(listings[i], marked(entry.Name(), entry.Type().IsRegular()))
		}
	}
	return listings
}

// sshfs mounts the tree until the test ends.
func (s *server) sshfs(t *testing.T) string {
	t.Helper()
	e2e.NeedFUSE(t)
	mountpoint := t.TempDir()
	command := s.command(t.Context(), "sshfs", append(s.sshOptions(), "-f", "-o", "ro", sshLogin+":/", mountpoint)...)
	command.Cancel = func() error { return exec.Command("fusermount3", "-u", "-z", mountpoint).Run() }
	command.Stderr = t.Output()
	require.NoError(t, command.Start())
	exited := make(chan error, 1)
	go func() { exited <- command.Wait() }()
	isMounted := func() bool {
		found, _ := mountinfo.Mounted(mountpoint) // An error means that it is not.
		return found
	}
	t.Cleanup(func() {
		<-exited
		assert.False(t, isMounted())
	})
	e2e.Eventually(t, "sshfs has mounted", func() bool { return len(exited) > 0 || isMounted() })
	require.True(t, isMounted())
	return mountpoint
}
