package variant

import (
	"bytes"
	"slices"
	"unicode/utf8"
)

// WithValidText returns a variant in whose strings and field names each byte that is not
// UTF-8 has become U+FFFD. It returns variant itself if all is valid, and also if it is
// damaged, has a type that is not known, or would get two fields of one name.
func WithValidText(variant []byte) []byte {
	names, err := parseDictionary(variant)
	if err != nil {
		return variant
	}
	value := variant[names.size:]
	check := textWalker{unread: len(value)}
	if err := check.walk(value, 0); err != nil {
		return variant
	}
	if !check.foundInvalid && names.isValidText() {
		return variant
	}
	repaired, err := repairText(names, value)
	if err != nil {
		return variant
	}
	return repaired
}

func (d dictionary) isValidText() bool {
	for id := range d.count {
		name, err := d.name(id)
		if err != nil || !utf8.Valid(name) {
			return false
		}
	}
	return true
}

// cutScalar returns the encoding of the value at the front of data, which is no
// container, and its text if it is a string.
func cutScalar(data []byte) (encoded, text []byte, err error) {
	id := header(data)
	headSize := 1
	length := 0
	switch {
	case basicType(data) == basicShortString:
		length = id
	case id >= len(primitives) || primitives[id].size >= len(data):
		return nil, nil, errValue
	case id == typeString || id == typeBinary:
		headSize += primitives[id].size
		length = int(unsigned(data[1:headSize]))
	default:
		headSize += primitives[id].size
	}
	if length > len(data)-headSize {
		return nil, nil, errValue
	}
	encoded = data[:headSize+length]
	if basicType(data) == basicShortString || id == typeString {
		text = encoded[headSize:]
	}
	return encoded, text, nil
}

func isContainer(value []byte) bool {
	return basicType(value) == basicObject || basicType(value) == basicArray
}

// textWalker looks for invalid strings in a value, and checks that the value is sound.
type textWalker struct {
	// unread falls below zero only if values share bytes, as in a speller.
	unread       int
	foundInvalid bool
}

func (w *textWalker) walk(value []byte, depth int) error {
	if len(value) == 0 || w.unread <= 0 || depth > maxDepth {
		return errValue
	}
	if !isContainer(value) {
		encoded, text, err := cutScalar(value)
		w.unread -= len(encoded)
		w.foundInvalid = w.foundInvalid || !utf8.Valid(text)
		return err
	}
	c, err := parseContainer(value)
	if err != nil {
		return err
	}
	w.unread -= c.headSize
	for i := range c.count {
		if err := w.walk(c.values[min(c.offsets.at(i), len(c.values)):], depth+1); err != nil {
			return err
		}
	}
	return nil
}

// repairText encodes a variant anew. A textWalker must have found its value sound.
func repairText(names dictionary, value []byte) ([]byte, error) {
	metadata, err := repairNames(names)
	if err != nil {
		return nil, err
	}
	var a assembler
	if err := a.names.load(metadata); err != nil {
		return nil, err
	}
	if err := a.appendRepaired(value); err != nil {
		return nil, err
	}
	return append(metadata, a.value...), nil
}

// repairNames returns metadata in which every name keeps its id. It does not claim that
// the names are sorted, as replacing bytes may change their order.
func repairNames(names dictionary) ([]byte, error) {
	const width = 4
	metadata := appendNumber([]byte{version | (width-1)<<6}, names.count, width)
	metadata = appendNumber(metadata, 0, width)
	var text []byte
	for id := range names.count {
		name, err := names.name(id)
		if err != nil {
			return nil, err
		}
		text = append(text, replaceInvalid(name)...)
		metadata = appendNumber(metadata, len(text), width)
	}
	return slices.Concat(metadata, text), nil
}

func replaceInvalid(text []byte) []byte {
	// Runes yields U+FFFD for each invalid byte.
	return []byte(string(bytes.Runes(text)))
}

func (a *assembler) appendRepaired(value []byte) error {
	if !isContainer(value) {
		return a.appendRepairedScalar(value)
	}
	c, err := parseContainer(value)
	if err != nil {
		return err
	}
	start := len(a.value)
	first := len(a.members)
	for i := range c.count {
		m := member{offset: len(a.value) - start}
		if basicType(value) == basicObject {
			m.id = c.ids.at(i)
			m.name, err = a.names.name(m.id)
			if err != nil {
				return err
			}
		}
		a.members = append(a.members, m)
		if err := a.appendRepaired(c.values[c.offsets.at(i):]); err != nil {
			return err
		}
	}
	if basicType(value) == basicObject {
		if err := sortFields(a.members[first:]); err != nil {
			return err
		}
	}
	a.closeContainer(basicType(value), start, first)
	return nil
}

func (a *assembler) appendRepairedScalar(value []byte) error {
	encoded, text, err := cutScalar(value)
	if err != nil {
		return err
	}
	if utf8.Valid(text) {
		a.value = append(a.value, encoded...)
		return nil
	}
	text = replaceInvalid(text)
	a.value = appendNumber(append(a.value, typeString<<2), len(text), primitives[typeString].size)
	a.value = append(a.value, text...)
	return nil
}
