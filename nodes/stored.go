package nodes

import (
	"context"
	"errors"
	"strconv"
	"time"

	"bergfs/iceberg"
	"bergfs/internal/storage"
	"bergfs/resolver"
)

// stored is a file of the table's, byte for byte.
type stored struct {
	Place
	files *resolver.Files
	file  resolver.File
}

func (s *stored) Stat(ctx context.Context) (Stat, error) {
	info, err := s.files.Stat(ctx, s.file)
	stat := Stat{Size: info.Size, ModTime: s.ModTime, Version: s.file.Path + "\x00" + info.Version}
	if err != nil {
		stat.Size = s.file.Size
	}
	if s.ModTime.Equal(unknownTime) {
		stat.ModTime = orUnknown(info.ModTime)
	}
	return stat, err
}

func (s *stored) Open(ctx context.Context, stat Stat) (storage.File, error) {
	file, err := s.files.Open(ctx, s.file)
	if err != nil {
		return nil, err
	}
	if file.Size() != stat.Size {
		return nil, errors.Join(errStale, file.Close())
	}
	return file, nil
}

func orUnknown(moment time.Time) time.Time {
	if moment.IsZero() {
		return unknownTime
	}
	return moment
}

// tracked is a data file or a delete file. It is one inode in every snapshot that
// has it, so the page cache is shared, du counts it once and diff -r skips it.
type tracked struct {
	stored
	// records is Absent for a Puffin file, which has a count for each vector.
	addedBy, records int64
}

func trackedID(files *resolver.Files, entry *iceberg.Entry) uint64 {
	return hashID(uint64(entry.SnapshotID), files.Identity, entry.Path)
}

// newTracked copies what it needs, so that an inode keeps no manifest in memory.
func newTracked(files *resolver.Files, entry *iceberg.Entry) *tracked {
	place := Place{ID: trackedID(files, entry), ModTime: unknownTime, Life: Forever}
	if added, ok := files.CommitTime(entry.SnapshotID); ok {
		place.ModTime = added
	}
	file := &tracked{stored{place, files, resolver.FileOf(entry)}, entry.SnapshotID, entry.Records}
	if entry.IsVector() {
		file.records = iceberg.Absent
	}
	return file
}

func (t *tracked) Stat(ctx context.Context) (Stat, error) {
	stat, err := t.stored.Stat(ctx)
	stat.Shared = true
	return stat, err
}

func (t *tracked) Attributes() []Attribute {
	attributes := []Attribute{
		{"user.iceberg.location", t.file.Path},
		{"user.iceberg.added-snapshot-id", strconv.FormatInt(t.addedBy, 10)},
	}
	if t.records != iceberg.Absent {
		attributes = append(attributes, Attribute{"user.iceberg.records", strconv.FormatInt(t.records, 10)})
	}
	return attributes
}
