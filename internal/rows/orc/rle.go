package orc

import (
	"encoding/binary"
	"errors"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// minRepeat is the shortest run that is stored as a repeat.
const minRepeat = 3

var errRun = errors.New("a run of integers is malformed")

// runs hands out values that are decoded a run at a time.
type runs[T any] struct {
	// decode returns the next run, never empty, and may reuse the last one.
	decode    func(last []T) ([]T, error)
	run, rest []T
}

func (r *runs[T]) read(dst []T) (err error) {
	for len(dst) > 0 {
		if len(r.rest) == 0 {
			if r.run, err = r.decode(r.run); err != nil {
				return err
			}
			r.rest = r.run
		}
		n := copy(dst, r.rest)
		dst, r.rest = dst[n:], r.rest[n:]
	}
	return nil
}

func resize[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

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
			run[i] = values[packed[i>>3]>>(7-i&7)&1]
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

// integers decodes either version of the integer encoding.
type integers struct {
	*stream
	signed bool
}

func newIntegers(s *stream, signed, version2 bool) *runs[int64] {
	if version2 {
		return &runs[int64]{decode: integers{s, signed}.runV2}
	}
	return &runs[int64]{decode: integers{s, signed}.runV1}
}

func (d integers) value(n uint64) int64 {
	if d.signed {
		return protowire.DecodeZigZag(n)
	}
	return int64(n)
}

func sequence(run []int64, count int, first, step int64) []int64 {
	run = resize(run, count)
	for i := range run {
		run[i] = first + int64(i)*step
	}
	return run
}

func (d integers) runV1(run []int64) ([]int64, error) {
	header, err := d.take(1)
	if err != nil {
		return nil, err
	}
	count := int(int8(header[0]))
	if count < 0 {
		run = resize(run, -count)
		for i := range run {
			n, err := d.varint()
			if err != nil {
				return nil, err
			}
			run[i] = d.value(n)
		}
		return run, nil
	}
	if header, err = d.take(1); err != nil {
		return nil, err
	}
	step := int64(int8(header[0]))
	first, err := d.varint()
	return sequence(run, count+minRepeat, d.value(first), step), err
}

const (
	shortRepeat = iota
	_           // direct
	patchedBase
	delta
)

// widths are the bit widths that five bits can name.
var widths = [32]int{
	1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16,
	17, 18, 19, 20, 21, 22, 23, 24, 26, 28, 30, 32, 40, 48, 56, 64,
}

func (d integers) runV2(run []int64) ([]int64, error) {
	data, err := d.take(1)
	if err != nil {
		return nil, err
	}
	header := int(data[0])
	if header>>6 == shortRepeat {
		n, err := d.bigEndian(header>>3 + 1)
		return sequence(run, header&7+minRepeat, d.value(n), 0), err
	}
	if data, err = d.take(1); err != nil {
		return nil, err
	}
	widthCode := header >> 1 & 31
	run = resize(run, header&1<<8+int(data[0])+1)
	switch header >> 6 {
	case patchedBase:
		return run, d.patched(run, widths[widthCode])
	case delta:
		return run, d.deltas(run, widthCode)
	}
	err = d.unpack(run, widths[widthCode])
	if d.signed {
		for i, n := range run {
			run[i] = protowire.DecodeZigZag(uint64(n))
		}
	}
	return run, err
}

func (d integers) bigEndian(size int) (n uint64, err error) {
	data, err := d.take(size)
	for _, b := range data {
		n = n<<8 | uint64(b)
	}
	return n, err
}

// unpack loads a word for each value. Widths over 32 are whole bytes, so no
// value reaches past its word.
func (d integers) unpack(dst []int64, width int) error {
	data, err := d.take((len(dst)*width + 7) / 8)
	if err != nil {
		return err
	}
	data = data[:len(data)+wordBytes]
	drop, bit := uint(64-width)&63, uint(0)
	for i := range dst {
		dst[i] = int64(binary.BigEndian.Uint64(data[bit>>3:]) << (bit & 7) >> drop)
		bit += uint(width)
	}
	return nil
}

func (d integers) patched(run []int64, width int) error {
	header, err := d.take(2)
	if err != nil {
		return err
	}
	baseBytes, patchWidth, gapWidth := int(header[0]>>5)+1, widths[header[0]&31], int(header[1]>>5)+1
	var buffer [31]int64
	patches := buffer[:header[1]&31]
	entryCode, _ := slices.BinarySearch(widths[:], patchWidth+gapWidth)
	if entryCode == len(widths) {
		return errRun
	}
	magnitude, err := d.bigEndian(baseBytes)
	if err != nil {
		return err
	}
	base := int64(magnitude)
	if sign := uint64(1) << (8*baseBytes - 1); magnitude&sign != 0 {
		base = -int64(magnitude &^ sign)
	}
	if err := d.unpack(run, width); err != nil {
		return err
	}
	if err := d.unpack(patches, widths[entryCode]); err != nil {
		return err
	}
	var at uint64
	for _, entry := range patches {
		if at += uint64(entry) >> patchWidth; at >= uint64(len(run)) {
			return errRun
		}
		run[at] |= entry & (1<<patchWidth - 1) << width
	}
	for i := range run {
		run[i] += base
	}
	return nil
}

func (d integers) deltas(run []int64, widthCode int) error {
	first, err := d.varint()
	if err != nil {
		return err
	}
	zigzag, err := d.varint()
	if err != nil {
		return err
	}
	step := protowire.DecodeZigZag(zigzag)
	if widthCode == 0 {
		sequence(run, len(run), d.value(first), step)
		return nil
	}
	if len(run) < 2 {
		return errRun
	}
	sequence(run, 2, d.value(first), step)
	err = d.unpack(run[2:], widths[widthCode])
	sign := step>>63 | 1
	for i := 2; i < len(run); i++ {
		run[i] = run[i-1] + sign*run[i]
	}
	return err
}
