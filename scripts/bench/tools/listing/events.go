package main

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/apache/iceberg-go"
)

const (
	firstDay     = 18262 // 2020-01-01
	secondsInDay = 24 * 60 * 60

	timeID, regionID                  = 2, 3
	dayPartitionID, regionPartitionID = 1000, 1001
)

var (
	regions = []string{"africa", "americas", "asia", "europe", "oceania"}
	types   = iceberg.PrimitiveTypes

	columns = []struct {
		name string
		kind iceberg.Type
	}{
		{"event_id", types.Int64}, {"event_time", types.TimestampTz}, {"region", types.String},
		{"user_id", types.Int64}, {"visit_id", types.Int64}, {"received_at", types.TimestampTz},
		{"kind", types.String}, {"page", types.String}, {"referrer", types.String},
		{"browser", types.String}, {"country", types.String}, {"status", types.Int32},
		{"attempts", types.Int32}, {"items", types.Int32}, {"bytes_in", types.Int64},
		{"bytes_out", types.Int64}, {"latency", types.Float64}, {"score", types.Float64},
		{"revenue", types.Float64}, {"is_bot", types.Bool},
	}
)

func eventSchema() *iceberg.Schema {
	var fields []iceberg.NestedField
	for i, column := range columns {
		fields = append(fields, iceberg.NestedField{ID: i + 1, Name: column.name, Type: column.kind})
	}
	return iceberg.NewSchema(0, fields...)
}

func byDayAndRegion() iceberg.PartitionSpec {
	return iceberg.NewPartitionSpec(
		iceberg.PartitionField{SourceIDs: []int{timeID}, FieldID: dayPartitionID, Name: "event_day", Transform: iceberg.DayTransform{}},
		iceberg.PartitionField{SourceIDs: []int{regionID}, FieldID: regionPartitionID, Name: "region", Transform: iceberg.IdentityTransform{}},
	)
}

// inventFile names a file as Spark does, and gives it statistics for every column.
func (t table) inventFile(random *rand.Rand, day, task int) dataFile {
	midnight := time.Unix(int64(firstDay+day)*secondsInDay, 0).UTC()
	region := regions[task%len(regions)]
	dir := t.location + "/data"
	if !t.spec.IsUnpartitioned() {
		dir += fmt.Sprintf("/event_day=%s/region=%s", midnight.Format(time.DateOnly), region)
	}
	file := dataFile{
		Path:   fmt.Sprintf("%s/%05d-%d-%s-0-00001.parquet", dir, task, day*filesPerManifest+task, newUUID(random)),
		Format: "PARQUET", Partition: partition{int32(firstDay + day), region},
		Records: 100_000 + random.Int64N(900_000), Splits: []int64{4},
	}
	for i, column := range columns {
		id, size, nulls := i+1, file.Records+random.Int64N(4*file.Records), int64(0)
		if id%4 == 0 {
			nulls = random.Int64N(file.Records / 10)
		}
		lower, upper := bounds(random, column.kind, midnight)
		if id == regionID {
			lower, upper = []byte(region), []byte(region)
		}
		file.Size += size
		file.Sizes = append(file.Sizes, stat[int64]{id, size})
		file.Values = append(file.Values, stat[int64]{id, file.Records})
		file.Nulls = append(file.Nulls, stat[int64]{id, nulls})
		file.Lower = append(file.Lower, stat[[]byte]{id, lower})
		file.Upper = append(file.Upper, stat[[]byte]{id, upper})
		if column.kind == types.Float64 {
			file.NaNs = append(file.NaNs, stat[int64]{id, 0})
		}
	}
	return file
}

// summaries bound the partitions of one day's manifest.
func (t table) summaries(day int) []iceberg.FieldSummary {
	if t.spec.IsUnpartitioned() {
		return nil
	}
	date := binary.LittleEndian.AppendUint32(nil, uint32(firstDay+day))
	return []iceberg.FieldSummary{
		{LowerBound: &date, UpperBound: &date},
		{LowerBound: new([]byte(slices.Min(regions))), UpperBound: new([]byte(slices.Max(regions)))},
	}
}

// bounds vary as those of real files do: the least of many values is much the same in each.
func bounds(random *rand.Rand, kind iceberg.Type, midnight time.Time) (lower, upper []byte) {
	long := func(n uint64) []byte { return binary.LittleEndian.AppendUint64(nil, n) }
	switch kind {
	case types.Bool:
		return []byte{0}, []byte{1}
	case types.Int32:
		return long(0)[:4], long(500 + random.Uint64N(100))[:4]
	case types.Int64:
		return long(random.Uint64N(100)), long(1e9 + random.Uint64N(1e6))
	case types.Float64:
		return long(0), long(math.Float64bits(1000 * random.Float64()))
	case types.TimestampTz:
		start := uint64(midnight.UnixMicro())
		return long(start + random.Uint64N(1e6)), long(start + secondsInDay*1e6 - 1 - random.Uint64N(1e6))
	default:
		return fmt.Appendf(nil, "account/%03d", random.IntN(20)), fmt.Appendf(nil, "wishlist/%03d", 980+random.IntN(20))
	}
}

func newUUID(random *rand.Rand) string {
	return fmt.Sprintf("%08x-%04x-4%03x-a%03x-%012x",
		random.Uint32(), random.IntN(1<<16), random.IntN(1<<12), random.IntN(1<<12), random.Int64N(1<<48))
}
