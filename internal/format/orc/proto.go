package orc

import (
	"errors"
	"iter"

	"google.golang.org/protobuf/encoding/protowire"
)

// Field numbers of ORC's protobuf messages.
const (
	postscriptFooterLength   = 1
	postscriptCompression    = 2
	postscriptBlockSize      = 3
	postscriptVersion        = 4
	postscriptMetadataLength = 5
	postscriptWriterVersion  = 6

	footerStripes    = 3
	footerTypes      = 4
	footerRows       = 6
	footerWriter     = 9
	footerEncryption = 10
	footerCalendar   = 11

	stripeOffset       = 1
	stripeIndexLength  = 2
	stripeDataLength   = 3
	stripeFooterLength = 4
	stripeRows         = 5

	typeKind       = 1
	typeSubtypes   = 2
	typeFieldNames = 3
	typePrecision  = 5
	typeScale      = 6
	typeAttributes = 7
	attributeKey   = 1
	attributeValue = 2

	stripeStreams          = 1
	stripeEncodings        = 2
	stripeTimeZone         = 3
	streamKindField        = 1
	streamColumn           = 2
	streamLength           = 3
	encodingKind           = 1
	encodingDictionarySize = 2

	metadataStripes    = 1
	stripeColumnStats  = 1
	statsValues        = 1
	statsInteger       = 2
	statsDouble        = 3
	statsString        = 4
	statsDecimal       = 6
	statsDate          = 7
	statsTimestamp     = 9
	statsHasNull       = 10
	statsMinimum       = 1
	statsMaximum       = 2
	statsSum           = 3
	statsMinimumMillis = 3
	statsMaximumMillis = 4
)

var errMessage = errors.New("an ORC footer is malformed")

// message is an encoded protobuf message. A malformed one reads as if it ended
// at the damage, so whatever decides rows must pass check first.
type message []byte

// field is a number of any width, or else bytes.
type field struct {
	tag     protowire.Number
	number  uint64
	bytes   []byte
	isBytes bool
}

func (m message) next() (f field, rest message, ok bool) {
	tag, wire, start := protowire.ConsumeTag(m)
	if start < 0 {
		return f, nil, false
	}
	f.tag = tag
	m = m[start:]
	size := -1
	switch wire {
	case protowire.VarintType:
		f.number, size = protowire.ConsumeVarint(m)
	case protowire.Fixed64Type:
		f.number, size = protowire.ConsumeFixed64(m)
	case protowire.Fixed32Type:
		_, size = protowire.ConsumeFixed32(m)
	case protowire.BytesType:
		f.bytes, size = protowire.ConsumeBytes(m)
		f.isBytes = true
	}
	return f, m[max(size, 0):], size >= 0
}

// check vets the message, and the messages under a path of tags.
func (m message) check(path ...protowire.Number) error {
	for len(m) > 0 {
		f, rest, ok := m.next()
		if !ok || len(path) > 0 && f.tag == path[0] && message(f.bytes).check(path[1:]...) != nil {
			return errMessage
		}
		m = rest
	}
	return nil
}

func (m message) all(tag protowire.Number) iter.Seq[field] {
	return func(yield func(field) bool) {
		for f, rest, ok := m.next(); ok; f, rest, ok = rest.next() {
			if f.tag == tag && !yield(f) {
				return
			}
		}
	}
}

// count returns how many fields lie at the end of a path of tags.
func (m message) count(path ...protowire.Number) (count int) {
	for f := range m.all(path[0]) {
		if len(path) == 1 {
			count++
		} else {
			count += message(f.bytes).count(path[1:]...)
		}
	}
	return count
}

func (m message) find(tag protowire.Number) (field, bool) {
	for f := range m.all(tag) {
		return f, true
	}
	return field{}, false
}

func (m message) number(tag protowire.Number) uint64 {
	f, _ := m.find(tag)
	return f.number
}

func (m message) child(tag protowire.Number) message {
	f, _ := m.find(tag)
	return f.bytes
}

func (m message) children(tag protowire.Number) (children []message) {
	for f := range m.all(tag) {
		children = append(children, f.bytes)
	}
	return children
}

// numbers reads a repeated number, packed or not, and stops once it has enough.
func (m message) numbers(tag protowire.Number, enough int) (numbers []uint64) {
	for f := range m.all(tag) {
		if !f.isBytes && len(numbers) < enough {
			numbers = append(numbers, f.number)
		}
		for n, size := protowire.ConsumeVarint(f.bytes); size > 0 && len(numbers) < enough; n, size = protowire.ConsumeVarint(f.bytes) {
			numbers = append(numbers, n)
			f.bytes = f.bytes[size:]
		}
	}
	return numbers
}
