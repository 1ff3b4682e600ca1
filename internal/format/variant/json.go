package variant

import (
	"encoding/hex"
	"math"
	"unicode/utf8"

	"bergfs/iceberg"
	"bergfs/internal/fault"
)

const (
	// maxDepth is the nesting at which Jackson, and so Spark, stops parsing JSON.
	maxDepth = 1000
	// maxText bounds one value's JSON, in which a long name may be repeated without
	// end. It is twice the size of the largest variant that Spark writes.
	maxText = 256 << 20
	// maxScale is the encoding's limit for a decimal.
	maxScale = 38
	// longestEscape is the most that JSON makes of one byte of a string.
	longestEscape = len(`\u0000`)
)

// AppendJSON spells a variant as compact JSON, with the keys of objects sorted.
func AppendJSON(dst, variant []byte) ([]byte, error) { return appendJSONWithin(dst, variant, maxText) }

func appendJSONWithin(dst, variant []byte, limit int) ([]byte, error) {
	names, err := parseDictionary(variant)
	if err != nil {
		return dst, err
	}
	value := variant[names.size:]
	s := speller{names: names, text: dst, start: len(dst), limit: limit, unread: len(value)}
	if err := s.value(value, 0); err != nil {
		return dst, err
	}
	if s.room() < 0 {
		return dst, s.tooLong()
	}
	return s.text, nil
}

type speller struct {
	names dictionary
	text  []byte
	// limit applies to the text from start.
	start, limit int
	// unread falls below zero only if values share bytes, which would let the work
	// double at every level.
	unread int
}

func (s *speller) room() int { return s.limit - (len(s.text) - s.start) }

func (s *speller) tooLong() error {
	return fault.TooLarge.Errorf("a variant is longer than %d MiB as JSON", s.limit>>20).
		WithRemedy("read the table's parquet/ directory")
}

func (s *speller) value(value []byte, depth int) error {
	switch {
	case len(value) == 0 || s.unread <= 0:
		return errValue
	case depth > maxDepth:
		return fault.Unsupported.Errorf("a variant is nested more than %d deep", maxDepth)
	case s.room() < 0:
		return s.tooLong()
	}
	switch basicType(value) {
	case basicPrimitive:
		return s.primitive(header(value), value[1:])
	case basicShortString:
		s.unread--
		return s.sized(iceberg.String, value[1:], header(value))
	}
	c, err := parseContainer(value)
	if err != nil {
		return err
	}
	s.unread -= c.headSize
	if basicType(value) == basicObject {
		return s.object(c, depth)
	}
	return s.array(c, depth)
}

func (s *speller) array(c container, depth int) error {
	s.text = append(s.text, '[')
	for i := range c.count {
		if i > 0 {
			s.text = append(s.text, ',')
		}
		if err := s.value(c.values[min(c.offsets.at(i), len(c.values)):], depth+1); err != nil {
			return err
		}
	}
	s.text = append(s.text, ']')
	return nil
}

func (s *speller) object(c container, depth int) error {
	var few [16]member // This keeps most objects off the heap.
	fields, err := c.appendFields(few[:0], s.names)
	if err != nil {
		return err
	}
	// Java sorts names by UTF-16, so the stored order is not always the spec's.
	if err := sortFields(fields); err != nil {
		return err
	}
	s.text = append(s.text, '{')
	for i, field := range fields {
		if i > 0 {
			s.text = append(s.text, ',')
		}
		if err := s.quote(field.name); err != nil {
			return err
		}
		s.text = append(s.text, ':')
		if err := s.value(c.values[field.offset:], depth+1); err != nil {
			return err
		}
	}
	s.text = append(s.text, '}')
	return nil
}

func (s *speller) primitive(id int, data []byte) error {
	if id >= len(primitives) {
		return fault.Unsupported.Errorf("a variant holds a value of type %d, which bergfs does not know", id)
	}
	kind := primitives[id].kind
	size := primitives[id].size
	if len(data) < size {
		return errValue
	}
	s.unread -= 1 + size
	fixed := data[:size]
	var value iceberg.Value
	switch kind {
	case iceberg.Unknown:
	case iceberg.String, iceberg.Binary:
		return s.sized(kind, data[size:], int(unsigned(fixed)))
	case iceberg.Decimal:
		return s.decimal(int(fixed[0]), fixed[1:])
	case iceberg.Boolean:
		value = iceberg.IntValue(int64(typeFalse - id))
	case iceberg.Float:
		value = iceberg.FloatValue(float64(math.Float32frombits(uint32(unsigned(fixed)))))
	case iceberg.Double:
		value = iceberg.FloatValue(math.Float64frombits(unsigned(fixed)))
	case iceberg.UUID:
		value = iceberg.BytesValue(string(fixed))
	default:
		value = iceberg.IntValue(signed(fixed))
	}
	s.text = value.AppendJSON(s.text, iceberg.Type{Kind: kind})
	return nil
}

// sized spells the string or binary at the front of data.
func (s *speller) sized(kind iceberg.Kind, data []byte, length int) error {
	if length > len(data) {
		return errValue
	}
	s.unread -= length
	if kind == iceberg.String {
		return s.quote(data[:length])
	}
	if hex.EncodedLen(length) > s.room() {
		return s.tooLong()
	}
	s.text = append(iceberg.AppendBytes(append(s.text, '"'), kind, data[:length]), '"')
	return nil
}

func (s *speller) quote(text []byte) error {
	if len(text)*longestEscape > s.room() && escapedLength(text) > s.room() {
		return s.tooLong()
	}
	s.text = iceberg.AppendJSONString(s.text, text)
	return nil
}

// escapedLength measures a string's JSON a piece at a time, so as not to hold it.
func escapedLength(text []byte) (length int) {
	const pieceSize = 4 << 10
	var quoted []byte
	for len(text) > 0 {
		end := min(pieceSize, len(text))
		for end < min(pieceSize+utf8.UTFMax-1, len(text)) && !utf8.RuneStart(text[end]) {
			end++
		}
		quoted = iceberg.AppendJSONString(quoted[:0], text[:end])
		length += len(quoted) - len(`""`)
		text = text[end:]
	}
	return length
}

func (s *speller) decimal(scale int, data []byte) error {
	if scale > maxScale {
		return errValue
	}
	unscaled := iceberg.Int128Of(signed(data[:min(len(data), 8)]))
	if len(data) > 8 {
		unscaled.High = signed(data[8:])
	}
	s.text = iceberg.AppendDecimal(s.text, unscaled, scale)
	return nil
}
