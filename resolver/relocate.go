package resolver

import (
	"cmp"
	"slices"
	"strings"

	"bergfs/internal/storage"
)

// Remap reads what is recorded under one directory from another.
type Remap struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// relocation is a list of remaps, of which the first that fits applies.
type relocation []Remap

func (r relocation) apply(recorded string) string {
	location, _ := r.match(recorded)
	return location
}

// match applies the first remap that fits. A remap matches only whole directory names,
// and s3:// matches s3a:// and the like.
func (r relocation) match(recorded string) (location string, isMatched bool) {
	if len(r) == 0 {
		return recorded, false
	}
	path := comparablePath(recorded)
	for _, remap := range r {
		rest, hasPrefix := strings.CutPrefix(path, comparableDir(remap.From))
		if hasPrefix && (rest == "" || rest[0] == '/') {
			return strings.TrimSuffix(remap.To, "/") + rest, true
		}
	}
	return recorded, false
}

func comparablePath(location string) string {
	return strings.TrimPrefix(storage.Canonical(location), "./")
}

func comparableDir(location string) string { return strings.TrimRight(comparablePath(location), "/") }

func isSameDir(a, b string) bool { return comparableDir(a) == comparableDir(b) }

func containsDir(dirs []string, dir string) bool {
	return slices.ContainsFunc(dirs, func(other string) bool { return isSameDir(other, dir) })
}

func longestFirst(remaps []Remap) []Remap {
	return slices.SortedStableFunc(slices.Values(remaps), func(a, b Remap) int {
		return cmp.Compare(len(comparableDir(b.From)), len(comparableDir(a.From)))
	})
}

// TableDir returns the directory of the table that a file in metadata/ belongs to.
// For a file elsewhere it returns that file's directory, and false.
func TableDir(metadataFile string) (string, bool) {
	dir, _ := storage.Split(metadataFile)
	parent, name := storage.Split(dir)
	if name != "metadata" {
		return dir, false
	}
	return parent, true
}
