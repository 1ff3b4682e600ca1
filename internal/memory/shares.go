// Package memory is where --memory is divided up and accounted for.
package memory

const (
	// programBytes is the program's own text, which the collector does not count.
	programBytes = 40 << 20
	// minHeapBytes lets the smallest limit still read a table.
	minHeapBytes = 24 << 20
	// minOneFileBytes lets it hold a page of each column of an ordinary file.
	minOneFileBytes = 48 << 20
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
	// OneFile is the most that one open data file may hold. One at a time may go past Reading.
	OneFile int64
	// ReadAhead is for rendered bytes on their way to a reader.
	ReadAhead int64
	// Lists is how much of Metadata the lists of files may take before they spill.
	Lists int64
	// Inodes is for what inodes keep alive, and for the names remembered from listings.
	Inodes int64
}

// Split divides a total number of bytes.
func Split(total int64) Shares {
	// A sixteenth is left for the collector's own needs.
	heap := max(total-total/16-programBytes, total/2, minHeapBytes)
	// One file leaves an eighth for other work. Under a small total it leaves more, so
	// that the program and the batches still fit in a fifth over the total.
	return Shares{
		Heap:      heap,
		Metadata:  heap / 2,
		Remote:    heap / 6,
		Reading:   heap / 5,
		OneFile:   min(total-total/8, total+total/5-2*programBytes),
		Sorting:   heap / 4,
		ReadAhead: heap / 8,
		Lists:     heap / 4,
		Inodes:    heap / 8,
	}
}
