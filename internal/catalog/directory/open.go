package directory

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"bergfs/internal/fault"
	"bergfs/internal/storage"
)

// Open finds out what kind of place a location is. It reads no table.
func Open(ctx context.Context, store storage.Store, location string) (*Catalog, error) {
	c := &Catalog{store: store, root: location}
	c.rivals = newRivalMemory()
	isFile, err := c.rootIsMetadataFile(ctx)
	if err != nil {
		return nil, err
	}
	if isFile {
		c.file = location
	} else if c.tableMetadata, err = c.findMetadataDir(ctx); err != nil {
		return nil, err
	}
	return c, nil
}

// rootIsMetadataFile asks a remote store only about a name that looks like one,
// which spares a warehouse a request.
func (c *Catalog) rootIsMetadataFile(ctx context.Context) (bool, error) {
	name := storage.Base(c.root)
	if !strings.Contains(name, ".json") && !storage.Parse(c.root).IsLocal() {
		return false, nil
	}
	_, err := c.store.Stat(ctx, c.root)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	case err != nil:
		return false, err
	case !strings.Contains(strings.ToLower(name), ".json"):
		return false, fault.Invalid.Errorf("%s is not a metadata file", c.root).WithRemedy(
			"give a warehouse directory, a table's directory or a *.metadata.json; for a SQLite catalog write sqlite:%s", c.root)
	}
	return true, nil
}

// findMetadataDir returns "" if the root is a warehouse.
func (c *Catalog) findMetadataDir(ctx context.Context) (string, error) {
	dir := storage.Join(c.root, metadataDir)
	store := newEarlyStore(ctx, c.store)
	defer store.stop()
	if !storage.Parse(c.root).IsLocal() {
		store.startList(dir)
	}
	children, err := store.List(ctx, c.root)
	// Unlike a prefix, a bucket can exist and be empty.
	isEmptyBucket := err == nil && storage.Parse(c.root).Path == "" && len(children) == 0
	switch {
	case isMissingDir(c.root, children, err) && !isEmptyBucket:
		return "", fault.NotFound.Errorf("there is nothing at %s", c.root).
			WithRemedy("give a warehouse directory, a table's directory or a metadata file")
	case err != nil:
		return "", err
	case storage.Base(c.root) == metadataDir && len(metadataFiles(children)) > 0:
		c.expect(children)
		return c.root, nil
	case !slices.Contains(children, storage.Entry{Name: metadataDir, IsDir: true}):
		return "", nil
	}
	entries, err := store.List(ctx, dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	if len(metadataFiles(entries)) == 0 {
		return "", nil
	}
	c.expect(entries)
	return dir, nil
}

// expect notes what the listing of a remote table's metadata directory showed.
func (c *Catalog) expect(entries []storage.Entry) {
	if !storage.Parse(c.root).IsLocal() {
		c.expected.Store(expectationFrom(entries))
	}
}
