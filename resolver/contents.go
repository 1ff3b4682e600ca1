package resolver

import (
	"context"
	"slices"
	"sync"

	"bergfs/iceberg"
	"bergfs/internal/storage"
)

const (
	// maxManifestBytes is far above the 8 MB at which writers start a new manifest.
	maxManifestBytes = 1 << 30
	// maxPooledBytes is the largest buffer that is reused. It fits most manifests.
	maxPooledBytes = 8 << 20
)

// manifestBuffers halves the memory that a large listing of local files goes through.
var manifestBuffers = sync.Pool{New: func() any { return new([]byte) }}

// withContents reads a manifest or a manifest list, and passes its bytes to use. They
// are valid only during that call.
func (f *Files) withContents(ctx context.Context, file File, use func(data []byte) error) error {
	object := f.object(file)
	if storage.Parse(object.Location).IsLocal() && file.Size > 0 {
		opened, err := f.store.Open(ctx, object)
		if err != nil {
			return unreadable(file.What, err)
		}
		defer opened.Close()
		if opened.Size() <= maxPooledBytes {
			return withPooledContents(ctx, file, opened, use)
		}
	}
	data, err := f.store.ReadAll(ctx, object, maxManifestBytes)
	if err != nil {
		return unreadable(file.What, err)
	}
	return use(data)
}

func withPooledContents(ctx context.Context, file File, opened storage.File, use func(data []byte) error) error {
	buffer := manifestBuffers.Get().(*[]byte)
	defer manifestBuffers.Put(buffer)
	size := int(opened.Size())
	*buffer = slices.Grow((*buffer)[:0], size)[:size]
	if _, err := opened.ReadAt(ctx, *buffer, 0); err != nil {
		return unreadable(file.What, err)
	}
	return use(*buffer)
}

// readMetadata reads a metadata file at its real location. The object is given no owner,
// because another table's v1.metadata.json can take its place.
func (f *Files) readMetadata(ctx context.Context, location string) ([]byte, error) {
	f.resolver.metadataReads.Add(1)
	data, err := f.store.ReadAll(ctx, storage.Object{Location: location}, iceberg.MaxMetadataBytes)
	if err != nil {
		return nil, unreadable("metadata file", err)
	}
	return data, nil
}

// ReadMetadataFile returns the JSON in one of the table's metadata files.
func (f *Files) ReadMetadataFile(ctx context.Context, location string) ([]byte, error) {
	stored, err := f.readMetadata(ctx, location)
	if err != nil {
		return nil, err
	}
	text, err := iceberg.PlainText(stored)
	if err == nil {
		_, err = iceberg.ParseHeader(text)
	}
	if err != nil {
		return nil, damaged("metadata file", location, err, "versions/raw/ has it as it is stored")
	}
	return text, nil
}
