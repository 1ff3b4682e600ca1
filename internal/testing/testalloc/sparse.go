package testalloc

// SparseFile has a gap of zeros between its head and its tail, so it can be large
// without being held.
type SparseFile struct {
	Head []byte
	Gap  int64
	Tail []byte
}

// Size includes the gap.
func (s SparseFile) Size() int64 { return int64(len(s.Head)+len(s.Tail)) + s.Gap }

// ReadAt reads within the file.
func (s SparseFile) ReadAt(data []byte, offset int64) (int, error) {
	clear(data)
	copy(data, s.Head[min(offset, int64(len(s.Head))):])
	if start := int64(len(s.Head)) + s.Gap - offset; start < int64(len(data)) {
		copy(data[max(start, 0):], s.Tail[max(-start, 0):])
	}
	return len(data), nil
}
