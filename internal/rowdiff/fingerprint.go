package rowdiff

import (
	"hash/maphash"
	"slices"

	"bergfs/iceberg"
	"bergfs/internal/format/column"
	"bergfs/internal/rows"
	"bergfs/internal/rows/rowkey"
)

// fingerprinter hashes rows a column at a time. Rows that rowkey finds equal have one
// fingerprint. The seed is random, so no data can be made to collide.
type fingerprinter struct {
	seed    maphash.Seed
	encoder rowkey.Encoder
	scratch []byte
	prints  []uint64
}

// of returns a fingerprint for each selected row. They are valid until the next call.
func (f *fingerprinter) of(batch *rows.Batch) ([]uint64, error) {
	f.prints = slices.Grow(f.prints[:0], len(batch.Selected))[:len(batch.Selected)]
	start := maphash.String(f.seed, "row")
	for i := range f.prints {
		f.prints[i] = start
	}
	for _, values := range batch.Rows.Children {
		f.addColumn(values, batch.Selected)
	}
	if f.encoder.Err != nil {
		return nil, batch.Blame(f.encoder.Err)
	}
	return f.prints, nil
}

func (f *fingerprinter) addColumn(values *column.Vector, selected []int32) {
	null := maphash.String(f.seed, "null")
	layout := values.Type.Kind.Layout()
	if values.Type.Kind == iceberg.Variant {
		// It has many encodings of one value.
		layout = iceberg.NoLayout
	}
	for i, row := range selected {
		var cell uint64
		switch {
		case values.IsNull(int(row)):
			// Mixing twice keeps a null apart from every value.
			cell = mix(f.prints[i] ^ null)
		case layout == iceberg.IntLayout:
			cell = uint64(values.Ints[row])
		case layout == iceberg.FloatLayout:
			cell = iceberg.FloatBits(values.Floats[row])
		case layout == iceberg.DecimalLayout:
			f.prints[i] = mix(f.prints[i] ^ uint64(values.Decimals[row].High))
			cell = values.Decimals[row].Low
		case layout == iceberg.BytesLayout:
			cell = maphash.Bytes(f.seed, values.Bytes(int(row)))
		default:
			f.scratch = f.encoder.Append(f.scratch[:0], values, int(row))
			cell = maphash.Bytes(f.seed, f.scratch)
		}
		f.prints[i] = mix(f.prints[i] ^ cell)
	}
}

// mix is SplitMix64's finalizer. It is one to one, and each bit affects all the others.
func mix(n uint64) uint64 {
	n = (n ^ n>>30) * 0xbf58476d1ce4e5b9
	n = (n ^ n>>27) * 0x94d049bb133111eb
	return n ^ n>>31
}
