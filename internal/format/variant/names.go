package variant

import "bytes"

// nameIndex finds the ids of names in one row's metadata.
type nameIndex struct {
	dictionary
	encoded []byte
	// ids is filled when first needed, and kept while rows repeat their metadata.
	ids map[string]int
	// added are shredded fields that the writer left out of the metadata.
	added [][]byte
}

func (n *nameIndex) load(encoded []byte) (err error) {
	// The shredding spec's own examples leave the only offset out of an empty dictionary.
	if len(encoded) == 2 && encoded[1] == 0 {
		encoded = []byte{encoded[0], 0, 0}
	}
	if n.encoded != nil && len(n.added) == 0 && bytes.Equal(encoded, n.encoded) {
		return nil
	}
	clear(n.ids)
	n.encoded = encoded
	n.added = n.added[:0]
	n.dictionary, err = parseDictionary(encoded)
	return err
}

func (n *nameIndex) id(name []byte) int {
	if n.ids == nil {
		n.ids = map[string]int{}
	}
	if len(n.ids) == 0 {
		text := string(n.text)
		for id := range n.count {
			start := n.offsets.at(id)
			end := n.offsets.at(id + 1)
			if start <= end && end <= len(text) {
				n.ids[text[start:end]] = id
			}
		}
	}
	id, ok := n.ids[string(name)]
	if !ok {
		id = n.count + len(n.added)
		n.ids[string(name)] = id
		n.added = append(n.added, name)
	}
	return id
}

// appendTo appends the metadata, encoded anew if names were added.
func (n *nameIndex) appendTo(dst []byte) []byte {
	if len(n.added) == 0 {
		return append(dst, n.encoded[:n.size]...)
	}
	const width = 4
	dst = appendNumber(append(dst, version|(width-1)<<6), n.count+len(n.added), width)
	for id := range n.count + 1 {
		dst = appendNumber(dst, n.offsets.at(id), width)
	}
	end := len(n.text)
	for _, name := range n.added {
		end += len(name)
		dst = appendNumber(dst, end, width)
	}
	return append(append(dst, n.text...), bytes.Join(n.added, nil)...)
}
