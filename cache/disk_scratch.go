package cache

import (
	"io/fs"
	"os"
)

// Scratch is a spill file. It counts against the cache's limit, and has no name,
// so it cannot outlive its process. Only ReadAt is safe for concurrent use.
type Scratch struct {
	claim *claim
	data  *os.File
}

// Scratch starts an empty spill file.
func (d *Disk) Scratch() (*Scratch, error) {
	c, err := d.newClaim(randomName(), 0)
	if err != nil {
		return nil, err
	}
	// Unlinking the file leaves it open but nameless, and growing then sets an empty
	// marker in its place, to hold its share.
	c.unmark()
	if err := c.grow(0); err != nil {
		c.release()
		return nil, err
	}
	return &Scratch{claim: c, data: c.data}, nil
}

// Write appends p, unbuffered.
func (s *Scratch) Write(p []byte) (int, error) {
	if s.claim == nil {
		return 0, fs.ErrClosed
	}
	return s.claim.Write(p)
}

// ReadAt follows io.ReaderAt.
func (s *Scratch) ReadAt(p []byte, offset int64) (int, error) { return s.data.ReadAt(p, offset) }

// Close discards the file.
func (s *Scratch) Close() error {
	if s.claim != nil {
		s.claim.release()
		s.claim = nil
	}
	return nil
}
