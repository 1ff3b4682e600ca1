package iceberg

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"bergfs/internal/avro"
)

// partitionTuple binds an entry's partition. Entries with the same encoding share
// one Partition, which is decoded once.
func partitionTuple(spec *Spec, table *Definitions) binder[storedEntry] {
	return func(t *avro.Type) (step[storedEntry], error) {
		if t.Kind != avro.Record {
			return nil, errWrongType
		}
		decode, err := compileTuple(t, spec, table)
		if err != nil {
			return nil, err
		}
		seen := map[string]*Partition{}
		return func(d *avro.Decoder, e *storedEntry) {
			encoded := d.Raw(t)
			if e.Partition = seen[string(encoded)]; e.Partition != nil || d.Err() != nil {
				return
			}
			key := encodedPartition{spec, t, string(encoded)}
			if e.Partition = table.partitions.get(key); e.Partition == nil {
				var tuple avro.Decoder
				tuple.Reset(encoded)
				if e.Partition = decode(&tuple); tuple.Err() != nil {
					d.Fail(tuple.Err())
					return
				}
				table.partitions.add(key, e.Partition)
			}
			if len(seen) == maxSeenPartitions {
				clear(seen)
			}
			seen[key.encoded] = e.Partition
		}, nil
	}
}

// maxSeenPartitions bounds what the reading of one manifest keeps beside the pool.
const maxSeenPartitions = 4096

// maxPooledPartitions keeps the pool to a few megabytes.
const maxPooledPartitions = 20_000

// partitionPool lets manifests share partitions. Without it, a table whose every
// manifest touches every partition would hold a Partition for each file.
type partitionPool struct {
	mu    sync.Mutex
	known map[encodedPartition]*Partition
}

type encodedPartition struct {
	spec    *Spec
	schema  *avro.Type
	encoded string
}

func (p *partitionPool) get(key encodedPartition) *Partition {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.known[key]
}

func (p *partitionPool) add(key encodedPartition, partition *Partition) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.known == nil || len(p.known) >= maxPooledPartitions {
		p.known = map[encodedPartition]*Partition{}
	}
	p.known[key] = partition
}

func compileTuple(t *avro.Type, spec *Spec, table *Definitions) (func(*avro.Decoder) *Partition, error) {
	places := tuplePlaces(t, spec)
	unknown := unknownFields(spec, places)
	types := make([]Type, len(spec.Fields))
	readers := make([]func(*avro.Decoder) Value, len(spec.Fields))
	for stored, place := range places {
		if place < 0 {
			continue
		}
		field := spec.Fields[place]
		types[place], readers[place] = valueReader(t.Fields[stored].Type.NonNull(), table.PartitionType(field))
		if readers[place] == nil {
			return nil, fmt.Errorf("partition field %q is not a primitive", field.Name)
		}
	}
	return func(d *avro.Decoder) *Partition {
		values := make([]Value, len(spec.Fields))
		for stored, place := range places {
			if place < 0 {
				d.Skip(t.Fields[stored].Type)
			} else if d.Present(t.Fields[stored].Type) {
				values[place] = readers[place](d)
			}
		}
		return newPartialPartition(spec, types, values, unknown)
	}, nil
}

// tuplePlaces finds each stored field's place in the spec, or -1. It goes by id. Where
// the ids do not fit, it goes by position if nothing speaks against that, and else by
// whichever of id and name tells. Names often do not, as Java escapes them.
func tuplePlaces(t *avro.Type, spec *Spec) []int {
	byID := make([]int, len(t.Fields))
	byName := make([]int, len(t.Fields))
	inOrder := len(t.Fields) == len(spec.Fields)
	for i, stored := range t.Fields {
		id, ok := stored.IntAttribute("field-id")
		byID[i] = slices.IndexFunc(spec.Fields, func(f PartitionField) bool { return ok && f.ID == id })
		byName[i] = slices.IndexFunc(spec.Fields, func(f PartitionField) bool { return f.Name == stored.Name })
		inOrder = inOrder && (byName[i] < 0 || byName[i] == i)
	}
	if unknownFields(spec, byID) == nil {
		return byID
	}
	places := make([]int, len(t.Fields))
	for i := range places {
		place := max(byID[i], byName[i])
		isDisputed := byID[i] >= 0 && byName[i] >= 0 && byID[i] != byName[i]
		switch {
		case inOrder:
			place = i
		case isDisputed || slices.Contains(places[:i], place):
			place = -1
		}
		places[i] = place
	}
	return places
}

// unknownFields marks the fields of a spec that are at none of some places. It returns
// nil if there are none. A void field is null whether it is stored or not.
func unknownFields(spec *Spec, places []int) []bool {
	unknown := make([]bool, len(spec.Fields))
	for place, field := range spec.Fields {
		unknown[place] = field.Transform.kind != void && !slices.Contains(places, place)
	}
	if !slices.Contains(unknown, true) {
		return nil
	}
	return unknown
}

// valueReader reads a stored partition value as the wanted type if it can be
// one, and otherwise as what Avro says it is.
func valueReader(stored *avro.Type, want Type) (Type, func(*avro.Decoder) Value) {
	switch stored.Kind {
	case avro.Null:
		return want, func(*avro.Decoder) Value { return Value{} }
	case avro.Boolean:
		return Type{Kind: Boolean}, func(d *avro.Decoder) Value {
			if d.Boolean() {
				return IntValue(1)
			}
			return IntValue(0)
		}
	case avro.Int, avro.Long:
		return numberReader(stored, want)
	case avro.Float:
		return Type{Kind: Float}, func(d *avro.Decoder) Value { return FloatValue(float64(d.Float())) }
	case avro.Double:
		return Type{Kind: Double}, func(d *avro.Decoder) Value { return FloatValue(d.Double()) }
	case avro.String:
		if want.Kind == UUID {
			return want, textReader(want)
		}
		return Type{Kind: String}, func(d *avro.Decoder) Value { return BytesValue(string(d.Bytes())) }
	case avro.Bytes, avro.Fixed:
		return bytesReader(stored, want)
	}
	return Type{}, nil
}

var logicalKinds = map[string]Kind{
	"date": Date, "time-micros": Time, "timestamp-millis": Timestamp, "timestamp-micros": Timestamp, "timestamp-nanos": TimestampNs,
}

func numberReader(stored *avro.Type, want Type) (Type, func(*avro.Decoder) Value) {
	if want.Kind.Layout() != IntLayout {
		want = Type{Kind: cmp.Or(logicalKinds[stored.Logical], Long)}
		if want.Kind.IsTimestamp() && stored.Attribute("adjust-to-utc") == true {
			want.Kind++ // each kind is followed by its twin with a zone
		}
	}
	scale := int64(1)
	switch {
	case want.Kind.IsTimestamp() && stored.Logical == "date":
		scale, _ = DateToTimestamp(1, want.Kind)
	case want.Kind.IsTimestamp() && !want.Kind.HasNanos() && stored.Logical == "timestamp-millis":
		scale = 1000
	}
	return want, func(d *avro.Decoder) Value { return IntValue(d.Long() * scale) }
}

func textReader(want Type) func(*avro.Decoder) Value {
	return func(d *avro.Decoder) Value {
		value, err := ParseText(want, string(d.Bytes()))
		if err != nil {
			d.Fail(fmt.Errorf("partition value %w", err))
		}
		return value
	}
}

func bytesReader(stored *avro.Type, want Type) (Type, func(*avro.Decoder) Value) {
	if want.Kind != Decimal && want.Kind.Layout() != BytesLayout {
		switch stored.Logical {
		case "decimal":
			want = Type{Kind: Decimal, Precision: stored.Precision, Scale: min(max(stored.Scale, 0), maxPrecision)}
		case "uuid":
			want = Type{Kind: UUID}
		default:
			want = Type{Kind: Binary}
		}
	}
	return want, func(d *avro.Decoder) Value {
		var data []byte
		if stored.Kind == avro.Fixed {
			data = d.Fixed(stored.Size)
		} else {
			data = d.Bytes()
		}
		if want.Kind != Decimal {
			return BytesValue(string(data))
		}
		unscaled, ok := Int128FromBytes(data)
		if !ok {
			d.Fail(fmt.Errorf("partition value %x is not a decimal", data))
		}
		return DecimalValue(unscaled)
	}
}
