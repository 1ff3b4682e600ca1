package verify

import (
	"strconv"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/stretchr/testify/require"
)

// A writer that merges manifests at every commit names each file once a snapshot.
func TestClaimsDoNotGrowWithSnapshots(t *testing.T) {
	const snapshots, filesEach, maxSetBytes = 300, 4, 64
	set := claims{}
	for snapshot := range snapshots {
		var found []*claim
		for i := range (snapshot + 1) * filesEach {
			found = append(found, &claim{statement: statement{location: strconv.Itoa(i)}})
		}
		set.add(roaring.BitmapOf(uint32(snapshot)), found...)
	}
	require.Len(t, set.files(), snapshots*filesEach)
	distinct := map[*roaring.Bitmap]bool{}
	for s, c := range set {
		i, _ := strconv.Atoi(s.location)
		require.EqualValues(t, i/filesEach, c.snapshots.Minimum())
		require.EqualValues(t, snapshots-i/filesEach, c.snapshots.GetCardinality())
		require.LessOrEqual(t, c.snapshots.GetSizeInBytes(), uint64(maxSetBytes))
		distinct[c.snapshots] = true
	}
	require.Len(t, distinct, snapshots)
}
