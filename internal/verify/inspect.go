package verify

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/internal/parallel"
	"bergfs/internal/rows"
	"bergfs/internal/storage"
	"bergfs/resolver"
)

const (
	// maxIndexBytes is far above the 8 MB at which writers start a new manifest.
	maxIndexBytes = 1 << 30
	// hashBytes is small, as every worker has a buffer.
	hashBytes = 128 << 10
	// maxOutages is about one round of requests. Each waits for --timeout, so a store
	// that is down must not be asked about every file.
	maxOutages = parallel.Requests
)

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
		named, err := c.decodeIndex(f[i], data)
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

func (c *check) decodeIndex(index *claim, data []byte) (found []*claim, err error) {
	defer fault.Recover(&err)
	if index.kind == manifestList {
		manifests, err := iceberg.ReadManifestList(data, index.snapshot)
		return c.manifestClaims(manifests), err
	}
	err = iceberg.ScanManifest(data, index.manifest, c.table.Definitions, nil, func(entry *iceberg.Entry, _ *iceberg.Details) error {
		if entry.Status != iceberg.Deleted {
			found = append(found, c.entryClaim(entry))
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

func (c *check) entryClaim(entry *iceberg.Entry) *claim {
	claim := c.newClaim(dataFile, entry.Path, entry.Size)
	if entry.Content != iceberg.Data {
		claim.kind = deleteFile
	}
	if c.Deep {
		claim.records, claim.entry = entry.Records, new(*entry)
		claim.entry.Records = iceberg.Absent // the count is ours to judge, not the reader's
		if entry.IsVector() {
			claim.offset = entry.Deletes.Offset
		}
	}
	return claim
}

// inspect checks a file that names no others.
func (c *check) inspect(ctx context.Context, f file) error {
	size, err := c.measure(ctx, f.location())
	// A catalog that sends the metadata along has not shown that its file is sound.
	if err == nil && f.location() == c.table.Location && c.table.Pointer.Metadata != nil {
		_, err = c.table.Files.ReadMetadataFile(ctx, f.location())
	}
	if err != nil {
		return c.fail(ctx, f, err)
	}
	c.count(size)
	for i, claim := range f {
		var records int64
		if claim.entry != nil {
			table := rows.Table{Schema: c.table.CurrentSchema, Definitions: c.table.Definitions, Files: uncached{c.table.Files}}
			records, err = c.Rows.Decode(ctx, table, claim.entry)
		}
		if err := c.judge(ctx, f[i:i+1], size, err); err != nil {
			return err
		}
		if err == nil && claim.entry != nil && claim.records >= 0 && records != claim.records {
			c.note(f[i:i+1], Problem{Problem: wrongCount, Recorded: &claim.records, Found: &records})
		}
	}
	return nil
}

// measure returns a file's real size, and hashes it if that is wanted. A local file is
// opened, as only that shows whether it may be read.
func (c *check) measure(ctx context.Context, location string) (int64, error) {
	if c.Evidence == nil && !storage.Parse(location).IsLocal() {
		info, err := c.store.Stat(ctx, location)
		return info.Size, err
	}
	opened, err := c.store.Open(ctx, storage.Object{Location: location})
	if err != nil {
		return 0, err
	}
	defer opened.Close()
	if c.Evidence != nil {
		hash := sha256.New()
		if _, err := io.CopyBuffer(hash, storage.ReaderAt(ctx, opened), make([]byte, min(hashBytes, opened.Size()+1))); err != nil {
			return 0, err
		}
		c.update(func() { c.digests = append(c.digests, digest{location, [sha256.Size]byte(hash.Sum(nil))}) })
	}
	return opened.Size(), nil
}

// judge weighs one claim against a file's real size, and what decoding it came to.
func (c *check) judge(ctx context.Context, f file, size int64, decoding error) error {
	if recorded := f[0].size; recorded > 0 && recorded != size {
		problem := Problem{Problem: wrongSize, Recorded: &recorded, Found: &size}
		if fault.Is(decoding, fault.Damaged) && ctx.Err() == nil {
			problem.Failure, decoding = c.explain(decoding), nil
		}
		c.note(f, problem)
	}
	if decoding != nil {
		return c.fail(ctx, f, decoding)
	}
	return nil
}

// fail notes why a file could not be read. It returns an error if the check must end.
func (c *check) fail(ctx context.Context, f file, err error) (end error) {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	c.note(f, c.problemOf(err))
	if fault.Is(err, fault.Unavailable) {
		c.update(func() {
			if c.outages++; c.outages >= maxOutages {
				end = fmt.Errorf("gave up after %d files went unanswered: %w", maxOutages, err)
			}
		})
	}
	return end
}

// problemOf calls a file damaged only on the store's definite word.
func (c *check) problemOf(err error) Problem {
	switch {
	case !fault.Is(err, fault.Damaged):
		return Problem{Problem: unchecked, Failure: c.explain(err)}
	case errors.Is(err, fs.ErrNotExist):
		return Problem{Problem: missing}
	}
	return Problem{Problem: unreadable, Failure: c.explain(err)}
}

func (c *check) explain(err error) Failure {
	remedy := fault.Advice(err)
	if fault.Is(err, fault.Unavailable) && fault.Remedy(err) == "" {
		remedy = "check the service and the network, and verify again"
	}
	return Failure{Cause: c.Mask(err.Error()), Remedy: c.Mask(remedy)}
}

func (c *check) note(f file, problem Problem) {
	problem.Kind, problem.File, problem.Snapshots = f[0].kind, f.location(), Snapshots{f.snapshots(), c.report.ids}
	c.update(func() { c.report.Problems = append(c.report.Problems, problem) })
}

func (c *check) count(bytes int64) {
	c.update(func() { c.report.Files, c.report.Bytes = c.report.Files+1, c.report.Bytes+bytes })
}

func (c *check) update(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
}

// uncached gives the row engine a table's files straight from the store.
type uncached struct{ *resolver.Files }

func (u uncached) OpenEntry(ctx context.Context, entry *iceberg.Entry) (storage.File, error) {
	return u.Store().Open(ctx, storage.Object{Location: u.Locate(entry.Path), Size: entry.Size})
}

// Blame adds nothing, as the report names the file.
func (uncached) Blame(_ *iceberg.Entry, err error) error { return err }
