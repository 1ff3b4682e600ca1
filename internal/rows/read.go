package rows

import (
	"context"
	"errors"
	"io"
	"runtime"
	"slices"
	"sync"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/format/column"
	"bergfs/internal/parallel"
	"bergfs/internal/rows/project"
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
}

// batch is some consecutive rows of a file, of which some are selected.
type batch struct {
	rows     *column.Vector
	selected []int32
	// first is the position of the first row in the file, and number counts batches.
	first  int64
	number int

	projected *project.Batch
	// filter is nil where statistics show that every row matches.
	filter *iceberg.Filter
}

// cursor hands out a file's batches in order. Only decoding is done under its lock.
type cursor struct {
	file *dataFile
	selector

	mu          sync.Mutex
	reader      column.Reader
	groupFilter *iceberg.Filter
	group       int
	position    int64
	batches     int
	// err is io.EOF at the end.
	err error
}

// next returns io.EOF after the last batch.
func (c *cursor) next(b *batch) (err error) {
	if err = c.decode(b); err == nil {
		err = c.choose(b)
	}
	if err != nil && err != io.EOF { //nolint:errorlint // a wrapped EOF is a failure
		return c.file.blame(err)
	}
	return err
}

func (c *cursor) decode(b *batch) (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer func() { c.err = err }()
	defer fault.Recover(&err)
	for err = c.err; err == nil; {
		if c.reader == nil {
			err = c.startGroup()
			continue
		}
		if err = c.reader.Next(b.projected.Stored); err == nil {
			b.first, b.number, b.filter = c.position, c.batches, c.groupFilter
			c.position, c.batches = c.position+int64(b.projected.Stored.Len), c.batches+1
			return nil
		} else if err == io.EOF { //nolint:errorlint // as above
			c.close()
			err = nil
		}
	}
	return err
}

// startGroup opens the next group, or passes over it if it has nothing to give.
func (c *cursor) startGroup() (err error) {
	groups := c.file.Groups()
	if c.group == len(groups) {
		return io.EOF
	}
	group, rows := c.group, groups[c.group]
	c.group++
	if c.countSelected(c.position, rows) == 0 || c.filter != nil && !c.filter.MayMatch(c.file.ranges(group)) {
		c.file.query.groupsSkipped.Add(min(rows, 1))
		c.position += rows
		return nil
	}
	if c.groupFilter = c.filter; c.filter != nil && c.filter.MustMatch(c.file.ranges(group)) {
		c.groupFilter = nil
	}
	c.reader, err = c.file.Read(group, c.file.Picks())
	return err
}

func (s selector) countSelected(first, rows int64) int64 {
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

func (c *cursor) close() {
	if c.reader != nil {
		c.reader.Close()
		c.reader = nil
	}
}

func (c *cursor) choose(b *batch) (err error) {
	if b.rows, err = b.projected.Apply(); err != nil {
		return err
	}
	for _, name := range b.projected.Contradicted {
		c.file.noticeColumn(contradictionNotice, name)
	}
	b.selected = slices.Grow(b.selected[:0], b.rows.Len)
	next, end := int32(0), int32(b.rows.Len)
	keepUpTo := func(row int32) {
		for ; next < row && !c.only; next++ {
			b.selected = append(b.selected, next)
		}
	}
	if c.positions != nil {
		marks := c.positions.Iterator()
		for marks.AdvanceIfNeeded(uint64(b.first)); marks.HasNext() && marks.PeekNext() < uint64(b.first)+uint64(end); {
			row := int32(marks.Next() - uint64(b.first))
			if keepUpTo(row); c.only {
				b.selected = append(b.selected, row)
			}
			next = row + 1
		}
	}
	keepUpTo(end)
	if b.filter != nil {
		b.selected = match(b.filter, b.rows, b.selected)
	}
	if c.validText {
		b.rows = c.file.validText(b.rows)
	}
	return nil
}

// errEnough ends a read early, and is no failure.
var errEnough = errors.New("enough rows")

// each visits the file's batches in order.
func (f *dataFile) each(ctx context.Context, s selector, visit func(*batch) error) error {
	return f.eachWith(ctx, s, 1, func() func(context.Context, *batch) error {
		return func(_ context.Context, b *batch) error { return visit(b) }
	})
}

// eachWith shares the file's batches among workers, which newWorker makes.
func (f *dataFile) eachWith(ctx context.Context, s selector, workers int, newWorker func() func(context.Context, *batch) error) error {
	c := &cursor{file: f, selector: s}
	defer c.close()
	return parallel.Each(ctx, workers, workers, func(ctx context.Context, _ int) error {
		b, visit := &batch{projected: f.NewBatch()}, newWorker()
		for ctx.Err() == nil {
			if err := c.next(b); err == io.EOF { //nolint:errorlint // a wrapped EOF is a failure
				return nil
			} else if err != nil {
				return err
			}
			if err := visit(ctx, b); err != nil {
				return err
			}
		}
		return ctx.Err()
	})
}

// maxFileWorkers is about where decoding, which takes turns, becomes the limit.
const maxFileWorkers = 4

// workers is how many can usefully share the file.
func (f *dataFile) workers() int {
	const batchesPerWorker = 8
	return int(min(1+f.rows/(batchesPerWorker*column.BatchRows), maxFileWorkers, int64(runtime.GOMAXPROCS(0))))
}
