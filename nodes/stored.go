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

// storedFile is a file of the table's, byte for byte.
type storedFile struct {
	Place
	files *resolver.Files
	file  resolver.File
}

func (s *storedFile) Stat(ctx context.Context) (Stat, error) {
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

func (s *storedFile) Open(ctx context.Context, stat Stat) (storage.File, error) {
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

// contentFile is a data file or a delete file. It is one inode in every snapshot that
// has it, so the page cache is shared, du counts it once and diff -r skips it.
type contentFile struct {
	storedFile
	// records is Absent for a Puffin file, which has a count for each vector.
	addedBy, records int64
}

func contentFileID(files *resolver.Files, entry *iceberg.Entry) uint64 {
	return hashID(uint64(entry.SnapshotID), files.Identity, entry.Path)
}

// newContentFile copies what it needs, so that an inode keeps no manifest in memory.
func newContentFile(files *resolver.Files, entry *iceberg.Entry) *contentFile {
	place := Place{ID: contentFileID(files, entry), ModTime: unknownTime, Life: Forever}
	if added, ok := files.CommitTime(entry.SnapshotID); ok {
		place.ModTime = added
	}
	file := &contentFile{storedFile{place, files, resolver.FileOf(entry)}, entry.SnapshotID, entry.Records}
	if entry.IsVector() {
		file.records = iceberg.Absent
	}
	return file
}

func (t *contentFile) Stat(ctx context.Context) (Stat, error) {
	stat, err := t.storedFile.Stat(ctx)
	stat.Shared = true
	return stat, err
}

func (t *contentFile) Attributes() []Attribute {
	attributes := []Attribute{
		{"user.iceberg.location", t.file.Path},
		{"user.iceberg.added-snapshot-id", strconv.FormatInt(t.addedBy, 10)},
	}
	if t.records != iceberg.Absent {
		attributes = append(attributes, Attribute{"user.iceberg.records", strconv.FormatInt(t.records, 10)})
	}
	return attributes
}
