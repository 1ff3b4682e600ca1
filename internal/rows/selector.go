package rows

import (
	"slices"
	"sync/atomic"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"bergfs/iceberg"
)

// selector says which of a file's rows to read. The zero value reads all.
type selector struct {
	// positions are left out, or if only is set, are all that is read.
	positions *roaring64.Bitmap
	only      bool
	filter    *iceberg.Filter
	// validText replaces bytes that are not UTF-8, for rows that are to be shown.
	// Filters and deletes go by the stored bytes, as the statistics do.
	validText bool
	// from is the position before which no row is selected.
	from int64
	// settled, if set, counts the rows of the groups that match throughout, which are
	// then not read.
	settled *atomic.Int64
}

// countByPosition returns how many of a run of rows their positions select.
func (s selector) countByPosition(first, rows int64) int64 {
	if s.positions == nil || rows == 0 {
		return rows
	}
	marked := int64(s.positions.Rank(uint64(first + rows - 1)))
	if first > 0 {
		marked -= int64(s.positions.Rank(uint64(first - 1)))
	}
	if s.only {
		return marked
	}
	return rows - marked
}

// selectByPosition returns the indexes, within a run of rows, that their positions
// select. It reuses the memory of selected.
func (s selector) selectByPosition(selected []int32, first int64, rows int) []int32 {
	selected = slices.Grow(selected[:0], rows)
	next := int32(0)
	if s.positions != nil {
		marks := s.positions.Iterator()
		marks.AdvanceIfNeeded(uint64(first))
		for marks.HasNext() && marks.PeekNext() < uint64(first)+uint64(rows) {
			marked := int32(marks.Next() - uint64(first))
			if s.only {
				selected = append(selected, marked)
			} else {
				selected = appendRange(selected, next, marked)
			}
			next = marked + 1
		}
	}
	if s.only {
		return selected
	}
	return appendRange(selected, next, int32(rows))
}

func appendRange(rows []int32, first, end int32) []int32 {
	for row := first; row < end; row++ {
		rows = append(rows, row)
	}
	return rows
}
