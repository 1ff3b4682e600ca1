package sftp_test

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	library "github.com/pkg/sftp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/fault"
	"bergfs/internal/testing/testnodes"
)

func TestFilesAndLinks(t *testing.T) {
	root := versions()
	large := make([]byte, 3<<20+17)
	_, _ = rand.NewChaCha8([32]byte{16}).Read(large)
	root.Put("large", testnodes.Text(string(large)))
	root.Put("empty", testnodes.Text(""))
	s := serveNodes(t, root)
	c := s.connect("anybody")

	assert.True(t, string(large) == c.read("/large"))
	s.logs(fmt.Sprintf("user=public operation=read path=/large result=ok bytes=%d", len(large)))
	assert.Empty(t, c.read("empty"))
	assert.Equal(t, "old", c.read("/../t/./current//d/../a"))
	file, err := c.Stat("t/current/a")
	require.NoError(t, err)
	assert.EqualValues(t, 3, file.Size())
	assert.EqualValues(t, 0o444, file.Mode())
	assert.Equal(t, testnodes.ModTime, file.ModTime().UTC())

	link, err := c.Lstat("t/current")
	require.NoError(t, err)
	assert.Equal(t, fs.ModeSymlink, link.Mode().Type())
	target, err := c.ReadLink("t/current")
	require.NoError(t, err)
	assert.Equal(t, "1", target)
	for asked, want := range map[string]string{".": "/", "": "/", "t/current/d": "/t/1/d", "/..": "/"} {
		resolved, err := c.RealPath(asked)
		require.NoError(t, err)
		assert.Equal(t, want, resolved)
	}
	_, err = c.get("t")
	assert.ErrorContains(t, err, "it is a directory")
	_, err = c.ReadDir("large")
	assert.ErrorContains(t, err, "it is not a directory")
	_, err = c.Stat(strings.Repeat("a/", 3000))
	assert.ErrorContains(t, err, "4096 bytes")
}

func TestALargeListingIsWhole(t *testing.T) {
	root := testnodes.NewDir()
	want := map[string]int64{}
	for i := range 3000 {
		name := fmt.Sprintf("%d \x1b[2J\n冰%s", i, strings.Repeat("x", i%200))
		root.Put(name, testnodes.Text(strings.Repeat("y", i%7)))
		want[name] = int64(i % 7)
	}
	entries, err := serveNodes(t, root).connect("anybody").ReadDir("/")
	require.NoError(t, err)
	require.Len(t, entries, len(want))
	for _, entry := range entries {
		require.Contains(t, want, entry.Name())
		require.Equal(t, want[entry.Name()], entry.Size())
	}
}

func TestEveryWriteIsRefused(t *testing.T) {
	s := serveNodes(t, versions())
	c := s.connect("anybody")
	for _, flags := range []int{os.O_WRONLY, os.O_RDWR, os.O_CREATE, os.O_TRUNC, os.O_APPEND} {
		_, err := c.OpenFile("t/1/a", flags)
		assert.ErrorIs(t, err, fs.ErrPermission, flags)
	}
	file, err := c.Open("t/1/a")
	require.NoError(t, err)
	_, writeErr := file.Write(make([]byte, 30_000))
	for i, err := range []error{
		writeErr, file.Truncate(0), c.Mkdir("new"), c.RemoveDirectory("t"), c.Remove("t/1/a"), c.Rename("t", "u"), c.Symlink("t", "u"), c.Chmod("t", 0o777),
	} {
		assert.ErrorIs(t, err, fs.ErrPermission, i)
	}
	assert.Error(t, c.PosixRename("t", "u"))
	assert.Equal(t, "old", c.read("t/1/a"))
	s.logs("operation=write path=new result=denied")
}

func TestOnlyAMissingNameIsNoSuchFile(t *testing.T) {
	root := versions()
	root.Put("down", testnodes.FailingDir(fault.Unavailable.Errorf("the store is down")))
	unsized := testnodes.Text("rows")
	unsized.StatErr = fault.Damaged.Errorf("a data file is damaged")
	root.Put("damaged/all.csv", unsized)
	c := serveNodes(t, root).connect("anybody")

	_, err := c.Stat("t/none")
	assert.ErrorIs(t, err, fs.ErrNotExist)
	_, statErr := c.Stat("down/all.csv")
	_, listErr := c.ReadDir("down")
	_, openErr := c.Open("down/all.csv")
	for _, err := range []error{statErr, listErr, openErr} {
		assert.NotErrorIs(t, err, fs.ErrNotExist)
		assert.ErrorContains(t, err, "the store is down")
	}

	assert.Equal(t, []string{"all.csv"}, c.names("damaged"))
	info, err := c.Stat("damaged/all.csv")
	require.NoError(t, err)
	assert.Positive(t, info.Size())
	_, err = c.Open("damaged/all.csv")
	assert.ErrorContains(t, err, "a data file is damaged")
}

func TestAFailedReadIsNeverTheEnd(t *testing.T) {
	for _, cause := range []error{io.EOF, fmt.Errorf("the store: %w", io.ErrUnexpectedEOF), fault.ErrNoEntry} {
		root, file := testnodes.NewDir(), testnodes.Text(strings.Repeat("x", 1<<20))
		file.ReadErr = cause
		root.Put("file", file)
		s := serveNodes(t, root)
		_, err := s.connect("anybody").get("file")
		status := new(library.StatusError)
		require.ErrorAs(t, err, &status, cause)
		assert.Equal(t, library.ErrSSHFxFailure, status.FxCode())
		s.logs("operation=read path=file result=failure")
	}
}

func TestAnOpenFileKeepsItsVersion(t *testing.T) {
	root := versions()
	c := serveNodes(t, root).connect("anybody")
	file, err := c.Open("t/current/a")
	require.NoError(t, err)
	root.Put("t/current", testnodes.Link("2"))
	info, err := file.Stat()
	require.NoError(t, err)
	assert.EqualValues(t, 3, info.Size())
	text, err := io.ReadAll(file)
	require.NoError(t, err)
	assert.Equal(t, "old", string(text))
	assert.Equal(t, "newer", c.read("t/current/a"))
}

func TestWhatWasListedThroughALinkIsOfOneVersion(t *testing.T) {
	root := versions()
	s := serveNodes(t, root)
	c := s.connect("anybody")
	c.names("/t/current/")
	assert.Equal(t, "old", c.read("t/current/a"))
	root.Put("t/current", testnodes.Link("2"))

	info, err := c.Stat("t/current/b")
	require.NoError(t, err)
	assert.EqualValues(t, 3, info.Size())
	assert.Equal(t, "old", c.read("t/current/b"))
	c.names("t/current/d")
	assert.Equal(t, "old", c.read("t/current/d/c"))
	assert.Equal(t, "newer", s.connect("anybody").read("t/current/b"), "another session")
	assert.Equal(t, "newer", c.read("t/current/a"), "a second time")
	assert.Equal(t, "newer", c.read("t/current/b"))

	c.names("t/current/d")
	root.Put("t/current", testnodes.Link("1"))
	c.names("t/current")
	assert.Equal(t, "old", c.read("t/current/d/c"), "the later listing wins")

	_, err = c.get("t/current/none")
	assert.ErrorIs(t, err, fs.ErrNotExist)
	root.Put("t/current", testnodes.Link("2"))
	root.Put("t/1", nil)
	_, err = c.get("t/current/a")
	assert.ErrorContains(t, err, "read it again from the start")
	assert.Equal(t, "newer", c.read("t/current/a"))
}

func TestASlowRequestHoldsUpNoOther(t *testing.T) {
	var arrived, finished sync.WaitGroup
	goOn := make(chan struct{})
	hold := func(context.Context) {
		arrived.Done()
		<-goOn
	}
	root, slowStat, slowRead := versions(), testnodes.Text("slow"), testnodes.Text("slow")
	slowStat.BeforeStat = hold
	slowRead.BeforeRead = hold
	root.Put("slow/stat", slowStat)
	root.Put("read", slowRead)
	c := serveNodes(t, root).connect("anybody")

	arrived.Add(3)
	finished.Go(func() {
		_, err := c.Stat("slow/stat")
		assert.NoError(t, err)
	})
	finished.Go(func() { assert.Len(t, c.names("slow"), 1) })
	finished.Go(func() { assert.Equal(t, "slow", c.read("read")) })
	arrived.Wait()
	assert.Len(t, c.names("t"), 3)
	assert.Equal(t, "old", c.read("t/current/a"))
	close(goOn)
	finished.Wait()
}

func TestOpenFilesAreBoundedAndReleased(t *testing.T) {
	root, file := testnodes.NewDir(), testnodes.Text("x")
	root.Put("file", file)
	s := serveNodes(t, root)
	c := s.connect("anybody")
	var last *library.File
	for range 512 {
		var err error
		last, err = c.Open("file")
		require.NoError(t, err)
	}
	_, err := c.Open("file")
	assert.ErrorContains(t, err, "the most is 512")
	require.NoError(t, last.Close())
	assert.Equal(t, "x", c.read("file"))

	require.NoError(t, c.Close())
	assert.Eventually(t, func() bool { return file.Opened.Load() == 0 }, time.Minute, time.Millisecond)
	s.logs("operation=read path=file result=broken")
}

func TestAStopLetsADownloadFinish(t *testing.T) {
	s := serveNodes(t, versions())
	idle := s.connect("anybody")
	file, err := s.connect("anybody").Open("t/1/a")
	require.NoError(t, err)
	var stopping sync.WaitGroup
	stopping.Go(func() { s.protocol.Stop(t.Context()) })
	_ = idle.Wait() // It returns once the server has hung up.
	text, err := io.ReadAll(file)
	require.NoError(t, err)
	assert.Equal(t, "old", string(text))
	_ = file.Close() // The server may hang up before its answer has arrived.
	stopping.Wait()
}
