package resolver

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/fault"
)

var fixedNow = time.Date(2026, 3, 10, 12, 0, 0, 0, time.UTC)

func loadZone(tb testing.TB, name string) *time.Location {
	zone, err := time.LoadLocation(name)
	require.NoError(tb, err)
	return zone
}

func assertTime(t *testing.T, want, text, zone string) {
	t.Helper()
	got, err := parseTime(text, loadZone(t, zone), fixedNow)
	if want == "" {
		assert.True(t, fault.Is(err, fault.Invalid), "%q was read as %v", text, got.UTC())
		assert.Equal(t, err != nil, fault.Remedy(err) != "", text)
	} else if assert.NoError(t, err) {
		assert.Equal(t, want, got.UTC().Format(time.RFC3339Nano), "%q in %s", text, zone)
	}
}

func TestEverySpellingOfATime(t *testing.T) {
	for want, spellings := range map[string][]string{
		"2026-03-05T09:00:00Z": {
			"2026-03-05T09:00:00.000Z", "2026-03-05t09:00:00z", "2026-03-05 09:00:00", "2026-03-05_09:00", "2026-03-05T09", " 2026-03-05T09:00Z ",
			"20260305T090000Z", "20260305_0900", "20260305 09", "20260305090000",
			"2026-03-05T10:00+01:00", "2026-03-05T10:00+0100", "2026-03-05T10+01", "20260305T053000-0330", "2026-03-04T23:00-10:00",
			"2026-03-05 09:00:00.000 UTC", "2026-03-05 09:00:00 gmt", "2026-03-05 10:00:00.000 +01:00", "2026-03-05 10:00 UTC+01:00",
			"2026-03-05 10:00:00.000 Europe/Berlin", "2026-03-05 06:00 America/Argentina/Buenos_Aires",
			"1772701200", "1772701200000",
		},
		"2026-03-05T09:00:00.25Z":        {"2026-03-05T09:00:00.25", "2026-03-05T09:00:00,25Z", "20260305090000.25", "1772701200.25", "1772701200250"},
		"2026-03-05T09:00:00.123456789Z": {"2026-03-05T09:00:00.1234567899Z"},
		"2026-03-05T00:00:00Z":           {"2026-03-05", "20260305", "2026-03-05Z"},
		"2024-02-29T00:00:00Z":           {"2024-02-29"},
		"2001-09-09T01:46:39.999Z":       {"999999999999"},
		"2026-03-10T12:00:00Z":           {"now", "NOW", "0s-ago"},
		"2026-03-09T12:00:00Z":           {"yesterday", "1d-ago", "1-day-ago", "24 hours ago"},
		"2026-03-10T09:00:00Z":           {"3h-ago", "3H-AGO", "3h_ago", "180m-ago", "2h60min-ago", "10800secs-ago"},
		"2026-02-24T12:00:00Z":           {"2w-ago"},
	} {
		for _, text := range spellings {
			assertTime(t, want, text, "UTC")
		}
	}
}

func TestUnreadableAndAmbiguousTimes(t *testing.T) {
	for _, text := range []string{
		"", "tomorrow", "03-04-2026", "04.03.2026", "2026-3-5", "2026-0305", "2026-03", "-1", "1e9", "２０２６-03-05",
		"2026-02-29", "2026-13-01", "2026-03-00", "20261305", "2026-03-05T24:00", "2026-03-05T09:60", "2026-03-05T09:00:60",
		"2026-03-05T", "2026-03-05T09:00+19:00", "2026-03-05T09:00+01:60", "2026-03-05 09:00 CET", "2026-03-05 09:00 Mars/Olympus",
		"2026", "202603", "2026030509", "202603050900", "2026-03-05-09", "1772701200000000",
		"ago", "3-ago", "h-ago", "3M-ago", "3mo-ago", "5ms-ago", "1y-ago", "1.5h-ago", "9999999h-ago", strings.Repeat("1a", 2000) + "!",
	} {
		assertTime(t, "", text, "UTC")
	}
}

func TestTimesWithoutAZoneFollowTheMountsClocks(t *testing.T) {
	for _, c := range []struct{ zone, text, want string }{
		{"Europe/Berlin", "2026-03-05", "2026-03-04T23:00:00Z"},
		{"Europe/Berlin", "20260705T1200", "2026-07-05T10:00:00Z"},
		{"Europe/Berlin", "2026-03-05T09:00Z", "2026-03-05T09:00:00Z"},
		{"Europe/Berlin", "1772701200", "2026-03-05T09:00:00Z"},
		{"Asia/Kathmandu", "2026-03-05T09:00", "2026-03-05T03:15:00Z"},

		{"Europe/Berlin", "2026-03-29T01:59:59", "2026-03-29T00:59:59Z"},
		{"Europe/Berlin", "2026-03-29T02:00", ""},
		{"Europe/Berlin", "2026-03-29T03:00", "2026-03-29T01:00:00Z"},
		{"Europe/Berlin", "2026-10-25T01:59:59", "2026-10-24T23:59:59Z"},
		{"Europe/Berlin", "2026-10-25T02:00", ""},
		{"Europe/Berlin", "2026-10-25T02:30+01:00", "2026-10-25T01:30:00Z"},
		{"Europe/Berlin", "2026-10-25T03:00", "2026-10-25T02:00:00Z"},
		{"UTC", "2026-11-01 01:30 America/New_York", ""},
		{"Australia/Lord_Howe", "2026-04-05T01:45", ""},
		{"Pacific/Apia", "2011-12-30T12:00", ""},
	} {
		assertTime(t, c.want, c.text, c.zone)
	}
}

func FuzzTime(f *testing.F) {
	for _, text := range []string{"2026-03-05T09:00:00.5+01:00", "20261025_0230", "2026-03-05 10:00 Asia/Tokyo", "1772701200.5", "2h30min-ago"} {
		f.Add(text)
	}
	zone := loadZone(f, "Europe/Berlin")
	f.Fuzz(func(t *testing.T, text string) {
		moment, err := parseTime(text, zone, fixedNow)
		if err != nil {
			require.Equal(t, fault.Invalid, fault.KindOf(err))
			return
		}
		if standard, err := time.Parse(time.RFC3339Nano, text); err == nil {
			require.True(t, standard.Equal(moment), "read as %v", moment)
		}
		if year := moment.UTC().Year(); year >= 0 && year <= 9999 {
			again, err := parseTime(moment.UTC().Format(time.RFC3339Nano), zone, fixedNow)
			require.NoError(t, err)
			require.True(t, again.Equal(moment))
		}
	})
}
