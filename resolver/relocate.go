package resolver

import (
	"cmp"
	"slices"
	"strings"

	"bergfs/iceberg"
	"bergfs/internal/storage"
)

// Remap reads what is recorded under one directory from another.
type Remap struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// relocation is a list of remaps, of which the first that fits applies.
type relocation []Remap

// apply matches whole names only, in any spelling of the scheme.
func (r relocation) apply(recorded string) string {
	if len(r) == 0 {
		return recorded
	}
	path := comparablePath(recorded)
	for _, remap := range r {
		if rest, ok := strings.CutPrefix(path, comparableDir(remap.From)); ok && (rest == "" || rest[0] == '/') {
			return strings.TrimSuffix(remap.To, "/") + rest
		}
	}
	return recorded
}

func comparablePath(location string) string {
	return strings.TrimPrefix(storage.Canonical(location), "./")
}

func comparableDir(location string) string { return strings.TrimRight(comparablePath(location), "/") }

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

// movedFrom returns the remaps that make a copied table read from the copy.
func movedFrom(metadata *iceberg.Metadata, metadataFile string) []Remap {
	found, ok := TableDir(metadataFile)
	// A table that never moved can have files elsewhere: after SET LOCATION, or with
	// write.metadata.path.
	atHome := comparableDir(metadata.Location) == comparableDir(found) ||
		comparableDir(metadata.MetadataPath) == comparableDir(storage.Join(found, "metadata"))
	if !ok || atHome {
		return nil
	}
	recorded := []string{metadata.Location}
	for _, snapshot := range metadata.Snapshots {
		for _, path := range append([]string{snapshot.ManifestList}, snapshot.Manifests...) {
			if root, ok := TableDir(path); ok && !slices.Contains(recorded, root) {
				recorded = append(recorded, root)
			}
		}
	}
	var remaps []Remap
	for _, root := range recorded {
		if dir := comparableDir(root); dir != "" && dir != comparableDir(found) {
			remaps = append(remaps, Remap{From: root, To: found})
		}
	}
	return longestFirst(remaps)
}
