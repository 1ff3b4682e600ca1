package resolver

import (
	"bergfs/iceberg"
	"bergfs/internal/spelling"
)

// maxReachChecks is where trying each partition on each manifest stops paying.
const maxReachChecks = 1000

// reach is the partitions that some files are in, or delete from.
type reach struct {
	// everywhere is set by a global delete, and by a partition that is not fully known.
	everywhere bool
	partitions map[string]*iceberg.Partition
	// files are the data files that deletes name, and unnamed says that some name none.
	files   map[string]bool
	unnamed bool
}

func (r *reach) add(entry *iceberg.Entry) {
	if r.partitions == nil {
		r.partitions = map[string]*iceberg.Partition{}
		r.files = map[string]bool{}
	}
	r.everywhere = r.everywhere || entry.IsGlobal() || !entry.Partition.IsComplete()
	r.partitions[entry.Partition.Key] = entry.Partition
}

func (r *reach) addDelete(entry *iceberg.Entry) {
	r.add(entry)
	if entry.Content == iceberg.PositionDeletes && entry.Deletes.DataFile != "" {
		r.files[spelling.BarePath(entry.Deletes.DataFile)] = true
	} else {
		r.unnamed = true
	}
}

// reaches reports whether the deletes can concern a data file.
func (r *reach) reaches(data *iceberg.Entry) bool {
	mayShare := r.everywhere || !data.Partition.IsComplete() || r.partitions[data.Partition.Key] != nil
	return r.files[spelling.BarePath(data.Path)] || r.unnamed && mayShare
}

func (r *reach) mayReach(m *iceberg.ManifestFile) bool {
	if r.everywhere || len(r.partitions) > maxReachChecks {
		return true
	}
	for _, partition := range r.partitions {
		if m.MayHoldPartition(partition) {
			return true
		}
	}
	return false
}
