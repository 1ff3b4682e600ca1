package render

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"time"
	_ "time/tzdata" // A host need not have zone files.

	"bergfs/internal/fault"
	"bergfs/internal/rows"
	"bergfs/internal/typo"
)

const (
	zoneDirectory = "/usr/share/zoneinfo"
	// The rules of every zone begin after firstZoneYear, and only repeat after lastZoneYear.
	firstZoneYear, lastZoneYear = 1800, 2100
)

// zoneName leaves out what only some hosts have, such as localtime and right/UTC.
var zoneName = regexp.MustCompile(`^[A-Z][-+\w]*(?:/[A-Z][-+\w]*)*$`)

// parseZone takes an IANA name or an offset. It returns nil for UTC.
func parseZone(name string) (*time.Location, error) {
	if strings.EqualFold(name, "UTC") {
		return nil, nil
	}
	if moment, err := time.Parse("-07:00", name); err == nil {
		_, offset := moment.Zone()
		return time.FixedZone(name, offset), nil
	}
	if zoneName.MatchString(name) && name != time.Local.String() {
		if zone, err := time.LoadLocation(name); err == nil {
			return zone, nil
		}
	}
	err := fault.Invalid.Errorf("there is no time zone %q", name)
	if meant := nearestZone(name); meant != "" {
		return nil, err.WithRemedy("did you mean %s? In a path, its slash is %%2F", meant)
	}
	return nil, err.WithRemedy("choose an IANA name such as Europe/Berlin, whose slash is %%2F in a path, or an offset such as +01:00")
}

// nearestZone also knows a zone by its city. Only the host's files can be listed.
func nearestZone(typed string) string {
	var names []string
	_ = fs.WalkDir(os.DirFS(zoneDirectory), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && zoneName.MatchString(name) {
			names = append(names, name)
		}
		return nil // A hint is not worth an error.
	})
	for _, name := range names {
		if strings.EqualFold(path.Base(name), path.Base(typed)) {
			return name
		}
	}
	return typo.Nearest(typed, names)
}

// zoneKey goes by a zone's rules, as governments change them and the name stays.
func zoneKey(zone *time.Location) string {
	if zone == nil {
		return ""
	}
	var changes []any
	latest := ""
	moment := time.Date(firstZoneYear, time.January, 1, 0, 0, 0, 0, time.UTC).In(zone)
	for moment.Year() < lastZoneYear {
		if rule := moment.Format("MST -07:00:00"); rule != latest {
			changes = append(changes, moment.Unix(), rule)
			latest = rule
		}
		_, end := moment.ZoneBounds()
		if end.IsZero() {
			break
		}
		// On the last day of a leap year, the end that Go gives may have passed.
		if !end.After(moment) {
			end = moment.Add(time.Hour)
		}
		moment = end
	}
	return rows.Digest(changes...)
}
