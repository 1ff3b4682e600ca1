package search

// IDsOf returns the ids of some snapshots, which may be nil.
func IDsOf(snapshots *Snapshots) (ids []string) {
	if snapshots == nil {
		return nil
	}
	for _, index := range snapshots.set.ToArray() {
		ids = append(ids, snapshots.ids[index])
	}
	return ids
}
