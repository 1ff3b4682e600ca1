package rows

import (
	"path"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/storage"
)

// The rows of a position delete file should spell a data file's path as its manifest
// does. Writers that pass paths through Hadoop add or change the scheme, add the name
// node, and fold repeated slashes.

// barePath returns what all spellings of a location have in common.
func barePath(location string) string { return path.Clean("/" + storage.Parse(location).Path) }

// sameFile reports whether two locations are spellings of one file.
func sameFile(a, b string) bool {
	if barePath(a) != barePath(b) {
		return false
	}
	first := bareAuthority(a)
	second := bareAuthority(b)
	return first == second || first == "" || second == ""
}

// bareAuthority leaves out the port, and takes Azure's two endpoints for one.
func bareAuthority(location string) string {
	host, _, _ := strings.Cut(storage.Parse(location).Authority, ":")
	return strings.Replace(strings.ToLower(host), ".blob.", ".dfs.", 1)
}

// tiedPositions returns what a delete file removes from the one data file that its
// manifest ties it to.
func (q *query) tiedPositions(entry *iceberg.Entry, byPath map[string]*roaring64.Bitmap) (*roaring64.Bitmap, error) {
	data := entry.Deletes.DataFile
	deleted := roaring64.New()
	stray := ""
	for named, positions := range byPath {
		// With the tie, a lone path of the same name is enough, as in a table that was moved.
		if sameFile(named, data) || len(byPath) == 1 && storage.Base(named) == storage.Base(data) {
			deleted.Or(positions)
		} else {
			stray = max(stray, named)
		}
	}
	if stray == "" {
		return deleted, nil
	}
	if deleted.IsEmpty() {
		return nil, q.Files.Blame(entry, fault.Damaged.Errorf("its manifest ties it to %s, but its rows name %s", data, stray).WithRemedy(deletesRemedy))
	}
	q.noticeStrayDelete(entry, stray, data)
	return deleted, nil
}
