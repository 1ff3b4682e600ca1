package column

import "bergfs/iceberg"

// Room is the memory that a batch may take.
type Room interface {
	// Reserve is called before a batch grows to hold about so many bytes of values in
	// all. It may wait, and its error ends the read.
	Reserve(bytes int) error
}

// Reserve asks the Room of a batch, if it has one.
func (v *Vector) Reserve(bytes int) error {
	if v.Room == nil {
		return nil
	}
	return v.Room.Reserve(bytes)
}

// These are the bytes of a slot.
const wordBytes, decimalBytes = 8, 16

// Size returns the memory that the values of the vector and its children take.
func (v *Vector) Size() int {
	bytes := len(v.Nulls) + len(v.Data) + wordBytes*(len(v.Ints)+len(v.Floats)+len(v.Offsets)) + decimalBytes*len(v.Decimals)
	for _, child := range v.Children {
		bytes += child.Size()
	}
	return bytes
}

// Footprint is Size with the spare capacity.
func (v *Vector) Footprint() int {
	bytes := cap(v.Nulls) + cap(v.Data) + wordBytes*(cap(v.Ints)+cap(v.Floats)+cap(v.Offsets)) + decimalBytes*cap(v.Decimals)
	for _, child := range v.Children {
		bytes += child.Footprint()
	}
	return bytes
}

// MakeRoom gives an empty vector the slots for so many rows, without the spare capacity
// that appending would leave. It does not size text, or the members of nested types.
func (v *Vector) MakeRoom(rows int) {
	switch v.Type.Kind.Layout() {
	case iceberg.IntLayout:
		v.Ints = withCapacity(v.Ints, rows)
	case iceberg.FloatLayout:
		v.Floats = withCapacity(v.Floats, rows)
	case iceberg.DecimalLayout:
		v.Decimals = withCapacity(v.Decimals, rows)
	case iceberg.BytesLayout:
		v.Offsets = withCapacity(v.Offsets, rows+1)
	}
}

func withCapacity[T any](slots []T, capacity int) []T {
	if cap(slots) >= capacity {
		return slots
	}
	return append(make([]T, 0, capacity), slots...)
}
