package column

import "bergfs/iceberg"

// File is an open data file of any format. It knows nothing of the table: it
// reports what it stores, and reads the parts that it is asked for. Readers of
// different groups may run at the same time.
type File interface {
	// Fields is the stored schema, each field with the Iceberg type nearest to
	// its stored one, and iceberg.NoID where it has no id. The members of lists
	// and maps are called element, key and value. A variant is a struct of its
	// stored parts. Every timestamp is a Timestamp or a TimestampTz, unless it is
	// stored as a 64-bit count of nanoseconds. A type with no counterpart is
	// Unrecognized, and fails only if it is picked.
	Fields() []iceberg.Field
	// Groups returns the row count of each row group, stripe or block, in order.
	Groups() []int64
	// Range returns the statistics that can be trusted about a primitive outside
	// lists and maps, in its stored type. Indexes lead to it from Fields.
	Range(group int, indexes []int) iceberg.Range
	// Read starts on a group. Picks are some of Fields.
	Read(group int, picks []Pick) (Reader, error)
}

// Pick selects a stored field. No two siblings select the same one.
type Pick struct {
	// Index is the field's position among its stored siblings.
	Index int
	// Nanos asks for a timestamp in nanoseconds. Without it, every timestamp
	// comes in microseconds, rounded down. A value out of range is an error.
	Nanos bool
	// Children select any of a struct's fields, in any order, or none. A list or
	// a map has one for each of its members, in order.
	Children []Pick
}

// Reader reads the rows of one group, in order.
type Reader interface {
	// Next replaces the contents of batch, a struct vector with one child a pick,
	// with at least one row and at most BatchRows. It may stop sooner once the
	// batch holds BatchBytes. After the group's last row it returns io.EOF; a
	// group that ends early is another error. The batch shares no memory with the
	// reader, and its vectors have the layouts of the picked fields.
	Next(batch *Vector) error
	Close()
}

const (
	// BatchRows keeps a batch of ordinary rows, and its text, in the CPU's cache.
	BatchRows = 2048
	// BatchBytes bounds the memory of a batch of very wide rows.
	BatchBytes = 4 << 20
)

// PickAll selects fields whole, in their stored types.
func PickAll(fields []iceberg.Field) []Pick {
	picks := make([]Pick, len(fields))
	for i, field := range fields {
		picks[i] = Pick{Index: i, Nanos: field.Type.Kind.HasNanos(), Children: PickAll(field.Type.Fields)}
	}
	return picks
}
