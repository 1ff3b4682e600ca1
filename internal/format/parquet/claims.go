package parquet

import (
	"errors"

	"github.com/parquet-go/parquet-go/format"

	"bergfs/internal/format/column"
	"bergfs/internal/memory"
)

// budget counts the memory that a reader's pages and dictionaries take. The meter keeps
// the most that they have taken, as the next pages are likely to take it again.
type budget struct {
	lease *memory.Lease
	meter *memory.Meter
	spent int64
}

func newBudget(lease *memory.Lease) budget {
	return budget{lease: lease, meter: lease.Meter("a page and the dictionary of every column")}
}

func (b *budget) spend(size int) error {
	b.spent += int64(size)
	return b.meter.Reach(b.spent)
}

// release empties a buffer that was paid for.
func (b *budget) release(buffer *buffer) {
	b.spent -= int64(buffer.capacity())
	buffer.release()
}

// reserveFirstPages asks at once for what the first header of every column claims. So a
// file that cannot fit is refused before any page is inflated, and a reader that has to
// wait holds little meanwhile.
func (r *reader) reserveFirstPages(batch *column.Vector) error {
	var pageBytes int64
	rowBytes := 0
	for _, leaf := range r.leaves {
		if leaf.pages.remaining() == 0 {
			continue
		}
		h, _, err := leaf.pages.peekHeader()
		if errors.Is(err, errPageHeader) {
			continue // Reading the page tells whether that matters.
		}
		if err == nil {
			err = leaf.pages.admit(&h)
		}
		if err != nil {
			return leaf.explain(err)
		}
		pageBytes += leaf.claimedBytes(&h)
		if leaf.target != nil && leaf.physical == format.ByteArray && h.count > 0 {
			rowBytes += min(h.inflatedSize, maxPageSize) / h.count
		}
	}
	if err := batch.Reserve(rowBytes); err != nil {
		return err
	}
	return r.memory.meter.Reach(r.memory.spent + pageBytes)
}

// claimedBytes returns the least that a page will add to the memory of its column.
func (l *leafReader) claimedBytes(h *pageHeader) int64 {
	switch {
	case h.kind == format.DictionaryPage && l.target == nil:
		return 0
	case h.kind == format.DictionaryPage:
		return int64(h.inflatedSize)
	}
	var bytes int64
	if h.size > len(l.pages.pending) {
		bytes = int64(max(h.size-l.pages.input.capacity(), 0))
	}
	if l.pages.codec != format.Uncompressed && !h.uncompressed {
		bytes += int64(h.inflatedSize)
	}
	return bytes
}
