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

// escapeValue leaves the characters that Java's writers leave, but for "*".
func escapeValue(text string) string {
	return Escape(text, func(i int) bool {
		c := text[i]
		plain := c|0x20 >= 'a' && c|0x20 <= 'z' || c >= '0' && c <= '9' || c == '-' || c == '_' || c == '.'
		return !plain
	})
}

// fieldPrefix leaves room for the "=" and some of the value, however long the name.
func fieldPrefix(field iceberg.PartitionField) string {
	name := escapeValue(field.Name)
	if len(name) > maxName/2 {
		name = withHash(name[:maxName/2], "", name)
	}
	return name + "="
}

// PartitionPath returns the directories of a partition, one a field.
func PartitionPath(p *iceberg.Partition) []string {
	names := make([]string, len(p.Values))
	for i, field := range p.Spec.Fields {
		prefix := fieldPrefix(field)
		switch {
		case !p.IsKnown(i):
			names[i] = withHash(prefix+unknownValue, "", "unknown")
		case !p.Values[i].Valid:
			names[i] = Fit(prefix + nullValue)
		case p.Human(i) == nullValue:
			names[i] = withHash(prefix+nullValue, "", "not null")
		default:
			names[i] = Fit(prefix + escapeValue(p.Human(i)))
		}
	}
	return names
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
			continue // it ends in a hash, which tells nothing
		}
		value, ok := strings.CutPrefix(dir, fieldPrefix(spec.Fields[i]))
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

// hasUnsafeByte goes by bytes, not runes, as it runs for each file of a listing.
func hasUnsafeByte(name string) bool {
	for _, c := range []byte(name) {
		if c == '=' || c < ' ' || c == 0x7f {
			return true
		}
	}
	return false
}

// maxExtension keeps a name with one early dot from being all extension.
const maxExtension = 16

// uniqueFileName is the name of a file whose plain name another has too.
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
	names, owners := make([]string, len(recorded)), map[string]string{}
	shared := map[string]bool{}
	for i, path := range recorded {
		if names[i] = FileName(path); rename != nil {
			names[i] = rename(names[i])
		}
		if owner, taken := owners[names[i]]; taken && owner != path {
			shared[names[i]] = true
		}
		owners[names[i]] = path
	}
	for i, name := range names {
		if shared[name] || len(name) > maxName {
			names[i] = uniqueFileName(name, recorded[i])
		}
	}
	return names
}
