package sftp

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"
	"time"

	"bergfs/internal/fault"
	"bergfs/internal/serve/access"
)

// dataOffset is where the bytes start in a reply: after its length, its header and theirs.
const dataOffset = 4 + headerBytes + 4

var readBuffers = sync.Pool{New: func() any { return new(reply) }}

// handle is an open file or directory. Its contents do not change.
type handle struct {
	path  string
	file  *access.File
	dir   *directory
	pin   *pin
	began time.Time
	// Only the goroutine that drains the queue uses these.
	sent    int64
	failure error

	mu         sync.Mutex
	queue      []request
	isDraining bool
}

func takesHandle(kind byte) bool {
	return kind == packetRead || kind == packetReaddir || kind == packetFstat || kind == packetClose
}

// enqueue reports whether the caller must start to drain the queue.
func (h *handle) enqueue(r request) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.queue = append(h.queue, r)
	wasDraining := h.isDraining
	h.isDraining = true
	return !wasDraining
}

func (h *handle) dequeue() (request, bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.queue) == 0 {
		h.isDraining = false
		return request{}, false
	}
	next := h.queue[0]
	h.queue = h.queue[1:]
	return next, true
}

func (s *session) register(h *handle) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastHandle++
	name := strconv.FormatUint(s.lastHandle, 10)
	s.open[name] = h
	return name
}

// handleFor returns the handle that a request is about, or nil. No request finds one after
// its close, which so comes last in its queue.
func (s *session) handleFor(r request) *handle {
	if r.err != nil || !takesHandle(r.kind) {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	h := s.open[r.subject]
	if r.kind == packetClose {
		delete(s.open, r.subject)
	}
	return h
}

func (s *session) drain(ctx context.Context, h *handle) {
	for r, hasNext := h.dequeue(); hasNext; r, hasNext = h.dequeue() {
		s.answer(r, func() error { return s.noteFailure(h, s.serveHandle(ctx, h, r)) })
	}
}

// noteFailure returns the error to answer with. What has been opened is never "no such file".
func (s *session) noteFailure(h *handle, err error) error {
	if fault.Is(err, fault.NotFound) {
		err = errVanished
	}
	if err != nil && !errors.Is(err, errEnd) && h.failure == nil {
		h.failure = err
		s.tell(h.path, err)
	}
	return err
}

func (s *session) serveHandle(ctx context.Context, h *handle, r request) error {
	switch {
	case r.kind == packetClose:
		s.closeHandle(h, nil)
		s.sendStatus(r, nil)
	case r.kind == packetFstat && h.file != nil:
		s.send(newReply(packetAttributes, r.id).attributes(h.file.Item.Attributes()))
	case r.kind == packetFstat:
		s.send(newReply(packetAttributes, r.id).attributes(h.dir.item.Attributes()))
	case r.kind == packetRead && h.file != nil:
		return s.read(ctx, h, r)
	case r.kind == packetReaddir && h.dir != nil:
		// After a failure, the entries that follow and the end would pass for the rest.
		if h.failure != nil {
			return h.failure
		}
		answer, err := h.dir.next(ctx, r.id)
		if err != nil {
			return err
		}
		s.send(answer)
	default:
		return errNoHandle
	}
	return nil
}

// read puts the file's bytes straight into the reply.
func (s *session) read(ctx context.Context, h *handle, r request) error {
	if r.offset >= uint64(h.file.Size()) {
		return errEnd
	}
	s.buffers <- struct{}{}
	defer func() { <-s.buffers }()
	buffer := readBuffers.Get().(*reply)
	defer readBuffers.Put(buffer)
	length := h.file.Available(int64(r.offset), int(min(r.length, maxReadBytes)))
	*buffer = slices.Grow(buffer.start(packetData, r.id).uint32(uint32(length)), length)[:dataOffset+length]
	if _, err := h.file.Read(ctx, (*buffer)[dataOffset:], int64(r.offset)); err != nil {
		return err
	}
	s.send(*buffer)
	h.sent += int64(length)
	return nil
}

// closeHandle logs what was read. Opening has a line of its own.
func (s *session) closeHandle(h *handle, err error) {
	err = cmp.Or(h.failure, err)
	if h.file != nil {
		s.log("read", h.path, err, h.sent, h.began)
		_ = h.file.Close() // It was only read.
	} else if h.failure != nil {
		s.log("list", h.path, err, 0, h.began)
	}
	s.release(h)
}

func (s *session) release(h *handle) {
	s.pins.release(h.pin)
	s.handles.Add(-1)
}

// closeHandles comes after all requests have been answered.
func (s *session) closeHandles() {
	for _, h := range s.open {
		s.closeHandle(h, errUnfinished)
	}
}
