package rows

import (
	"context"
	"errors"
	"runtime"

	"bergfs/internal/format/column"
	"bergfs/internal/memory"
	"bergfs/internal/parallel"
	"bergfs/internal/rows/extsort"
)

// sortedBlockBytes bounds a batch of sorted rows, of which each worker holds a few copies.
const sortedBlockBytes = 512 << 10

// sortedBlock is the packed rows of one batch.
type sortedBlock struct {
	number int
	rows   int
	packed []byte
}

var spareBlocks memory.Spares[sortedBlock]

// emit merges on one core, while others unpack the rows and give them to the consumer.
func (p *sortedPart) emit(ctx context.Context, sorter *extsort.Sorter, consumer Consumer) error {
	needs := consumer.Needs()
	if needs.Bytes > 0 {
		release, err := p.engine.options.Budgets.Reading.Take(ctx, needs.Bytes)
		if err != nil {
			return err
		}
		defer release()
	}
	visitors := 1
	if needs.Parallel {
		visitors = min(runtime.GOMAXPROCS(0), maxFileWorkers)
	}
	blocks := make(chan *sortedBlock, 1)
	err := parallel.Each(ctx, 1+visitors, 1+visitors, func(ctx context.Context, worker int) error {
		if worker > 0 {
			return p.visitBlocks(ctx, blocks, consumer.NewVisitor())
		}
		cutter := &blockCutter{blocks: blocks, remaining: p.limit}
		return cutter.cut(ctx, sorter)
	})
	if err != nil {
		return err
	}
	return consumer.Finish()
}

func (p *sortedPart) visitBlocks(ctx context.Context, blocks <-chan *sortedBlock, visit Visitor) error {
	batch := Batch{Rows: column.New(p.source.Schema())}
	for {
		var block *sortedBlock
		select {
		case block = <-blocks:
		case <-ctx.Done():
			return ctx.Err()
		}
		if block == nil {
			return nil
		}
		batch.Rows.Reset()
		packed := block.packed
		for range block.rows {
			packed = batch.Rows.UnpackFields(packed)
		}
		batch.Number = block.number
		batch.Selected = appendRange(batch.Selected[:0], 0, int32(block.rows))
		if cap(block.packed) <= 2*sortedBlockBytes {
			spareBlocks.Put(block)
		}
		if err := visit(ctx, &batch); err != nil {
			return err
		}
	}
}

// blockCutter divides sorted rows into blocks by the rows alone, so that the batches are
// the same whatever the memory and the number of cores.
type blockCutter struct {
	blocks    chan<- *sortedBlock
	remaining int64
	// filling is nil between blocks.
	filling *sortedBlock
	sent    int
}

// cut closes the channel after the last block.
func (c *blockCutter) cut(ctx context.Context, sorter *extsort.Sorter) error {
	err := sorter.Each(ctx, func(record []byte, _ int64) error { return c.add(ctx, packedRow(record)) })
	if err != nil && !errors.Is(err, errLimitReached) {
		return err
	}
	if c.filling != nil {
		if err := c.send(ctx); err != nil {
			return err
		}
	}
	close(c.blocks)
	return nil
}

func (c *blockCutter) add(ctx context.Context, row []byte) error {
	if c.filling == nil {
		c.filling = spareBlocks.Get()
		*c.filling = sortedBlock{number: c.sent, packed: c.filling.packed[:0]}
	}
	c.filling.packed = append(c.filling.packed, row...)
	c.filling.rows++
	c.remaining--
	if c.remaining == 0 {
		return errLimitReached
	}
	if c.filling.rows < column.BatchRows && len(c.filling.packed) < sortedBlockBytes {
		return nil
	}
	return c.send(ctx)
}

func (c *blockCutter) send(ctx context.Context) error {
	select {
	case c.blocks <- c.filling:
	case <-ctx.Done():
		return ctx.Err()
	}
	c.filling = nil
	c.sent++
	return nil
}
