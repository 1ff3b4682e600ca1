// Package inflate decodes DEFLATE (RFC 1951) from one slice into another.
//
// Inflating is most of the cost of reading a manifest. The libraries decode a stream
// a byte at a time, through a window that they then copy out of; with all of the
// input and the output at hand, neither is needed.
package inflate

import (
	"encoding/binary"
	"errors"
	"io"
	"slices"
)

var (
	// ErrTooLong reports output beyond the caller's limit.
	ErrTooLong = errors.New("it inflates to more than the limit")
	errCorrupt = errors.New("it is not valid deflate data")
)

const (
	maxLiterals, maxDistances = 286, 30
	maxMatch                  = 258
	// Slack is the room that a buffer needs beyond the output: all that one turn of
	// the loop writes, in whole words.
	Slack = maxMatch + 32
)

// Decoder holds the tables of one block. The zero value is ready for use.
type Decoder struct {
	literals, distances table
	input               bitReader
	// output is all of the buffer, of which written bytes count.
	output         []byte
	written, limit int
}

// Inflate decodes the stream at the start of data into buffer, or a larger one.
func (d *Decoder) Inflate(buffer, data []byte, limit int) ([]byte, error) {
	d.input, d.output, d.written, d.limit = bitReader{data: data}, buffer[:cap(buffer)], 0, limit
	var err error
	for last := false; !last && err == nil; {
		last = d.input.take(1) == 1
		if err = d.block(); d.input.isOverrun() {
			err = io.ErrUnexpectedEOF
		}
	}
	if err == nil && d.written > limit {
		err = ErrTooLong
	}
	output := d.output[:d.written]
	d.input, d.output = bitReader{}, nil
	return output, err
}

func (d *Decoder) block() error {
	const stored, fixed, dynamic = 0, 1, 2
	switch d.input.take(2) {
	case stored:
		return d.copyStored()
	case fixed:
		return d.decode(fixedLiterals, fixedDistances)
	case dynamic:
		if d.readCodes() {
			return d.decode(&d.literals, &d.distances)
		}
	}
	return errCorrupt
}

func (d *Decoder) makeRoom(length int) error {
	if d.written > d.limit {
		return ErrTooLong
	}
	if len(d.output)-d.written < length {
		d.output = slices.Grow(d.output[:d.written], max(length, d.written))
		d.output = d.output[:cap(d.output)]
	}
	return nil
}

func (d *Decoder) copyStored() error {
	d.input.take(d.input.count % 8)
	length := d.input.take(16)
	if d.input.take(16) != length^0xffff {
		return errCorrupt
	}
	if err := d.makeRoom(length); err != nil {
		return err
	}
	d.written += copy(d.output[d.written:], d.input.takeBytes(length))
	return nil
}

// decode runs a block's symbols, with a pause whenever the output runs short.
func (d *Decoder) decode(literals, distances *table) error {
	for !d.input.isOverrun() {
		if err := d.makeRoom(Slack); err != nil {
			return err
		}
		switch d.symbols(literals, distances) {
		case isEnd:
			return nil
		case isInvalid:
			return errCorrupt
		}
	}
	return io.ErrUnexpectedEOF
}

// symbols is the hot loop. It keeps the reader's state in locals, calls nothing, and
// returns isEnd, isInvalid, or 0 to be called again.
func (d *Decoder) symbols(literals, distances *table) (stop entry) {
	data, at := d.input.words()
	input, count := d.input.bits, d.input.count
	output, written, start := d.output, d.written, at
	for at+8 <= len(data) && written+Slack <= len(output) {
		// 56 bits hold a length and a distance, or three literals from the root.
		input |= binary.LittleEndian.Uint64(data[at:at+8]) << (count & 63)
		at, count = at+int(63-count)>>3, count|56
		room := (*[Slack]byte)(output[written : written+Slack])

		e := literals.find(input)
		if e&isLiteral != 0 {
			room[0], written = byte(e.value()), written+1
			input, count = input>>e.totalBits(), count-e.totalBits()
			if e = literals[input&rootMask]; e&isLiteral != 0 {
				room[1], written = byte(e.value()), written+1
				input, count = input>>e.totalBits(), count-e.totalBits()
				if e = literals[input&rootMask]; e&isLiteral != 0 {
					room[2], written = byte(e.value()), written+1
					input, count = input>>e.totalBits(), count-e.totalBits()
				}
			}
			continue
		}
		length := e.withExtra(input)
		input, count = input>>e.totalBits(), count-e.totalBits()
		if stop = e & (isEnd | isInvalid); stop != 0 {
			break
		}

		e = distances.find(input)
		from := written - e.withExtra(input)
		input, count = input>>e.totalBits(), count-e.totalBits()
		if e&isInvalid != 0 || from < 0 {
			stop = isInvalid
			break
		}
		source := (*[Slack]byte)(output[from : from+Slack])
		if written-from >= 16 {
			*(*[16]byte)(room[:]) = [16]byte(source[:])
			for i := 16; i < length && i < maxMatch; i += 16 {
				*(*[16]byte)(room[i:]) = [16]byte(source[i:])
			}
		} else { // the match repeats its own output
			for i := range min(length, maxMatch) {
				room[i] = source[i]
			}
		}
		written += length
	}
	d.input.bits, d.input.count, d.written = input, count, written
	d.input.at += at - start
	return stop
}
