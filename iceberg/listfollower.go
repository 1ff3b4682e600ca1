package iceberg

import (
	"bytes"

	"bergfs/internal/avro"
)

// ListFollower reads the manifest lists of successive snapshots. Each list repeats most of
// the one before, so it compares records as bytes and decodes only the new ones. The zero
// value is ready for use.
type ListFollower struct {
	schema         string
	previous, next listRecords
}

// listRecords are a list's records, end to end.
type listRecords struct {
	data []byte
	ends []int
}

func (r *listRecords) reset() {
	r.data = r.data[:0]
	r.ends = r.ends[:0]
}

// at returns nil past the last record.
func (r *listRecords) at(i int) []byte {
	switch {
	case i >= len(r.ends):
		return nil
	case i == 0:
		return r.data[:r.ends[0]]
	}
	return r.data[r.ends[i-1]:r.ends[i]]
}

// Reset makes the previous list an empty one.
func (f *ListFollower) Reset() { f.previous.reset() }

// Next returns the manifests that a list adds to the previous one. OnlyAdds is set if it
// surely keeps all the others. After an error, the follower must be Reset.
func (f *ListFollower) Next(data []byte, snapshot *Snapshot) (added []ManifestFile, onlyAdds bool, err error) {
	container, err := avro.Open(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, false, err
	}
	isComparable := len(f.previous.ends) == 0 || f.schema == container.Metadata["avro.schema"]
	if !isComparable {
		f.Reset()
	}
	added, kept, err := f.compare(container, len(data), snapshot)
	if err != nil {
		return nil, false, err
	}
	keepsAll := kept == len(f.previous.ends)
	f.schema = container.Metadata["avro.schema"]
	f.previous, f.next = f.next, f.previous
	return added, isComparable && keepsAll && !container.LooksCut(), nil
}

// compare fills f.next, and counts the previous records that it finds in their order.
func (f *ListFollower) compare(container *avro.Container, size int, snapshot *Snapshot) (added []ManifestFile, kept int, err error) {
	read, err := manifestFileRecord(container.Schema)
	if err != nil {
		return nil, 0, err
	}
	f.next.reset()
	err = container.Each(func(d *avro.Decoder) error {
		rest := *d
		record := rest.Fixed(rest.Remaining())
		expected := f.previous.at(kept)
		if expected != nil && bytes.HasPrefix(record, expected) {
			record = d.Fixed(len(expected))
			kept++
		} else {
			added = append(added, newManifestFile(snapshot))
			read(d, &added[len(added)-1])
			record = record[:len(record)-d.Remaining()]
		}
		f.next.data = append(f.next.data, record...)
		f.next.ends = append(f.next.ends, len(f.next.data))
		return checkDensity(int64(len(f.next.ends)), size, 1)
	})
	return added, kept, err
}
