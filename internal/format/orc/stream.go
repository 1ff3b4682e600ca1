package orc

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
)

const (
	// plainStepBytes of an uncompressed stream are taken at a time, to stay in cache.
	plainStepBytes = 32 << 10

	chunkHeaderBytes = 3
	// wordBytes of spare capacity follow plain, so bits can be loaded by the word.
	wordBytes = 8
)

var errShort = errors.New("a stream ends before its rows do")

// stream yields the decompressed bytes of one stream. The zero stream is empty,
// as writers leave out the streams that would be.
type stream struct {
	file     *file
	inflater *inflater
	unread   span
	window   int
	// stored and plain are the parts of their buffers that are still to be used.
	stored, storedBuffer []byte
	plain, plainBuffer   []byte
	// memory, if it is set, has been charged for the most that the buffers have held.
	memory  *budget
	charged int
}

// take consumes n bytes, which are valid until the next call.
func (s *stream) take(n int) ([]byte, error) {
	if len(s.plain) < n {
		if err := s.fill(n); err != nil {
			return nil, err
		}
		if len(s.plain) < n {
			return nil, errShort
		}
	}
	data := s.plain[:n]
	s.plain = s.plain[n:]
	return data, nil
}

// appendTo grows dst only as bytes arrive, whatever n claims.
func (s *stream) appendTo(dst []byte, n int) ([]byte, error) {
	for n > 0 {
		data, err := s.take(min(n, max(len(s.plain), 1)))
		if err != nil {
			return dst, err
		}
		dst = append(dst, data...)
		n -= len(data)
	}
	return dst, nil
}

func (s *stream) varint() (uint64, error) {
	if err := s.fill(binary.MaxVarintLen64); err != nil {
		return 0, err
	}
	n, size := binary.Uvarint(s.plain)
	if size <= 0 {
		return 0, errShort
	}
	s.plain = s.plain[size:]
	return n, nil
}

// fill makes plain hold n bytes, or all that are left.
func (s *stream) fill(n int) error {
	for len(s.plain) < n && (len(s.stored) > 0 || s.unread.length > 0) {
		chunk, err := s.nextChunk()
		if err != nil {
			return err
		}
		if size := len(s.plain) + len(chunk); size > s.charged && s.memory != nil {
			if err := s.memory.spend(int64(size - s.charged)); err != nil {
				return err
			}
			s.charged = size
		}
		if cap(s.plain) != cap(s.plainBuffer) { // What is left moves to the front.
			s.plain = append(s.plainBuffer[:0], s.plain...)
		}
		s.plain = append(slices.Grow(s.plain, len(chunk)+wordBytes), chunk...)
		s.plainBuffer = s.plain
	}
	return nil
}

func (s *stream) nextChunk() ([]byte, error) {
	if s.inflater.codec == codecNone {
		return s.takeStored(min(max(len(s.stored), 1), plainStepBytes))
	}
	header, err := s.takeStored(chunkHeaderBytes)
	if err != nil {
		return nil, err
	}
	length := int(header[0])>>1 | int(header[1])<<7 | int(header[2])<<15
	original := header[0]&1 == 1
	chunk, err := s.takeStored(length)
	if err != nil || original {
		return chunk, err
	}
	chunk, err = s.inflater.inflate(chunk)
	if err != nil {
		return nil, fmt.Errorf("a chunk does not decompress: %w", err)
	}
	return chunk, nil
}

func (s *stream) takeStored(n int) ([]byte, error) {
	if held := len(s.stored); held < n {
		more := int(min(int64(max(n-held, s.window)), s.unread.length))
		if held+more < n {
			return nil, errShort
		}
		if growth := held + more - cap(s.storedBuffer); growth > 0 && s.memory != nil {
			if err := s.memory.spend(int64(growth)); err != nil {
				return nil, err
			}
		}
		s.storedBuffer = slices.Grow(append(s.storedBuffer[:0], s.stored...), more)[:held+more]
		if err := s.file.readAt(s.storedBuffer[held:], s.unread.offset); err != nil {
			return nil, err
		}
		s.stored = s.storedBuffer
		s.unread = span{offset: s.unread.offset + int64(more), length: s.unread.length - int64(more)}
	}
	data := s.stored[:n]
	s.stored = s.stored[n:]
	return data, nil
}
