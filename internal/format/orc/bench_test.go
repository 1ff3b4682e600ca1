package orc

import (
	"encoding/binary"
	"testing"

	"bergfs/internal/testing/projecttest"
)

func BenchmarkRead(b *testing.B) {
	projecttest.Benchmark(b, fixture(b, "arrow_v2"))
}

// BenchmarkIntegers decodes the longest direct run of version 2.
func BenchmarkIntegers(b *testing.B) {
	const count, width = 512, 16
	data := make([]byte, 2+count*width/8, 2+count*width/8+wordBytes)
	copy(data, []byte{0x5f, 0xff})
	s := new(stream)
	numbers, dst := newIntegers(s, true, true), make([]int64, count)
	for b.Loop() {
		s.plain = data
		if err := numbers.read(dst); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*count), "ns/value")
}

func BenchmarkWideVarint(b *testing.B) {
	data := binary.AppendVarint(nil, -123_456_789_012)
	for b.Loop() {
		wideVarint(data)
	}
}
