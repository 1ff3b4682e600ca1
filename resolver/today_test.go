package resolver

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestTodayBeginsInTheMountsZone(t *testing.T) {
	assertTime(t, "2026-03-10T00:00:00Z", "today", "UTC")
	assertTime(t, "2026-03-09T23:00:00Z", "Today", "Europe/Berlin")
	assertTime(t, "2026-03-10T11:00:00Z", "today", "Pacific/Auckland")

	noon := time.Date(2018, 11, 4, 12, 0, 0, 0, loadZone(t, "America/Sao_Paulo"))
	assert.Equal(t, "2018-11-04T01:00:00-02:00", startOfDay(noon).Format(time.RFC3339), "that day had no midnight")
}
