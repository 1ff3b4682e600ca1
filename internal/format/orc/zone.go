package orc

import (
	"regexp"
	"strconv"
	"time"
	_ "time/tzdata" // A file's zone must not depend on the host having a database.

	"bergfs/internal/fault"
)

// javaRulesStart is 1900-01-01, in seconds. Before it java.util.TimeZone knows
// no history, and gives a zone's present standard offset.
const javaRulesStart = -2208988800

// zone is the writer's time zone, with Java's view of it if Java wrote the file.
type zone struct {
	location *time.Location
	java     bool
}

func (z *zone) offsetAt(seconds int64) int64 {
	moment := time.Unix(seconds, 0)
	if z.java && seconds < javaRulesStart {
		const presentYear = 2037 // This is past every change that has been announced.
		_, winter := time.Date(presentYear, time.January, 1, 0, 0, 0, 0, z.location).Zone()
		_, summer := time.Date(presentYear, time.July, 1, 0, 0, 0, 0, z.location).Zone()
		return int64(min(winter, summer))
	}
	_, offset := moment.In(z.location).Zone()
	return int64(offset)
}

var offsetSpelling = regexp.MustCompile(`^(?:GMT|UTC)?([+-])(\d\d?):?(\d\d)?$`)

// javaZones are the commonest of the short names that only Java knows.
var javaZones = map[string]string{
	"PST": "America/Los_Angeles", "CST": "America/Chicago", "IST": "Asia/Kolkata", "JST": "Asia/Tokyo",
	"CTT": "Asia/Shanghai", "AET": "Australia/Sydney", "ECT": "Europe/Paris", "BET": "America/Sao_Paulo", //nolint:misspell // zone names
}

func findLocation(name string) (*time.Location, error) {
	switch name {
	case "", "UTC", "GMT", "Etc/UTC", "Z": // With no zone recorded, UTC gives one answer on every host.
		return time.UTC, nil
	}
	if m := offsetSpelling.FindStringSubmatch(name); m != nil {
		hours, _ := strconv.Atoi(m[1] + m[2])
		minutes, _ := strconv.Atoi(m[1] + m[3])
		return time.FixedZone(name, hours*3600+minutes*60), nil
	}
	if long, ok := javaZones[name]; ok {
		name = long
	}
	location, err := time.LoadLocation(name)
	if err != nil || location == time.Local {
		return nil, fault.Unsupported.Errorf("the writer's time zone %q is unknown", name).WithRemedy(rewriteRemedy)
	}
	return location, nil
}
