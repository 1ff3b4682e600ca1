package avro

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// shape marks the records that make up nearly all of a manifest's bytes, so that
// arrays of them are skipped without walking the schema.
type shape uint8

const (
	anyShape        shape = iota
	noBytes               // a null, or a record of nothing else
	numberAndNumber       // a count by column id
	numberAndBytes        // a bound by column id
)

func shapeOf(t *Type) shape {
	isNumber := func(field Field) bool { return field.Type.Kind == Int || field.Type.Kind == Long }
	takesBytes := func(field Field) bool { return field.Type.shape != noBytes }
	switch {
	case t.Kind == Null, t.Kind == Fixed && t.Size == 0, t.Kind == Record && !slices.ContainsFunc(t.Fields, takesBytes):
		return noBytes
	case len(t.Fields) != 2 || !isNumber(t.Fields[0]):
		return anyShape
	case isNumber(t.Fields[1]):
		return numberAndNumber
	case t.Fields[1].Type.Kind == Bytes:
		return numberAndBytes
	}
	return anyShape
}

// Skip passes over a value without allocating.
func (d *Decoder) Skip(t *Type) {
	switch t.Kind {
	case Boolean:
		d.Fixed(1)
	case Int, Long, Enum:
		d.Long()
	case Float:
		d.Fixed(4)
	case Double:
		d.Fixed(8)
	case Bytes, String:
		d.Bytes()
	case Fixed:
		d.Fixed(t.Size)
	case Union:
		d.Skip(d.Branch(t))
	case Record:
		for i := 0; i < len(t.Fields) && t.shape != noBytes; i++ {
			d.Skip(t.Fields[i].Type)
		}
	case Array, Map:
		for count, size := d.run(); count > 0; count, size = d.run() {
			d.skipRun(t, count, size)
		}
	}
}

func (d *Decoder) skipRun(t *Type, count, size int) {
	switch {
	case size >= 0:
		d.Fixed(size)
	case t.Kind == Array && t.Items.shape == noBytes:
	case t.Kind == Array && t.Items.shape == numberAndNumber:
		d.skipNumbers(2 * count)
	case t.Kind == Array && t.Items.shape == numberAndBytes:
		d.skipBounds(count)
	default:
		for ; count > 0 && d.err == nil; count-- {
			if t.Kind == Map {
				d.Bytes()
			}
			d.Skip(t.Items)
		}
	}
}

// skipNumbers counts the bytes that end a varint, eight at a time.
func (d *Decoder) skipNumbers(count int) {
	const endBits = 0x8080808080808080
	data := d.data
	at := d.at
	for count > 8 && at+8 <= len(data) {
		count -= bits.OnesCount64(^binary.LittleEndian.Uint64(data[at:]) & endBits)
		at += 8
	}
	for ; count > 0 && at < len(data); at++ {
		count -= int(^data[at] >> 7)
	}
	d.at = at
	if count > 0 {
		d.Fail(errShort)
	}
}

func (d *Decoder) skipBounds(count int) {
	for count > 0 && d.err == nil {
		count -= d.skipShortBounds(count)
		if count > 0 {
			d.Long()
			d.Bytes()
			count--
		}
	}
}

// skipShortBounds passes over the usual bounds, in which the id and a length that is not
// negative take a byte each. It returns how many there were.
func (d *Decoder) skipShortBounds(count int) (skipped int) {
	data := d.data
	at := d.at
	for ; skipped < count && at+2 <= len(data); skipped++ {
		next := at + 2 + int(data[at+1]>>1)
		if data[at] >= 0x80 || data[at+1]&0x81 != 0 || next > len(data) {
			break
		}
		at = next
	}
	d.at = at
	return skipped
}

// Raw passes over a value and returns its encoding.
func (d *Decoder) Raw(t *Type) []byte {
	start := d.at
	d.Skip(t)
	return d.data[start:d.at]
}
