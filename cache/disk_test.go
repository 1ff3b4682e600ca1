package cache

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/fault"
)

const mebibyte = 1 << 20

func diskAt(tb testing.TB, dir string, limit int64) *Disk {
	d := NewDisk(dir, limit)
	tb.Cleanup(func() { assert.NoError(tb, d.Close()) })
	return d
}

// diskValue returns bytes that depend on the key.
func diskValue(key string, size int) []byte {
	value := make([]byte, size)
	_, _ = rand.NewChaCha8(digestOf(key)).Read(value)
	return value
}

func putValue(t *testing.T, d *Disk, key string, size int) {
	t.Helper()
	require.NoError(t, d.Put(key, diskValue(key, size)))
}

func requireValue(t *testing.T, d *Disk, key string, size int) {
	t.Helper()
	value, found := d.Get(key)
	require.True(t, found, key)
	require.True(t, bytes.Equal(diskValue(key, size), value), key)
}

func entryPath(d *Disk, key string) string { return d.path(digestOf(key).fileName()) }

// bytesUnder adds up the lengths of a tree's files, in whole blocks.
func bytesUnder(dir string) (total int64) {
	_ = filepath.WalkDir(dir, func(_ string, child fs.DirEntry, err error) error {
		if err == nil && !child.IsDir() {
			if info, err := child.Info(); err == nil {
				total += (info.Size() + 4095) / 4096 * 4096
			}
		}
		return nil
	})
	return total
}

// requireExactLedger compares the running total with a count from scratch.
func requireExactLedger(t *testing.T, d *Disk) {
	t.Helper()
	d.surveyor.Wait()
	require.NoError(t, d.update(func(l *ledger) error {
		var counted ledger
		for shard := range counted {
			children, _ := os.ReadDir(filepath.Join(d.dir, diskShards[shard:shard+1]))
			for _, child := range children {
				file, _ := d.statFile(child.Name())
				counted[shard] += file.cost
			}
		}
		assert.Equal(t, counted, *l)
		return nil
	}))
}

func TestDiskStreamsAndReadsAnyRange(t *testing.T) {
	d := diskAt(t, t.TempDir(), 64*mebibyte)
	random := rand.New(rand.NewPCG(1, 1))
	for _, size := range []int{0, 1, 4036, 4037, chunkSize - 1, chunkSize, chunkSize + 1, 3 * chunkSize, 9*mebibyte + 7} {
		key := fmt.Sprint(size)
		value := diskValue(key, size)
		w, err := d.Create(key)
		require.NoError(t, err)
		for rest := value; len(rest) > 0; {
			n, err := w.Write(rest[:min(len(rest), 1+random.IntN(3*chunkSize))])
			require.NoError(t, err)
			rest = rest[n:]
		}
		_, err = d.Open(key)
		require.ErrorIs(t, err, ErrMiss)
		entry, err := w.Commit()
		require.NoError(t, err)
		w.Abort()

		require.EqualValues(t, size, entry.Size())
		for range 100 {
			offset, got := random.IntN(size+1), make([]byte, 1+random.IntN(4*chunkSize))
			n, err := entry.ReadAt(got, int64(offset))
			want := value[offset:min(size, offset+len(got))]
			require.True(t, bytes.Equal(want, got[:n]))
			require.Equal(t, len(want) < len(got), err == io.EOF) //nolint:errorlint // io.ReaderAt returns it bare
		}
		if size < chunkSize {
			require.NoError(t, iotest.TestReader(io.NewSectionReader(entry, 0, entry.Size()), value))
		}
		require.NoError(t, entry.Close())
		requireValue(t, d, key, size)
	}
	requireExactLedger(t, d)
}

func TestDiskIsLazyAndPrivate(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a", "b")
	d := diskAt(t, dir, mebibyte)
	_, found := d.Get("key")
	assert.False(t, found)
	assert.Equal(t, DiskStats{Limit: mebibyte, Misses: 1}, d.Stats())
	assert.NoDirExists(t, dir)

	putValue(t, d, "key", 10)
	require.NoError(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		require.NoError(t, err)
		assert.Zero(t, info.Mode().Perm()&0o077, path)
		return nil
	}))
	tag, err := os.ReadFile(filepath.Join(dir, "bergfs-v1", "CACHEDIR.TAG"))
	require.NoError(t, err)
	assert.True(t, bytes.HasPrefix(tag, []byte("Signature: 8a477f597d28d172789f06886806bc55")))
	assert.NoFileExists(t, filepath.Join(dir, "CACHEDIR.TAG"), "backups must not skip the user's own files")
}

func TestDiskRefusesADirectoryThatOthersControl(t *testing.T) {
	for name, spoil := range map[string]func(t *testing.T, dir string){
		"other users can write": func(t *testing.T, dir string) { require.NoError(t, os.Chmod(dir, 0o777)) },
		"belongs to another user": func(t *testing.T, dir string) {
			if os.Chown(dir, os.Geteuid()+1, -1) != nil {
				t.Skip("giving a directory away needs root")
			}
		},
		"not a directory": func(t *testing.T, dir string) {
			require.NoError(t, os.Rename(dir, dir+".moved"))
			require.NoError(t, os.Symlink(dir+".moved", dir))
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := diskAt(t, t.TempDir(), mebibyte)
			putValue(t, d, "key", 10)
			spoil(t, d.dir)
			_, err := d.Open("key")
			require.ErrorIs(t, err, ErrMiss)
			err = d.Put("key", nil)
			require.ErrorContains(t, err, name)
			assert.Contains(t, fault.Remedy(err), "--cache-dir")
		})
	}
}

func TestDiskRemovesACorruptEntry(t *testing.T) {
	const size = 2*chunkSize + 100
	d := diskAt(t, t.TempDir(), mebibyte)
	damage := func(change func([]byte) []byte) {
		putValue(t, d, "key", size)
		data, err := os.ReadFile(entryPath(d, "key"))
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(entryPath(d, "key"), change(data), 0o600))
	}

	damage(func(data []byte) []byte { data[chunkSize+5]++; return data })
	entry, err := d.Open("key")
	require.NoError(t, err)
	defer entry.Close()
	_, err = entry.ReadAt(make([]byte, 10), 0)
	require.NoError(t, err, "the first chunk is sound")
	_, err = entry.ReadAt(make([]byte, 10), 2*chunkSize-5)
	require.ErrorIs(t, err, ErrCorrupt)
	assert.NoFileExists(t, entryPath(d, "key"))
	requireExactLedger(t, d)

	putValue(t, d, "key", size)
	_, err = entry.ReadAt(make([]byte, 10), chunkSize)
	require.ErrorIs(t, err, ErrCorrupt)
	requireValue(t, d, "key", size) // the old handle must not remove its successor

	changes := []func([]byte) []byte{
		func(data []byte) []byte { return nil },
		func(data []byte) []byte { return data[:len(data)-1] },
		func(data []byte) []byte { return data[:footerSize+2] },
		func(data []byte) []byte { return append(data, 0) },
		func(data []byte) []byte { clear(data[:size]); return data },
	}
	for at := size; at < int(entryFileSize(size)); at++ {
		changes = append(changes, func(data []byte) []byte { data[at]++; return data })
	}
	for i, change := range changes {
		damage(change)
		_, found := d.Get("key")
		assert.False(t, found, "change %d", i)
		assert.NoFileExists(t, entryPath(d, "key"))
	}
}

func TestDiskChecksTheKey(t *testing.T) {
	d := diskAt(t, t.TempDir(), mebibyte)
	putValue(t, d, "a", 10)
	putValue(t, d, "b", 10)
	require.NoError(t, os.Rename(entryPath(d, "a"), entryPath(d, "b")))
	_, err := d.Open("b")
	assert.ErrorIs(t, err, ErrMiss)
}

func TestDiskReadsVersionOne(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/v1")))
	require.NoError(t, os.Chmod(filepath.Join(dir, "bergfs-v1"), 0o700))
	d := diskAt(t, dir, mebibyte)
	for key, want := range map[string][]byte{
		"empty":      {},
		"size":       []byte("1234567"),
		"two chunks": bytes.Repeat([]byte("id,name\n"), 4100),
	} {
		got, found := d.Get(key)
		require.True(t, found, key)
		assert.Equal(t, want, got)
	}
	ledgerFile, err := os.Open(d.ledgerPath())
	require.NoError(t, err)
	defer ledgerFile.Close()
	_, sound := readLedger(ledgerFile)
	assert.True(t, sound)
	requireExactLedger(t, d)
}

func TestDiskLivesThroughAWipe(t *testing.T) {
	dir := t.TempDir()
	d := diskAt(t, dir, 4*mebibyte)
	putValue(t, d, "old", mebibyte)
	value := diskValue("during", 2*mebibyte)
	var writers []*Writer
	for range 2 {
		w, err := d.Create("during")
		require.NoError(t, err)
		_, err = w.Write(value[:mebibyte])
		require.NoError(t, err)
		writers = append(writers, w)
	}
	require.NoError(t, os.RemoveAll(dir))

	_, err := writers[1].Write(value[mebibyte:])
	require.NoError(t, err)
	assert.Greater(t, d.Stats().Used, int64(2*mebibyte), "the write still counts")
	for i, w := range writers {
		entry, err := w.Commit()
		require.NoError(t, err)
		got, err := io.ReadAll(io.NewSectionReader(entry, 0, entry.Size()))
		require.NoError(t, err)
		assert.True(t, bytes.Equal(value[:(i+1)*mebibyte], got))
		require.NoError(t, entry.Close())
	}
	putValue(t, d, "new", 3*mebibyte)
	requireValue(t, d, "new", 3*mebibyte)
	requireExactLedger(t, d)

	require.NoError(t, os.RemoveAll(filepath.Dir(entryPath(d, "new"))))
	putValue(t, d, "new", 3*mebibyte)
	requireExactLedger(t, d)
}

func TestDiskScratch(t *testing.T) {
	d := diskAt(t, t.TempDir(), 4*mebibyte)
	putValue(t, d, "evicted", 2*mebibyte)
	scratch, err := d.Scratch()
	require.NoError(t, err)
	value := diskValue("spill", 3*mebibyte)
	for _, part := range [][]byte{value[:10], value[10:]} {
		_, err = scratch.Write(part)
		require.NoError(t, err)
	}
	got, err := io.ReadAll(io.NewSectionReader(scratch, 0, 1<<40))
	require.NoError(t, err)
	assert.True(t, bytes.Equal(value, got))
	assert.EqualValues(t, 1, d.Stats().Evictions)
	requireExactLedger(t, d)

	_, err = scratch.Write(value)
	assert.Contains(t, fault.Remedy(err), "--cache-size")
	require.NoError(t, scratch.Close())
	require.NoError(t, scratch.Close())
	assert.Equal(t, diskOverhead, d.Stats().Used)
	requireExactLedger(t, d)
}

func BenchmarkDiskPut(b *testing.B) {
	for _, size := range []int{16, 512 << 10} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			d, value := diskAt(b, b.TempDir(), 256*mebibyte), diskValue("", size)
			b.SetBytes(int64(size))
			for i := 0; b.Loop(); i++ {
				require.NoError(b, d.Put(fmt.Sprint(i), value))
			}
		})
	}
}

func BenchmarkDiskStream(b *testing.B) {
	d, piece := diskAt(b, b.TempDir(), 1<<30), diskValue("", 256<<10)
	b.SetBytes(64 * mebibyte)
	for b.Loop() {
		w, err := d.Create("key")
		require.NoError(b, err)
		for range 64 * mebibyte / len(piece) {
			_, _ = w.Write(piece)
		}
		entry, err := w.Commit()
		require.NoError(b, err)
		require.NoError(b, entry.Close())
	}
}

func BenchmarkDiskUnalignedRead(b *testing.B) {
	d := diskAt(b, b.TempDir(), 1<<30)
	require.NoError(b, d.Put("key", diskValue("", 33*mebibyte)))
	entry, err := d.Open("key")
	require.NoError(b, err)
	defer entry.Close()
	p := make([]byte, mebibyte)
	b.SetBytes(mebibyte)
	b.ReportAllocs()
	for i := int64(0); b.Loop(); i++ {
		if _, err := entry.ReadAt(p, i%32*mebibyte+1); err != nil {
			b.Fatal(err)
		}
	}
}
