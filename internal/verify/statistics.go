package verify

import (
	"cmp"
	"encoding/binary"
	"slices"

	"bergfs/iceberg"
	"bergfs/internal/avro"
)

// packedStatistics are a file's column statistics, in a form that can be compared, and
// that is small enough to hold for every file of a table.
type packedStatistics string

func packStatistics(columns []iceberg.ColumnStats) packedStatistics {
	byID := func(a, b iceberg.ColumnStats) int { return cmp.Compare(a.ID, b.ID) }
	var packed []byte
	for _, stats := range slices.SortedFunc(slices.Values(columns), byID) {
		for _, n := range []int64{int64(stats.ID), stats.Values, stats.Nulls, stats.NaNs} {
			packed = binary.AppendVarint(packed, n)
		}
		packed = appendBound(packed, stats.Lower)
		packed = appendBound(packed, stats.Upper)
	}
	return packedStatistics(packed)
}

// appendBound keeps an absent bound apart from an empty one.
func appendBound(packed, bound []byte) []byte {
	if bound == nil {
		return binary.AppendVarint(packed, iceberg.Absent)
	}
	return append(binary.AppendVarint(packed, int64(len(bound))), bound...)
}

func (p packedStatistics) unpack() []iceberg.ColumnStats {
	var columns []iceberg.ColumnStats
	var d avro.Decoder // Avro's numbers are Go's varints
	d.Reset([]byte(p))
	for d.Remaining() > 0 {
		stats := iceberg.ColumnStats{ID: int(d.Long()), Values: d.Long(), Nulls: d.Long(), NaNs: d.Long()}
		stats.Lower = readBound(&d)
		stats.Upper = readBound(&d)
		columns = append(columns, stats)
	}
	return columns
}

func readBound(d *avro.Decoder) []byte {
	length := d.Long()
	if length == iceberg.Absent {
		return nil
	}
	return d.Fixed(int(length))
}
