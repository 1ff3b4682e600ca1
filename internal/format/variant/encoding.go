// Package variant reads Parquet's variant encoding: it puts shredded values back
// together, and spells values as JSON. A variant is held as its metadata followed
// by its value.
//
// parquet-go's decoder is not used, because it bounds neither nesting nor fields
// that overlap, so that a few hundred bytes can exhaust the stack or the memory.
package variant

import (
	"bytes"
	"errors"
	"fmt"
	"math/bits"
	"slices"

	"bergfs/iceberg"
	"bergfs/internal/fault"
)

// These are the low two bits of a value's first byte.
const (
	basicPrimitive = iota
	basicShortString
	basicObject
	basicArray
)

func basicType(value []byte) int { return int(value[0] & 3) }

// header returns the other six bits: a primitive's type, a short string's length, or a
// container's widths. Those are, from the low bits up and each less one, 2 bits for the
// bytes of an offset and, in an object, 2 for those of an id.
func header(value []byte) int { return int(value[0] >> 2) }

// The bit after the widths is set in a container whose count takes 4 bytes, not 1.
const largeArray, largeObject = 0x04, 0x10

// These are the types of primitives.
const (
	typeNull = iota
	typeTrue
	typeFalse
	typeInt8
	typeInt16
	typeInt32
	typeInt64
	typeDouble
	typeDecimal4
	typeDecimal8
	typeDecimal16
	typeDate
	typeTimestampTz
	typeTimestamp
	typeFloat
	typeBinary
	typeString
	typeTime
	typeTimestampTzNs
	typeTimestampNs
	typeUUID
)

// primitives gives each type's kind, and the size of the part that follows its
// first byte: for binary and string, that is the length.
var primitives = [...]struct {
	kind iceberg.Kind
	size int
}{
	typeTrue:          {kind: iceberg.Boolean, size: 0},
	typeFalse:         {kind: iceberg.Boolean, size: 0},
	typeInt8:          {kind: iceberg.Int, size: 1},
	typeInt16:         {kind: iceberg.Int, size: 2},
	typeInt32:         {kind: iceberg.Int, size: 4},
	typeInt64:         {kind: iceberg.Long, size: 8},
	typeFloat:         {kind: iceberg.Float, size: 4},
	typeDouble:        {kind: iceberg.Double, size: 8},
	typeDecimal4:      {kind: iceberg.Decimal, size: 5},
	typeDecimal8:      {kind: iceberg.Decimal, size: 9},
	typeDecimal16:     {kind: iceberg.Decimal, size: 17},
	typeDate:          {kind: iceberg.Date, size: 4},
	typeTime:          {kind: iceberg.Time, size: 8},
	typeTimestamp:     {kind: iceberg.Timestamp, size: 8},
	typeTimestampTz:   {kind: iceberg.TimestampTz, size: 8},
	typeTimestampNs:   {kind: iceberg.TimestampNs, size: 8},
	typeTimestampTzNs: {kind: iceberg.TimestampTzNs, size: 8},
	typeBinary:        {kind: iceberg.Binary, size: 4},
	typeString:        {kind: iceberg.String, size: 4},
	typeUUID:          {kind: iceberg.UUID, size: 16},
}

const version = 1

var (
	errMetadata = errors.New("a variant's metadata is damaged")
	errValue    = errors.New("a variant's value is damaged")
)

// Split separates a variant's two parts.
func Split(variant []byte) (metadata, value []byte, err error) {
	names, err := parseDictionary(variant)
	if err != nil {
		return nil, nil, err
	}
	if len(variant) == names.size {
		return nil, nil, errValue
	}
	return variant[:names.size:names.size], variant[names.size:], nil
}

// numbers is a run of unsigned little-endian numbers of one width.
type numbers struct {
	data  []byte
	width int
}

func (n numbers) at(i int) int { return int(unsigned(n.data[i*n.width:][:n.width])) }

// cutNumbers takes count numbers from the front of data, if it has them.
func cutNumbers(data []byte, count, width int) (numbers, []byte, bool) {
	if count < 0 || count > len(data)/width {
		return numbers{}, nil, false
	}
	return numbers{data: data[:count*width], width: width}, data[count*width:], true
}

func unsigned(data []byte) (n uint64) {
	for i, b := range data {
		n |= uint64(b) << (8 * i)
	}
	return n
}

func signed(data []byte) int64 {
	spare := 64 - 8*len(data)
	return int64(unsigned(data)) << spare >> spare
}

func appendNumber[N int | int64 | uint64](dst []byte, n N, width int) []byte {
	for i := range width {
		dst = append(dst, byte(n>>(8*i)))
	}
	return dst
}

// widthOf is the number of bytes that n needs.
func widthOf(n int) int { return max(1, (bits.Len(uint(n))+7)/8) }

// dictionary is a variant's metadata: the names of its objects' fields.
type dictionary struct {
	count   int
	offsets numbers
	text    []byte
	size    int // This counts the bytes of the whole encoding.
}

// parseDictionary reads the metadata at the front of data.
func parseDictionary(data []byte) (dictionary, error) {
	if len(data) == 0 {
		return dictionary{}, errMetadata
	}
	if found := data[0] & 0x0f; found != version {
		return dictionary{}, fault.Unsupported.Errorf("a variant is encoded in version %d, and bergfs reads version %d", found, version)
	}
	width := int(data[0]>>6) + 1
	head, rest, ok := cutNumbers(data[1:], 1, width)
	if !ok {
		return dictionary{}, errMetadata
	}
	count := head.at(0)
	offsets, rest, ok := cutNumbers(rest, count+1, width)
	if !ok || offsets.at(count) > len(rest) {
		return dictionary{}, errMetadata
	}
	length := offsets.at(count)
	return dictionary{count: count, offsets: offsets, text: rest[:length], size: len(data) - len(rest) + length}, nil
}

func (d dictionary) name(id int) ([]byte, error) {
	if id >= d.count {
		return nil, errors.New("a variant's object has a field that its metadata does not name")
	}
	start := d.offsets.at(id)
	end := d.offsets.at(id + 1)
	if start > end || end > len(d.text) {
		return nil, errMetadata
	}
	return d.text[start:end], nil
}

// container is an object or an array. Only an object has ids.
type container struct {
	count        int
	ids, offsets numbers
	values       []byte
	headSize     int // This counts the bytes that come before the values.
}

func parseContainer(value []byte) (container, error) {
	flags := header(value)
	isObject := basicType(value) == basicObject
	countWidth := 1
	if isObject && flags&largeObject != 0 || !isObject && flags&largeArray != 0 {
		countWidth = 4
	}
	head, rest, ok := cutNumbers(value[1:], 1, countWidth)
	if !ok {
		return container{}, errValue
	}
	c := container{count: head.at(0)}
	if isObject {
		c.ids, rest, ok = cutNumbers(rest, c.count, ((flags>>2)&3)+1)
		if !ok {
			return container{}, errValue
		}
	}
	c.offsets, rest, ok = cutNumbers(rest, c.count+1, (flags&3)+1)
	if !ok || c.offsets.at(c.count) > len(rest) {
		return container{}, errValue
	}
	c.values = rest[:c.offsets.at(c.count)]
	c.headSize = len(value) - len(rest)
	return c, nil
}

// member is a field of an object or an element of an array.
type member struct {
	name       []byte
	id, offset int
}

// appendFields lists an object's fields in their stored order.
func (c container) appendFields(dst []member, names dictionary) ([]member, error) {
	for i := range c.count {
		field := member{id: c.ids.at(i), offset: c.offsets.at(i)}
		var err error
		field.name, err = names.name(field.id)
		if err != nil {
			return nil, err
		}
		if field.offset >= len(c.values) {
			return nil, errValue
		}
		dst = append(dst, field)
	}
	return dst, nil
}

func sortFields(fields []member) error {
	slices.SortFunc(fields, func(a, b member) int { return bytes.Compare(a.name, b.name) })
	for i := 1; i < len(fields); i++ {
		if bytes.Equal(fields[i-1].name, fields[i].name) {
			return fmt.Errorf("a variant's object has the field %.100q twice", string(fields[i].name))
		}
	}
	return nil
}
