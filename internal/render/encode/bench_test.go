package encode

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"bergfs/iceberg"
	"bergfs/internal/format/column"
)

// mixedBatch is a full batch of 10 columns, one with nulls and one that needs quotes.
func mixedBatch(t testing.TB) *column.Vector {
	batch := column.New(rowType(t, "id long", "quantity int", "ratio double", "price decimal(12, 2)", "paid boolean",
		"day date", "at timestamptz", "country string", "note string", "coupon string"))
	random := rand.New(rand.NewPCG(1, 2))
	for row := range int64(column.BatchRows) {
		var coupon iceberg.Value
		if row%4 == 0 {
			coupon = iceberg.BytesValue(fmt.Sprintf("SAVE%d", random.IntN(50)))
		}
		for i, value := range []iceberg.Value{
			iceberg.IntValue(5_000_000 + row), iceberg.IntValue(random.Int64N(100)), iceberg.FloatValue(random.Float64()),
			iceberg.DecimalValue(iceberg.Int128Of(random.Int64N(1e6))), iceberg.IntValue(row % 2),
			iceberg.IntValue(20_000 + random.Int64N(365)), iceberg.IntValue(17e14 + random.Int64N(3e13)),
			iceberg.BytesValue([]string{"DE", "FR", "JP"}[random.IntN(3)]),
			iceberg.BytesValue(fmt.Sprintf("floor %d, door %d", random.IntN(30), random.IntN(900))), coupon,
		} {
			batch.Children[i].Append(value)
		}
		batch.EndRow(false)
	}
	return batch
}

func reportRows(b *testing.B) {
	b.ReportMetric(float64(b.N*column.BatchRows)/b.Elapsed().Seconds(), "rows/s")
}

func benchmarkLines(b *testing.B, lines Lines) {
	batch := mixedBatch(b)
	rows, text := everyRow(batch), []byte(encoded(b, lines, batch))
	b.SetBytes(int64(len(text)))
	b.ReportAllocs()
	for b.Loop() {
		_, err := lines.Append(text[:0], batch, rows)
		require.NoError(b, err)
	}
	reportRows(b)
}

func BenchmarkCSV(b *testing.B)       { benchmarkLines(b, CSV()) }
func BenchmarkJSONLines(b *testing.B) { benchmarkLines(b, JSONLines()) }

func BenchmarkWorkbook(b *testing.B) {
	batch := mixedBatch(b)
	b.ReportAllocs()
	for b.Loop() {
		workbookBytes(b, batch)
	}
	reportRows(b)
}
