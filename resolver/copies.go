package resolver

import (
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

// importRecheckAge is how long the answer holds to whether a file is in a copied warehouse.
const importRecheckAge = time.Hour

// movedFrom returns the remaps that make a copied table read from the copy. Depth is
// how many directories the table lies below the source.
func movedFrom(metadata *iceberg.Metadata, metadataFile string, depth int) (table relocation, warehouse *Remap) {
	found, isInTable := TableDir(metadataFile)
	if !isInTable {
		return nil, nil
	}
	listDirs := manifestListDirs(metadata)
	// A table that never moved can have files elsewhere: after SET LOCATION, with
	// write.metadata.path, or because its writer keeps metadata apart, as Paimon does.
	isAtMetadataPath := isSameDir(metadata.MetadataPath, storage.Join(found, "metadata"))
	if isSameDir(metadata.Location, found) || isAtMetadataPath || containsDir(listDirs, found) {
		return nil, nil
	}
	recorded := slices.Concat([]string{metadata.Location}, listDirs)
	recorded = slices.DeleteFunc(recorded, func(dir string) bool { return comparableDir(dir) == "" })
	warehouse = movedWarehouse(recorded, found, depth)
	for _, dir := range recorded {
		remap := Remap{From: dir, To: found}
		// A location that holds none of the metadata has its own place in the copy.
		isApart := dir == metadata.Location && len(listDirs) > 0 && !containsDir(listDirs, dir)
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

// manifestListDirs returns the table directories that the manifest lists' paths imply.
func manifestListDirs(metadata *iceberg.Metadata) []string {
	var dirs []string
	for _, snapshot := range metadata.Snapshots {
		for _, path := range append([]string{snapshot.ManifestList}, snapshot.Manifests...) {
			dir, ok := TableDir(path)
			if ok && !slices.Contains(dirs, dir) {
				dirs = append(dirs, dir)
			}
		}
	}
	return dirs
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
