package variant

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"bergfs/iceberg"
	"bergfs/internal/format/column"
	"bergfs/internal/testing/testalloc"
)

func FuzzVariant(f *testing.F) {
	for encoded := range spellings {
		f.Add(unhex(f, encoded))
	}
	root := shredded("", iceberg.Struct, shredded("n", iceberg.Long))
	root.Type.Fields = append(root.Type.Fields, field("metadata", iceberg.Binary))
	f.Fuzz(func(t *testing.T, data []byte) {
		variants := [][]byte{data}
		if metadata, value, err := Split(data); err == nil {
			stored, dst := column.New(&root.Type), column.New(&iceberg.Type{Kind: iceberg.Variant})
			fill(stored, group{"metadata": string(metadata), "value": string(value), "typed_value": group{"n": typed(1)}})
			if Assemble(dst, stored) == nil {
				variants = append(variants, dst.Bytes(0))
			}
		}
		for _, variant := range variants {
			var text []byte
			var err error
			cost := testalloc.Bytes(func() { text, err = appendJSONWithin(nil, variant, loweredLimit) })
			require.Less(t, cost, smallCost+1000*len(variant))
			if err == nil {
				require.True(t, json.Valid(text), "%s", text)
			}
		}
	})
}
