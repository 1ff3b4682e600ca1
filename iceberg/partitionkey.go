package iceberg

import (
	"encoding/binary"
	"math"
)

// Sibling returns the partition that has a Key, which must be that of a partition with the
// same spec and types as this one.
func (p *Partition) Sibling(key string) *Partition {
	sibling := &Partition{Spec: p.Spec, Types: p.Types, Values: make([]Value, len(p.Values)), Key: key}
	reader := keyReader{rest: []byte(key)}
	reader.signed() // the spec's id
	for i := range sibling.Values {
		switch reader.unsigned() {
		case keyOfValue:
			sibling.Values[i] = reader.value(p.Types[i].Kind.Layout())
		case keyOfUnknown:
			if sibling.unknown == nil {
				sibling.unknown = make([]bool, len(p.Values))
			}
			sibling.unknown[i] = true
		}
	}
	return sibling
}

// Each field of a partition's key starts with one of these bytes.
const (
	keyOfNull = iota
	keyOfValue
	keyOfUnknown
)

// keyReader undoes what newPartialPartition writes.
type keyReader struct{ rest []byte }

func (r *keyReader) signed() int64 {
	n, size := binary.Varint(r.rest)
	r.rest = r.rest[size:]
	return n
}

func (r *keyReader) unsigned() uint64 {
	n, size := binary.Uvarint(r.rest)
	r.rest = r.rest[size:]
	return n
}

func (r *keyReader) value(layout Layout) Value {
	switch layout {
	case IntLayout:
		return IntValue(r.signed())
	case FloatLayout:
		return FloatValue(math.Float64frombits(r.unsigned()))
	case DecimalLayout:
		high := r.signed()
		return DecimalValue(Int128{High: high, Low: r.unsigned()})
	}
	length := r.unsigned()
	data := string(r.rest[:length])
	r.rest = r.rest[length:]
	return BytesValue(data)
}
