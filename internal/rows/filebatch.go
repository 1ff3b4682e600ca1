package rows

import (
	"bergfs/iceberg"
	"bergfs/internal/format/column"
	"bergfs/internal/memory"
	"bergfs/internal/rows/project"
)

const (
	// hugeBatchBytes is more than readers put in a batch, unless one row demands it.
	hugeBatchBytes = 4 * column.BatchBytes
	// Until they can be measured, a batch and what is made of it are taken to hold this
	// many copies of its values. A huge one also leaves a copy behind as it grows.
	batchCopies, hugeBatchCopies = 2, 3
)

// fileBatch is one worker's Batch of a file, with what is needed to fill it.
type fileBatch struct {
	Batch
	projected *project.Batch
	// filter is nil where statistics show that every row matches.
	filter   *iceberg.Filter
	metadata metadataBatch
}

func newFileBatch(file *dataFile) *fileBatch {
	batch := &fileBatch{Batch: Batch{file: file, memory: newBatchMemory(file.lease)}}
	batch.renew()
	return batch
}

// renew drops the batch's vectors, and gives their memory back.
func (b *fileBatch) renew() {
	b.Rows = nil
	b.metadata = metadataBatch{}
	b.projected = b.file.NewBatch()
	b.projected.Stored.Room = b.memory
	b.memory.release()
}

// measure charges for the vectors as they have turned out.
func (b *fileBatch) measure() error {
	// The projected rows share most of their memory with the stored ones.
	b.memory.vectors = max(b.projected.Stored.Footprint(), b.Rows.Footprint())
	return b.memory.hold(0)
}

// batchMemory charges a file's lease for one worker's batch.
type batchMemory struct {
	// usual stays at the most that it has held, as the vectors keep their capacity.
	usual, huge *memory.Meter
	// vectors is their footprint when it was last measured.
	vectors int
	// refused is set once a batch has proved too large.
	refused bool
}

func newBatchMemory(lease *memory.Lease) *batchMemory {
	return &batchMemory{usual: lease.WaitingMeter(), huge: lease.Meter("a row and its text")}
}

// Reserve implements column.Room.
func (m *batchMemory) Reserve(bytes int) error {
	if bytes > hugeBatchBytes {
		err := m.huge.Reach(hugeBatchCopies * int64(bytes))
		m.refused = err != nil
		return err
	}
	// Rounding up spares the pool a request for every step of a batch.
	const step = 64 << 10
	return m.usual.Reach(int64(batchCopies*bytes+step-1) / step * step)
}

// hold charges for the vectors, and for more bytes that were made of them.
func (m *batchMemory) hold(bytes int) error {
	return m.usual.Reach(int64(m.vectors+bytes) - m.huge.Held())
}

func (m *batchMemory) isHuge() bool { return m.huge.Held() > 0 }

func (m *batchMemory) release() {
	m.vectors = 0
	m.huge.Release()
	m.usual.Release()
}
