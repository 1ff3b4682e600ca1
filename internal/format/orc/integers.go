package orc

import (
	"encoding/binary"
	"errors"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

var errRun = errors.New("a run of integers is malformed")

// integers decodes either version of the integer encoding.
type integers struct {
	*stream
	signed bool
}

func newIntegers(s *stream, signed, version2 bool) *runs[int64] {
	if version2 {
		return &runs[int64]{decode: integers{stream: s, signed: signed}.runV2}
	}
	return &runs[int64]{decode: integers{stream: s, signed: signed}.runV1}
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
	header, err = d.take(1)
	if err != nil {
		return nil, err
	}
	step := int64(int8(header[0]))
	first, err := d.varint()
	return sequence(run, count+minRepeat, d.value(first), step), err
}

// These are the forms of a run in version 2, as the top two bits of its header name them.
const (
	shortRepeat = iota
	_           // This is the direct form.
	patchedBase
	delta
)

// widths are the bit widths that five bits can name.
var widths = [32]int{
	1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16,
	17, 18, 19, 20, 21, 22, 23, 24, 26, 28, 30, 32, 40, 48, 56, 64,
}

// runV2 decodes one run. After the form, a short repeat's header has 3 bits of width
// in bytes and 3 of count. The others have a width code of 5 bits and 9 bits of count.
func (d integers) runV2(run []int64) ([]int64, error) {
	data, err := d.take(1)
	if err != nil {
		return nil, err
	}
	header := int(data[0])
	if header>>6 == shortRepeat {
		n, err := d.bigEndian((header >> 3) + 1)
		return sequence(run, (header&7)+minRepeat, d.value(n), 0), err
	}
	data, err = d.take(1)
	if err != nil {
		return nil, err
	}
	widthCode := (header >> 1) & 31
	run = resize(run, ((header&1)<<8|int(data[0]))+1)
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
	drop := uint(64-width) & 63
	bit := uint(0)
	for i := range dst {
		dst[i] = int64(binary.BigEndian.Uint64(data[bit>>3:]) << (bit & 7) >> drop)
		bit += uint(width)
	}
	return nil
}

// patched reads offsets from a base, and then the high bits of the few that need more
// than width. Each patch starts with its distance from the last.
func (d integers) patched(run []int64, width int) error {
	header, err := d.take(2)
	if err != nil {
		return err
	}
	baseBytes := int(header[0]>>5) + 1
	patchWidth := widths[header[0]&31]
	gapWidth := int(header[1]>>5) + 1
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
		at += uint64(entry) >> patchWidth
		if at >= uint64(len(run)) {
			return errRun
		}
		run[at] |= (entry & (1<<patchWidth - 1)) << width
	}
	for i := range run {
		run[i] += base
	}
	return nil
}

// deltas reads a first value and a first step, whose sign the later steps share.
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
	if widthCode == 0 { // Every step is the first.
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
