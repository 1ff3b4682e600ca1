package rows

import (
	"context"

	"bergfs/iceberg"
	"bergfs/internal/format/column"
	"bergfs/internal/memory"
)

// Source is rows in a fixed order, divided into parts that can be read on their own.
// A scan is one, and so is a diff. Its methods read nothing, and are safe for
// concurrent use.
type Source interface {
	// Schema is the struct type of every batch. It need not be any table's.
	Schema() *iceberg.Type
	// Key tells the source from all others by metadata alone.
	Key() string
	// Len is the number of parts, which is at least 1.
	Len() int
	Part(i int) Part
	// PartName returns a file name for a part, without an extension. It changes when the
	// part's rows may have. If several parts have one name at repeat 0, the second is asked
	// again at 1, and so on, and must then have a name of its own.
	PartName(i, repeat int) (string, error)
	// Estimate adds up the parts' estimates.
	Estimate() Estimate
	// Workers is how many parts are worth working on at once.
	Workers() int
	// Account holds the memory that the source keeps alive. It may be nil.
	Account() *memory.Account
}

// Part is a run of a source's rows. It is the unit of caching and of parallel work.
type Part interface {
	// Key covers all that decides the rows and their schema, the state of the files
	// included, so that it can name them in the disk cache. It reads no rows. It is ""
	// if the part is known to have none.
	Key(ctx context.Context) (string, error)
	Estimate() Estimate
	// Read gives a consumer all the batches, and then calls its Finish.
	Read(ctx context.Context, consumer Consumer) error
}

// Estimate is what is known about some rows before they are read.
type Estimate struct {
	// Rows and Bytes are those of the stored files that the rows come from.
	Rows     int64
	Bytes    int64
	Accuracy Accuracy
}

// Accuracy says how an Estimate's Rows relate to the true number.
type Accuracy uint8

const (
	// Unknown means that the estimate says nothing.
	Unknown Accuracy = iota
	// AtMost means that deletes or a filter may leave fewer.
	AtMost
	// Exact means that there are just so many, if the manifests are right.
	Exact
)

// Add returns the estimate of both sets of rows together.
func (e Estimate) Add(other Estimate) Estimate {
	return Estimate{Rows: e.Rows + other.Rows, Bytes: e.Bytes + other.Bytes, Accuracy: min(e.Accuracy, other.Accuracy)}
}

// DecodedBytes is a generous guess at the memory that the rows take once decoded.
func (e Estimate) DecodedBytes() int64 {
	const inflation = 10
	return inflation * min(e.Bytes, 1<<50)
}

// Batch is some consecutive rows, of which some are selected. A visitor must neither
// change it nor keep it, but may pass on a copy with other Rows or Selected.
type Batch struct {
	// Rows is a struct vector.
	Rows *column.Vector
	// Selected are the indexes of the rows that count, in order. There may be none.
	Selected []int32
	// Number counts a part's batches from 0, with no gaps.
	Number int
	// Position is that of the first of Rows in its data file, if it comes from one.
	Position int64

	file   *dataFile
	memory *batchMemory
}

// Hold charges for the bytes that a visitor has made of the batch, such as its text, and
// keeps until it returns. It may wait.
func (b *Batch) Hold(bytes int) error {
	if b.memory == nil {
		return nil
	}
	return b.memory.hold(bytes)
}

// Blame returns an error about the batch's values that names their file, if they have one.
func (b *Batch) Blame(err error) error {
	if b.file == nil {
		return err
	}
	return b.file.blame(err)
}

// Visitor is given batches, one at a time. An error ends the read, and is its result.
type Visitor func(ctx context.Context, batch *Batch) error

// Consumer takes the batches of one part.
type Consumer interface {
	Needs() Needs
	// NewVisitor is called once for each worker, after the memory has been granted.
	NewVisitor() Visitor
	// Finish is called after the last batch, before the memory is given back.
	Finish() error
}

// Needs are what a consumer asks of a read.
type Needs struct {
	// Parallel lets several visitors share the batches. Otherwise one gets all, in order.
	Parallel bool
	// Bytes is the consumer's own memory. The part takes it from the reading budget
	// together with its own, as waiting for a second share could deadlock.
	Bytes int64
	// From is the position before which a Positioned part selects no row.
	From int64
	// StoredText asks a scan for text as it is stored, even where that is not UTF-8.
	StoredText bool
}

// InOrder returns a consumer that gives one visitor every batch.
func InOrder(visit Visitor) Consumer { return inOrder{visit: visit} }

type inOrder struct{ visit Visitor }

func (inOrder) Needs() Needs          { return Needs{} }
func (c inOrder) NewVisitor() Visitor { return c.visit }
func (inOrder) Finish() error         { return nil }

// Each visits all of a source's batches in order.
func Each(ctx context.Context, source Source, visit Visitor) error {
	for i := range source.Len() {
		if err := source.Part(i).Read(ctx, InOrder(visit)); err != nil {
			return err
		}
	}
	return nil
}
