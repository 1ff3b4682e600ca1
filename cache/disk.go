package cache

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/dustin/go-humanize"

	"bergfs/internal/fault"
)

// diskVersion is the format that docs/cache.md describes.
const diskVersion = 1

var (
	// ErrMiss reports an entry that is absent or unusable.
	ErrMiss = errors.New("not in the disk cache")
	// ErrCorrupt reports an entry that failed its checksum and is now gone.
	ErrCorrupt = errors.New("an entry of the disk cache was corrupt")
	// ErrCrowded reports a write that may fit once others have finished.
	ErrCrowded = errors.New("files in use fill it")
)

// Disk is a bounded cache of immutable values in a directory, which several
// processes may share. It is safe for concurrent use.
//
// Each entry is a file, so reading needs no index. Whoever has a file open
// holds a shared flock on it, which keeps eviction away and, as it ends with
// its process, tells a live writer from a dead one. Every change to a file's
// name or length happens inside update, which keeps the ledger in step.
type Disk struct {
	dir   string
	limit int64

	hits, misses, evictions atomic.Int64
	// directWrites counts those that are under way.
	directWrites atomic.Int32

	mu         sync.Mutex // taken before the ledger's flock
	ledgerFile ledgerFile
	victims    []diskFile // the next files to evict, in order
	surveyed   bool
	closed     bool
	surveyor   sync.WaitGroup
}

// DiskStats describes a disk cache. Used covers every process that shares the
// directory; the counts are this process's own.
type DiskStats struct {
	Used, Limit             int64
	Hits, Misses, Evictions int64
}

// NewDisk returns a cache that keeps at most limit bytes in a directory of its
// own under dir. It touches nothing until it is used.
func NewDisk(dir string, limit int64) *Disk {
	return &Disk{dir: filepath.Join(dir, fmt.Sprintf("bergfs-v%d", diskVersion)), limit: limit}
}

// Get returns a whole value.
func (d *Disk) Get(key string) ([]byte, bool) {
	entry, err := d.Open(key)
	if err != nil {
		return nil, false
	}
	defer entry.Close()
	value := make([]byte, entry.Size())
	if _, err := entry.ReadAt(value, 0); err != nil {
		return nil, false
	}
	return value, true
}

// Put stores a whole value.
func (d *Disk) Put(key string, value []byte) error {
	w, err := d.create(key, entryFileSize(int64(len(value))))
	if err != nil {
		return err
	}
	defer w.Abort()
	if _, err := w.Write(value); err != nil {
		return err
	}
	entry, err := w.Commit()
	if err != nil {
		return err
	}
	return entry.Close()
}

// Stats reads the counters. It creates nothing and waits for no lock.
func (d *Disk) Stats() DiskStats {
	return DiskStats{
		Used:      d.peekUsed(),
		Limit:     d.limit,
		Hits:      d.hits.Load(),
		Misses:    d.misses.Load(),
		Evictions: d.evictions.Load(),
	}
}

// Close ends background work and refuses further writes. Open entries stay
// readable.
func (d *Disk) Close() error {
	d.mu.Lock()
	d.closed = true
	d.ledgerFile.close()
	d.mu.Unlock()
	d.surveyor.Wait()
	return nil
}

// keyDigest stands for a key on disk, where the key itself never appears.
type keyDigest [sha256.Size]byte

func digestOf(key string) keyDigest { return sha256.Sum256([]byte(key)) }

func (k keyDigest) fileName() string { return hex.EncodeToString(k[:diskNameLength/2]) }

// path locates a file, which lies in the shard named by its first digit.
func (d *Disk) path(name string) string { return d.dir + "/" + name[:1] + "/" + name }

// checkPrivate refuses a directory in which someone else could plant entries.
func (d *Disk) checkPrivate() error {
	info, err := os.Lstat(d.dir)
	switch {
	case err != nil:
		return err
	case !info.IsDir():
		return errors.New("it is not a directory")
	case !ownedByUser(info):
		return errors.New("it belongs to another user")
	case info.Mode().Perm()&0o022 != 0:
		return errors.New("other users can write to it")
	}
	return nil
}

func ownedByUser(info fs.FileInfo) bool {
	return int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid()
}

// openPlain is os.OpenFile without the five calls that try the file with the poller.
func openPlain(path string, flags int) (*os.File, error) {
	fd, err := syscall.Open(path, flags|syscall.O_CLOEXEC, 0o600)
	if errors.Is(err, syscall.EINTR) {
		return openPlain(path, flags)
	} else if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(fd), path), nil
}

// isAt reports whether path still names the open file.
func isAt(file *os.File, path string) bool {
	opened, err := file.Stat()
	if err != nil {
		return false
	}
	named, err := os.Lstat(path)
	return err == nil && os.SameFile(opened, named)
}

// tryFlock takes a lock without waiting. Closing the file releases it.
func tryFlock(file *os.File, how int) error {
	return syscall.Flock(int(file.Fd()), how|syscall.LOCK_NB)
}

func isDiskFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

// explain gives a failed write its remedy.
func (d *Disk) explain(err error) error {
	switch {
	case err == nil || fault.Remedy(err) != "":
		return err
	case isDiskFull(err):
		return fault.Damaged.Errorf("the disk that holds the cache is full: %w", err).
			WithRemedy("free some space, or point --cache-dir at another disk")
	}
	return fault.Damaged.Errorf("cannot use the cache in %s: %w", d.dir, err).
		WithRemedy("point --cache-dir at a directory that only you can write to")
}

func (d *Disk) errTooSmall(reason error) error {
	return fault.Damaged.Errorf("the cache's limit of %s is too small: %w", humanize.IBytes(uint64(max(d.limit, 0))), reason).
		WithRemedy("raise --cache-size, with --cache-dir on a disk that has the room")
}
