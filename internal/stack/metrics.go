package stack

import (
	"bergfs/internal/monitor"
	"bergfs/internal/storage/remote"
	"bergfs/nodes"
)

// registerMetrics adds the figures that the caches and stores keep by themselves.
func registerMetrics(tree *nodes.Tree, fetches *remote.Shared) {
	for _, metric := range []monitor.Metric{
		{Name: "memory-cache-bytes", Help: "Metadata held in memory.", Gauge: true, Value: tree.Memory.Used},
		{Name: "disk-cache-bytes", Help: "Space used by the disk cache.", Gauge: true, Value: func() int64 { return tree.Disk.Stats().Used }},
		{Name: "disk-cache-hits", Help: "Entries found in the disk cache.", Value: func() int64 { return tree.Disk.Stats().Hits }},
		{Name: "disk-cache-misses", Help: "Entries not found there.", Value: func() int64 { return tree.Disk.Stats().Misses }},
		{Name: "disk-cache-evictions", Help: "Entries evicted from it.", Value: func() int64 { return tree.Disk.Stats().Evictions }},
		{Name: "remote-requests", Help: "Requests to remote stores.", Value: func() int64 { return fetches.Stats().Requests }},
		{Name: "remote-retries", Help: "Those that followed a failure.", Value: func() int64 { return fetches.Stats().Retries }},
		{Name: "remote-fetched-bytes", Help: "Bytes fetched from remote stores.", Value: func() int64 { return fetches.Stats().BytesFetched }},
		{Name: "remote-cached-bytes", Help: "Remote bytes read from the disk cache.", Value: func() int64 { return fetches.Stats().BytesFromCache }},
	} {
		tree.Monitor.Register(metric)
	}
}
