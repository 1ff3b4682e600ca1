package remote

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strconv"

	"bergfs/cache"
	"bergfs/internal/storage"
)

// The disk cache takes as long to make an entry as to write a few hundred kilobytes, so
// a block is kept in whichever of these makes the fewest:
//
//   - An object's record holds its size and version, and then its bytes if they fit one block.
//   - An extent holds extentBlocks blocks that were fetched together, from a multiple of that.
//   - Any other block has an entry of its own.
const (
	// extentBlocks is what one request of a wide window fetches.
	extentBlocks = 8
	extentSize   = extentBlocks * blockSize
	// maxHeader is far more than any store's versions need.
	maxHeader = 4096
)

// recordHeader is how an object's record starts.
func recordHeader(info storage.Info) []byte {
	header := binary.AppendVarint(nil, info.Size)
	header = binary.AppendUvarint(header, uint64(len(info.Version)))
	return append(header, info.Version...)
}

// readHeader returns what a record says about its object, and where the object's bytes start.
func readHeader(record *cache.Entry) (info storage.Info, length int, ok bool) {
	start := make([]byte, min(record.Size(), maxHeader))
	if _, err := record.ReadAt(start, 0); err != nil {
		return storage.Info{}, 0, false
	}
	rest := bytes.NewBuffer(start)
	size, err := binary.ReadVarint(rest)
	if err != nil {
		return storage.Info{}, 0, false
	}
	versionLength, err := binary.ReadUvarint(rest)
	if err != nil || versionLength > uint64(rest.Len()) {
		return storage.Info{}, 0, false
	}
	info = storage.Info{Size: size, Version: string(rest.Next(int(versionLength)))}
	return info, len(start) - rest.Len(), true
}

// recall returns the size and version that an object had when it was last opened.
func (s *store) recall(object storage.Object) (storage.Info, bool) {
	if !s.caches(object) {
		return storage.Info{}, false
	}
	record, err := s.shared.disk.Open(s.key("record", object))
	if err != nil {
		return s.recallBareVersion(object)
	}
	defer record.Close()
	info, _, ok := readHeader(record)
	return info, ok
}

// recallBareVersion reads the entry that the first release kept in place of a record.
func (s *store) recallBareVersion(object storage.Object) (storage.Info, bool) {
	value, _ := s.shared.disk.Get(s.key("version", object))
	size, n := binary.Varint(value)
	if n <= 0 {
		return storage.Info{}, false
	}
	return storage.Info{Size: size, Version: string(value[n:])}, true
}

// remember writes a record without the object's bytes.
func (s *store) remember(v *version) {
	if v.onDisk {
		s.shared.keep(v.recordKey, recordHeader(v.Info))
	}
}

// fitsRecord reports whether the object's bytes belong in its record.
func (v *version) fitsRecord() bool { return v.Size > 0 && v.Size <= blockSize }

// rangeKey names the entry of a block or an extent.
func (v *version) rangeKey(offset, length int64) string {
	return v.key + " " + strconv.FormatInt(offset, 10) + "+" + strconv.FormatInt(length, 10)
}

// keepBlock writes one block to the disk cache, and reports whether that worked.
func (s *store) keepBlock(v *version, index int64, data []byte) bool {
	if !v.onDisk {
		return false
	}
	if v.fitsRecord() {
		return s.shared.keep(v.recordKey, slices.Concat(recordHeader(v.Info), data))
	}
	return s.shared.keep(v.rangeKey(index*blockSize, blockSize), data)
}

// keepExtent is keepBlock for all the blocks of an extent.
func (s *store) keepExtent(v *version, blocks []*block) bool {
	pieces := make([][]byte, len(blocks))
	for i, b := range blocks {
		pieces[i] = b.data
	}
	key := v.rangeKey(blocks[0].id.offset(), extentSize)
	return s.shared.tryWrite(func() error { return s.shared.disk.PutBulk(key, pieces) })
}

// readFromDisk fills p, which lies within one block. It treats a corrupt entry as a missing one.
func (f *file) readFromDisk(p []byte, offset int64) bool {
	if !f.onDisk {
		return false
	}
	found := f.readFromRecord(p, offset) || f.readFromExtent(p, offset) || f.readFromBlock(p, offset)
	if found {
		f.store.shared.fromCache.Add(int64(len(p)))
	}
	return found
}

func (f *file) readFromRecord(p []byte, offset int64) bool {
	if !f.fitsRecord() {
		return false
	}
	record, err := f.store.shared.disk.Open(f.recordKey)
	if err != nil {
		return false
	}
	defer record.Close()
	// The key names no version, so the record may be of another by now.
	info, headerLength, ok := readHeader(record)
	if !ok || !sameVersion(info, f.Info) {
		return false
	}
	_, err = record.ReadAt(p, int64(headerLength)+offset)
	return err == nil
}

func (f *file) readFromExtent(p []byte, offset int64) bool {
	isInWholeExtent := offset/extentSize < f.Size()/extentSize
	if !isInWholeExtent {
		return false
	}
	from := offset % extentSize
	return f.store.shared.disk.ReadBulk(f.rangeKey(offset-from, extentSize), p, from) == nil
}

func (f *file) readFromBlock(p []byte, offset int64) bool {
	from := offset % blockSize
	entry, err := f.store.shared.disk.Open(f.rangeKey(offset-from, blockSize))
	if err != nil {
		return false
	}
	defer entry.Close()
	_, err = entry.ReadAt(p, from)
	return err == nil
}
