package nodes

import (
	"regexp"
	"slices"
	"strings"

	"bergfs/iceberg"
	"bergfs/internal/query"
	"bergfs/internal/typo"
	"bergfs/resolver"
)

// Some directories parse any name that they are asked for. A person who mistypes a
// time, a filter or a key needs an error that explains itself. But programs also look
// for names of their own in every directory, and they need a plain miss. The functions
// here tell the two apart, and are asked only about names that have failed to parse.

var (
	// fileName matches a name with an extension, such as desktop.ini.
	fileName = regexp.MustCompile(`[^.]\.(?:7z|[A-Za-z][A-Za-z0-9]*)$`)
	// markerName matches names such as _SUCCESS, $RECYCLE.BIN, HEAD and Makefile, and a
	// pattern that a shell has passed on because nothing matched it.
	markerName = regexp.MustCompile(`^[._$~#{A-Z]|\*`)

	timeStart  = regexp.MustCompile(`^\s*(?:@|[-+~]?\d)`)
	word       = regexp.MustCompile(`[\pL_][\pL\pN_.]*`)
	wordOfTime = regexp.MustCompile(`^(?:now|today|tonight|tomorrow|noon|midnight|ago|soon|first|last|latest|next|` +
		`(?:second|minute|hour|week|month|year)s?|(?:mon|tues|wednes|thurs|fri|satur|sun)day|` +
		`jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:tember)?|oct(?:ober)?|(?:nov|dec)(?:ember)?)$`)
	letters      = regexp.MustCompile(`[a-z]+`)
	filterSyntax = regexp.MustCompile(`(?i)[=<>!'"(]|\s(?:and|or|not|is|in|like|between)(?:\s|$)|^not\s`)
)

// soughtDirectories are the tree's own directories, which a recursive search for one
// of them tries everywhere, and those that development tools look for.
var soughtDirectories = []string{
	"added", "as", "at", "blame", "by", "csv", "data", "deletes", "diff", "jsonl", "limit", "manifests", "metadata", "order",
	"parquet", "parts", "raw", "refs", "removed", "rows", "select", "snapshots", "split", "undo", "versions", "where",
	"node_modules", "objects", "lost+found", "@eaDir",
}

// isProbe reports whether a name looks like one that a program seeks for itself.
func isProbe(name string) bool {
	return fileName.MatchString(name) || markerName.MatchString(name) || slices.Contains(soughtDirectories, name)
}

// isHidden reports whether a name starts with a dot. No revision, time, filter or key
// does, so such a name is a miss without even reading the table.
func isHidden(name string) bool { return strings.HasPrefix(name, ".") }

func isNearColumn(typed string, schema *iceberg.Schema) bool {
	return slices.ContainsFunc(schema.Columns(), func(column iceberg.Column) bool {
		// A wrong field of a real struct is a near miss too.
		isInStruct := column.Type.Kind.IsNested() && strings.HasPrefix(typed, column.Path+".") && !strings.HasSuffix(typed, ".json")
		return isInStruct || typo.IsNear(typed, column.Path) || typo.IsNear(typed, column.Name)
	})
}

func attemptsTime(_ *resolver.Table, name string) bool {
	if fileName.MatchString(name) || slices.Contains(soughtDirectories, name) || resolver.IsPartitionName(name) {
		return false
	}
	if timeStart.MatchString(name) {
		return true
	}
	return slices.ContainsFunc(letters.FindAllString(strings.ToLower(name), -1), func(word string) bool {
		return wordOfTime.MatchString(word) || typo.IsNear(word, "yesterday")
	})
}

// attemptsRevision takes most names for attempts, because a ref can have any name.
func attemptsRevision(table *resolver.Table, name string) bool {
	if !isProbe(name) || strings.Contains(name, pairSeparator) || typo.IsNear(name, resolver.Current) || attemptsTime(table, name) {
		return true
	}
	base, _, _ := strings.Cut(name, "~")
	for ref := range table.Refs {
		if typo.IsNear(base, ref) {
			return true
		}
	}
	return false
}

func attemptsFilter(text string, schema *iceberg.Schema) bool {
	// A file's name can have brackets, quotes and small words too: "Tom's copy (2).txt".
	isFile := fileName.MatchString(text) && !strings.ContainsAny(text, "=<>")
	return filterSyntax.MatchString(text) && !isFile || isNearColumn(word.FindString(text), schema)
}

func attemptsKey(name string, schema *iceberg.Schema) bool {
	return !isProbe(name) || strings.Contains(name, ",") || isNearColumn(resolver.Unescape(name), schema)
}

// attemptsColumns is for the names in select/ and order/.
func attemptsColumns(text string, names query.Names) bool {
	if fileName.MatchString(text) && !strings.Contains(text, ",") {
		// A wrong field of a real struct looks like a file too.
		parent, _, _ := strings.Cut(text, ".")
		return names.IsNear(text) || names.HasStruct(parent) && !strings.HasSuffix(text, ".json")
	}
	return !isProbe(text) || strings.ContainsAny(text, ", ") || names.IsNear(text)
}

func attemptsLimit(text string) bool {
	return timeStart.MatchString(text) && !fileName.MatchString(text) || !isProbe(text)
}
