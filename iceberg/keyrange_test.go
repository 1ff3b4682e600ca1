package iceberg

import (
	"encoding/binary"
	"encoding/json"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestKeyRangesHoldWhatAReaderShows(t *testing.T) {
	long := func(n int64) []byte { return binary.LittleEndian.AppendUint64(nil, uint64(n)) }
	short := func(n int32) []byte { return binary.LittleEndian.AppendUint32(nil, uint32(n)) }
	one := long(int64(math.Float64bits(1)))
	const cut = "sixteen-letters-"
	for name, c := range map[string]struct {
		kind         Kind
		format       Format
		lower, upper []byte
		shown        Value
	}{
		"promoted int":        {kind: Long, lower: short(-5), upper: short(-1), shown: IntValue(-3)},
		"promoted date":       {kind: Timestamp, lower: short(1), upper: short(1), shown: IntValue(microsPerDay)},
		"uncounted NaN":       {kind: Double, lower: one, upper: one, shown: FloatValue(math.NaN())},
		"bound spoilt by NaN": {kind: Double, lower: long(int64(FloatBits(math.NaN()))), upper: one, shown: FloatValue(2)},
		"text cut short":      {kind: String, lower: []byte(cut), upper: []byte(cut), shown: BytesValue(cut + "z")},
		"replaced bytes":      {kind: String, lower: []byte("\ufffd"), upper: []byte("\ufffd"), shown: BytesValue("\x80")},
		"Julian date":         {kind: Date, format: ORC, lower: short(-200000), upper: short(-200000), shown: IntValue(-200007)},
		"whole milliseconds":  {kind: Timestamp, format: ORC, lower: long(1000), upper: long(1000), shown: IntValue(1999)},
		"signed UUID halves":  {kind: UUID, lower: make([]byte, 16), upper: slices.Repeat([]byte{1}, 16), shown: BytesValue("\xffsixteen-letters")},
	} {
		var details Details
		stats := details.column(1)
		stats.Lower = c.lower
		stats.Upper = c.upper
		column := Column{Field: &Field{ID: 1, Type: Type{Kind: c.kind}}, Indexes: []int{0}}
		keys := details.KeyRange(&Entry{Format: c.format, Partition: &Partition{Spec: new(Spec)}}, column)
		assert.True(t, keys.mayHold(c.shown), name)
		assert.False(t, keys.NoNulls, "%s: nothing counts the nulls", name)
	}
}

func TestKeyRangesOfColumnsThatAreNotShownAsStored(t *testing.T) {
	var details Details
	stats := details.column(1)
	stats.Values = 3
	stats.Nulls = 3
	column := Column{Field: &Field{ID: 1, Type: Type{Kind: Long}}, Indexes: []int{0}}

	partition := storedPartition(t, tableOf(t, "long", "identity"), object{"p": 2}, avroField(1000, "p", "long"))
	assert.Equal(t, exactRange(IntValue(2)), details.KeyRange(&Entry{Partition: partition}, column))
	assert.True(t, details.KeyRange(&Entry{Partition: partition, Content: EqualityDeletes}, column).OnlyNulls)

	column.InitialDefault = json.RawMessage("7")
	assert.True(t, details.KeyRange(&Entry{Partition: &Partition{Spec: new(Spec)}}, column).mayHold(IntValue(7)))
}
