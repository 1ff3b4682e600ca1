package search

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/format/column"
	"bergfs/internal/rows"
	"bergfs/internal/rows/rowkey"
)

// keyEncoder spells the values by which equality deletes compare rows.
type keyEncoder struct {
	rowkey.Encoder
	rowType *iceberg.Type
	// paths lead from rowType to each column.
	paths map[int][]int
}

func (f *family) newKeyEncoder(ids []int) *keyEncoder {
	e := &keyEncoder{rowType: f.typeFor(ids), paths: map[int][]int{}}
	for _, id := range ids {
		if found, ok := findColumn(e.rowType, id); ok {
			e.paths[id] = found.Indexes
		}
	}
	return e
}

// appendKey leaves out a column that only another family has. No delete on it reaches this file.
func (e *keyEncoder) appendKey(dst []byte, ids []int, batch *column.Vector, row int32) []byte {
	for _, id := range ids {
		if path := e.paths[id]; path != nil {
			dst = e.Append(dst, batch.Descend(path), int(row))
		}
	}
	return dst
}

// addKeys records the key of each matching row in each key set, so that the data file need
// not be opened again when the equality deletes are read.
func (r reading) addKeys(ctx context.Context, positions *roaring64.Bitmap, keySets [][]int, found *matchList) error {
	if len(keySets) == 0 {
		return nil
	}
	encoder := r.newKeyEncoder(slices.Concat(keySets...))
	open, err := r.as(encoder.rowType)
	if err != nil {
		return err
	}
	var key []byte
	return open.Each(ctx, positions, func(batch *rows.Batch) error {
		for _, row := range batch.Selected {
			for number, ids := range keySets {
				key = encoder.appendKey(binary.AppendUvarint(key[:0], uint64(number)), ids, batch.Rows, row)
				found.add(r.file, batch.Position+int64(row), keyRecord, key)
			}
		}
		return encoder.Err
	})
}

// eachKey visits the keys of an equality delete file, spelled as addKeys does.
func (r reading) eachKey(ctx context.Context, keySet int, visit func(key []byte)) error {
	ids := keyIDs(r.file.entry)
	if len(ids) == 0 {
		return fault.Damaged.Errorf("its manifest names no columns to compare")
	}
	encoder := r.newKeyEncoder(ids)
	open, err := r.as(encoder.rowType)
	if err != nil {
		return err
	}
	for _, id := range ids {
		if encoder.paths[id] == nil || !open.Stores(id) {
			return fault.Damaged.Errorf("it is said to compare field %d, which it or the table lacks", id)
		}
	}
	var key []byte
	return open.Each(ctx, nil, func(batch *rows.Batch) error {
		for _, row := range batch.Selected {
			key = encoder.appendKey(binary.AppendUvarint(key[:0], uint64(keySet)), ids, batch.Rows, row)
			visit(key)
		}
		return encoder.Err
	})
}
