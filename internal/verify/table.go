package verify

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/parallel"
	"bergfs/internal/progress"
	"bergfs/internal/storage"
	"bergfs/internal/verify/survey"
	"bergfs/resolver"
)

// check is the work on one table.
type check struct {
	Options
	table *resolver.Table
	store storage.Store

	mu      sync.Mutex
	report  *Report
	digests []digest
	outages int
	// blind is set once a list or a manifest could not say which files it names.
	blind bool
	// skipped is set if a name from a listing turns out not to be a table.
	skipped bool
}

func checkTable(ctx context.Context, options Options, t survey.Target) *check {
	c := &check{Options: options, report: newReport(cmp.Or(options.Table, t.Name.String()))}
	err := t.Err
	if err == nil {
		err = c.run(ctx, t.Name)
	}
	c.skipped = c.table == nil && t.IsNoTable(err)
	if err != nil {
		c.report.Failure = c.explain(err)
	}
	c.report.conclude()
	return c
}

func (c *check) run(ctx context.Context, name resolver.Name) (err error) {
	defer fault.Recover(&err)
	if c.table, err = c.Resolver.Table(ctx, name); err != nil {
		return err
	}
	c.store, c.report.MetadataFile, c.report.Dir = c.table.Files.Store(), c.table.Location, c.table.Files.Dir
	if c.table.Err != nil {
		return c.fail(ctx, c.metadataClaim(roaring.New()), c.table.Err)
	}
	c.report.describe(c.table)

	named := newInventory()
	if err := c.readMetadata(ctx, named); err != nil {
		return err
	}
	if err := c.expand(ctx, named.lists, named.manifests); err != nil {
		return err
	}
	if err := c.expand(ctx, named.manifests, named.others); err != nil {
		return err
	}
	files := named.others.files()
	progress.From(ctx).Expect(int64(len(files)))
	err = parallel.Each(ctx, len(files), parallel.Requests, func(ctx context.Context, i int) error {
		defer progress.From(ctx).Add(1)
		return c.inspect(ctx, files[i])
	})
	if err != nil {
		return err
	}
	if c.Deep {
		c.checkDeletes(named.others)
	}
	c.findOrphans(ctx, named)
	return nil
}

func (c *check) metadataClaim(snapshots *roaring.Bitmap) file {
	return file{{statement: statement{location: c.table.Location}, kind: metadataFile, snapshots: snapshots}}
}

func (c *check) newClaim(kind, recorded string, size int64) *claim {
	return &claim{statement: statement{location: c.table.Files.Locate(recorded), size: max(size, 0)}, kind: kind}
}

// readMetadata collects the files that the metadata file itself names.
func (c *check) readMetadata(ctx context.Context, named inventory) error {
	t := c.table
	all, only := roaring.New(), map[int64]*roaring.Bitmap{}
	all.AddRange(0, uint64(len(t.Snapshots)))
	for i, snapshot := range t.Snapshots {
		only[snapshot.ID] = roaring.BitmapOf(uint32(i))
		if err := c.addSnapshot(ctx, snapshot, only[snapshot.ID], named); err != nil {
			c.blind = true
			c.note(c.metadataClaim(only[snapshot.ID]), c.problemOf(err))
		}
	}
	if t.UnreadableSnapshots > 0 {
		c.blind = true
		err := fault.Damaged.Errorf("it lists %s that cannot be read", counted(t.UnreadableSnapshots, "snapshot")).
			WithRemedy("the other snapshots can be read; expire the odd ones with the engine that wrote them")
		c.note(c.metadataClaim(roaring.New()), c.problemOf(err))
	}
	for _, name := range slices.Sorted(maps.Keys(t.Refs)) {
		if _, err := t.Resolve(resolver.RefName(name)); err != nil {
			c.note(c.metadataClaim(roaring.New()), c.problemOf(err))
		}
	}
	for _, statistics := range t.StatisticsFiles {
		// Some writers delete an expired snapshot's statistics, and go on listing them.
		if snapshot := only[statistics.SnapshotID]; snapshot != nil {
			named.others.add(snapshot, c.newClaim(statisticsFile, statistics.Path, statistics.Size))
		}
	}
	named.others.add(all, c.metadataClaim(all)...)
	if c.Evidence == nil {
		return nil
	}
	versions, err := t.MetadataFiles(ctx)
	for _, version := range versions {
		named.others.add(roaring.New(), &claim{statement: statement{location: version.Location}, kind: metadataFile})
	}
	return err
}

func (c *check) addSnapshot(ctx context.Context, snapshot *iceberg.Snapshot, set *roaring.Bitmap, named inventory) error {
	if snapshot.ManifestList != "" && snapshot.KeyID == "" {
		list := c.newClaim(manifestList, snapshot.ManifestList, 0)
		list.snapshot = snapshot
		named.lists.add(set, list)
		return nil
	}
	inline, err := c.table.Version(snapshot).Manifests(ctx) // with no list to read, it reads nothing
	named.manifests.add(set, c.manifestClaims(inline)...)
	return err
}
