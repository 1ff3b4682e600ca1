package tree

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"bergfs/internal/e2e"
	"bergfs/internal/testing/testcorpus"
)

func open(t *testing.T, path string) *os.File {
	t.Helper()
	file, err := os.Open(path)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, file.Close()) })
	return file
}

// ways read a whole file, each trusting its size.
var ways = map[string]func(t *testing.T, file *os.File, size int) []byte{
	"shared mmap":  func(t *testing.T, file *os.File, size int) []byte { return mapped(t, file, size, unix.MAP_SHARED) },
	"private mmap": func(t *testing.T, file *os.File, size int) []byte { return mapped(t, file, size, unix.MAP_PRIVATE) },
	"sendfile": func(t *testing.T, file *os.File, size int) []byte {
		target, err := os.Create(t.TempDir() + "/copy")
		require.NoError(t, err)
		defer target.Close()
		for sent := 1; sent > 0; {
			sent, err = unix.Sendfile(int(target.Fd()), int(file.Fd()), nil, size)
			require.NoError(t, err)
		}
		return e2e.Read(t, target.Name())
	},
	"backwards": func(t *testing.T, file *os.File, _ int) []byte {
		const step = 7001
		size, err := file.Seek(0, io.SeekEnd)
		require.NoError(t, err)
		data := make([]byte, size)
		for end := size; end > 0; end -= step {
			_, err := file.ReadAt(data[max(0, end-step):end], max(0, end-step))
			require.NoError(t, err)
		}
		_, err = file.ReadAt(make([]byte, 1), size+step)
		assert.Equal(t, io.EOF, err)
		return data
	},
}

func mapped(t *testing.T, file *os.File, size, flags int) []byte {
	memory, err := unix.Mmap(int(file.Fd()), 0, size, unix.PROT_READ, flags)
	require.NoError(t, err)
	defer func() { assert.NoError(t, unix.Munmap(memory)) }()
	return bytes.Clone(memory)
}

func TestEveryWayToRead(t *testing.T) {
	t.Parallel()
	c := testcorpus.CopyOf(t, testcorpus.Orders)
	large := make([]byte, 3<<20+17)
	_, _ = rand.NewChaCha8([32]byte{}).Read(large) // it cannot fail
	testcorpus.Write(t, c.DataFile(testcorpus.Load1), large)
	want := map[string]string{"snapshots/" + testcorpus.Load1 + "/data/*/*": digest(large)}
	for _, path := range []string{"metadata.json", "current/metadata/files.jsonl", "rows/main/all.jsonl", "rows/main/all.xlsx"} {
		want[path] = digest([]byte(e2e.Run(t, "cat", c.Dir, path).Stdout))
	}
	for name, read := range ways {
		t.Run(name, func(t *testing.T) {
			m := e2e.Mount(t, c.Dir) // no other way has filled its page cache
			for pattern, sum := range want {
				path := testcorpus.Only(t, m.Path(pattern))
				assert.Equal(t, sum, digest(read(t, open(t, path), int(statOf(t, path).Size))), pattern)
			}
		})
	}
}

func TestKernelReadsLocalFilesByItself(t *testing.T) {
	t.Parallel()
	var system unix.Utsname
	require.NoError(t, unix.Uname(&system))
	var major, minor int
	_, err := fmt.Sscanf(string(system.Release[:]), "%d.%d", &major, &minor)
	require.NoError(t, err)
	e2e.Need(t, "root, and Linux 6.9", os.Geteuid() == 0 && slices.Compare([]int{major, minor}, []int{6, 9}) >= 0)

	m := e2e.Mount(t, e2e.Warehouse)
	first, second := open(t, firstFile(t, m, testcorpus.Load1)), open(t, firstFile(t, m, testcorpus.Load2))
	assert.EqualValues(t, 2, m.Counter("passthrough-opens"))

	// With the daemon stopped, only the kernel can answer.
	require.NoError(t, m.Process.Signal(unix.SIGSTOP))
	defer func() { assert.NoError(t, m.Process.Signal(unix.SIGCONT)) }()
	want := e2e.AnswerFor(t, testcorpus.Orders).Snapshots[testcorpus.Load1].Data[0]
	sums := make(chan string, 2)
	for _, file := range []*os.File{first, second} {
		go func() {
			data := make([]byte, want.Size)
			n, _ := unix.Pread(int(file.Fd()), data, 0)
			sums <- digest(data[:max(n, 0)])
		}()
	}
	e2e.Eventually(t, "both reads return", func() bool { return len(sums) == 2 })
	assert.Equal(t, []string{want.SHA256, want.SHA256}, []string{<-sums, <-sums})
}

type dirent struct {
	name  string
	inode uint64
	kind  byte
	// next is what telldir gives after this entry.
	next int64
}

// readdir reads from an offset to the end, a few entries at a time.
func readdir(t *testing.T, dir *os.File, offset int64) (entries []dirent) {
	_, err := unix.Seek(int(dir.Fd()), offset, io.SeekStart)
	require.NoError(t, err)
	for buffer := make([]byte, 320); ; {
		n, err := unix.Getdents(int(dir.Fd()), buffer)
		if require.NoError(t, err); n == 0 {
			return entries
		}
		for rest := buffer[:n]; len(rest) > 0; rest = rest[binary.NativeEndian.Uint16(rest[16:]):] {
			entries = append(entries, dirent{
				unix.ByteSliceToString(rest[19:]), binary.NativeEndian.Uint64(rest), rest[18], int64(binary.NativeEndian.Uint64(rest[8:])),
			})
		}
	}
}

func TestSeekdir(t *testing.T) {
	t.Parallel()
	m := e2e.Mount(t, e2e.Warehouse)
	for _, path := range []string{"", "types", testcorpus.Orders + "/versions", testcorpus.Orders + "/at", "partitions/awkward/current/data"} {
		dir := open(t, m.Path(path))
		all := readdir(t, dir, 0)
		require.Len(t, all, len(m.List(path))+len([]string{".", ".."}))
		for i, entry := range slices.Backward(all) {
			assert.True(t, slices.Equal(all[i+1:], readdir(t, dir, entry.next)), "%s after %s", path, entry.name)
		}
		assert.Equal(t, all, readdir(t, dir, 0))
	}
}

func TestOpenDirectoryKeepsItsListing(t *testing.T) {
	t.Parallel()
	c := testcorpus.CopyOf(t, testcorpus.Orders)
	commit := c.Rewind(5)
	m := e2e.Mount(t, c.Dir, "--refresh", "0")
	dir := open(t, m.Path("snapshots"))
	before := readdir(t, dir, 0)
	commit()
	assert.Contains(t, m.List("snapshots"), testcorpus.Deletion)
	assert.Equal(t, before[3:], readdir(t, dir, before[2].next))
}

func TestReaddirAgreesWithStat(t *testing.T) {
	t.Parallel()
	m := e2e.Mount(t, sample(t))
	for _, path := range e2e.Lines(e2e.Shell(t, m.Dir, `find $PWD $PWD/shop/orders/{rows/main,diff/main}/ -type d`)) {
		dir, err := os.Open(path)
		require.NoError(t, err)
		for _, entry := range readdir(t, dir, 0) {
			// status.json has changed since it was listed.
			if path == m.Dir && entry.name == ".." || entry.name == "status.json" {
				continue
			}
			stat := statOf(t, path+"/"+entry.name)
			assert.Equal(t, stat.Ino, entry.inode, "%s/%s", path, entry.name)
			assert.EqualValues(t, stat.Mode>>12, entry.kind, "%s/%s", path, entry.name)
		}
		require.NoError(t, dir.Close())
	}
}

func TestStatfs(t *testing.T) {
	t.Parallel()
	m := e2e.Mount(t, e2e.Warehouse)
	var stat unix.Statfs_t
	require.NoError(t, unix.Statfs(m.Dir, &stat))
	assert.EqualValues(t, 255, stat.Namelen)
	assert.GreaterOrEqual(t, int(stat.Bsize), 512)
	assert.NotZero(t, stat.Flags&unix.ST_RDONLY)
	assert.Zero(t, stat.Bavail)
	assert.Contains(t, e2e.Shell(t, m.Dir, "df -T ."), "fuse.bergfs")
}

func attributesOf(t *testing.T, path string) map[string]string {
	fetch := func(get func([]byte) (int, error)) string {
		size, err := get(nil)
		require.NoError(t, err)
		buffer := make([]byte, size)
		_, err = get(buffer)
		require.NoError(t, err)
		return string(buffer)
	}
	attributes := map[string]string{}
	names := fetch(func(buffer []byte) (int, error) { return unix.Listxattr(path, buffer) })
	for name := range strings.FieldsFuncSeq(names, func(c rune) bool { return c == 0 }) {
		attributes[name] = fetch(func(buffer []byte) (int, error) { return unix.Getxattr(path, name, buffer) })
	}
	return attributes
}

func TestExtendedAttributes(t *testing.T) {
	t.Parallel()
	m, answers := e2e.Mount(t, e2e.Warehouse), e2e.AnswerFor(t, testcorpus.Orders).Snapshots
	file := firstFile(t, m, testcorpus.Repair)
	for path, want := range map[string]struct {
		e2e.FileAnswer
		addedBy string
	}{
		file: {answers[testcorpus.Load1].Data[0], testcorpus.Load1},
		testcorpus.Only(t, m.Path(testcorpus.Orders, "snapshots", testcorpus.Repair, "deletes/*-02/*")): {answers[testcorpus.Deletion].Deletes[0], testcorpus.Deletion},
	} {
		assert.Equal(t, map[string]string{
			"user.iceberg.location": want.Path, "user.iceberg.records": fmt.Sprint(want.Records), "user.iceberg.added-snapshot-id": want.addedBy,
		}, attributesOf(t, path))
	}
	assert.Empty(t, attributesOf(t, filepath.Dir(file)))
	assert.Empty(t, attributesOf(t, m.Path(testcorpus.Orders, "log.txt")))
	_, err := unix.Getxattr(file, "user.other", nil)
	assert.ErrorIs(t, err, unix.ENODATA)
	_, err = unix.Getxattr(file, "user.iceberg.location", make([]byte, 3))
	assert.ErrorIs(t, err, unix.ERANGE)
}

func TestEveryWriteIsRefused(t *testing.T) {
	t.Parallel()
	m := e2e.Mount(t, e2e.CopyTables(t, testcorpus.Orders))
	for _, file := range []string{firstFile(t, m, testcorpus.Load1), m.Path("README.txt"), m.Path(".bergfs/errors.log"), m.Path(testcorpus.Orders, "metadata.json"), m.Path(testcorpus.Orders, "rows/main/all.csv")} {
		dir := filepath.Dir(file)
		fresh := dir + "/new"
		opening := func(path string, flags int) error { _, err := unix.Open(path, flags, 0o644); return err }
		for name, err := range map[string]error{
			"create":      opening(fresh, unix.O_CREAT|unix.O_WRONLY),
			"tmpfile":     opening(dir, unix.O_TMPFILE|unix.O_RDWR),
			"write":       opening(file, unix.O_WRONLY),
			"update":      opening(file, unix.O_RDWR),
			"append":      opening(file, unix.O_WRONLY|unix.O_APPEND),
			"empty":       opening(file, unix.O_RDONLY|unix.O_TRUNC),
			"access":      unix.Access(file, unix.W_OK),
			"truncate":    unix.Truncate(file, 0),
			"unlink":      unix.Unlink(file),
			"rename":      unix.Rename(file, fresh),
			"link":        unix.Link(file, fresh),
			"symlink":     unix.Symlink(file, fresh),
			"mkdir":       unix.Mkdir(fresh, 0o755),
			"mkfifo":      unix.Mkfifo(fresh, 0o644),
			"rmdir":       unix.Rmdir(m.Path(testcorpus.Orders, "refs")),
			"chmod":       unix.Chmod(file, 0o644),
			"chown":       unix.Chown(file, os.Getuid(), -1),
			"utimes":      unix.Utimes(file, nil),
			"setxattr":    unix.Setxattr(file, "user.note", []byte("x"), 0),
			"removexattr": unix.Removexattr(file, "user.iceberg.location"),
		} {
			assert.ErrorIs(t, err, unix.EROFS, "%s %s", name, file)
		}
		_, err := unix.Mmap(int(open(t, file).Fd()), 0, 1, unix.PROT_WRITE, unix.MAP_SHARED)
		assert.ErrorIs(t, err, unix.EACCES)
	}
}

// Loaders lock and sync what they read, and must not be turned away.
func TestHarmlessCallsSucceed(t *testing.T) {
	t.Parallel()
	m := e2e.Mount(t, e2e.Warehouse)
	for _, path := range []string{firstFile(t, m, testcorpus.Load1), m.Path(testcorpus.Orders, "rows/main/all.csv")} {
		fd := int(open(t, path).Fd())
		assert.NoError(t, unix.Flock(fd, unix.LOCK_SH))
		assert.NoError(t, unix.FcntlFlock(uintptr(fd), unix.F_SETLK, &unix.Flock_t{Type: unix.F_RDLCK}))
		assert.NoError(t, unix.Fsync(fd))
		assert.NoError(t, unix.Fadvise(fd, 0, 0, unix.FADV_SEQUENTIAL))
		hole, err := unix.Seek(fd, 0, unix.SEEK_HOLE)
		assert.NoError(t, err)
		assert.Equal(t, statOf(t, path).Size, hole)
	}
}
