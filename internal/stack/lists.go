package stack

import (
	"bergfs/internal/monitor"
	"bergfs/internal/sorted"
	"bergfs/nodes"
)

// newListStore returns a store that spills into the disk cache.
func newListStore(tree *nodes.Tree, memoryBytes, cacheBytes int64) *sorted.Store {
	store := sorted.NewStore(sorted.Options{
		Memory: memoryBytes,
		// The memory cache holds twice the lists' share, so they take up to half of the disk cache.
		Disk:       cacheBytes / 4,
		NewScratch: func() (sorted.Scratch, error) { return tree.Disk.Scratch() },
		OnFailure: func(err error) {
			tree.Monitor.WarnOnce("spilling lists", "a list of files stays in memory, past --memory, as the disk cache cannot take it",
				"cause", err, "remedy", "raise --memory or --cache-size, or give a --cache-dir that has room")
		},
	})
	tree.Monitor.Register(monitor.Metric{Name: "list-spilled-bytes", Help: "Bytes of lists of files written to the disk cache.", Value: store.Spilled})
	return store
}
