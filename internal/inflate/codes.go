package inflate

import "bytes"

// codeLengthOrder is the order in which a block gives the code for its code lengths.
var codeLengthOrder = [...]int{16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15}

var fixedLiterals, fixedDistances = fixedCodes()

// fixedCodes are those of section 3.2.6.
func fixedCodes() (literals, distances *table) {
	run := func(length uint8, count int) []uint8 { return bytes.Repeat([]uint8{length}, count) }
	literals, distances = new(table), new(table)
	literals.build(bytes.Join([][]uint8{run(8, 144), run(9, 112), run(7, 24), run(8, 8)}, nil), literalAlphabet)
	distances.build(run(5, 32), distanceAlphabet)
	return literals, distances
}

// readCodes reads the head of a dynamic block (section 3.2.7), and reports whether
// it is valid.
func (d *Decoder) readCodes() bool {
	literals, distances, given := 257+d.input.take(5), 1+d.input.take(5), 4+d.input.take(4)
	if literals > maxLiterals || distances > maxDistances {
		return false
	}
	var lengths [maxLiterals + maxDistances]uint8
	for _, symbol := range codeLengthOrder[:given] {
		lengths[symbol] = uint8(d.input.take(3))
	}
	code := &d.distances // which is free until the end
	return code.build(lengths[:len(codeLengthOrder)], codeLengthAlphabet) &&
		d.readLengths(code, lengths[:literals+distances]) &&
		d.literals.build(lengths[:literals], literalAlphabet) &&
		d.distances.build(lengths[literals:literals+distances], distanceAlphabet)
}

func (d *Decoder) readLengths(code *table, lengths []uint8) bool {
	const repeatLast, fewZeros, manyZeros = 16, 17, 18
	for at := 0; at < len(lengths); {
		if d.input.count < 16 {
			d.input.refill()
		}
		e := code[d.input.bits&rootMask]
		d.input.takeHeld(e.totalBits())
		length, count := uint8(e.value()), 0
		switch {
		case e&isInvalid != 0, length == repeatLast && at == 0:
			return false
		case length < repeatLast:
			lengths[at], at = length, at+1
		case length == repeatLast:
			length, count = lengths[at-1], 3+d.input.takeHeld(2)
		case length == fewZeros:
			length, count = 0, 3+d.input.takeHeld(3)
		case length == manyZeros:
			length, count = 0, 11+d.input.takeHeld(7)
		}
		if at+count > len(lengths) {
			return false
		}
		for range count {
			lengths[at], at = length, at+1
		}
	}
	return true
}
