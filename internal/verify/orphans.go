package verify

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"bergfs/internal/fault"
	"bergfs/internal/parallel"
	"bergfs/internal/storage"
)

// strays are the locations of files that nothing has accounted for yet, by strayKey.
type strays map[string]string

// strayKey makes more spellings equal than a store does, as that can only spare a file.
func strayKey(location string) string { return path.Clean("/" + storage.Parse(location).Path) }

// take accounts for a file, and reports whether it was a stray.
func (s strays) take(location string) bool {
	key := strayKey(location)
	_, found := s[key]
	delete(s, key)
	return found
}

func (s strays) containsFunc(test func(location string) bool) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(s)), test)
}

func isMetadataFile(location string) bool {
	return strings.Contains(storage.Base(location), ".metadata.json")
}

// isBookkeeping reports what no metadata names, and is yet no orphan: the version hint
// and Hadoop's checksums.
func isBookkeeping(entry storage.Entry) bool {
	return entry.Name == "version-hint.text" || strings.HasSuffix(entry.Name, ".crc") && !entry.IsDir
}

// findOrphans fails nothing: a table is whole without a listing.
func (c *check) findOrphans(ctx context.Context, named inventory) {
	if limit := c.table.Pointer.History; limit != nil {
		c.report.OrphanDoubts = append(c.report.OrphanDoubts,
			"orphans were not looked for, as files that this metadata does not name may be in use: "+limit.Explanation)
		return
	}
	left, err := c.listTable(ctx)
	if err == nil {
		for _, set := range []claims{named.lists, named.manifests, named.others} {
			for s := range set {
				left.take(s.location)
			}
		}
		err = c.accountForHistory(ctx, left)
	}
	if err != nil {
		c.report.OrphanDoubts = append(c.report.OrphanDoubts, "orphans could not be looked for: "+c.explain(err).Cause)
		return
	}
	c.report.Orphans = append(c.report.Orphans, slices.Sorted(maps.Values(left))...)
	if len(left) > 0 && c.blind {
		c.report.OrphanDoubts = append(c.report.OrphanDoubts, "these may not be orphans: metadata that could not be read may name them")
	}
	if left.containsFunc(isMetadataFile) {
		c.report.OrphanDoubts = append(c.report.OrphanDoubts, "these may not be orphans: a metadata file is among them, which a later commit or another table may have written")
	}
}

// listTable lists the table's directory level by level.
func (c *check) listTable(ctx context.Context) (strays, error) {
	found, dirs := strays{}, []string{c.report.Dir}
	for depth := 0; len(dirs) > 0; depth++ {
		if depth > maxDepth {
			return nil, fault.TooLarge.Errorf("%s is more than %d directories deep", c.report.Dir, maxDepth)
		}
		var below []string
		err := parallel.Each(ctx, len(dirs), parallel.Requests, func(ctx context.Context, i int) error {
			entries, err := c.listOwn(ctx, dirs[i], depth == 0)
			c.update(func() {
				for _, entry := range entries {
					switch location := storage.Join(dirs[i], entry.Name); {
					case isBookkeeping(entry):
					case entry.IsDir:
						below = append(below, location)
					default:
						found[strayKey(location)] = location
					}
				}
			})
			return err
		})
		if err != nil {
			return nil, err
		}
		dirs = below
	}
	return found, nil
}

// listOwn returns nothing for a directory that is another table's.
func (c *check) listOwn(ctx context.Context, dir string, top bool) ([]storage.Entry, error) {
	entries, err := c.store.List(ctx, dir)
	if err == nil && !top && slices.Contains(entries, storage.Entry{Name: "metadata", IsDir: true}) {
		var inside []storage.Entry
		inside, err = c.store.List(ctx, storage.Join(dir, "metadata"))
		if slices.ContainsFunc(inside, func(e storage.Entry) bool { return isMetadataFile(e.Name) }) {
			return nil, nil
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		return entries, nil
	}
	return entries, err
}
