package iceberg

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// mayMatchStored tries a filter on a file whose statistics say that c has one value.
func mayMatchStored(t *testing.T, table *Definitions, entry *Entry, stored, text string) bool {
	typ := table.Schemas[0].Fields[0].Type
	details := new(Details)
	stats := details.column(1)
	stats.Values = 1
	stats.Nulls = 1
	if value := valueOf(t, typ, stored); value.Valid {
		stats.Nulls = 0
		stats.Lower = boundOf(typ, value)
		stats.Upper = stats.Lower
	}
	return mustFilter(t, text, table.Schemas[0]).MayMatchFile(entry, details)
}

func TestEarlyORCBoundsMayBeJulian(t *testing.T) {
	// Julian 0001-01-01 is Gregorian 0000-12-30, and Julian 1582-10-04 is 1582-10-14.
	for _, c := range []struct {
		typ, bound, filter string
		orc                bool
	}{
		{typ: "date", bound: "0000-12-30", filter: "c='0001-01-01'", orc: true},
		{typ: "date", bound: "1582-10-14", filter: "c<='1582-10-04'", orc: true},
		{typ: "date", bound: "1582-10-14", filter: "c!='1582-10-14'", orc: true},
		{typ: "timestamp", bound: "0000-12-30T01:00:00", filter: "c>='0001-01-01T00:00:00'", orc: true},
		{typ: "timestamptz", bound: "1582-10-14T23:00:00Z", filter: "c='1582-10-04T23:00:00Z'", orc: true},
		{typ: "date", bound: "1000-01-01", filter: "c>'1600-01-01'"},
		{typ: "date", bound: "1600-01-01", filter: "c<'1600-01-01'"},
		{typ: "int", bound: "-719164", filter: "c=-719162"},
	} {
		table := tableOf(t, c.typ)
		entry := &Entry{Format: ORC, Partition: newPartition(table.Specs[0], nil, nil)}
		assert.Equal(t, c.orc, mayMatchStored(t, table, entry, c.bound, c.filter), c)
		entry.Format = Parquet
		assert.False(t, mayMatchStored(t, table, entry, c.bound, c.filter), c)
	}
}

func TestAnIdentityPartitionOutranksTheColumnsStatistics(t *testing.T) {
	table := tableOf(t, "int", "identity")
	entry := &Entry{Format: Parquet, Partition: newPartition(table.Specs[0], []Type{{Kind: Int}}, []Value{IntValue(5)})}
	for _, stored := range []string{"null", "9"} {
		for filter, want := range map[string]bool{"c=5": true, "c is not null": true, "c=9": false, "c is null": false} {
			assert.Equal(t, want, mayMatchStored(t, table, entry, stored, filter), "%s over %s", filter, stored)
		}
	}
}
