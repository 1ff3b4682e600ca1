// Package directory is the catalog of a place that has none: a warehouse
// directory, one table's directory, or one metadata file.
package directory

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"sync/atomic"

	"bergfs/internal/catalog"
	"bergfs/internal/fault"
	"bergfs/internal/storage"
)

const metadataDir = "metadata"

// Catalog implements catalog.Catalog. If the source is one table, that is the
// table with the empty name in the root namespace.
type Catalog struct {
	// SendsMetadata lets a pointer bring the metadata file's contents, where that saves a
	// round trip. It is set before the first FindTable.
	SendsMetadata bool

	store storage.Store
	root  string
	// tableMetadata is set when the source is a table, and file when it is a file.
	tableMetadata, file string
	rivals              *rivalMemory
	// expected is set when the source is a remote table, until that is first looked for.
	expected atomic.Pointer[expectation]
}

// isMissingDir reads the results of a List. In an object store, a directory
// exists only while something is in it.
func isMissingDir(dir string, children []storage.Entry, err error) bool {
	return errors.Is(err, fs.ErrNotExist) || err == nil && len(children) == 0 && !storage.Parse(dir).IsLocal()
}

// IsTable reports whether the source is one table, and not a warehouse.
func (c *Catalog) IsTable() bool { return c.tableMetadata != "" || c.file != "" }

// isChildName reports whether a name can mean only a direct child of a directory.
func isChildName(name string) bool {
	return name != "" && name != "." && name != ".." && !strings.ContainsAny(name, "/\x00")
}

func (c *Catalog) locate(names ...string) (string, error) {
	for _, name := range names {
		if !isChildName(name) {
			return "", fault.ErrNoEntry
		}
	}
	return storage.Join(c.root, names...), nil
}

// List implements catalog.Catalog. It looks into no child.
func (c *Catalog) List(ctx context.Context, namespace []string) ([]catalog.Entry, error) {
	dir, err := c.locate(namespace...)
	if err != nil {
		return nil, err
	}
	children, err := c.store.List(ctx, dir)
	if errors.Is(err, fs.ErrNotExist) {
		if err := c.checkWarehouse(ctx); err != nil {
			return nil, err
		}
	}
	switch {
	case isMissingDir(dir, children, err) && len(namespace) > 0:
		return nil, fault.ErrNoEntry
	case err != nil:
		return nil, err
	}
	var entries []catalog.Entry
	for _, child := range children {
		if child.IsDir && isChildName(child.Name) {
			entries = append(entries, catalog.Entry{Name: child.Name, Kind: catalog.Either})
		}
	}
	return entries, nil
}

// checkWarehouse follows a miss, which says nothing of a name if the whole warehouse is gone.
func (c *Catalog) checkWarehouse(ctx context.Context) error {
	if c.root == "" || c.IsTable() {
		return nil
	}
	_, err := c.store.List(ctx, c.root)
	if errors.Is(err, fs.ErrNotExist) {
		return fault.Damaged.Errorf("the warehouse %s is no longer there", c.root).WithRemedy("put it back, or start bergfs where it is now")
	}
	return err
}

// FindNamespace implements catalog.Catalog.
func (c *Catalog) FindNamespace(ctx context.Context, namespace []string) error {
	_, err := c.List(ctx, namespace)
	return err
}

// FindTable implements catalog.Catalog.
func (c *Catalog) FindTable(ctx context.Context, namespace []string, name string, _ *catalog.Pointer) (*catalog.Pointer, error) {
	if c.file != "" {
		return c.pointTo(ctx, c.file, "this file was named as the source")
	}
	dir := c.tableMetadata
	if dir == "" {
		var err error
		if dir, err = c.locate(slices.Concat(namespace, []string{name, metadataDir})...); err != nil {
			return nil, err
		}
	}
	var pointer *catalog.Pointer
	var err error
	if expected := c.expected.Swap(nil); expected != nil {
		pointer, err = c.findExpected(ctx, dir, expected)
	} else {
		pointer, err = c.findIn(ctx, dir)
	}
	if errors.Is(err, fault.ErrNoEntry) && c.IsTable() {
		return nil, fault.Damaged.Errorf("%s no longer holds a metadata file", dir).WithRemedy("the table was dropped, moved or deleted; mount it where it is now, or unmount")
	}
	return pointer, err
}

// findIn chooses the current file of a metadata directory.
func (c *Catalog) findIn(ctx context.Context, dir string) (*catalog.Pointer, error) {
	pointer, whyNot, err := c.followHint(ctx, dir)
	if pointer != nil || err != nil {
		return pointer, err
	}
	return c.chooseFromListing(ctx, dir, whyNot)
}

func (c *Catalog) pointTo(ctx context.Context, location, reason string, warnings ...string) (*catalog.Pointer, error) {
	info, err := c.store.Stat(ctx, location)
	if err != nil {
		return nil, err
	}
	return &catalog.Pointer{Location: location, Version: info.Version, Reason: reason, Warnings: warnings}, nil
}

// FilesBefore returns the metadata files beside one that have lower numbers.
func FilesBefore(ctx context.Context, store storage.Store, location string) ([]string, error) {
	dir, name := storage.Split(location)
	limit, ok := parseFileName(name)
	if !ok {
		return nil, nil
	}
	files, err := (&Catalog{store: store}).listFiles(ctx, dir)
	var earlier []string
	for _, file := range files {
		if file.number < limit.number {
			earlier = append(earlier, storage.Join(dir, file.name))
		}
	}
	return earlier, err
}

// Close implements catalog.Catalog.
func (c *Catalog) Close() error { return nil }
