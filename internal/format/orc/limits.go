package orc

import (
	"slices"

	"bergfs/internal/fault"
)

const (
	// maxFooterBytes leaves room for the statistics of thousands of columns.
	maxFooterBytes = 64 << 20
	// maxEntries bounds each of a footer's lists: an entry may take a byte or two
	// there, before compression, and hundreds once it is parsed.
	maxEntries = 1 << 20
	// maxStatistics is higher, as each column has them in each stripe.
	maxStatistics = 4 * maxEntries
	// maxHeldBytes bounds one batch, and one stripe's dictionaries: a few bytes of
	// runs can stand for any amount.
	maxHeldBytes = 1 << 30
	// maxOpenChunkBytes bounds what a reader's streams hold decompressed, a chunk each.
	maxOpenChunkBytes = 2 << 30
	// slotBytes is about what a value costs apart from its text.
	slotBytes = 8
)

// limits belong to a file, so that a test need not hold gigabytes to reach them.
type limits struct{ footer, held, chunks int64 }

func checkEntries(counts ...int) error {
	if slices.Max(counts) > maxEntries {
		return fault.TooLarge.Errorf("an ORC footer has a list of more than %d entries", maxEntries).WithRemedy(rewriteRemedy)
	}
	return nil
}

// budget counts bytes before they are allocated.
type budget struct {
	what        string
	limit, used int64
	// charge is told each new total, and may wait for the memory, or refuse it.
	charge func(total int64) error
}

func (b *budget) allows(bytes int64) bool { return bytes >= 0 && bytes <= b.limit-b.used }

func (b *budget) spend(bytes int64) error {
	if !b.allows(bytes) {
		return b.exceeded()
	}
	b.used += bytes
	return b.charge(b.used)
}

func (b *budget) exceeded() error {
	return fault.TooLarge.Errorf("%s claim over %d MiB", b.what, b.limit>>20).WithRemedy(rewriteRemedy)
}
