package resolver

import (
	"context"

	"bergfs/cache"
	"bergfs/iceberg"
	"bergfs/internal/inventory"
)

const (
	// maxDecodedFiles is the most files whose entries are kept as they are decoded, in which
	// form listings, scans and diffs share them.
	maxDecodedFiles = 20_000
	// decodedFileBytes is about what a file then takes, with its task.
	decodedFileBytes = 500
	// minStoredEntryBytes is about the least that an entry takes in a manifest.
	minStoredEntryBytes = 8
)

// hasFewFiles reports whether some manifests are small enough to be held decoded.
func (v *Version) hasFewFiles(manifests []*iceberg.ManifestFile) bool {
	room := min(maxDecodedFiles, v.Files.resolver.options.Lists.Allowance()/decodedFileBytes)
	for _, m := range manifests {
		if m.Files[iceberg.Added] < 0 || m.Files[iceberg.Existing] < 0 {
			room -= max(m.Length/minStoredEntryBytes, 0)
		} else {
			room -= min(m.Files[iceberg.Added], room+1) + min(m.Files[iceberg.Existing], room+1)
		}
		if room < 0 {
			return false
		}
	}
	return true
}

// fileNaming implements inventory.Naming.
type fileNaming struct{}

func (fileNaming) Dirs(partition *iceberg.Partition) []string { return PartitionPath(partition) }
func (fileNaming) Name(path string) string                    { return FileName(path) }
func (fileNaming) UniqueName(name, path string) string        { return uniqueFileName(name, path) }

type batchKey entriesKey

// batch returns a manifest's live entries in their packed form, which snapshots share.
// If it has to read the manifest, keepDecoded leaves that in the cache too.
func (v *Version) batch(ctx context.Context, m *iceberg.ManifestFile, keepDecoded bool) (*inventory.Batch, error) {
	r := v.Files.resolver
	key := v.entriesKey(m)
	return cache.Load(ctx, r.options.Memory, batchKey(key), func(ctx context.Context) (*inventory.Batch, int64, error) {
		pack := v.packStored
		if keepDecoded || cache.Get[iceberg.Manifest](r.options.Memory, key) != nil {
			pack = v.packDecoded
		}
		batch, err := pack(ctx, m)
		if err != nil {
			return nil, 0, err
		}
		return batch, batch.Weight(), nil
	})
}

func (v *Version) packDecoded(ctx context.Context, m *iceberg.ManifestFile) (*inventory.Batch, error) {
	manifest, err := v.Manifest(ctx, m)
	if err != nil {
		return nil, err
	}
	decoders <- struct{}{}
	defer func() { <-decoders }()
	writer := v.Files.resolver.packer.NewBatchWriter()
	for i := range manifest.Entries {
		writer.Add(&manifest.Entries[i])
	}
	return writer.Finish(), nil
}

// packStored never holds more than one decoded entry.
func (v *Version) packStored(ctx context.Context, m *iceberg.ManifestFile) (*inventory.Batch, error) {
	r := v.Files.resolver
	r.manifestReads.Add(1)
	var batch *inventory.Batch
	isComplete := true
	err := v.Files.withContents(ctx, ManifestOf(m), func(data []byte) error {
		decoders <- struct{}{}
		defer func() { <-decoders }()
		writer := r.packer.NewBatchWriter()
		err := iceberg.SkimManifest(data, m, v.Definitions, func(entry *iceberg.Entry, _ *iceberg.Details) error {
			if entry.Status != iceberg.Deleted {
				isComplete = isComplete && entry.Partition.IsComplete()
				writer.Add(entry)
			}
			return nil
		})
		batch = writer.Finish()
		return v.Files.Damaged(ManifestOf(m), err)
	})
	if err == nil && !isComplete {
		v.logUnknownPartitions(m)
	}
	return batch, err
}

// batches returns the batches of some manifests, in their order.
func (v *Version) batches(ctx context.Context, manifests []*iceberg.ManifestFile, keepDecoded bool) ([]*inventory.Batch, error) {
	// Those at hand are taken first. That starts no workers if all are, and no load evicts
	// one that is about to be needed.
	batches := make([]*inventory.Batch, len(manifests))
	var missing []*iceberg.ManifestFile
	for i, m := range manifests {
		batches[i] = cache.Get[inventory.Batch](v.Files.resolver.options.Memory, batchKey(v.entriesKey(m)))
		if batches[i] == nil {
			missing = append(missing, m)
		}
	}
	if len(missing) == 0 {
		return batches, nil
	}
	loaded, err := eachManifest(ctx, v, missing, func(ctx context.Context, m *iceberg.ManifestFile) (*inventory.Batch, error) {
		return v.batch(ctx, m, keepDecoded)
	})
	if err != nil {
		return nil, err
	}
	for i := range batches {
		if batches[i] == nil {
			batches[i] = loaded[0]
			loaded = loaded[1:]
		}
	}
	return batches, nil
}
