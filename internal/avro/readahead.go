package avro

import (
	"slices"
)

// ReadingAhead returns a view of the container for one goroutine that moves
// forward. It reads window bytes at a time, but never ahead past end.
func (c *Container) ReadingAhead(window, end int64) *Container {
	view := *c
	view.source = &readAhead{container: c, window: window, end: min(end, c.size)}
	return &view
}

type readAhead struct {
	container   *Container
	window, end int64
	// held is the file's bytes from start.
	start int64
	held  []byte
}

func (r *readAhead) ReadAt(p []byte, offset int64) (int, error) {
	copied := 0
	if at := offset - r.start; at >= 0 && at <= int64(len(r.held)) {
		copied = copy(p, r.held[at:])
	}
	rest, offset := p[copied:], offset+int64(copied)
	if len(rest) == 0 {
		return copied, nil
	}
	length := int(min(r.window, r.end-offset))
	if len(rest) >= length {
		n, err := r.container.source.ReadAt(rest, offset)
		return copied + n, err
	}
	r.start, r.held = offset, slices.Grow(r.held[:0], length)[:length]
	if err := r.container.readAt(r.held, offset); err != nil {
		r.held = r.held[:0]
		return copied, err
	}
	return copied + copy(rest, r.held), nil
}
