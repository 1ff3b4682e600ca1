package iceberg

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/fault"
)

func boundOf(typ Type, v Value) []byte {
	switch typ.Kind.Layout() {
	case IntLayout:
		return littleEndian(v.Int)
	case FloatLayout:
		return littleEndian(v.Float)
	case DecimalLayout:
		wide := v.Decimal.Bytes()
		return wide[:]
	}
	return []byte(v.Bytes)
}

// rangeOf is the most that statistics can tell about some values.
func rangeOf(values []Value) Range {
	r := Range{NoNulls: true, NoNaNs: true, OnlyNulls: true}
	for _, v := range values {
		r.NoNulls, r.OnlyNulls, r.NoNaNs = r.NoNulls && v.Valid, r.OnlyNulls && !v.Valid, r.NoNaNs && !math.IsNaN(v.Float)
		if !v.Valid || math.IsNaN(v.Float) {
			continue
		}
		if !r.Lower.Valid || v.Compare(r.Lower) < 0 {
			r.Lower = v
		}
		if !r.Upper.Valid || v.Compare(r.Upper) > 0 {
			r.Upper = v
		}
	}
	return r
}

// mayMatchPartition asks about a file with no statistics, and about its manifest.
func mayMatchPartition(filter *Filter, table *Definitions, value Value) (file, manifest bool) {
	spec := table.Spec(0)
	typ := table.PartitionType(spec.Fields[0])
	summary := FieldSummary{ContainsNull: new(!value.Valid), ContainsNaN: new(math.IsNaN(value.Float))}
	if value.Valid && !math.IsNaN(value.Float) {
		summary.Lower, summary.Upper = boundOf(typ, value), boundOf(typ, value)
	}
	return filter.MayMatchFile(&Entry{Partition: newPartition(spec, []Type{typ}, []Value{value})}, new(Details)),
		filter.MayMatchManifest(&ManifestFile{Partitions: []FieldSummary{summary}}, table)
}

func TestPartitionsArePrunedThroughTheirTransforms(t *testing.T) {
	for _, c := range []struct {
		typ, transform, partition string
		want                      map[string]bool
	}{
		{"timestamp", "day", "2026-03-04", map[string]bool{
			"c < '2026-03-04'": false, "c <= '2026-03-04'": true, "c > '2026-03-04T23:59:59.999999'": false, "c > '2026-03-04T23:59'": true,
			"c = '2026-03-05'": false, "c != '2026-03-04'": true, "c is null": false, "c is null or c = '2026-03-04T10:00'": true,
		}},
		{"date", "month", "1", map[string]bool{"c < '1970-02-01'": false, "c > '1970-02-27'": true, "c > '1970-02-28'": false}},
		// Old Java writers put noon of 1969-12-31 into 1970-01-01.
		{"timestamp", "day", "1970-01-01", map[string]bool{"c = '1969-12-31T12:00'": true, "c < '1969-12-31T13:00'": true, "c < '1969-12-30'": false}},
		{"int", "bucket[16]", "3", map[string]bool{"c = 34": true, "c > 99": true, "c != 34": true}},
		{"int", "bucket[16]", "4", map[string]bool{"c = 34": false}},
		{"int", "truncate[10]", "-10", map[string]bool{"c = -1": true, "c = 0": false, "c < -10": false, "c > -2": true, "c > -1": false}},
		{"string", "truncate[2]", "ic", map[string]bool{"c like 'ice%'": true, "c like 'i%'": true, "c like 'id%'": false, "c > 'ice'": true, "c not like 'ice%'": true}},
		{"string", "identity", "ice", map[string]bool{"c != 'ice'": false, "c not like 'i%'": false, "c not like 'i_'": true, "c like '%x'": true}},
		{"int", "void", "null", map[string]bool{"c = 1": true, "c is not null": true}},
		{"int", "zorder", "null", map[string]bool{"c = 1": true, "c is not null": true}},
	} {
		table := tableOf(t, c.typ, c.transform)
		value := valueOf(t, table.PartitionType(table.Spec(0).Fields[0]), c.partition)
		for text, want := range c.want {
			file, manifest := mayMatchPartition(mustFilter(t, text, table.Schema(0)), table, value)
			assert.Equal(t, []bool{want, want}, []bool{file, manifest}, "%s in %s=%s", text, c.transform, c.partition)
		}
	}
}

func TestFilesArePrunedOnlyByStatisticsThatCanBeTrusted(t *testing.T) {
	low, high := strings.Repeat("\x00", uuidLength), strings.Repeat("\x7f", uuidLength)
	one, five, nan := littleEndian(1.0), littleEndian(5.0), littleEndian(math.NaN())
	for _, c := range []struct {
		typ   string
		stats ColumnStats
		want  map[string]bool
	}{
		{"long", ColumnStats{Values: 9, Lower: littleEndian(int32(1)), Upper: littleEndian(int32(5))},
			map[string]bool{"c = 0": false, "c = 3": true, "c < 1": false, "c <= 1": true, "c > 5": false, "c in (0, 6)": false, "c is null": false}},
		{"long", ColumnStats{Values: 9, Nulls: 9}, map[string]bool{"c is null": true, "c is not null": false, "c != 1": false}},
		{"long", ColumnStats{Values: Absent, Nulls: Absent}, map[string]bool{"c is null": true, "c = 1": true}},
		{"long", ColumnStats{Lower: littleEndian(int64(5)), Upper: littleEndian(int64(1))}, map[string]bool{"c = 3": true}},
		{"double", ColumnStats{Lower: one, Upper: five}, map[string]bool{"c > 5": false, "c = 'NaN'": false}},
		{"double", ColumnStats{NaNs: Absent, Lower: one, Upper: five}, map[string]bool{"c > 5": true, "c = 'NaN'": true, "c < 1": false}},
		{"double", ColumnStats{NaNs: Absent, Lower: nan, Upper: nan}, map[string]bool{"c < 1": true, "c = 1": true}},
		{"string", ColumnStats{Lower: []byte("ice"), Upper: []byte("icf")}, map[string]bool{"c = 'iceberg'": true, "c like 'ib%'": false, "c not like 'ice%'": true}},
		{"uuid", ColumnStats{Lower: []byte(low), Upper: []byte(high)}, map[string]bool{"c = 'f79c3e09-677c-4bbd-a479-3f349cb785e7'": true}},
	} {
		details := new(Details)
		c.stats.ID = 1
		*details.column(1) = c.stats
		for text, want := range c.want {
			assert.Equal(t, want, mustFilter(t, text, flatSchema(t, "c "+c.typ)).MayMatchFile(&Entry{Partition: unpartitioned}, details), "%s in %v", text, c.stats)
		}
	}
}

func TestNullCountsInsideAStructProveNothing(t *testing.T) {
	details := new(Details)
	details.column(5).Nulls = 0
	assert.True(t, mustFilter(t, "place.city is null", schemaFrom(t, nestedFields)).MayMatchFile(&Entry{Partition: unpartitioned}, details))
}

func TestMustMatch(t *testing.T) {
	oneToFive := func(Column) Range { return Range{Lower: IntValue(1), Upper: IntValue(5), NoNulls: true} }
	for text, want := range map[string]bool{"c >= 1 and c < 6": true, "c != 7": true, "c is not null": true, "c > 1": false, "c in (1, 5)": false} {
		assert.Equal(t, want, mustFilter(t, text, flatSchema(t, "c int")).MustMatch(oneToFive), text)
	}
}

// pruningCases have values that crowd around the edges of partitions.
var pruningCases = []struct{ typ, transforms, values string }{
	{"long", "identity bucket[3] truncate[10]", "-9223372036854775808 -11 -10 -1 0 1 9 10 9223372036854775807"},
	{"decimal(9,2)", "identity bucket[3] truncate[50]", "-0.51 -0.50 -0.01 0 0.49 0.50 1.28"},
	{"double", "identity", "-Infinity -1 -0 0 1 Infinity NaN"},
	{"date", "identity bucket[3] year month day", "1968-12-31 1969-01-01 1969-12-31 1970-01-01 1970-01-31 1970-02-01 1971-01-01"},
	{"timestamp_ns", "bucket[3] year month day hour", "1969-12-31 1969-12-31T23:59:59.999999999 1970-01-01 1970-01-01T00:00:00.000000001 1970-01-01T01:00 1971-01-01"},
	{"string", "identity bucket[3] truncate[1] truncate[2]", "a aa ab abc b é éa 😀"},
}

// requireSoundPruning fails if statistics or a partition would hide a matching
// row, or vouch for one that does not match.
func requireSoundPruning(t *testing.T, text string, filter *Filter, table *Definitions, rows []Value) {
	ranges := func(Column) Range { return rangeOf(rows) }
	for _, row := range rows {
		if !matches(filter, row) {
			require.False(t, filter.MustMatch(ranges), "%s on %v", text, rows)
			continue
		}
		require.True(t, filter.MayMatch(ranges), "%s on %v", text, rows)
		partition, ok := row, true
		if row.Valid {
			partition, ok = table.Spec(0).Fields[0].Transform.apply(table.Schema(0).Fields[0].Type, row)
		}
		file, manifest := mayMatchPartition(filter, table, partition)
		require.True(t, !ok || file && manifest, "%s on %v by %v", text, row, table.Spec(0))
	}
}

func TestPruningNeverLosesARow(t *testing.T) {
	r := seeded()
	for _, c := range pruningCases {
		values := append(strings.Fields(c.values), "null")
		pick := func(from ...string) string { return from[r.IntN(len(from))] }
		operand := func() string { return strings.Replace("'"+pick(values...)+"'", "'null'", "null", 1) }
		predicate := func() string {
			forms := []string{"is null", pick("=", "<", "<=") + operand(), pick("!=", ">", ">=") + operand(), fmt.Sprintf("in (%s, %s)", operand(), operand())}
			if c.typ == "string" {
				forms = append(forms, "like '"+pick(values...)+pick("%", "_", "%c")+"'")
			}
			return pick("c ", "not c ") + pick(forms...)
		}
		for transform := range strings.FieldsSeq(c.transforms) {
			table := tableOf(t, c.typ, transform)
			for range 400 {
				text := pick(predicate(), predicate()+pick(" and ", " or ")+predicate())
				rows := make([]Value, 1+r.IntN(3))
				for i := range rows {
					rows[i] = valueOf(t, table.Schema(0).Fields[0].Type, pick(values...))
				}
				requireSoundPruning(t, text, mustFilter(t, text, table.Schema(0)), table, rows)
			}
		}
	}
}

func FuzzFilter(f *testing.F) {
	for _, text := range []string{"c > -1.5e1 and not (c in (1, null) or c is null)", "c not like 'a_%'", "`c` between date '1969-12-31' and '1970-01-01 01:00+01'", "c <> 'NaN'"} {
		f.Add(text, uint8(1), uint8(3))
	}
	tables := map[string][]*Definitions{}
	for _, c := range pruningCases {
		for transform := range strings.FieldsSeq(c.transforms) {
			tables[c.typ] = append(tables[c.typ], tableOf(f, c.typ, transform))
		}
	}
	f.Fuzz(func(t *testing.T, text string, first, second uint8) {
		for _, c := range pruningCases {
			schema, values := tables[c.typ][0].Schema(0), append(strings.Fields(c.values), "null")
			filter, err := ParseFilter(text, schema)
			if err != nil {
				require.Equal(t, fault.Invalid, fault.KindOf(err))
				continue
			}
			row := func(choice uint8) Value { return valueOf(t, schema.Fields[0].Type, values[int(choice)%len(values)]) }
			for _, table := range tables[c.typ] {
				requireSoundPruning(t, text, filter, table, []Value{row(first), row(second)})
			}
		}
	})
}
