package stack

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"bergfs/internal/catalog/connect"
	"bergfs/internal/fault"
	"bergfs/internal/storage"
	"bergfs/internal/storage/local"
)

// CheckWritable refuses a real path at which a command would write into a warehouse.
func (s *Stack) CheckWritable(path string) error {
	refuse := func(what, dir string) error {
		return fault.Invalid.Errorf("%s is in %s %s", path, what, dir).
			WithRemedy("choose a path outside it; bergfs never writes to a warehouse")
	}
	for _, source := range s.sourcePaths {
		if local.Contains(source, path) {
			return refuse("the source", source)
		}
	}
	// A catalog's tables can be anywhere, and are known by what they hold.
	for dir := filepath.Dir(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if holdsTable(dir) {
			return refuse("the table", dir)
		}
	}
	return nil
}

// sourcePaths returns the real paths of all that the user has named as part of the source.
func sourcePaths(source connect.Source, p *places) []string {
	named := []string{p.home, source.Properties["warehouse"]}
	for _, remap := range p.remaps {
		named = append(named, remap.To)
	}
	if _, database, isSQLite := strings.Cut(source.Display, "sqlite:"); isSQLite {
		// The slashes leave it open whether the path is relative.
		database = strings.TrimLeft(database, "/")
		named = append(named, "/"+database, "./"+database)
	}
	var paths []string
	for _, name := range named {
		// A warehouse without a slash is a name that a REST catalog knows.
		location := storage.Parse(name)
		if !location.IsLocal() || !strings.Contains(name, "/") {
			continue
		}
		if path, err := local.RealPath(location.Path); err == nil {
			paths = append(paths, path)
		}
	}
	return paths
}

func holdsTable(dir string) bool {
	entries, _ := os.ReadDir(filepath.Join(dir, "metadata")) // most directories have none
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return strings.Contains(entry.Name(), ".metadata.json") })
}
