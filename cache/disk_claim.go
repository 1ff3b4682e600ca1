package cache

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// maxClaimStep is how far a stream claims ahead of what it has written: far
// enough that the ledger is out of its way, near enough to waste little.
const maxClaimStep = 4 << 20

// claim is a file being written, and its share of the limit.
//
// The share is the length of a temporary file, the marker, which is stretched
// before any byte is written, so a recount sees it too. The marker is usually
// the data file itself. Data with no name (a scratch file, or one that was wiped
// in mid-write) has an empty, sparse marker beside it.
type claim struct {
	disk    *Disk
	data    *os.File
	marker  *os.File
	name    string // of the marker
	claimed int64
	written int64
}

// newClaim starts a file of at least length bytes in the shard of another name.
func (d *Disk) newClaim(beside string, length int64) (*claim, error) {
	c := &claim{disk: d, name: beside}
	if err := c.grow(length); err != nil {
		c.release()
		return nil, err
	}
	c.data = c.marker
	return c, nil
}

func (c *claim) Write(p []byte) (int, error) {
	end := c.written + int64(len(p))
	if end > c.claimed {
		if err := c.grow(end); err != nil {
			return 0, err
		}
	}
	err := c.disk.despiteFullDisk(func() error {
		_, err := c.data.WriteAt(p, c.written)
		return err
	})
	if err != nil {
		return 0, err
	}
	c.written = end
	return len(p), nil
}

// grow claims at least length bytes, evicting if it must.
func (c *claim) grow(length int64) error {
	d := c.disk
	if diskOverhead+diskCost(length) > d.limit {
		return d.errTooSmall(errors.New("one entry needs more than that"))
	}
	return d.despiteFullDisk(func() error {
		return d.update(func(l *ledger) error {
			var held int64
			if c.isMarked() {
				held = diskCost(c.claimed)
			}
			target := d.limit - (diskCost(length) - held)
			if !d.shrink(l, target) {
				return d.errTooSmall(ErrCrowded)
			}
			if held == 0 {
				if err := c.mark(l); err != nil {
					return err
				}
			}
			// Room that is free anyway saves coming back for every write. Most of it is
			// left for other writers.
			spare := max(min(c.written, maxClaimStep, (target-l.used())/4), 0)
			if c.data == nil && length > diskBlock {
				// A value that comes whole then needs no second change of length.
				return c.resize(l, length)
			}
			return c.resize(l, wholeBlocks(length)+spare-spare%diskBlock)
		})
	})
}

func (c *claim) isMarked() bool { return c.marker != nil && isAt(c.marker, c.disk.path(c.name)) }

// mark creates a marker, in place of any that has gone.
func (c *claim) mark(l *ledger) error {
	name := tempName(c.name)
	marker, err := createLocked(c.disk.path(name))
	if err != nil {
		return err
	}
	c.closeMarker()
	c.marker, c.name, c.claimed = marker, name, diskBlock
	l.add(name, diskCost(diskBlock))
	return nil
}

func createLocked(path string) (*os.File, error) {
	const flags = os.O_RDWR | os.O_CREATE | os.O_EXCL
	file, err := openPlain(path, flags)
	if errors.Is(err, fs.ErrNotExist) {
		if err = os.MkdirAll(filepath.Dir(path), 0o700); err == nil {
			file, err = openPlain(path, flags)
		}
	}
	if err != nil {
		return nil, err
	}
	if err := tryFlock(file, syscall.LOCK_SH); err != nil {
		return nil, errors.Join(err, file.Close(), os.Remove(path))
	}
	return file, nil
}

func (c *claim) resize(l *ledger, length int64) error {
	// An empty marker already costs a block, which spares tiny entries two calls.
	if length != c.claimed && max(length, c.claimed) > diskBlock {
		if err := c.marker.Truncate(length); err != nil {
			return err
		}
	}
	l.add(c.name, diskCost(length)-diskCost(c.claimed))
	c.claimed = length
	return nil
}

// publish gives the data its lasting name. The caller takes over the open file.
// Data that lost its marker to a wipe stays nameless, but can still be read.
func (c *claim) publish(name string) error {
	d := c.disk
	if c.marker != c.data {
		c.unmark()
		return nil
	}
	return d.despiteFullDisk(func() error {
		return d.update(func(l *ledger) error {
			if !c.isMarked() {
				return nil
			}
			if err := c.resize(l, c.written); err != nil {
				return err
			}
			d.retire(l, name)
			touch(d.path(c.name))
			err := os.Rename(d.path(c.name), d.path(name))
			if errors.Is(err, fs.ErrNotExist) { // wiped just now
				return nil
			}
			return err
		})
	})
}

// release discards the data and gives its share back.
func (c *claim) release() {
	if c.data != nil && c.data != c.marker {
		_ = c.data.Close()
	}
	c.data = nil
	c.unmark()
}

func (c *claim) unmark() {
	if c.isMarked() {
		path := c.disk.path(c.name)
		err := c.disk.update(func(l *ledger) error {
			if os.Remove(path) == nil {
				l.add(c.name, -diskCost(c.claimed))
			}
			c.closeMarker()
			return nil
		})
		if err != nil {
			_ = os.Remove(path) // the ledger errs on the safe side until a recount
		}
	}
	c.closeMarker()
}

func (c *claim) closeMarker() {
	if c.marker != nil && c.marker != c.data {
		_ = c.marker.Close()
	}
	c.marker = nil
}
