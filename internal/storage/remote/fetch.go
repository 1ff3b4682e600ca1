package remote

import (
	"context"
	"slices"
	"time"

	"bergfs/internal/fault"
)

// fetch fills blocks, given in order, with one request for each adjacent run.
// It holds a pin on each until that block has failed, or has arrived and been saved.
type fetch struct {
	file   *file
	blocks []*block
	cancel context.CancelFunc
	// since is when the reader began to wait, or the last progress.
	since time.Time
	// unsaved are the blocks that wait for the rest of their extent. They are guarded by pool.mu.
	unsaved []*block
}

// startFetch takes over the pins of newly admitted blocks. The caller holds pool.mu.
func (f *file) startFetch(blocks []*block, since time.Time) {
	shared := f.store.shared
	ctx, cancel := context.WithCancel(shared.ctx)
	job := &fetch{file: f, blocks: blocks, cancel: cancel, since: since}
	if err := shared.enter(); err != nil {
		job.finish(err)
		return
	}
	f.fetches[job] = struct{}{}
	go func() {
		defer shared.workers.Done()
		err := job.run(ctx)
		f.pool.mu.Lock()
		defer f.pool.mu.Unlock()
		job.finish(err)
	}()
}

func (j *fetch) run(ctx context.Context) (err error) {
	defer fault.Recover(&err)
	var missing []*block
	for _, b := range j.blocks {
		b.data = newBuffer(b.length)
		if j.file.readFromDisk(b.data, b.id.offset()) {
			j.arrive(b, b.length, true)
		} else {
			missing = append(missing, b)
		}
	}
	for len(missing) > 0 {
		n := 1
		for n < len(missing) && missing[n].id.index == missing[n-1].id.index+1 {
			n++
		}
		if err := j.download(ctx, missing[:n]); err != nil {
			return err
		}
		missing = missing[n:]
	}
	return nil
}

func (j *fetch) download(ctx context.Context, blocks []*block) error {
	f, last := j.file, blocks[len(blocks)-1]
	d := f.store.newDownload(ctx, f.location, blocks[0].id.offset(), last.id.offset()+int64(last.length))
	d.info, d.call.since = &f.Info, j.since
	defer func() {
		j.since = d.call.since
		d.close()
	}()
	for _, b := range blocks {
		for filled := 0; filled < b.length; {
			n, err := d.Read(b.data[filled:])
			if err != nil {
				return err
			}
			filled += n
			j.arrive(b, filled, false)
		}
	}
	return nil
}

// arrive shows readers the first filled bytes of a block.
func (j *fetch) arrive(b *block, filled int, fromDisk bool) {
	pool := j.file.pool
	pool.mu.Lock()
	defer pool.mu.Unlock()
	b.filled, b.saved = filled, fromDisk
	b.wake()
	if b.isArriving() {
		return
	}
	// However slow the disk is, it must leave readers a block to work with.
	if j.file.onDisk && !b.saved && pool.savingCost+b.cost() <= pool.budget-blockSize {
		pool.savingCost += b.cost()
		j.unsaved = append(j.unsaved, b)
		if !j.expectsRestOfExtent() {
			j.startSaving()
		}
	} else {
		pool.unpin(b)
		j.startSaving()
	}
	j.stopIfUnwanted()
}

// expectsRestOfExtent reports whether the unsaved blocks start an extent, of which the
// others are still to come from this fetch. The caller holds pool.mu.
func (j *fetch) expectsRestOfExtent() bool {
	first := slices.Index(j.blocks, j.unsaved[0])
	extent := j.blocks[first:min(first+extentBlocks, len(j.blocks))]
	return isExtent(extent) && len(j.unsaved) < extentBlocks && extent[len(j.unsaved)].isArriving()
}

// isExtent reports whether blocks, given in order, are exactly those of one extent.
func isExtent(blocks []*block) bool {
	if len(blocks) != extentBlocks {
		return false
	}
	start := blocks[0].id.offset()
	last := blocks[extentBlocks-1]
	return start%extentSize == 0 && last.id.offset()+int64(last.length) == start+extentSize
}

// startSaving hands the unsaved blocks to the disk cache beside the download, which
// must not wait for the disk. The caller holds pool.mu.
func (j *fetch) startSaving() {
	blocks := j.unsaved
	j.unsaved = nil
	if len(blocks) > 0 {
		j.file.store.shared.workers.Go(func() { j.save(blocks) })
	}
}

func (j *fetch) save(blocks []*block) {
	f := j.file
	if isExtent(blocks) {
		j.release(blocks, f.store.keepExtent(&f.version, blocks))
		return
	}
	for _, b := range blocks {
		j.release([]*block{b}, f.store.keepBlock(&f.version, b.id.index, b.data))
	}
}

// release gives up blocks that the disk cache has taken or refused.
func (j *fetch) release(blocks []*block, saved bool) {
	pool := j.file.pool
	pool.mu.Lock()
	defer pool.mu.Unlock()
	for _, b := range blocks {
		b.saved = saved
		pool.savingCost -= b.cost()
		pool.unpin(b)
	}
}

// stopIfUnwanted ends a closed file's fetch once no reader has asked for any of
// what remains. The caller holds pool.mu.
func (j *fetch) stopIfUnwanted() {
	if !j.file.closed || slices.ContainsFunc(j.blocks, func(b *block) bool { return b.wanted && b.isArriving() }) {
		return
	}
	for _, b := range j.blocks {
		if b.isArriving() {
			j.file.pool.forget(b)
			j.cancel()
		}
	}
}

// finish fails the blocks that did not arrive. They leave the pool, so the next
// read tries afresh. The caller holds pool.mu.
func (j *fetch) finish(err error) {
	j.cancel()
	delete(j.file.fetches, j)
	j.startSaving()
	for _, b := range j.blocks {
		if b.isArriving() {
			b.err, b.stuckSince = err, j.since
			b.wake()
			j.file.pool.forget(b)
			j.file.pool.unpin(b)
		}
	}
}
