package cache

import (
	"bufio"
	"encoding/binary"
	"hash/crc32"
	"io"
	"io/fs"
	"sync"
)

// Writer streams one entry into the cache. Nobody sees it before Commit.
type Writer struct {
	claim  *claim        // nil once committed or aborted
	buffer *bufio.Writer // nil for a value that comes whole
	digest keyDigest
	size   int64
	sums   []byte // of the whole chunks so far
	sum    uint32 // of the chunk in progress
	err    error
}

var spareBuffers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, chunkSize) }}

// Create starts an entry of unknown length. The caller ends it with Commit or
// Abort. Of two writers of one key, the last to commit wins.
func (d *Disk) Create(key string) (*Writer, error) {
	w, err := d.create(key, 0)
	if err != nil {
		return nil, err
	}
	w.buffer = spareBuffers.Get().(*bufio.Writer)
	w.buffer.Reset(w.claim)
	return w, nil
}

func (d *Disk) create(key string, fileSize int64) (*Writer, error) {
	digest := digestOf(key)
	c, err := d.newClaim(digest.fileName(), fileSize)
	if err != nil {
		return nil, err
	}
	return &Writer{claim: c, digest: digest}, nil
}

func (w *Writer) out() io.Writer {
	if w.buffer != nil {
		return w.buffer
	}
	return w.claim
}

// Write appends p. After a failure, every Write and Commit fails the same way.
func (w *Writer) Write(p []byte) (int, error) {
	if w.err == nil {
		_, w.err = w.out().Write(p)
	}
	if w.err != nil {
		return 0, w.err
	}
	w.addToSums(p)
	return len(p), nil
}

// addToSums accounts for bytes that have been written.
func (w *Writer) addToSums(p []byte) {
	for rest := p; len(rest) > 0; {
		n := min(len(rest), chunkSize-int(w.size%chunkSize))
		w.sum = crc32.Update(w.sum, castagnoli, rest[:n])
		w.size += int64(n)
		rest = rest[n:]
		if w.size%chunkSize == 0 {
			w.endChunk()
		}
	}
}

func (w *Writer) endChunk() {
	w.sums = binary.LittleEndian.AppendUint32(w.sums, w.sum)
	w.sum = 0
}

// Commit publishes the entry and returns it open, so that eviction cannot take
// it first. If it fails, the entry is aborted.
func (w *Writer) Commit() (*Entry, error) {
	if w.err == nil {
		w.err = w.finish()
	}
	if w.err != nil {
		w.Abort()
		return nil, w.err
	}
	entry := &Entry{disk: w.claim.disk, file: w.claim.data, name: w.digest.fileName(), size: w.size, sums: w.sums}
	w.claim, w.err = nil, fs.ErrClosed
	return entry, nil
}

func (w *Writer) finish() error {
	if w.size%chunkSize != 0 {
		w.endChunk()
	}
	if _, err := w.out().Write(appendFooter(w.sums, w.digest, w.size)); err != nil {
		return err
	}
	if w.buffer != nil {
		if err := w.buffer.Flush(); err != nil {
			return err
		}
		w.buffer.Reset(nil)
		spareBuffers.Put(w.buffer)
		w.buffer = nil
	}
	return w.claim.publish(w.digest.fileName())
}

// Abort discards the entry. It does nothing after Commit.
func (w *Writer) Abort() {
	if w.claim != nil {
		w.claim.release()
		w.claim = nil
	}
	if w.err == nil {
		w.err = fs.ErrClosed
	}
}
