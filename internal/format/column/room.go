package column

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

// Footprint returns the memory that the vector and its children keep alive.
func (v *Vector) Footprint() int {
	const word, decimal = 8, 16
	bytes := cap(v.Nulls) + cap(v.Data) + word*(cap(v.Ints)+cap(v.Floats)+cap(v.Offsets)) + decimal*cap(v.Decimals)
	for _, child := range v.Children {
		bytes += child.Footprint()
	}
	return bytes
}
