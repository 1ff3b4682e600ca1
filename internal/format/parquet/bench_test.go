package parquet

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"testing"

	reference "github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/require"

	"bergfs/internal/format/column"
)

type order struct {
	ID       int64   `parquet:"id,optional"`
	Customer int32   `parquet:"customer,optional,dict"`
	Placed   int64   `parquet:"placed,optional,timestamp(microsecond)"`
	Day      int32   `parquet:"day,optional,date,dict"`
	Amount   int64   `parquet:"amount,optional,decimal(2:12)"`
	Score    float64 `parquet:"score,optional"`
	Paid     bool    `parquet:"paid"`
	Country  string  `parquet:"country,optional,dict"`
	Email    string  `parquet:"email,optional,plain"`
	Note     string  `parquet:"note,optional,dict"`
}

// benchmarkFile is the file that PARQUET_BENCHMARK_FILE names, or else 10 mixed
// columns in zstd pages.
func benchmarkFile(b *testing.B) *file {
	if path := os.Getenv("PARQUET_BENCHMARK_FILE"); path != "" {
		data, err := os.ReadFile(path)
		require.NoError(b, err)
		return open(b, data)
	}
	random, orders := rand.New(rand.NewPCG(1, 2)), make([]order, 500_000)
	for i := range orders {
		customer := random.Int32N(50_000)
		orders[i] = order{
			ID: int64(i), Customer: customer, Placed: 1.77e15 + int64(i)*1000 + random.Int64N(1000), Day: 20_500 + int32(i/10_000),
			Amount: random.Int64N(100_000), Score: random.Float64(), Paid: customer%3 == 0,
			Country: []string{"DE", "FR", "US", "JP"}[random.IntN(4)], Email: fmt.Sprintf("user%d@example.com", customer),
			Note: []string{"", "gift", "leave at the door, please"}[random.IntN(3)],
		}
	}
	var output bytes.Buffer
	require.NoError(b, reference.Write(&output, orders, reference.Compression(&reference.Zstd)))
	return open(b, output.Bytes())
}

func BenchmarkRead(b *testing.B) {
	f := benchmarkFile(b)
	b.ReportAllocs()
	for b.Loop() {
		require.NoError(b, scan(f, column.PickAll(f.Fields()), func(*column.Vector) error { return nil }))
	}
	b.ReportMetric(float64(b.Elapsed())/float64(int64(b.N)*f.rows), "ns/row")
}

func BenchmarkRewrite(b *testing.B) {
	f := benchmarkFile(b)
	b.ReportAllocs()
	for b.Loop() {
		w, err := NewWriter(io.Discard, structOf(f.Fields()...))
		require.NoError(b, err)
		require.NoError(b, scan(f, column.PickAll(f.Fields()), w.Write))
		require.NoError(b, w.Close())
	}
	b.ReportMetric(float64(b.Elapsed())/float64(int64(b.N)*f.rows), "ns/row")
}
