package verify

import (
	"context"
	"maps"
	"path"
	"runtime"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/parallel"
	"bergfs/internal/progress"
	"bergfs/internal/storage"
	"bergfs/internal/verify/survey"
)

// accountForHistory takes out earlier metadata files, and what is left of the expired
// snapshots in them. Mounting such a file can still read those.
func (c *check) accountForHistory(ctx context.Context, left survey.Strays) error {
	versions, err := c.table.MetadataFiles(ctx)
	var earlier []string
	for _, version := range versions {
		if left.Take(version.Location) {
			earlier = append(earlier, version.Location)
		}
	}
	// Reading them all is slow, and they lead to data only through files beside them.
	dir, _ := storage.Split(c.table.Location)
	if err != nil || !left.ContainsFunc(func(location string) bool { return path.Dir(survey.Key(location)) == survey.Key(dir) }) {
		return err
	}
	// A check of its own keeps the problems of expired files out of the report.
	past := &check{Options: Options{Mask: c.Mask}, table: c.table, store: c.store, report: newReport("")}
	named := newInventory()
	for len(earlier) > 0 && err == nil {
		earlier, err = past.readEarlier(ctx, earlier, left, named)
	}
	// After a failure, what was already found is still accounted for.
	c.takeExpired(left, named.lists)
	if err == nil {
		err = past.expand(ctx, named.lists, named.manifests)
	}
	c.takeExpired(left, named.manifests)
	if err == nil {
		err = past.expand(ctx, named.manifests, named.others)
	}
	c.takeExpired(left, named.others)
	slices.Sort(c.report.Expired)
	c.blind = c.blind || past.blind
	return err
}

// takeExpired reports the strays among some claims as expired, and drops the other
// claims: their files are live or gone.
func (c *check) takeExpired(left survey.Strays, set claims) {
	maps.DeleteFunc(set, func(s statement, _ *claim) bool { return !left.Take(s.location) })
	for s := range set {
		c.report.Expired = append(c.report.Expired, s.location)
	}
}

// readEarlier collects what some metadata files name, and returns the strays among
// the files in their own logs.
func (c *check) readEarlier(ctx context.Context, locations []string, left survey.Strays, named inventory) (older []string, err error) {
	set := roaring.BitmapOf(0) // which snapshots rely on a file is of no interest here
	progress.From(ctx).Expect(int64(len(locations)))
	err = parallel.InOrder(ctx, len(locations), 2*runtime.GOMAXPROCS(0), func(ctx context.Context, i int) (*iceberg.Metadata, error) {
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
			if c.table.Snapshot(snapshot.ID) == nil && c.addSnapshot(ctx, snapshot, set, named) != nil {
				c.blind = true
			}
		}
		for _, statistics := range metadata.StatisticsFiles {
			named.others.add(set, c.newClaim(statisticsFile, statistics.Path, 0))
		}
		for _, recorded := range metadata.PreviousFiles {
			if location := c.table.Files.Locate(recorded); left.Take(location) {
				older = append(older, location)
			}
		}
		return nil
	})
	return older, err
}
