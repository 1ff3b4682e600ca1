package verify

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/iceberg"
)

func TestJulianReadings(t *testing.T) {
	date := iceberg.Type{Kind: iceberg.Date}
	// Each Julian date is paired with the Gregorian date of the same day.
	for julian, gregorian := range map[string]string{
		"1582-10-04": "1582-10-14", "1500-03-01": "1500-03-11", "1500-02-28": "1500-03-09", "0001-01-01": "0000-12-30",
	} {
		read, err := iceberg.ParseText(date, julian)
		require.NoError(t, err)
		stored, err := iceberg.ParseText(date, gregorian)
		require.NoError(t, err)
		assert.Contains(t, julianReadings(read, iceberg.Date), stored, julian)
		assert.Contains(t, julianReadings(iceberg.IntValue(read.Int*microsPerDay+5), iceberg.Timestamp), iceberg.IntValue(stored.Int*microsPerDay+5), julian)
	}
	assert.Empty(t, julianReadings(iceberg.IntValue(gregorianStart), iceberg.Date))
}
