package inflate

import "math/bits"

const (
	maxCodeBits = 15
	// rootBits decode all but the rarest symbols in one lookup, from a table that is
	// still quick to fill for a short block.
	rootBits = 10
	rootMask = 1<<rootBits - 1
	// tableSize is a power of two, so that a mask stands in for a bounds check. It is
	// above the 1,334 entries that the worst complete code needs.
	tableSize = 2048
)

// An entry says what a code means. From the lowest bit, it has 6 bits for the
// length of the code with its extra bits, 2 unused, 4 for the length without them,
// 4 flags, and 16 for a value. A subtable's entry has the width of the subtable in
// place of the second length, and its position as the value.
type entry uint32

const (
	isLiteral entry = 1 << (12 + iota)
	isSubtable
	isEnd
	isInvalid
)

func (e entry) totalBits() uint { return uint(e & 63) }
func (e entry) codeBits() uint  { return uint(e >> 8 & 15) }
func (e entry) value() int      { return int(e >> 16) }

// withExtra adds to the value the extra bits that follow the code in input.
func (e entry) withExtra(input uint64) int {
	return e.value() + int(input&(1<<e.totalBits()-1)>>e.codeBits())
}

func (e entry) coded(length uint8) entry { return e + entry(length)<<8 + entry(length) }

// The alphabets of RFC 1951, section 3.2.5, as entries that lack a code.
var (
	literalAlphabet    = literalsAndLengths()
	distanceAlphabet   = append(ranges(1, 30, 2), isInvalid, isInvalid)
	codeLengthAlphabet = literalAlphabet[:len(codeLengthOrder)]
)

func literalsAndLengths() (alphabet []entry) {
	for b := range entry(256) {
		alphabet = append(alphabet, b<<16|isLiteral)
	}
	alphabet = append(append(alphabet, isEnd), ranges(3, 28, 4)...)
	return append(alphabet, maxMatch<<16, isInvalid, isInvalid)
}

// ranges returns symbols for adjacent ranges, which after the first two groups
// double in width with each group.
func ranges(first entry, count, group int) (alphabet []entry) {
	for i := range count {
		extraBits := entry(max(i/group-1, 0))
		alphabet = append(alphabet, first<<16|extraBits)
		first += 1 << extraBits
	}
	return alphabet
}

// table decodes a Huffman code by the next bits of the input.
type table [tableSize]entry

func (t *table) find(input uint64) entry {
	e := t[input&rootMask]
	if e&isSubtable != 0 {
		e = t[(e.value()+int(input>>rootBits&(1<<e.codeBits()-1)))&(tableSize-1)]
	}
	return e
}

// build fills the table from each symbol's code length, and reports whether those
// make a complete code. As in zlib, one code of one bit will do, or none.
func (t *table) build(lengths []uint8, alphabet []entry) bool {
	var counts, next [maxCodeBits + 2]int
	// A short block leaves out many symbols, in no order that a branch could predict.
	var unsorted, sorted [maxLiterals + 2]entry
	used := 0
	for symbol, length := range lengths {
		unsorted[used] = alphabet[symbol].coded(length)
		used += int(length+15) >> 4
	}
	for _, e := range unsorted[:used] {
		counts[e.codeBits()]++
	}
	unused := 1
	for length := 1; length <= maxCodeBits; length++ {
		unused = 2*unused - counts[length]
		next[length+1] = next[length] + counts[length]
	}
	if unused != 0 && (used > 1 || used != counts[1]) {
		return false
	}
	for _, e := range unsorted[:used] {
		sorted[next[e.codeBits()]] = e
		next[e.codeBits()]++
	}
	t.fill(sorted[:], &counts)
	return true
}

// fill takes entries in the order of their codes. Codes arrive last bit first, so a
// table for longer codes starts as two copies of the table for shorter ones.
func (t *table) fill(sorted []entry, counts *[maxCodeBits + 2]int) {
	t[0] = isInvalid
	var code uint16 // aligned to the left
	for length := 1; length <= rootBits; length++ {
		copy(t[1<<(length-1):], t[:1<<(length-1)])
		for _, e := range sorted[:counts[length]] {
			t[bits.Reverse16(code)] = e
			code += 1 << (16 - length)
		}
		sorted = sorted[counts[length]:]
	}
	free := 1 << rootBits
	for length := rootBits + 1; length <= maxCodeBits; length++ {
		for ; counts[length] > 0; counts[length]-- {
			index := int(bits.Reverse16(code))
			root := &t[index&rootMask]
			if *root == isInvalid {
				width := subtableBits(counts, length)
				*root = entry(free)<<16 | isSubtable | entry(width)<<8
				free += 1 << width
			}
			for i := index >> rootBits; i < 1<<root.codeBits(); i += 1 << (length - rootBits) {
				t[root.value()+i] = sorted[0]
			}
			code, sorted = code+1<<(16-length), sorted[1:]
		}
	}
}

// subtableBits is the width at which the codes that remain fill one subtable.
func subtableBits(counts *[maxCodeBits + 2]int, length int) int {
	for room := 1<<(length-rootBits) - counts[length]; room > 0; room = 2*room - counts[length] {
		length++
	}
	return length - rootBits
}
