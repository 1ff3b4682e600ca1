package orc

import "slices"

// minRepeat is the shortest run that is stored as a repeat.
const minRepeat = 3

// runs hands out values that are decoded a run at a time.
type runs[T any] struct {
	// decode returns the next run, never empty, and may reuse the last one.
	decode    func(last []T) ([]T, error)
	run, rest []T
}

func (r *runs[T]) read(dst []T) (err error) {
	for len(dst) > 0 {
		if len(r.rest) == 0 {
			r.run, err = r.decode(r.run)
			if err != nil {
				return err
			}
			r.rest = r.run
		}
		n := copy(dst, r.rest)
		dst = dst[n:]
		r.rest = r.rest[n:]
	}
	return nil
}

func resize[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

// byteRun decodes one run of bytes: a negative count of literals, or a repeat.
func (s *stream) byteRun(run []byte) ([]byte, error) {
	header, err := s.take(1)
	if err != nil {
		return nil, err
	}
	count := int(int8(header[0]))
	if count < 0 {
		return s.appendTo(run[:0], -count)
	}
	value, err := s.take(1)
	if err != nil {
		return nil, err
	}
	run = resize(run, count+minRepeat)
	for i := range run {
		run[i] = value[0]
	}
	return run, nil
}

// newBits reads booleans, as T's zero and one.
func newBits[T any](s *stream, zero, one T) *runs[T] {
	var packed []byte
	values := [2]T{zero, one}
	return &runs[T]{decode: func(run []T) (_ []T, err error) {
		packed, err = s.byteRun(packed)
		run = resize(run, 8*len(packed))
		for i := range run {
			run[i] = values[(packed[i>>3]>>(7-(i&7)))&1]
		}
		return run, err
	}}
}

func newTinyInts(s *stream) *runs[int64] {
	var packed []byte
	return &runs[int64]{decode: func(run []int64) (_ []int64, err error) {
		packed, err = s.byteRun(packed)
		run = resize(run, len(packed))
		for i, b := range packed {
			run[i] = int64(int8(b))
		}
		return run, err
	}}
}
