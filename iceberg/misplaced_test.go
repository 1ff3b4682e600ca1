package iceberg

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// javaTruncate is the spec's formula, in arithmetic that wraps as Java's does.
func javaTruncate[N int32 | int64](value, width N) int64 {
	return int64(value - (value%width+width)%width)
}

// requireFound tries every operator on a row that a writer put in some partition.
func requireFound(t *testing.T, table *Definitions, row, partition Value, operands ...string) {
	t.Helper()
	column, _ := table.Schema(0).Column(1)
	stored := newPartition(table.Spec(0), []Type{table.PartitionType(table.Spec(0).Fields[0])}, []Value{partition})
	require.True(t, stored.Admits(0, column, row), "%v in %v", row, partition)
	for _, operand := range operands {
		for _, form := range []string{"c = '%s'", "c != '%s'", "c < '%s'", "c <= '%s'", "c > '%s'", "c >= '%s'", "c in ('%s', null)", "c not in ('%s')"} {
			for _, prefix := range []string{"", "not "} {
				text := prefix + fmt.Sprintf(form, operand)
				filter := mustFilter(t, text, table.Schema(0))
				file, manifest := mayMatchPartition(filter, table, partition)
				require.True(t, !matches(filter, row) || file && manifest, "%s on %v in %v by %v", text, row, partition, table.Spec(0))
			}
		}
	}
}

func TestRowsAreFoundWhereTruncateWraps(t *testing.T) {
	require.EqualValues(t, 2147483646, javaTruncate[int32](math.MinInt32, 10))
	for _, width := range []int32{3, 10, 16, 1000, 2_000_000_000} {
		transform := fmt.Sprintf("truncate[%d]", width)
		for _, row := range []int32{math.MinInt32, math.MinInt32 + 1, math.MinInt32 + 7, math.MinInt32 + 8, -1, 0, 500_000_000, math.MaxInt32} {
			// A long column may have been promoted since.
			for _, typ := range []string{"int", "long"} {
				requireFound(t, tableOf(t, typ, transform), IntValue(int64(row)), IntValue(javaTruncate(row, width)),
					fmt.Sprint(row), "-2147483648", "-2147483641", "-2147483640", "0", "2147483647")
			}
		}
		for _, row := range []int64{math.MinInt64, math.MinInt64 + 7, math.MinInt64 + 8, math.MinInt32, math.MaxInt64} {
			requireFound(t, tableOf(t, "long", transform), IntValue(row), IntValue(javaTruncate(row, int64(width))),
				fmt.Sprint(row), "-9223372036854775808", "-9223372036854775800", "0", "9223372036854775807")
		}
	}
}

func TestWrappingCostsNoOtherPruning(t *testing.T) {
	table := tableOf(t, "int", "truncate[10]")
	for text, partition := range map[string]int64{"c < 0": 2147483640, "c = -2147483648": 0, "c = -2147483640": 2147483646, "c is null": 2147483646} {
		file, manifest := mayMatchPartition(mustFilter(t, text, table.Schema(0)), table, IntValue(partition))
		assert.False(t, file || manifest, text)
	}
}

func TestRowsAreFoundWhereJavaMisplacesTimes(t *testing.T) {
	hours := tableOf(t, "timestamp", "hour")
	requireFound(t, hours, IntValue(math.MaxInt64), IntValue(2562047788-1<<32), "2026-01-01")
	requireFound(t, hours, IntValue(math.MinInt64), IntValue(-2562047789+1<<32), "1900-01-01", "2026-01-01")

	// The Julian 0001-01-01 is two days before the Gregorian one.
	requireFound(t, tableOf(t, "date", "day"), IntValue(-719162), IntValue(-719164), "0001-01-01", "1582-10-20")

	days := tableOf(t, "timestamp", "day")
	for text, partition := range map[string]int64{"1969-12-31T00:00:00.999999": -2, "1969-12-30T12:00": -1} {
		requireFound(t, days, valueOf(t, Type{Kind: Timestamp}, text), IntValue(partition), text, "1969-12-31", "1969-12-30", "1970-01-01")
	}
}

func TestBucketsOfStringsWithSurrogatesAreNotTrusted(t *testing.T) {
	for partition := range int64(4) {
		requireFound(t, tableOf(t, "string", "bucket[4]"), BytesValue("a😀"), IntValue(partition), "a😀")
	}
}
