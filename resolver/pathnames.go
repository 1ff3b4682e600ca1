package resolver

import (
	"path"
	"strings"

	"bergfs/iceberg"
	"bergfs/internal/storage"
)

// nullValue is how Hive, and so every tool, spells a null in a directory's name.
const nullValue = "__HIVE_DEFAULT_PARTITION__"

// unknownValue stands for a value that a manifest leaves out. A hash follows it, which
// no real value's name has.
const unknownValue = "__UNKNOWN__"

// escapeValue escapes the same characters as Java's writers do, and "*" too.
func escapeValue(text string) string {
	return Escape(text, func(i int) bool {
		c := text[i]
		isLetter := (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z')
		isDigit := c >= '0' && c <= '9'
		return !isLetter && !isDigit && c != '-' && c != '_' && c != '.'
	})
}

// fieldPrefix returns "name=". It cuts a long name, to leave room for some of the value.
func fieldPrefix(field string) string {
	name := escapeValue(field)
	if len(name) > maxName/2 {
		name = withHash(name[:maxName/2], "", name)
	}
	return name + "="
}

// PartitionPath returns the directories of a partition, one for each field.
func PartitionPath(p *iceberg.Partition) []string {
	names := make([]string, len(p.Values))
	for i, field := range p.Spec.Fields {
		prefix := fieldPrefix(field.Name)
		switch {
		case !p.IsKnown(i):
			names[i] = withHash(prefix+unknownValue, "", "unknown")
		case !p.Values[i].Valid:
			names[i] = Fit(prefix + nullValue)
		default:
			names[i] = humanName(prefix, p.Human(i))
		}
	}
	return names
}

// humanName returns the directory for a value that is not null.
func humanName(prefix, human string) string {
	if human == nullValue {
		return withHash(prefix+nullValue, "", "not null")
	}
	return Fit(prefix + escapeValue(human))
}

// mayHoldPath reports whether a manifest can have files at or below a path.
func mayHoldPath(m *iceberg.ManifestFile, table *iceberg.Definitions, dirs []string) bool {
	spec := table.Spec(m.SpecID)
	if spec == nil {
		return true
	}
	if len(dirs) > len(spec.Fields) {
		return false
	}
	for i, dir := range dirs {
		if strings.Contains(dir, "~") {
			// The name ends in a hash, so its value is not known.
			continue
		}
		value, ok := strings.CutPrefix(dir, fieldPrefix(spec.Fields[i].Name))
		human := new(Unescape(value))
		if value == nullValue {
			human = nil
		}
		if !ok || !m.MayHoldValue(table, spec, i, human) {
			return false
		}
	}
	return true
}

// IsPartitionName tells a partition directory's name from a file's.
func IsPartitionName(name string) bool { return strings.Contains(name, "=") }

// FileName returns a recorded path's last name, made safe for the tree. It has no
// "=", so that it cannot be taken for a partition.
func FileName(recorded string) string {
	name := storage.Base(recorded)
	switch {
	case name == "" || name == "." || name == "..":
		return uniqueFileName(name, recorded)
	case hasUnsafeByte(name):
		name = Escape(name, func(i int) bool { return name[i] == '=' })
	}
	if len(name) > maxName {
		return uniqueFileName(name, recorded)
	}
	return name
}

var isUnsafe = unsafeBytes()

func unsafeBytes() (table [256]bool) {
	for c := range table {
		table[c] = c == '=' || isControl(byte(c))
	}
	return table
}

// hasUnsafeByte goes by bytes, not runes, as it runs for each file of a listing.
func hasUnsafeByte(name string) bool {
	for _, c := range []byte(name) {
		if isUnsafe[c] {
			return true
		}
	}
	return false
}

// maxExtension keeps a name with one early dot from being all extension.
const maxExtension = 16

// uniqueFileName adds a hash of the recorded path to a name that is shared or too long.
func uniqueFileName(name, recorded string) string {
	extension := path.Ext(name)
	if len(extension) > maxExtension || extension == "." {
		extension = ""
	}
	return withHash(strings.TrimSuffix(name, extension), extension, recorded)
}

// FileNames names files that share a directory. Rename, if not nil, changes each
// plain name first.
func FileNames(recorded []string, rename func(string) string) []string {
	names := make([]string, len(recorded))
	pathOf := map[string]string{}
	isShared := map[string]bool{}
	for i, recordedPath := range recorded {
		name := FileName(recordedPath)
		if rename != nil {
			name = rename(name)
		}
		otherPath, isTaken := pathOf[name]
		if isTaken && otherPath != recordedPath {
			isShared[name] = true
		}
		pathOf[name] = recordedPath
		names[i] = name
	}
	for i, name := range names {
		if isShared[name] || len(name) > maxName {
			names[i] = uniqueFileName(name, recorded[i])
		}
	}
	return names
}
