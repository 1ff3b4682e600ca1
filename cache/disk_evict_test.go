package cache

import (
	"bufio"
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/fault"
)

func TestDiskEvictsTheLeastRecentlyUsed(t *testing.T) {
	const size = 250 << 10 // three fit
	d := diskAt(t, t.TempDir(), mebibyte)
	for _, key := range []string{"a", "b", "c", "d"} {
		putValue(t, d, key, size)
	}
	requireValue(t, d, "b", size)
	putValue(t, d, "e", size)
	assert.NoFileExists(t, entryPath(d, "a"))
	assert.NoFileExists(t, entryPath(d, "c"))
	for _, key := range []string{"b", "d", "e"} {
		requireValue(t, d, key, size)
	}
	assert.EqualValues(t, 2, d.Stats().Evictions)
}

func TestDiskSparesTinyRecordsUpToTheirShare(t *testing.T) {
	d := diskAt(t, t.TempDir(), mebibyte)
	putValue(t, d, "size", 8)
	for i := range 20 {
		putValue(t, d, fmt.Sprint("part", i), 200<<10)
	}
	requireValue(t, d, "size", 8)

	for i := range 500 {
		putValue(t, d, fmt.Sprint("size", i), 8)
	}
	for i := range 3 {
		putValue(t, d, fmt.Sprint("part", i), 200<<10)
	}
	requireValue(t, d, "part0", 200<<10)
	requireValue(t, d, "size499", 8)
	putValue(t, d, "nearly all", 900<<10)
	requireExactLedger(t, d)
}

func TestDiskNeverEvictsWhatIsOpen(t *testing.T) {
	d := diskAt(t, t.TempDir(), 4*mebibyte)
	putValue(t, d, "open", 3*mebibyte)
	entry, err := d.Open("open")
	require.NoError(t, err)
	putValue(t, d, "open", 10) // replaced, but its bytes are still on the disk

	err = d.Put("other", make([]byte, 2*mebibyte))
	require.ErrorContains(t, err, "files in use")
	assert.Contains(t, fault.Remedy(err), "--cache-size")
	got := make([]byte, 3*mebibyte)
	_, err = entry.ReadAt(got, 0)
	require.NoError(t, err)
	assert.True(t, bytes.Equal(diskValue("open", 3*mebibyte), got))

	require.NoError(t, entry.Close())
	putValue(t, d, "other", 2*mebibyte)
	requireExactLedger(t, d)
}

func TestDiskRefusesAnEntryPastTheLimit(t *testing.T) {
	d := diskAt(t, t.TempDir(), mebibyte)
	putValue(t, d, "kept", 100<<10)
	require.ErrorContains(t, d.Put("huge", make([]byte, mebibyte)), "1.0 MiB")
	requireValue(t, d, "kept", 100<<10)

	w, err := d.Create("huge")
	require.NoError(t, err)
	for err == nil {
		_, err = w.Write(make([]byte, 50_000))
		require.LessOrEqual(t, bytesUnder(d.dir), int64(mebibyte))
	}
	assert.Equal(t, fault.Damaged, fault.KindOf(err))
	assert.Contains(t, fault.Remedy(err), "--cache-size")
	_, commitErr := w.Commit()
	assert.Equal(t, err, commitErr)
	assert.Equal(t, diskOverhead, d.Stats().Used)
}

func TestDiskLeavesOtherFilesAlone(t *testing.T) {
	dir := t.TempDir()
	d := diskAt(t, dir, mebibyte)
	lookalike := strings.Repeat("0", 32)
	others := []string{"thesis.txt", lookalike, "bergfs-v1/notes", "bergfs-v1/0/notes.tmp", "bergfs-v1/1/" + lookalike, "bergfs-v2/0/" + lookalike}
	for _, name := range others {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte("mine"), 0o600))
	}
	for i := range 5 {
		putValue(t, d, fmt.Sprint(i), 900<<10)
	}
	for _, name := range others {
		assert.FileExists(t, filepath.Join(dir, name))
	}
}

func TestDiskEvictsWhenTheDiskIsFull(t *testing.T) {
	d := diskAt(t, t.TempDir(), 64*mebibyte)
	for i := range 8 {
		putValue(t, d, fmt.Sprint(i), mebibyte)
	}
	fitsUnder := func(room int64) func() error {
		return func() error {
			if bytesUnder(d.dir) > room {
				return &os.PathError{Op: "write", Path: d.dir, Err: syscall.ENOSPC}
			}
			return nil
		}
	}
	require.NoError(t, d.despiteFullDisk(fitsUnder(5*mebibyte)))
	requireValue(t, d, "7", mebibyte)

	err := d.despiteFullDisk(fitsUnder(0))
	require.ErrorContains(t, err, "is full")
	assert.Equal(t, fault.Damaged, fault.KindOf(err))
	assert.Contains(t, fault.Remedy(err), "--cache-dir")
}

// Two Disks lock each other out just as two processes do.
func TestDiskKeepsOneLimitForTwoUsers(t *testing.T) {
	const limit = 3 * mebibyte
	dir := t.TempDir()
	disks := []*Disk{diskAt(t, dir, limit), diskAt(t, dir, limit)}
	var workers sync.WaitGroup
	for worker := range 4 {
		workers.Go(func() {
			d, random := disks[worker%2], rand.New(rand.NewPCG(uint64(worker), 0))
			for range 100 {
				n := random.IntN(40)
				key := fmt.Sprint(n)
				value := diskValue(key, n*n*250)
				if got, found := d.Get(key); found {
					assert.True(t, bytes.Equal(value, got))
				}
				w, err := d.Create(key)
				if !assert.NoError(t, err) {
					return
				}
				_, err = w.Write(value)
				assert.NoError(t, err)
				assert.NoError(t, d.update(func(*ledger) error {
					assert.LessOrEqual(t, bytesUnder(dir), int64(limit))
					return nil
				}))
				if random.IntN(5) == 0 {
					w.Abort()
				} else if entry, err := w.Commit(); assert.NoError(t, err) {
					assert.NoError(t, entry.Close())
				}
			}
		})
	}
	workers.Wait()
	requireExactLedger(t, disks[0])
	assert.Positive(t, disks[1].Stats().Evictions)
}

func TestDiskCorrectsALedgerThatMissedWrites(t *testing.T) {
	dir := t.TempDir()
	d := diskAt(t, dir, 4*mebibyte)
	putValue(t, d, "a", 10)
	old, err := os.ReadFile(d.ledgerPath())
	require.NoError(t, err)
	putValue(t, d, "b", mebibyte)
	for _, contents := range [][]byte{old, nil, make([]byte, len(old))} {
		require.NoError(t, os.WriteFile(d.ledgerPath(), contents, 0o600))
		next := diskAt(t, dir, 4*mebibyte)
		putValue(t, next, "c", 10)
		requireExactLedger(t, next)
	}
}

func TestDiskGivesUpOnAStuckLock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := diskAt(t, t.TempDir(), mebibyte)
		putValue(t, d, "key", 10)
		_, err := diskAt(t, filepath.Dir(d.dir), mebibyte).lockLedger(time.Now())
		require.NoError(t, err)
		require.ErrorContains(t, d.Put("other", nil), "locked")
		requireValue(t, d, "key", 10)
	})
}

func TestDiskSurvivesAKilledWriter(t *testing.T) {
	const limit, variable = 8 * mebibyte, "BERGFS_TEST_DOOMED_CACHE"
	if dir := os.Getenv(variable); dir != "" {
		d := NewDisk(dir, limit)
		w, err := d.Create("unfinished")
		require.NoError(t, err)
		_, err = w.Write(make([]byte, 3*mebibyte))
		require.NoError(t, err)
		scratch, err := d.Scratch()
		require.NoError(t, err)
		defer scratch.Close()
		defer w.Abort()
		_, err = scratch.Write(make([]byte, 2*mebibyte))
		require.NoError(t, err)
		fmt.Println("writing")
		for i := range 100_000 {
			putValue(t, d, fmt.Sprint(i%50), 100_000)
		}
		return
	}

	dir := t.TempDir()
	for round := range 5 {
		child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), variable+"="+dir)
		output, err := child.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, child.Start())
		line, _ := bufio.NewReader(output).ReadString('\n')
		d := diskAt(t, dir, limit)
		errWhileAlive := d.Put("big", make([]byte, 4*mebibyte))
		time.Sleep(time.Duration(round) * 5 * time.Millisecond)
		require.NoError(t, child.Process.Kill())
		require.Error(t, child.Wait())
		require.Equal(t, "writing\n", line)
		require.ErrorContains(t, errWhileAlive, "files in use")

		_, err = d.Open("unfinished")
		require.ErrorIs(t, err, ErrMiss)
		for i := range 50 {
			if got, found := d.Get(fmt.Sprint(i)); found {
				require.True(t, bytes.Equal(diskValue(fmt.Sprint(i), 100_000), got))
			}
		}
		putValue(t, d, "big", 7*mebibyte)
		requireExactLedger(t, d)
		require.NoError(t, d.Close())
	}
}
