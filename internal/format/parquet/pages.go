package parquet

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/parquet-go/parquet-go/format"
)

const (
	// maxPageSize leaves room for pages of very large values. Writers aim for 1 MiB.
	maxPageSize = 512 << 20
	// plausiblePageSize is the most that is allocated on a page header's word alone.
	plausiblePageSize = 16 << 20
	// maxHeaderSize is Arrow's limit. Only statistics make a header long.
	maxHeaderSize = 16 << 20
)

var (
	errPageShort  = errors.New("a page ends early")
	errPageHeader = errors.New("a page header is damaged")
)

// pages walks through a column chunk.
type pages struct {
	*chunk
	source   io.ReaderAt
	readSize int
	memory   *budget
	// pending is what was read and not yet used. The rest lies from next to end.
	pending   []byte
	next, end int64
	// overshoots is set if end was moved past the chunk's stated size, so that only the
	// count of entries tells which page is the last.
	overshoots bool

	input, inflated buffer
}

func (p *pages) remaining() int64 { return int64(len(p.pending)) + p.end - p.next }

// preload takes the whole chunk from data, which is padded and starts at offset.
func (p *pages) preload(data []byte, offset int64) {
	p.pending = data[p.start-offset : p.end-offset]
	p.next = p.end
}

// need makes size bytes pending. The previous page is lost.
func (p *pages) need(size int) error {
	if size <= len(p.pending) {
		return nil
	}
	if int64(size) > p.remaining() {
		return errors.New("a page runs past the end of its column chunk")
	}
	// The padding on a long page's read brings the next header with it.
	size = int(min(int64(max(size+padding, len(p.pending)+p.readSize)), p.remaining()))
	if old := p.input; old.capacity() < size+padding {
		if err := p.memory.spend(old.growth(size)); err != nil {
			return err
		}
		p.input = buffer{}
		defer old.release()
	}
	data := p.input.sized(size)
	unread := data[copy(data, p.pending):]
	if err := readFull(p.source, unread, p.next); err != nil {
		return err
	}
	p.pending = data
	p.next += int64(len(unread))
	return nil
}

func (p *pages) readHeader() (pageHeader, error) {
	h, rest, err := p.peekHeader()
	if err == nil {
		p.pending = rest
	}
	return h, err
}

// peekHeader returns the next header, and what is pending after it.
func (p *pages) peekHeader() (h pageHeader, rest []byte, err error) {
	for {
		c := newCompact(p.pending)
		h = parsePageHeader(c)
		switch {
		case c.err == nil:
			return h, c.data, nil
		case !errors.Is(c.err, errThriftShort) || p.next == p.end || len(p.pending) >= maxHeaderSize:
			return h, nil, fmt.Errorf("%w: %w", errPageHeader, c.err)
		}
		if err := p.need(len(p.pending) + 1); err != nil {
			return h, nil, err
		}
	}
}

// admit checks the sizes that a header claims. A page of one value may pass the limit
// on memory, as nothing smaller could be read.
func (p *pages) admit(h *pageHeader) error {
	size := max(h.size, h.inflatedSize)
	switch {
	case size > plausiblePageSize && int64(size) > max(p.size, p.inflatedSize):
		return fmt.Errorf("a page claims %d bytes, which is more than its column chunk has", size)
	case size > maxPageSize:
		return tooLarge("a page", maxPageSize)
	case h.count == 1:
		p.memory.lease.AllowValue(int64(size))
	}
	return nil
}

// readBody returns a page's uncompressed levels, if it is of version 2, and the
// rest of it, inflated. Both are padded, and last until the next header is read.
func (p *pages) readBody(h *pageHeader) (levels, body []byte, err error) {
	if err := p.admit(h); err != nil {
		return nil, nil, err
	}
	if err := p.need(h.size); err != nil {
		return nil, nil, err
	}
	body = p.pending[:h.size]
	p.pending = p.pending[h.size:]
	if h.checksum.Valid && crc32.ChecksumIEEE(body) != uint32(h.checksum.V) {
		return nil, nil, errors.New("a page fails its checksum")
	}
	levels = body[:h.repSize+h.defSize]
	body = body[h.repSize+h.defSize:]
	size := h.inflatedSize - len(levels)
	switch {
	case p.codec == format.Uncompressed || h.uncompressed:
		return levels, body, nil
	case size == 0:
		return levels, body[:0], nil
	}
	if err := p.memory.spend(p.inflated.growth(size)); err != nil {
		return nil, nil, err
	}
	inflated := p.inflated.sized(size)
	if err := inflaters[p.codec](inflated, body); err != nil {
		// The cause is not wrapped, as it may be io.EOF.
		return nil, nil, fmt.Errorf("a %s page is damaged: %s", p.codec, err.Error())
	}
	return levels, inflated, nil
}

// detach returns a buffer that holds the body just read, and outlasts the next page.
func (p *pages) detach(body []byte) (kept buffer, err error) {
	if p.inflated.capacity() > 0 && len(body) > 0 && &(*p.inflated.memory)[0] == &body[0] {
		kept = p.inflated
		p.inflated = buffer{}
		return kept, nil
	}
	if err := p.memory.spend(kept.growth(len(body))); err != nil {
		return kept, err
	}
	copy(kept.sized(len(body)), body)
	return kept, nil
}

// trim gives up the buffers that a dictionary has grown, as the pages that refer to it
// are much smaller.
func (p *pages) trim() {
	p.memory.release(&p.inflated)
	if p.input.capacity() > 2*p.readSize {
		p.next -= int64(len(p.pending))
		p.pending = nil
		p.memory.release(&p.input)
	}
}

func (p *pages) close() {
	p.input.release()
	p.inflated.release()
}
