package verify

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"runtime"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/parallel"
	"bergfs/internal/progress"
	"bergfs/internal/storage"
)

// strays are the locations of files that nothing has accounted for yet, by strayKey.
type strays map[string]string

// strayKey makes more spellings equal than a store does, as that can only spare a file.
func strayKey(location string) string { return path.Clean("/" + storage.Parse(location).Path) }

// take accounts for a file, and reports whether it was a stray.
func (s strays) take(location string) bool {
	key := strayKey(location)
	defer delete(s, key)
	return s[key] != ""
}

func (s strays) any(test func(location string) bool) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(s)), test)
}

func isMetadataFile(location string) bool {
	return strings.Contains(storage.Base(location), ".metadata.json")
}

// findOrphans fails nothing: a table is whole without a listing.
func (c *check) findOrphans(ctx context.Context, named ...claims) {
	left, err := c.listTable(ctx)
	if err == nil {
		for _, set := range named {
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
	if left.any(isMetadataFile) {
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
					case entry.Name == "" || entry.Name == "version-hint.text" || strings.HasSuffix(entry.Name, ".crc") && !entry.IsDir:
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

// accountForHistory takes out earlier metadata files, and what is left of the expired
// snapshots in them. Mounting such a file can still read those.
func (c *check) accountForHistory(ctx context.Context, left strays) error {
	versions, err := c.table.MetadataFiles(ctx)
	var earlier []string
	for _, version := range versions {
		if left.take(version.Location) {
			earlier = append(earlier, version.Location)
		}
	}
	// Reading them all is slow, and they lead to data only through files beside them.
	dir, _ := storage.Split(c.table.Location)
	if err != nil || !left.any(func(location string) bool { return path.Dir(strayKey(location)) == strayKey(dir) }) {
		return err
	}
	past := &check{Options: Options{Mask: c.Mask}, table: c.table, store: c.store, report: newReport("")}
	lists, manifests, others := claims{}, claims{}, claims{}
	for len(earlier) > 0 && err == nil {
		earlier, err = past.readEarlier(ctx, earlier, left, lists, manifests, others)
	}
	for _, level := range [][2]claims{{lists, manifests}, {manifests, others}, {others, nil}} {
		maps.DeleteFunc(level[0], func(s statement, _ *claim) bool { return !left.take(s.location) })
		for s := range level[0] {
			c.report.Expired = append(c.report.Expired, s.location)
		}
		if err == nil && level[1] != nil {
			err = past.expand(ctx, level[0], level[1])
		}
	}
	slices.Sort(c.report.Expired)
	c.blind = c.blind || past.blind
	return err
}

// readEarlier collects what some metadata files name, and returns the strays among
// the files in their own logs.
func (c *check) readEarlier(ctx context.Context, locations []string, left strays, lists, manifests, others claims) (older []string, err error) {
	set := roaring.BitmapOf(0) // which snapshots rely on a file is of no interest here
	err = parallel.InOrder(ctx, expect(ctx, locations), 2*runtime.GOMAXPROCS(0), func(ctx context.Context, i int) (*iceberg.Metadata, error) {
		defer progress.From(ctx).Add(1)
		var metadata *iceberg.Metadata
		text, err := c.table.Files.ReadMetadataFile(ctx, locations[i])
		if err == nil {
			metadata, err = iceberg.ParseMetadata(text)
		}
		if fault.Is(err, fault.Unavailable) {
			return nil, err
		}
		return metadata, nil
	}, func(ctx context.Context, _ int, metadata *iceberg.Metadata) error {
		if metadata == nil {
			c.blind = true
			return nil
		}
		for _, snapshot := range metadata.Snapshots {
			if c.table.Snapshot(snapshot.ID) == nil && c.addSnapshot(ctx, snapshot, set, lists, manifests) != nil {
				c.blind = true
			}
		}
		for _, statistics := range metadata.StatisticsFiles {
			others.add(set, c.newClaim(statisticsFile, statistics.Path, 0))
		}
		for _, recorded := range metadata.PreviousFiles {
			if location := c.table.Files.Locate(recorded); left.take(location) {
				older = append(older, location)
			}
		}
		return nil
	})
	return older, err
}
