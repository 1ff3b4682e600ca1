package access

import (
	"context"
	"io"
	"sync"
	"sync/atomic"
)

// A large buffer saves system calls, and a small one keeps a crowd within --memory.
const (
	largeBufferBytes = 512 << 10
	smallBufferBytes = 32 << 10
	maxLargeBuffers  = 16
)

var (
	largeBuffers      = sync.Pool{New: func() any { return new([largeBufferBytes]byte) }}
	largeBuffersInUse atomic.Int64
)

// borrowBuffer returns a buffer for copying so many bytes.
func borrowBuffer(length int64) (buffer []byte, release func()) {
	if length > smallBufferBytes {
		if largeBuffersInUse.Add(1) <= maxLargeBuffers {
			large := largeBuffers.Get().(*[largeBufferBytes]byte)
			return large[:], func() {
				largeBuffers.Put(large)
				largeBuffersInUse.Add(-1)
			}
		}
		largeBuffersInUse.Add(-1)
	}
	return make([]byte, min(length, smallBufferBytes)), func() {}
}

// WriteRange writes out the bytes from one offset up to another.
func (f *File) WriteRange(ctx context.Context, w io.Writer, from, to int64) error {
	to = min(to, f.Size())
	buffer, release := borrowBuffer(max(0, to-from))
	defer release()
	for from < to {
		data, err := f.Read(ctx, buffer[:min(int64(len(buffer)), to-from)], from)
		if err != nil {
			return err
		}
		if _, err := w.Write(data); err != nil {
			return err
		}
		from += int64(len(data))
	}
	return nil
}
