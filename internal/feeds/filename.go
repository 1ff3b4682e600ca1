package feeds

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/ncruces/go-strftime"

	"bergfs/internal/fault"
	"bergfs/internal/plaintext"
	"bergfs/resolver"
)

// The control files stand beside a feed's own.
const (
	SumsName     = "SHA256SUMS"
	ManifestName = "manifest.json"
)

const (
	splitField     = "split"
	snapshotField  = "snapshot"
	committedField = "committed"

	defaultTimeLayout = "%Y%m%dT%H%M%SZ"
	// nullName is what partition directories call a null.
	nullName = "__HIVE_DEFAULT_PARTITION__"
	// cutValueBytes leaves about half of a name to the rest of its template.
	cutValueBytes = 100
)

// fileTemplate makes the names of a feed's files.
type fileTemplate []templatePiece

// templatePiece is literal text, or a field with an optional strftime layout.
type templatePiece struct{ literal, field, layout string }

var nextPiece = regexp.MustCompile(`^(?:([^{}]+)|\{([^{}:]*)(?::([^{}]*))?\})`)

func parseFileTemplate(text string, isSplit bool, extension string) (fileTemplate, error) {
	switch {
	case text != "":
	case isSplit:
		text = "all_{split}." + extension
	default:
		text = "all." + extension
	}
	var template fileTemplate
	for rest := text; rest != ""; {
		match := nextPiece.FindStringSubmatch(rest)
		if match == nil {
			return nil, fault.Invalid.Errorf("file %q has a brace without its mate", text).WithRemedy("write it like ORDERS_{split:%%Y%%m%%d}.txt")
		}
		piece := templatePiece{literal: match[1], field: strings.TrimSpace(match[2]), layout: match[3]}
		if err := piece.check(); err != nil {
			return nil, fmt.Errorf("file %q: %w", text, err)
		}
		template = append(template, piece)
		rest = rest[len(match[0]):]
	}
	namesSplit := slices.ContainsFunc(template, func(p templatePiece) bool { return p.field == splitField })
	switch {
	case isSplit && !namesSplit:
		return nil, fault.Invalid.Errorf("file %q gives one name to the files of all values", text).WithRemedy("put {split} in it")
	case namesSplit && !isSplit:
		return nil, fault.Invalid.Errorf("file %q has {split}, but the feed has no split", text).WithRemedy("add a line like split: region")
	case isReserved(text):
		return nil, fault.Invalid.Errorf("file %q starts with a dot or a dash, or is a control file's name", text).WithRemedy("choose another name")
	}
	return template, nil
}

func (p templatePiece) check() error {
	fields := []string{splitField, snapshotField, committedField}
	sample := p.literal + strftime.Format(p.layout, time.Time{})
	switch {
	case p.literal == "" && !slices.Contains(fields, p.field):
		return fault.Invalid.Errorf("unknown field {%s}", p.field).WithRemedy("%s", suggest(p.field, fields, "fields"))
	case p.field == snapshotField && p.layout != "":
		return fault.Invalid.Errorf("a snapshot's id is no time").WithRemedy("write {snapshot}, or {committed:%s}", p.layout)
	case strings.ContainsAny(sample, `/\`) || plaintext.Escape(sample) != sample:
		return fault.Invalid.Errorf("a name cannot have a slash, a backslash or a control character").WithRemedy("a feed's files are all in one directory")
	case p.layout != "" && strings.Contains(sample, "%"):
		return fault.Invalid.Errorf("%q is no strftime layout", p.layout).WithRemedy("write it like %%Y%%m%%d")
	}
	return nil
}

// formatsSplit reports whether the template takes the split's values for times.
func (t fileTemplate) formatsSplit() bool {
	return slices.ContainsFunc(t, func(p templatePiece) bool { return p.field == splitField && p.layout != "" })
}

// nameValues are what a template's fields stand for.
type nameValues struct {
	snapshot  string
	committed time.Time
	// splitText is not escaped yet.
	splitText   string
	splitTime   time.Time
	isSplitNull bool
	// isSplitCut is set if the whole value would make the name too long.
	isSplitCut bool
}

// name returns a name that is safe in a directory, a shell's glob and SHA256SUMS. Values
// that are spelled out in full never share one.
func (t fileTemplate) name(values nameValues) string {
	name := t.expand(values)
	if resolver.Fit(name) == name {
		return name
	}
	// The value is cut rather than the name, whose ending a loader may look for.
	values.isSplitCut = true
	return resolver.Fit(t.expand(values))
}

func (t fileTemplate) expand(values nameValues) string {
	var text strings.Builder
	// An empty value would leave no name, or a hidden one. No other is spelled so.
	text.WriteString(cmp.Or(t[0].expand(values), "%"))
	for _, piece := range t[1:] {
		text.WriteString(piece.expand(values))
	}
	name := text.String()
	if isReserved(name) {
		return escapeFirst(name)
	}
	return name
}

func (p templatePiece) expand(values nameValues) string {
	switch {
	case p.field == "":
		return p.literal
	case p.field == snapshotField:
		return values.snapshot
	case p.field == committedField:
		return strftime.Format(cmp.Or(p.layout, defaultTimeLayout), values.committed)
	case values.isSplitNull:
		return nullName
	case p.layout != "":
		return strftime.Format(p.layout, values.splitTime)
	case values.splitText == nullName:
		return escapeFirst(nullName)
	}
	escaped := resolver.Escape(values.splitText, func(i int) bool { return !isPlain(values.splitText[i]) })
	if values.isSplitCut {
		return resolver.WithHash(escaped[:min(len(escaped), cutValueBytes)], values.splitText)
	}
	return escaped
}

func isPlain(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '-' || c == '_' || c == '.'
}

// isReserved reports whether a name would be hidden, be taken for a flag, or meet a control
// file on a filesystem that ignores case.
func isReserved(name string) bool {
	return name[0] == '.' || name[0] == '-' || strings.EqualFold(name, SumsName) || strings.EqualFold(name, ManifestName)
}

func escapeFirst(name string) string { return fmt.Sprintf("%%%02X%s", name[0], name[1:]) }
