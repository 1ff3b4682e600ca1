package variant

import (
	"slices"
	"testing"

	reference "github.com/parquet-go/parquet-go/variant"
	"github.com/stretchr/testify/require"

	"bergfs/iceberg"
	"bergfs/internal/format/column"
)

func BenchmarkAppendJSON(b *testing.B) {
	metadata, value, err := reference.Marshal(map[string]any{
		"type": "login", "attempts": 3, "score": 0.25, "tags": []any{"new", "mobile"},
		"user": map[string]any{"email": "ada@example.com", "admin": false},
	})
	require.NoError(b, err)
	encoded := slices.Concat(metadata, value)
	var text []byte
	b.ReportAllocs()
	for b.Loop() {
		if text, err = AppendJSON(text[:0], encoded); err != nil {
			b.Fatal(err)
		}
	}
}

// BenchmarkAssemble joins an unshredded field with a shredded string and array.
func BenchmarkAssemble(b *testing.B) {
	const names, email = "\x01\x03\x00\x04\x09\x0dtypeemailtags", "\x02\x01\x01\x00\x02\x05u"
	event := shredded("", iceberg.Struct, shredded("type", iceberg.String), shredded("tags", iceberg.List, shredded("element", iceberg.String)))
	event.Type.Fields = append(event.Type.Fields, field("metadata", iceberg.Binary))
	stored, dst := column.New(&event.Type), column.New(&iceberg.Type{Kind: iceberg.Variant})
	members := group{"type": typed("login"), "tags": typed([]any{typed("new"), typed("mobile")})}
	for range column.BatchRows {
		fill(stored, group{"metadata": names, "value": email, "typed_value": members})
	}
	b.ReportAllocs()
	for b.Loop() {
		require.NoError(b, Assemble(dst, stored))
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*column.BatchRows), "ns/row")
}
