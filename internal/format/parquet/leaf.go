package parquet

import (
	"bytes"
	"errors"
	"fmt"
	"math/bits"

	"github.com/parquet-go/parquet-go/format"

	"bergfs/internal/format/column"
)

// maxRowSize bounds what one row's lists may hold: a few bytes of levels can claim
// billions of items.
const maxRowSize = 512 << 20

var (
	errFewerRows = errors.New("its pages hold fewer rows than the footer says")
	errMoreRows  = errors.New("its pages hold more rows than the footer says")
)

// leafReader reads one column chunk. Its levels also give the rows of the nested
// fields that are listed in shapes.
type leafReader struct {
	*leafColumn
	pages    pages
	rowLimit int64
	// batch is the vector that is being filled, of which target is a part.
	batch *column.Vector
	// target receives the values. It is nil when only the levels are wanted.
	target *picked
	shapes []*picked

	defs, reps hybrid[uint8]
	values     values
	// left counts the entries still in the page, and seen those of all pages so far.
	left int
	seen int64
	// lastDef belongs to the entry before the next one, inside lists.
	lastDef uint8
}

func (l *leafReader) explain(err error) error { return fmt.Errorf("column %q: %w", l.path, err) }

// affordable returns about how many rows fit in size bytes, and at least one.
func (l *leafReader) affordable(size int) (int, error) {
	if more, err := l.hasEntries(); err != nil || !more {
		return 1, err
	}
	entries := max(1, min(l.left, size/(slotSize+l.values.valueSize)))
	if l.maxRep == 0 {
		return entries, nil
	}
	reps, err := l.reps.peek(min(entries, column.BatchRows))
	return max(1, bytes.Count(reps, []byte{0})-1), err // The last row to start may not end.
}

// read appends rows, which affordable allowed, and adds their memory to size.
func (l *leafReader) read(rows int, size *int) error {
	if l.maxRep == 0 {
		if l.left < rows {
			return errFewerRows
		}
		return l.consume(rows, nil, size)
	}
	return l.readRepeated(rows, size)
}

// readRepeated reads a column under a list. A row ends only where the next one starts,
// at a repetition level of 0, which may be on another page.
func (l *leafReader) readRepeated(rows int, size *int) error {
	for int64(*size) <= l.rowLimit {
		more, err := l.hasEntries()
		if err == nil && !more && rows > 0 {
			err = errFewerRows
		}
		if err != nil || !more {
			return err
		}
		reps, err := l.reps.peek(min(l.left, column.BatchRows, 1+column.BatchBytes/(slotSize+l.values.valueSize)))
		if err != nil {
			return err
		}
		end := 0
		for ; end < len(reps) && (rows > 0 || reps[end] != 0); end++ {
			if reps[end] == 0 {
				rows--
			}
		}
		l.reps.skip(end)
		if err := l.consume(end, reps[:end], size); err != nil || end < len(reps) {
			return err
		}
	}
	return tooLarge("one row", l.rowLimit)
}

// consume appends the page's next n entries. Outside lists, they have no reps.
func (l *leafReader) consume(n int, reps []uint8, size *int) error {
	l.left -= n
	*size += n * slotSize * max(1, len(l.shapes))
	if err := l.batch.Reserve(*size); err != nil {
		return err
	}
	defs, err := l.defs.take(n)
	if err != nil {
		return err
	}
	if err := l.checkLevels(defs, reps); err != nil {
		return err
	}
	for _, shape := range l.shapes {
		shape.appendRows(defs, reps)
	}
	if l.target == nil {
		return nil
	}
	v := l.target.vector
	rows := v.Len
	dataSize := len(v.Data)
	present := bytes.Count(defs, []byte{l.maxDef})
	if err := l.batch.Reserve(*size + present*l.values.valueSize); err != nil {
		return err
	}
	if err := l.values.append(v, present); err != nil {
		return err
	}
	*size += len(v.Data) - dataSize
	// A few values of a page may be far longer than its average.
	if err := l.batch.Reserve(*size); err != nil {
		return err
	}
	if present == n {
		appendNonNulls(v, n)
		return nil
	}
	l.target.appendRows(defs, reps)
	if v.Len-rows > present {
		spread(v, l.kind.Layout(), v.Nulls[rows:], present)
	}
	return nil
}

// finish checks that the chunk ends with the group's last row.
func (l *leafReader) finish() error {
	more, err := l.hasEntries()
	if more {
		return errMoreRows
	}
	return err
}

// hasEntries moves on to a page that has entries, if the current one has none left.
func (l *leafReader) hasEntries() (bool, error) {
	for l.left == 0 && l.pages.remaining() > 0 {
		if l.pages.overshoots && l.seen >= l.pages.entries {
			break
		}
		h, err := l.pages.readHeader()
		if errors.Is(err, errPageHeader) && l.seen == l.pages.entries {
			break // A chunk's size may take in more than its pages.
		}
		if err == nil {
			err = l.startPage(&h)
		}
		if err != nil {
			return false, err
		}
	}
	return l.left > 0, nil
}

func (l *leafReader) startPage(h *pageHeader) error {
	levels, body, err := l.pages.readBody(h)
	if err != nil {
		return err
	}
	reps := levels[:h.repSize]
	defs := levels[h.repSize:]
	switch h.kind {
	case format.DataPageV2:
	case format.DataPage:
		reps, body, err = cutLevels(body, h.repEncoding, h.count, l.maxRep)
		if err != nil {
			return err
		}
		defs, body, err = cutLevels(body, h.defEncoding, h.count, l.maxDef)
		if err != nil {
			return err
		}
	case format.DictionaryPage:
		if l.target == nil {
			return nil
		}
		return l.values.loadDictionary(h, body, &l.pages)
	case format.IndexPage:
		return nil
	default:
		return fmt.Errorf("%w: its type is %d", errPageHeader, h.kind)
	}
	l.left = h.count
	l.seen += int64(h.count)
	l.reps.reset(reps, bits.Len8(l.maxRep))
	l.defs.reset(defs, bits.Len8(l.maxDef))
	if l.maxDef == 0 { // A required column stores no levels: they are all 0.
		l.defs.run = h.count
	}
	if l.target == nil {
		return nil
	}
	return l.values.reset(h.encoding, body, h.count)
}
