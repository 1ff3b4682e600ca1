// Package memory is where --memory is divided up and accounted for.
package memory

const (
	// programBytes is the program's own text, which the collector does not count.
	programBytes = 40 << 20
	// minHeapBytes lets the smallest limit still read a table.
	minHeapBytes = 24 << 20
	// inodeBytes is about what an inode and its node take.
	inodeBytes = 800
)

// Shares add up to more than the heap, since all are seldom full at once. The
// collector's limit keeps the total down when they are.
type Shares struct {
	// Heap is the limit for the garbage collector.
	Heap int64
	// Metadata is for the memory cache, and Remote for blocks of remote files.
	Metadata, Remote int64
	// Reading is for open data files and their encoders, and Sorting for what diffs and
	// equality deletes hold before they spill.
	Reading, Sorting int64
	// ReadAhead is for rendered bytes on their way to a reader.
	ReadAhead int64
	// Inodes is a count.
	Inodes int
}

// Split divides a total number of bytes.
func Split(total int64) Shares {
	// A sixteenth is left for the collector's own needs.
	heap := max(total-total/16-programBytes, total/2, minHeapBytes)
	return Shares{
		Heap:      heap,
		Metadata:  heap / 2,
		Remote:    heap / 6,
		Reading:   heap / 6,
		Sorting:   heap / 4,
		ReadAhead: heap / 8,
		Inodes:    int(heap / 8 / inodeBytes),
	}
}
