package parquet

import (
	"math/bits"
	"slices"

	"bergfs/internal/memory"
)

// padding is spare capacity after every buffer of page bytes, so that decoders can
// load whole words and vectors near its end.
const padding = 64

func padded(size int) []byte { return make([]byte, size, size+padding) }

// Buffers are pooled in sixteen sizes to each doubling, which wastes a sixteenth at most.
const classBits = 4

var buffers [64 << classBits]memory.Spares[[]byte]

func sizeClass(size int) (class, capacity int) {
	shift := bits.Len(uint(size)) - classBits - 1
	steps := size >> shift
	return shift<<classBits + steps&(1<<classBits-1), (steps + 1) << shift
}

// buffer is pooled memory that is used for one page after another.
type buffer struct{ memory *[]byte }

// sized returns size padded bytes. What the buffer held before is lost.
func (b *buffer) sized(size int) []byte {
	if b.capacity() < size+padding {
		b.release()
		class, capacity := sizeClass(size + padding)
		b.memory = buffers[class].Get()
		if *b.memory == nil {
			*b.memory = make([]byte, capacity)
		}
	}
	return (*b.memory)[:size]
}

// growth returns how much more memory the buffer takes after sized.
func (b *buffer) growth(size int) int {
	if b.capacity() >= size+padding {
		return 0
	}
	_, capacity := sizeClass(size + padding)
	return capacity - b.capacity()
}

func (b *buffer) capacity() int {
	if b.memory == nil {
		return 0
	}
	return len(*b.memory)
}

func (b *buffer) release() {
	if b.memory != nil {
		class, _ := sizeClass(b.capacity() - 1)
		buffers[class].Put(b.memory)
		b.memory = nil
	}
}

// extend lengthens a slice by n items, which hold anything, and returns them.
func extend[T any](s *[]T, n int) []T {
	old := len(*s)
	*s = slices.Grow(*s, n)[:old+n]
	return (*s)[old:]
}

func fill[T any](s []T, value T) {
	const short = 32 // Below this, a loop beats doubling by copy.
	for i := range min(len(s), short) {
		s[i] = value
	}
	for done := short; done < len(s); done *= 2 {
		copy(s[done:], s[:done])
	}
}
