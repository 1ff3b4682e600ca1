package resolver

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"time"

	"bergfs/iceberg"
	"bergfs/internal/fresh"
	"bergfs/internal/storage"
)

// importRecheckAge is how long a file is taken to be in a copied warehouse, or not.
const importRecheckAge = time.Hour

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

// match goes by whole names only, in any spelling of the scheme.
func (r relocation) match(recorded string) (location string, isMatched bool) {
	if len(r) == 0 {
		return recorded, false
	}
	path := comparablePath(recorded)
	for _, remap := range r {
		if rest, ok := strings.CutPrefix(path, comparableDir(remap.From)); ok && (rest == "" || rest[0] == '/') {
			return strings.TrimSuffix(remap.To, "/") + rest, true
		}
	}
	return recorded, false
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

// movedFrom returns the remaps that make a copied table read from the copy. Depth is
// how many directories the table lies below the source.
func movedFrom(metadata *iceberg.Metadata, metadataFile string, depth int) (table relocation, warehouse *Remap) {
	found, ok := TableDir(metadataFile)
	if !ok {
		return nil, nil
	}
	listed := manifestHomes(metadata)
	// A table that never moved can have files elsewhere: after SET LOCATION, with
	// write.metadata.path, or because its writer keeps metadata apart, as Paimon does.
	isFound := func(dir string) bool { return comparableDir(dir) == comparableDir(found) }
	isMetadataPath := comparableDir(metadata.MetadataPath) == comparableDir(storage.Join(found, "metadata"))
	if isFound(metadata.Location) || isMetadataPath || slices.ContainsFunc(listed, isFound) {
		return nil, nil
	}
	recorded := slices.DeleteFunc(slices.Concat([]string{metadata.Location}, listed), func(dir string) bool { return comparableDir(dir) == "" })
	warehouse = movedWarehouse(recorded, found, depth)
	for _, dir := range recorded {
		remap := Remap{From: dir, To: found}
		// A location that holds none of the metadata has its own place in the copy.
		isApart := dir == metadata.Location && len(listed) > 0 && !slices.ContainsFunc(listed, func(home string) bool {
			return comparableDir(home) == comparableDir(dir)
		})
		if isApart && warehouse != nil {
			moved := relocation{*warehouse}.apply(dir)
			if moved != dir {
				remap.To = strings.TrimSuffix(moved, "/")
			}
		}
		if !slices.Contains(table, remap) {
			table = append(table, remap)
		}
	}
	return longestFirst(table), warehouse
}

// manifestHomes returns the table directories that the manifest lists' paths imply.
func manifestHomes(metadata *iceberg.Metadata) []string {
	var homes []string
	for _, snapshot := range metadata.Snapshots {
		for _, path := range append([]string{snapshot.ManifestList}, snapshot.Manifests...) {
			home, ok := TableDir(path)
			if ok && !slices.Contains(homes, home) {
				homes = append(homes, home)
			}
		}
	}
	return homes
}

// movedWarehouse returns the remap of the directory that was copied with the table in
// it, or nil. That is what remains of both paths without the last names that they
// share. It never leads above the source.
func movedWarehouse(recorded []string, found string, depth int) *Remap {
	var best *Remap
	mostShared := 0
	for _, dir := range recorded {
		remap := Remap{From: strings.TrimRight(dir, "/"), To: found}
		for shared := 1; shared <= depth; shared++ {
			oldParent, oldName := storage.Split(remap.From)
			newParent, newName := storage.Split(remap.To)
			if oldName != newName || strings.HasSuffix(oldParent, ":/") || comparableDir(oldParent) == "" {
				break
			}
			remap = Remap{From: oldParent, To: newParent}
			if shared > mostShared {
				best = new(remap)
				mostShared = shared
			}
		}
	}
	return best
}

type importKey struct{ table, path string }

// locateImport returns where a file is read that was recorded beside a copied table.
// It may or may not have been copied too, so the copy is asked, once.
func (f *Files) locateImport(recorded string) string {
	copied := relocation{*f.warehouse}.apply(recorded)
	if copied == recorded {
		return recorded
	}
	options := f.resolver.options
	ctx, cancel := context.WithTimeout(context.Background(), options.Timeout)
	defer cancel()
	look := func(ctx context.Context, _ bool) (bool, int64, error) {
		_, err := f.store.Stat(ctx, copied)
		if errors.Is(err, fs.ErrNotExist) {
			return false, int64(len(recorded)), nil
		}
		return true, int64(len(recorded)), err
	}
	question := fresh.Question[bool]{Keeper: f.resolver.answers, Key: importKey{table: f.Identity, path: recorded}, Fetch: look}
	wasCopied, err := question.Ask(ctx, importRecheckAge)
	// If the copy gives no answer, reading from it reports why.
	if err != nil || wasCopied {
		return copied
	}
	return recorded
}
