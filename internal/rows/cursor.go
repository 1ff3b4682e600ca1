package rows

import (
	"context"
	"io"
	"runtime"
	"slices"
	"sync"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/format/column"
	"bergfs/internal/parallel"
)

type fileVisitor func(ctx context.Context, batch *fileBatch) error

// each visits the file's batches in order.
func (f *dataFile) each(ctx context.Context, chosen selector, visit func(*fileBatch) error) error {
	return f.eachInParallel(ctx, chosen, 1, func() fileVisitor {
		return func(_ context.Context, batch *fileBatch) error { return visit(batch) }
	})
}

// eachInParallel shares the file's batches among workers, each with a visitor of its own.
func (f *dataFile) eachInParallel(ctx context.Context, chosen selector, workers int, newVisitor func() fileVisitor) error {
	c := &cursor{file: f, selector: chosen}
	defer c.closeGroup()
	return parallel.Each(ctx, workers, workers, func(ctx context.Context, _ int) error {
		batch := newFileBatch(f)
		defer batch.memory.release()
		visit := newVisitor()
		for ctx.Err() == nil {
			more, err := c.visitNext(ctx, batch, visit)
			if !more || err != nil {
				return err
			}
		}
		return ctx.Err()
	})
}

// visitNext decodes one batch and visits it, and reports whether there was one.
func (c *cursor) visitNext(ctx context.Context, batch *fileBatch, visit fileVisitor) (found bool, err error) {
	c.mu.Lock()
	if c.err == nil {
		c.err = c.decode(batch)
	}
	err = c.err
	if batch.memory.isHuge() {
		// No other batch is decoded until this one is gone, so that one huge row at a
		// time is in memory.
		defer c.mu.Unlock()
		defer batch.renew()
	} else {
		c.mu.Unlock()
	}
	if isEnd(err) {
		return false, nil
	}
	if err == nil {
		err = c.choose(batch)
	}
	if err != nil {
		return false, c.file.blame(err)
	}
	return true, visit(ctx, batch)
}

// isEnd tells the end of the rows from a failure, which may wrap io.EOF.
func isEnd(err error) bool {
	return err == io.EOF //nolint:errorlint // A wrapped EOF is a failure.
}

// maxFileWorkers is about where decoding, which takes turns, becomes the limit.
const maxFileWorkers = 4

// workers returns how many can usefully share the file.
func (f *dataFile) workers() int {
	const batchesPerWorker = 8
	// A full batch of numbers and its text take about a fifth of this.
	const limitPerWorker = 80 << 20
	affordable := 1 + f.lease.Limit()/limitPerWorker
	return int(min(1+f.rows/(batchesPerWorker*column.BatchRows), affordable, maxFileWorkers, int64(runtime.GOMAXPROCS(0))))
}

// cursor hands out a file's batches in order. Only decoding is done under its lock.
type cursor struct {
	file *dataFile
	selector

	mu     sync.Mutex
	reader *groupReader
	// groupStart is the position of the first row of the reader's group.
	groupStart  int64
	groupFilter *iceberg.Filter
	nextGroup   int
	position    int64
	batches     int
	// err is io.EOF at the end.
	err error
}

// decode fills a batch with the next stored rows. It returns io.EOF after the last.
func (c *cursor) decode(batch *fileBatch) (err error) {
	defer fault.Recover(&err)
	for {
		for c.reader == nil {
			if err := c.startGroup(); err != nil {
				return err
			}
		}
		err := c.reader.Next(batch.projected.Stored)
		if isEnd(err) {
			c.closeGroup()
			continue
		}
		if err != nil {
			return err
		}
		c.position = c.groupStart + c.reader.nextRow
		if c.position <= c.from {
			continue
		}
		batch.Position = c.position - int64(batch.projected.Stored.Len)
		batch.Number = c.batches
		batch.filter = c.groupFilter
		c.batches++
		return nil
	}
}

// startGroup opens the next group, or passes over it if it has nothing to give.
func (c *cursor) startGroup() error {
	groups := c.file.Groups()
	if c.nextGroup == len(groups) {
		return io.EOF
	}
	group := c.nextGroup
	rows := groups[group]
	c.nextGroup++
	if c.position+rows <= c.from && c.from > 0 {
		c.position += rows
		return nil
	}
	if c.countByPosition(c.position, rows) == 0 || c.filter != nil && !c.filter.MayMatch(c.file.ranges(group)) {
		c.file.opener.engine.groupsSkipped.Add(min(rows, 1))
		c.position += rows
		return nil
	}
	c.groupFilter = c.filter
	if c.filter != nil && c.filter.MustMatch(c.file.ranges(group)) {
		c.groupFilter = nil
	}
	if c.groupFilter == nil && c.settled != nil {
		c.settled.Add(c.countByPosition(c.position, rows))
		c.position += rows
		return nil
	}
	c.groupStart = c.position
	c.reader = c.file.readGroup(group, c.file.Picks(), c.from-c.position)
	return nil
}

func (c *cursor) closeGroup() {
	if c.reader != nil {
		c.reader.Close()
		c.reader = nil
	}
}

// choose projects a decoded batch, and selects its rows.
func (c *cursor) choose(batch *fileBatch) (err error) {
	batch.Rows, err = batch.projected.Apply()
	if err != nil {
		return err
	}
	for _, name := range batch.projected.Contradicted {
		c.file.warnOfColumn(contradictionWarning, name)
	}
	batch.Rows = batch.metadata.fill(c.file, batch.Rows, batch.Position)
	batch.Selected = c.selectByPosition(batch.Selected, batch.Position, batch.Rows.Len)
	if c.from > batch.Position {
		early, _ := slices.BinarySearch(batch.Selected, int32(c.from-batch.Position))
		batch.Selected = slices.Delete(batch.Selected, 0, early)
	}
	if batch.filter != nil {
		batch.Selected = match(batch.filter, batch.Rows, batch.Selected)
	}
	if c.validText {
		batch.Rows = c.file.validText(batch.Rows)
	}
	return batch.measure()
}
