package nodes

import (
	"context"
	"errors"
	"strconv"

	"bergfs/iceberg"
	"bergfs/internal/storage"
	"bergfs/resolver"
)

// storedFile is one of the table's own files, byte for byte.
type storedFile struct {
	Place
	files *resolver.Files
	file  resolver.File
}

func (f *storedFile) Stat(ctx context.Context) (Stat, error) {
	info, err := f.files.Stat(ctx, f.file)
	stat := Stat{Size: info.Size, ModTime: f.ModTime, Version: f.file.Path + "\x00" + info.Version}
	if err != nil {
		stat.Size = f.file.Size
	}
	if f.ModTime.Equal(unknownTime) {
		stat.ModTime = timeOrUnknown(info.ModTime)
	}
	return stat, err
}

func (f *storedFile) Open(ctx context.Context, stat Stat) (storage.File, error) {
	file, err := f.files.Open(ctx, f.file)
	if err != nil {
		return nil, err
	}
	if file.Size() != stat.Size {
		return nil, errors.Join(errStale, file.Close())
	}
	return file, nil
}

// contentFile is a data file or a delete file. It is one inode in every snapshot that
// has it, so the page cache is shared, du counts it once and diff -r skips it.
type contentFile struct {
	storedFile
	// addedBy is the id of the snapshot that added the file.
	addedBy int64
	// records is Absent for a Puffin file, which has a count for each vector.
	records int64
}

func contentFileID[Text string | []byte](files *resolver.Files, addedBy int64, path Text) uint64 {
	return hashID(uint64(addedBy), files.Identity, path)
}

// newContentFile copies what it needs, so that an inode keeps no manifest in memory.
func newContentFile(files *resolver.Files, entry *iceberg.Entry) *contentFile {
	place := Place{ID: contentFileID(files, entry.SnapshotID, entry.Path), ModTime: unknownTime, Life: Forever}
	addedAt, isKnown := files.CommitTime(entry.SnapshotID)
	if isKnown {
		place.ModTime = addedAt
	}
	file := &contentFile{
		storedFile: storedFile{Place: place, files: files, file: resolver.FileOf(entry)},
		addedBy:    entry.SnapshotID,
		records:    entry.Records,
	}
	if entry.IsVector() {
		file.records = iceberg.Absent
	}
	return file
}

func (f *contentFile) Stat(ctx context.Context) (Stat, error) {
	stat, err := f.storedFile.Stat(ctx)
	stat.Shared = true
	return stat, err
}

// Attributes implements Attributed.
func (f *contentFile) Attributes() []Attribute {
	attributes := []Attribute{
		{Name: "user.iceberg.location", Value: f.file.Path},
		{Name: "user.iceberg.added-snapshot-id", Value: strconv.FormatInt(f.addedBy, 10)},
	}
	if f.records != iceberg.Absent {
		attributes = append(attributes, Attribute{Name: "user.iceberg.records", Value: strconv.FormatInt(f.records, 10)})
	}
	return attributes
}
