package verify

import (
	"context"
	"crypto/sha256"
	"io"

	"bergfs/iceberg"
	"bergfs/internal/rows"
	"bergfs/internal/storage"
	"bergfs/resolver"
)

// hashBytes is small, as every worker has a buffer.
const hashBytes = 128 << 10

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
			records, err = c.decode(ctx, claim)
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

// decode reads a data or delete file to its end, notes what its values contradict, and
// returns how many records it has.
func (c *check) decode(ctx context.Context, claim *claim) (int64, error) {
	// The latest snapshot that has the file has the widest types for it.
	schema := c.table.SchemaOf(c.table.Snapshots[claim.snapshots.Maximum()])
	dataset := rows.Dataset{Schema: schema, Definitions: c.table.Definitions, NameMapping: c.table.NameMapping, Store: uncached{c.table.Files}}
	entry := claim.entry
	switch {
	case entry.Content == iceberg.EqualityDeletes || entry.IsVector():
		return c.Rows.Decode(ctx, dataset, entry)
	case entry.Content == iceberg.PositionDeletes:
		paths := deletedPaths{}
		records, err := c.Rows.Inspect(ctx, dataset, entry, paths)
		if err == nil {
			claim.deletedPaths = paths.sorted()
		}
		return records, err
	}
	values := newValueCheck(schema, entry, claim.statistics.unpack())
	records, err := c.Rows.Inspect(ctx, dataset, entry, values)
	if err != nil {
		return 0, err
	}
	for _, problem := range values.problems() {
		c.note(file{claim}, problem)
	}
	return records, nil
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

// uncached gives the row engine a table's files straight from the store.
type uncached struct{ *resolver.Files }

func (u uncached) OpenEntry(ctx context.Context, entry *iceberg.Entry) (storage.File, error) {
	return u.Store().Open(ctx, storage.Object{Location: u.Locate(entry.Path), Size: entry.Size})
}

// Blame adds nothing, as the report names the file.
func (uncached) Blame(_ *iceberg.Entry, err error) error { return err }
