// Package feeds shows tables only in the shapes that a feeds file names. It reads that file,
// binds its names to field ids, and decides which versions and which errors a reader may see.
package feeds

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"bergfs/internal/fault"
	"bergfs/internal/render"
	"bergfs/internal/rows"
	"bergfs/internal/typo"
	"bergfs/resolver"
)

// setting is one value of a feeds file, with its place there.
type setting struct {
	key, text string
	file      string
	line      int
}

func (s setting) isSet() bool { return s.line != 0 }

// mistake is an error that only a change to the feeds file can mend.
type mistake struct{ error }

func (m mistake) Unwrap() error { return m.error }

func isMistake(err error) bool {
	_, is := errors.AsType[mistake](err)
	return is
}

// locate puts the setting's place before an error.
func (s setting) locate(err error) error { return fmt.Errorf("%s, line %d: %w", s.file, s.line, err) }

// refuse makes an error a mistake in the setting.
func (s setting) refuse(err error) error { return mistake{fault.Invalid.Errorf("%w", s.locate(err))} }

// definition is one feed as its file has it, checked as far as that needs no table.
type definition struct {
	name                                setting
	table, revision, schema             setting
	selection, where, order, split, key setting
	format, file, history               setting
	options                             []setting

	encoder  render.Encoder
	fileName fileTemplate
	// kept is how long a version stays after it was current.
	kept time.Duration
	// saved is when the file was last written, as of the first time that it had this feed.
	saved time.Time
}

// feedKeys are the keys of a feed, in the order of the manual.
var feedKeys = strings.Fields("table revision select where order split as file key history schema")

// setting returns the place for one of feedKeys.
func (d *definition) setting(key string) *setting {
	return map[string]*setting{
		"table": &d.table, "revision": &d.revision, "select": &d.selection, "where": &d.where, "order": &d.order,
		"split": &d.split, "as": &d.format, "file": &d.file, "key": &d.key, "history": &d.history, "schema": &d.schema,
	}[key]
}

// digest is equal for definitions that differ only in how the file is laid out.
func (d *definition) digest() string {
	values := []any{d.name.text, d.encoder.Key()}
	for _, key := range feedKeys {
		values = append(values, d.setting(key).text)
	}
	return rows.Digest(values...)
}

// feedName allows what needs no quotes in a shell or a URL.
var feedName = regexp.MustCompile(`^[\pL\pN_][\pL\pM\pN_.-]{0,59}$`)

// ReadmeName is the file beside the feeds that explains them.
const ReadmeName = "README.txt"

// complete checks the settings, and fills in what follows from them.
func (d *definition) complete() (err error) {
	if !feedName.MatchString(d.name.text) || d.name.text == ReadmeName {
		return d.name.refuse(fault.Invalid.Errorf("%q cannot be the name of a feed", d.name.text).
			WithRemedy("use up to 60 letters, digits, dots, dashes and underscores, and no dot or dash first"))
	}
	if !d.table.isSet() {
		return d.name.refuse(fault.Invalid.Errorf("the feed %s names no table", d.name.text).WithRemedy("add a line like table: shop.orders"))
	}
	d.encoder, err = d.newEncoder(d.options)
	if err != nil {
		return err
	}
	d.fileName, err = parseFileTemplate(d.file.text, d.split.isSet(), d.encoder.Extension())
	if err != nil {
		return d.file.refuse(err)
	}
	d.kept, err = parseHistory(d.history.text)
	if err != nil {
		return d.history.refuse(err)
	}
	return nil
}

// newEncoder returns the feed's format with some options.
func (d *definition) newEncoder(settings []setting) (render.Encoder, error) {
	format := "csv"
	var options []render.Option
	for _, s := range settings {
		if s.key == render.FormatOption {
			format = s.text
		} else {
			options = append(options, render.Option{Name: s.key, Value: s.text})
		}
	}
	encoder, err := render.NewFormat(format, options)
	if err == nil {
		return encoder, nil
	}
	if wrong, ok := errors.AsType[*render.OptionError](err); ok {
		if i := slices.IndexFunc(settings, func(s setting) bool { return s.key == wrong.Option }); i >= 0 {
			return nil, settings[i].refuse(err)
		}
	}
	return nil, d.format.refuse(err)
}

// optionsOfStep reads a format as the step as/ spells it, such as csv,header=false.
func optionsOfStep(step setting) ([]setting, error) {
	var options []setting
	for item := range strings.SplitSeq(render.FormatOption+"="+step.text, ",") {
		name, value, hasValue := strings.Cut(strings.TrimSpace(item), "=")
		if !hasValue {
			return nil, step.refuse(fault.Invalid.Errorf("%q is not option=value", name).WithRemedy("write it like as: {format: csv, header: false}"))
		}
		options = append(options, setting{key: strings.TrimSpace(name), text: resolver.Unescape(value), file: step.file, line: step.line})
	}
	return options, nil
}

const (
	day            = 24 * time.Hour
	defaultHistory = 7 * day
	forever        = time.Duration(math.MaxInt64)
)

var (
	historySpan  = regexp.MustCompile(`^(\d{1,9}) *([a-zA-Z]+) *`)
	historyUnits = map[string]time.Duration{
		"s": time.Second, "second": time.Second, "seconds": time.Second,
		"m": time.Minute, "min": time.Minute, "minute": time.Minute, "minutes": time.Minute,
		"h": time.Hour, "hour": time.Hour, "hours": time.Hour,
		"d": day, "day": day, "days": day, "w": 7 * day, "week": 7 * day, "weeks": 7 * day,
	}
)

// parseHistory takes no capital M alone, which could be months.
func parseHistory(text string) (time.Duration, error) {
	switch strings.ToLower(text) {
	case "":
		return defaultHistory, nil
	case "0":
		return 0, nil
	case "forever":
		return forever, nil
	}
	var total time.Duration
	for rest := text; rest != ""; {
		span := historySpan.FindStringSubmatch(rest)
		if span == nil || span[2] == "M" || historyUnits[strings.ToLower(span[2])] == 0 {
			return 0, fault.Invalid.Errorf("history %q is no length of time", text).WithRemedy("write it like 7d, 36h or 90m, or as 0 or forever")
		}
		count, _ := strconv.Atoi(span[1]) // it is at most nine digits
		unit := historyUnits[strings.ToLower(span[2])]
		if time.Duration(count) > (forever-total)/unit {
			return forever, nil
		}
		total += time.Duration(count) * unit
		rest = rest[len(span[0]):]
	}
	return total, nil
}

// suggest returns the remedy for a name that is not among the known ones, which are of a
// kind such as "keys".
func suggest(typed string, known []string, kind string) string {
	const maxShown = 20
	nearest := typo.Nearest(typed, known)
	switch {
	case nearest != "":
		return fmt.Sprintf("did you mean %s?", nearest)
	case len(known) == 0:
		return "there are no " + kind
	case len(known) > maxShown:
		known = append(known[:maxShown:maxShown], "and more")
	}
	return fmt.Sprintf("the %s are %s", kind, strings.Join(known, ", "))
}
