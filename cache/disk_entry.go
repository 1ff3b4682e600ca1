package cache

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"sync"
	"syscall"
	"time"
)

// An entry's file is its value, a checksum for each chunk of that, and a footer.
const (
	// chunkSize trades what an unaligned read must read besides against the
	// table of checksums, which takes 128 KiB of memory for each open gigabyte.
	chunkSize = 32 << 10
	sumSize   = 4

	entryMagic = "bergfs\x00\x00"
	footerSize = int64(len(keyDigest{}) + 8 + len(entryMagic) + 4 + sumSize)
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	chunkPool  = sync.Pool{New: func() any { return new([chunkSize]byte) }}
)

func sumsSize(valueSize int64) int64 { return (valueSize + chunkSize - 1) / chunkSize * sumSize }

func entryFileSize(valueSize int64) int64 { return valueSize + sumsSize(valueSize) + footerSize }

// appendFooter completes what follows a value.
func appendFooter(sums []byte, digest keyDigest, valueSize int64) []byte {
	trailer := append(sums, digest[:]...) //nolint:gocritic // the caller's sums keep their length
	trailer = binary.LittleEndian.AppendUint64(trailer, uint64(valueSize))
	trailer = append(trailer, entryMagic...)
	trailer = binary.LittleEndian.AppendUint32(trailer, diskVersion)
	return binary.LittleEndian.AppendUint32(trailer, crc32.Checksum(trailer, castagnoli))
}

// Entry is an open value. It cannot be evicted until it is closed.
type Entry struct {
	disk *Disk
	file *os.File
	name string
	size int64
	sums []byte
}

// Open returns the entry for key, or ErrMiss.
func (d *Disk) Open(key string) (*Entry, error) {
	entry := d.open(digestOf(key))
	if entry == nil {
		d.misses.Add(1)
		return nil, ErrMiss
	}
	d.hits.Add(1)
	return entry, nil
}

func (d *Disk) open(digest keyDigest) *Entry {
	if d.checkPrivate() != nil {
		return nil
	}
	e := &Entry{disk: d, name: digest.fileName()}
	path := d.path(e.name)
	var err error
	if e.file, err = os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0); err != nil {
		return nil
	}
	if fileSize, pinned := e.pin(); pinned {
		if e.readTrailer(digest, fileSize) {
			touch(path)
			return e
		}
		e.discard()
	}
	_ = e.Close()
	return nil
}

// pin keeps eviction away, unless it came first.
func (e *Entry) pin() (fileSize int64, pinned bool) {
	if tryFlock(e.file, syscall.LOCK_SH) != nil {
		return 0, false
	}
	info, err := e.file.Stat()
	if err != nil {
		return 0, false
	}
	return info.Size(), info.Mode().IsRegular() && ownedByUser(info) && info.Sys().(*syscall.Stat_t).Nlink > 0
}

// readTrailer derives the value's size from the file's, and checks that all
// which follows the value is what a writer would have put there.
func (e *Entry) readTrailer(digest keyDigest, fileSize int64) bool {
	if fileSize < footerSize {
		return false
	}
	chunks := (fileSize - footerSize + chunkSize + sumSize - 1) / (chunkSize + sumSize)
	e.size = fileSize - footerSize - chunks*sumSize
	if e.size < 0 || entryFileSize(e.size) != fileSize {
		return false
	}
	trailer := make([]byte, fileSize-e.size)
	if _, err := e.file.ReadAt(trailer, e.size); err != nil {
		return false
	}
	e.sums = trailer[:sumsSize(e.size)]
	var footer [footerSize]byte
	copy(footer[:], trailer[len(e.sums):])
	return bytes.HasSuffix(appendFooter(e.sums, digest, e.size), footer[:])
}

// touch records a use in the modification time, which every process can see.
func touch(path string) {
	now := time.Now()
	_ = os.Chtimes(path, now, now) // at worst the entry is evicted early
}

// Size is the length of the value.
func (e *Entry) Size() int64 { return e.size }

// ReadAt follows io.ReaderAt. If a chunk that it touches is damaged, it removes
// the entry and returns ErrCorrupt.
func (e *Entry) ReadAt(p []byte, offset int64) (int, error) {
	if offset < 0 {
		return 0, fs.ErrInvalid
	}
	done := 0
	for done < len(p) && offset < e.size {
		n, err := e.readSome(p[done:], offset)
		if err != nil {
			return done, err
		}
		done += n
		offset += int64(n)
	}
	if done < len(p) {
		return done, io.EOF
	}
	return done, nil
}

// readSome reads whole chunks straight into p, or else a part of one chunk.
func (e *Entry) readSome(p []byte, offset int64) (int, error) {
	skip := offset % chunkSize
	whole := int64(len(p)) / chunkSize * chunkSize
	if left := e.size - offset; int64(len(p)) >= left {
		whole = left
	}
	if skip == 0 && whole > 0 {
		return int(whole), e.readChunks(p[:whole], offset)
	}
	buffer := chunkPool.Get().(*[chunkSize]byte)
	defer chunkPool.Put(buffer)
	start := offset - skip
	chunk := buffer[:min(chunkSize, e.size-start)]
	if err := e.readChunks(chunk, start); err != nil {
		return 0, err
	}
	return copy(p, chunk[skip:]), nil
}

func (e *Entry) readChunks(p []byte, offset int64) error {
	_, err := e.file.ReadAt(p, offset)
	if errors.Is(err, fs.ErrClosed) {
		return err
	}
	if err != nil || !sumsMatch(p, e.sums[offset/chunkSize*sumSize:]) {
		e.discard()
		return ErrCorrupt
	}
	return nil
}

func sumsMatch(p, sums []byte) bool {
	for ; len(p) > 0; sums = sums[sumSize:] {
		n := min(len(p), chunkSize)
		if crc32.Checksum(p[:n], castagnoli) != binary.LittleEndian.Uint32(sums) {
			return false
		}
		p = p[n:]
	}
	return true
}

// discard removes a damaged entry, unless it has been replaced already.
func (e *Entry) discard() {
	d, path := e.disk, e.disk.path(e.name)
	_ = d.update(func(l *ledger) error {
		file, found := d.statFile(e.name)
		if !found || !isAt(e.file, path) {
			return nil
		}
		_ = os.Truncate(path, 0) // frees the space although readers have it open
		if os.Remove(path) == nil {
			l.add(e.name, -file.cost)
		}
		return nil
	})
}

// Close lets the entry be evicted.
func (e *Entry) Close() error { return e.file.Close() }
