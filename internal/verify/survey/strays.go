package survey

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"bergfs/internal/fault"
	"bergfs/internal/parallel"
	"bergfs/internal/storage"
)

// Strays are the locations of files that nothing has accounted for yet, by Key.
type Strays map[string]string

// Key makes more spellings equal than a store does, as that can only spare a file.
func Key(location string) string { return path.Clean("/" + storage.Parse(location).Path) }

// Take accounts for a file, and reports whether it was a stray.
func (s Strays) Take(location string) bool {
	key := Key(location)
	_, found := s[key]
	delete(s, key)
	return found
}

// ContainsFunc reports whether any location passes a test.
func (s Strays) ContainsFunc(test func(location string) bool) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(s)), test)
}

// IsMetadataFile goes by the name.
func IsMetadataFile(location string) bool {
	return strings.Contains(storage.Base(location), ".metadata.json")
}

// isBookkeeping reports what no metadata names, and is yet no orphan: the version hint
// and Hadoop's checksums.
func isBookkeeping(entry storage.Entry) bool {
	return entry.Name == "version-hint.text" || strings.HasSuffix(entry.Name, ".crc") && !entry.IsDir
}

// Listing is what a table's directory holds.
type Listing struct {
	Files Strays
	// EmptyDirs hold nothing but bookkeeping, and OtherTables are not looked into. Both are sorted.
	EmptyDirs, OtherTables []string
}

// ListTable lists a table's directory level by level.
func ListTable(ctx context.Context, store storage.Store, top string) (Listing, error) {
	found := Listing{Files: Strays{}}
	dirs := []string{top}
	var mu sync.Mutex
	for depth := 0; len(dirs) > 0; depth++ {
		if depth > maxDepth {
			return Listing{}, fault.TooLarge.Errorf("%s is more than %d directories deep", top, maxDepth)
		}
		var below []string
		err := parallel.Each(ctx, len(dirs), parallel.Requests, func(ctx context.Context, i int) error {
			entries, isOtherTable, err := listOwn(ctx, store, dirs[i], depth == 0)
			if err != nil {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			if isOtherTable {
				found.OtherTables = append(found.OtherTables, dirs[i])
			} else {
				below = append(below, found.add(dirs[i], entries)...)
			}
			return nil
		})
		if err != nil {
			return Listing{}, err
		}
		dirs = below
	}
	slices.Sort(found.EmptyDirs)
	slices.Sort(found.OtherTables)
	return found, nil
}

// add takes one directory's entries, and returns the directories among them.
func (l *Listing) add(dir string, entries []storage.Entry) (below []string) {
	isEmpty := true
	for _, entry := range entries {
		if isBookkeeping(entry) {
			continue
		}
		isEmpty = false
		location := storage.Join(dir, entry.Name)
		if entry.IsDir {
			below = append(below, location)
		} else {
			l.Files[Key(location)] = location
		}
	}
	if isEmpty {
		l.EmptyDirs = append(l.EmptyDirs, dir)
	}
	return below
}

// listOwn returns no entries for a directory that is another table's.
func listOwn(ctx context.Context, store storage.Store, dir string, top bool) (entries []storage.Entry, isOtherTable bool, err error) {
	entries, err = store.List(ctx, dir)
	if err == nil && !top && slices.Contains(entries, storage.Entry{Name: "metadata", IsDir: true}) {
		var inside []storage.Entry
		inside, err = store.List(ctx, storage.Join(dir, "metadata"))
		if slices.ContainsFunc(inside, func(e storage.Entry) bool { return IsMetadataFile(e.Name) }) {
			return nil, true, nil
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		return entries, false, nil
	}
	return entries, false, err
}
