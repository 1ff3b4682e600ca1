package verify

import (
	"cmp"
	"context"
	"crypto/sha256"
	"slices"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/parallel"
	"bergfs/internal/progress"
	"bergfs/internal/storage"
)

const (
	// maxIndexBytes is far above the 8 MB at which writers start a new manifest.
	maxIndexBytes = 1 << 30
	// maxFetchedBytes bounds the manifests that are read ahead. Decoded, they take a few
	// times as much.
	maxFetchedBytes = 32 << 20
	// minAhead lets one be fetched while another is collected, however large they are.
	minAhead = 2
)

// expand checks manifest lists or manifests, and collects the files that they name.
func (c *check) expand(ctx context.Context, parents, children claims) error {
	files, largest := parents.files(), int64(1)
	for s := range parents {
		largest = max(largest, s.size)
	}
	// In the order of their commits, the sets of snapshots grow as runs.
	slices.SortStableFunc(files, func(a, b file) int { return cmp.Compare(a[0].snapshots.Minimum(), b[0].snapshots.Minimum()) })
	ahead := int(min(parallel.Requests, minAhead+maxFetchedBytes/largest))
	progress.From(ctx).Expect(int64(len(files)))
	return parallel.InOrder(ctx, len(files), ahead,
		func(ctx context.Context, i int) ([]*claim, error) { return c.readIndex(ctx, files[i]) },
		func(ctx context.Context, i int, found []*claim) error {
			children.add(files[i].snapshots(), found...)
			progress.From(ctx).Add(1)
			return nil
		})
}

// readIndex checks a manifest list or a manifest, and returns what it names.
func (c *check) readIndex(ctx context.Context, f file) (found []*claim, err error) {
	data, err := c.store.ReadAll(ctx, storage.Object{Location: f.location()}, maxIndexBytes)
	if err != nil {
		c.update(func() { c.blind = true })
		return nil, c.fail(ctx, f, err)
	}
	if c.Evidence != nil {
		c.update(func() { c.digests = append(c.digests, digest{f.location(), sha256.Sum256(data)}) })
	}
	c.count(int64(len(data)))
	for i := range f {
		named, err := c.decodeIndex(ctx, f[i], data)
		if err != nil {
			c.update(func() { c.blind = true })
		} else {
			found = named
		}
		if err := c.judge(ctx, f[i:i+1], int64(len(data)), err); err != nil {
			return nil, err
		}
	}
	return found, nil
}

func (c *check) decodeIndex(ctx context.Context, index *claim, data []byte) (found []*claim, err error) {
	defer fault.Recover(&err)
	if index.kind == manifestList {
		manifests, err := iceberg.ReadManifestList(data, index.snapshot)
		if err == nil && c.Deep {
			c.checkSummary(ctx, index, manifests)
		}
		return c.manifestClaims(manifests), err
	}
	var columns func(id int) bool
	if c.Deep {
		columns = func(int) bool { return true }
	}
	err = iceberg.ScanManifest(data, index.manifest, c.table.Definitions, columns, func(entry *iceberg.Entry, details *iceberg.Details) error {
		if entry.Status != iceberg.Deleted {
			found = append(found, c.entryClaim(entry, details))
		}
		return nil
	})
	return found, err
}

// manifestClaims copies the manifests, so that a claim does not pin the whole list.
func (c *check) manifestClaims(manifests []iceberg.ManifestFile) (found []*claim) {
	for _, m := range manifests {
		claim := c.newClaim(manifest, m.Path, m.Length)
		claim.manifest = &m
		found = append(found, claim)
	}
	return found
}

func (c *check) entryClaim(entry *iceberg.Entry, details *iceberg.Details) *claim {
	claim := c.newClaim(dataFile, entry.Path, entry.Size)
	if entry.Content != iceberg.Data {
		claim.kind = deleteFile
	}
	if !c.Deep {
		return claim
	}
	claim.records = entry.Records
	claim.path = entry.Path
	claim.entry = new(*entry)
	claim.entry.Records = iceberg.Absent // the count is ours to judge, not the reader's
	if entry.Content == iceberg.Data {
		claim.partition = entry.Partition.Key
		claim.statistics = packStatistics(details.Columns)
	} else {
		claim.tie = entry.Deletes.DataFile
		claim.offset = entry.Deletes.Offset
	}
	return claim
}
