// Package sorted keeps lists of records in the order of their keys, with random access.
// The lists of one Store share an allowance of memory, and past it they live in scratch
// files. A list needs no closing: its space is freed when it is collected.
package sorted

import (
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"bergfs/internal/fault"
)

const (
	// scratchBytes is the size at which another scratch file is started. Lists share
	// files so as to need few, and a file lasts as long as any list in it does.
	scratchBytes = 32 << 20
	// recentBlocks is how many blocks that were read back stay in memory.
	recentBlocks = 32
	// retryAfter is how long an unusable disk is left alone.
	retryAfter = 5 * time.Second
	// minDiskRatio keeps a small disk from making spilled lists look as costly as held ones.
	minDiskRatio = 32
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Scratch is a temporary file.
type Scratch interface {
	io.Writer
	io.ReaderAt
	io.Closer
}

// Options configure a Store.
type Options struct {
	// Memory is how many bytes of records all lists together may hold.
	Memory int64
	// Disk is about how many bytes of scratch files they should take. See List.Weight.
	Disk       int64
	NewScratch func() (Scratch, error)
	// OnFailure is told when records stay in memory because the disk is unusable.
	OnFailure func(error)
}

// Store is safe for concurrent use.
type Store struct {
	options Options
	held    atomic.Int64
	spilled atomic.Int64
	recent  *lru.Cache[blockAddress, []byte]

	mu sync.Mutex
	// filling is the scratch file that has room, or nil.
	filling *scratchFile
	files   int
	failed  time.Time
}

type scratchFile struct {
	file   Scratch
	number int
	size   int64
}

type blockAddress struct {
	file   int
	offset int64
}

// NewStore makes no file until one is needed.
func NewStore(options Options) *Store {
	// The constructor fails only for a size below 1.
	recent, _ := lru.New[blockAddress, []byte](recentBlocks)
	return &Store{options: options, recent: recent}
}

// InMemory returns a store that never spills.
func InMemory() *Store { return NewStore(Options{Memory: math.MaxInt64}) }

// Allowance returns the bytes of records that the store may hold in memory.
func (s *Store) Allowance() int64 { return s.options.Memory }

// Held returns the bytes of records that are in memory now.
func (s *Store) Held() int64 { return s.held.Load() }

// Spilled returns the bytes that have ever been written to scratch files.
func (s *Store) Spilled() int64 { return s.spilled.Load() }

// diskRatio is how many bytes on disk weigh as much as one in memory.
func (s *Store) diskRatio() int64 {
	return max(s.options.Disk/max(s.options.Memory, 1), minDiskRatio)
}

// put gives a block a copy of its bytes, in memory or on disk.
func (s *Store) put(b *block, data []byte) {
	b.length = int32(len(data))
	if s.held.Load()+int64(len(data)) > s.options.Memory && s.spill(b, data) {
		return
	}
	b.data = append([]byte(nil), data...)
	s.held.Add(int64(cap(b.data)))
}

// spill reports whether the block is now on disk.
func (s *Store) spill(b *block, data []byte) bool {
	b.checksum = crc32.Checksum(data, castagnoli)
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.failed) < retryAfter {
		return false
	}
	if err := s.write(b, data); err != nil {
		s.filling = nil
		s.failed = time.Now()
		s.options.OnFailure(err)
		return false
	}
	s.spilled.Add(int64(len(data)))
	return true
}

func (s *Store) write(b *block, data []byte) error {
	if s.filling == nil || s.filling.size >= scratchBytes {
		file, err := s.options.NewScratch()
		if err != nil {
			return err
		}
		s.files++
		s.filling = &scratchFile{file: file, number: s.files}
		runtime.AddCleanup(s.filling, func(file Scratch) { _ = file.Close() }, file)
	}
	if _, err := s.filling.file.Write(data); err != nil {
		return err
	}
	b.scratch = s.filling
	b.offset = s.filling.size
	s.filling.size += int64(len(data))
	return nil
}

// read returns a block's bytes, which must not be modified.
func (s *Store) read(b *block) ([]byte, error) {
	if b.scratch == nil {
		return b.data, nil
	}
	address := blockAddress{file: b.scratch.number, offset: b.offset}
	data, isRecent := s.recent.Get(address)
	if isRecent {
		return data, nil
	}
	data = make([]byte, b.length)
	n, err := b.scratch.file.ReadAt(data, b.offset)
	runtime.KeepAlive(b.scratch)
	if n < len(data) {
		return nil, damaged(fmt.Sprint(err))
	}
	if crc32.Checksum(data, castagnoli) != b.checksum {
		return nil, damaged("its checksum is wrong")
	}
	s.recent.Add(address, data)
	return data, nil
}

func damaged(cause string) error {
	return fault.Damaged.Errorf("a list of files cannot be read back from the disk cache: %s", cause).
		WithRemedy("check the disk under --cache-dir, and mount again")
}
