package rows

import (
	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/spelling"
	"bergfs/internal/storage"
)

// tiedPositions returns what a delete file removes from the one data file that its
// manifest ties it to.
func (d positionDeletes) tiedPositions(entry *iceberg.Entry, byPath map[string]*roaring64.Bitmap) (*roaring64.Bitmap, error) {
	data := entry.Deletes.DataFile
	deleted := roaring64.New()
	stray := ""
	for named, positions := range byPath {
		// With the tie, a lone path of the same name is enough, as in a table that was moved.
		if spelling.SameFile(named, data) || len(byPath) == 1 && storage.Base(named) == storage.Base(data) {
			deleted.Or(positions)
		} else {
			stray = max(stray, named)
		}
	}
	if stray == "" {
		return deleted, nil
	}
	if deleted.IsEmpty() {
		return nil, d.files.blame(entry, fault.Damaged.Errorf("its manifest ties it to %s, but its rows name %s", data, stray).WithRemedy(deletesRemedy))
	}
	d.files.warnOfStrayDelete(entry, stray, data)
	return deleted, nil
}
