package verify

import (
	"fmt"
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"bergfs/iceberg"
	"bergfs/internal/format/column"
	"bergfs/internal/verify/survey"
)

const strayDeleteRemedy = "engines match paths letter for letter, so they may return the rows that were meant to go; " +
	"run the delete again with an engine"

// deletedPaths collects the data files that the rows of a position delete file name.
type deletedPaths map[string]bool

// Start implements rows.Inspector.
func (deletedPaths) Start(func(fieldID int) bool) {}

// Inspect implements rows.Inspector.
func (d deletedPaths) Inspect(batch *column.Vector) {
	paths := batch.Children[0]
	for row := range paths.Len {
		if !paths.IsNull(row) && !d[string(paths.Bytes(row))] {
			d[string(paths.Bytes(row))] = true
		}
	}
}

func (d deletedPaths) sorted() []string { return slices.Sorted(maps.Keys(d)) }

// dataFiles holds the claims about data files, by the strayKey of the recorded path.
type dataFiles map[string][]*claim

// liveWith reports whether a delete shares a snapshot with a data file of exactly this
// path. If not, it returns the path of one that is another spelling of it, or "".
func (d dataFiles) liveWith(deletes *claim, path string) (isLive bool, respelled string) {
	for _, data := range d[survey.Key(path)] {
		switch {
		case !data.snapshots.Intersects(deletes.snapshots):
		case data.entry.Path == path:
			return true, ""
		default:
			respelled = max(respelled, data.entry.Path)
		}
	}
	return false, respelled
}

// checkDeletes finds the position deletes and vectors that miss their data files.
func (c *check) checkDeletes(named claims) {
	data := dataFiles{}
	var deletes []*claim
	for _, claim := range named {
		switch {
		case claim.entry == nil:
		case claim.entry.Content == iceberg.Data:
			key := survey.Key(claim.entry.Path)
			data[key] = append(data[key], claim)
		case claim.entry.Content == iceberg.PositionDeletes:
			deletes = append(deletes, claim)
		}
	}
	births := c.deleteBirths()
	for _, claim := range deletes {
		if cause := strayCause(claim, data, births); cause != "" {
			c.note(file{claim}, Problem{Problem: strayDelete, Failure: Failure{Cause: cause, Remedy: strayDeleteRemedy}})
		}
	}
}

// deleteBirths returns, by id, the snapshots whose new deletes must name live files. A
// rewrite may carry dead deletes along, and a lost manifest hides live files.
func (c *check) deleteBirths() map[int64]*roaring.Bitmap {
	births := map[int64]*roaring.Bitmap{}
	for i, snapshot := range c.table.Snapshots {
		if !c.blind && snapshot.Summary().Operation() != "replace" {
			births[snapshot.ID] = roaring.BitmapOf(uint32(i))
		}
	}
	return births
}

// strayCause says how a delete misses its data file, or returns "". A delete that only
// outlived its data file is what every compaction leaves, and does no harm.
func strayCause(deletes *claim, data dataFiles, births map[int64]*roaring.Bitmap) string {
	targets := deletes.deletedPaths
	if tie := deletes.entry.Deletes.DataFile; tie != "" {
		isLive, _ := data.liveWith(deletes, tie)
		other := slices.IndexFunc(targets, func(path string) bool { return path != tie })
		if isLive && other >= 0 {
			return fmt.Sprintf("its manifest ties it to %s, but its rows name %s", tie, targets[other])
		}
		targets = []string{tie}
	}
	hitsAny := false
	for _, path := range targets {
		isLive, respelled := data.liveWith(deletes, path)
		if respelled != "" {
			return fmt.Sprintf("it names %s, but the manifests spell that data file %s", path, respelled)
		}
		hitsAny = hitsAny || isLive
	}
	birth := births[deletes.entry.SnapshotID]
	if !hitsAny && len(targets) > 0 && birth != nil && birth.Intersects(deletes.snapshots) {
		return fmt.Sprintf("it names %s, which was no data file of the table even in the snapshot that added the delete", targets[0])
	}
	return ""
}
