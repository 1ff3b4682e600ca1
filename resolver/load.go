package resolver

import (
	"context"

	"bergfs/iceberg"
	"bergfs/internal/catalog"
	"bergfs/internal/storage"
)

// load reads the metadata file that a pointer names. A failure is in the table's Err.
// Previous is the table as its last good metadata file had it, or nil.
func (r *Resolver) load(ctx context.Context, name Name, pointer *catalog.Pointer, previous *Table) *Table {
	location := relocation(r.options.Remaps).apply(pointer.Location)
	t := &Table{
		Name:     name,
		Pointer:  pointer,
		Location: location,
		resolver: r,
		loaded:   r.answers.Now(),
		Files:    r.newFiles(location, pointer.Access),
	}
	t.Err = t.readMetadata(ctx)
	if t.Err != nil {
		return t
	}
	// The kernel's inodes keep old versions in memory, so versions share what they can.
	if previous != nil && previous.UUID == t.UUID && previous.SameDefinitions(t.Definitions) {
		t.Definitions = previous.Definitions
	}
	t.Files.applyMetadata(t, previous)
	for _, warning := range t.Warnings {
		r.options.Monitor.WarnOnce(t.Files.Identity+warning, "a table's metadata has a flaw", "table", t.Files.Dir, "cause", warning)
	}
	return t
}

// readMetadata sets Text, and then Metadata, as far as it gets.
func (t *Table) readMetadata(ctx context.Context) error {
	stored := t.Pointer.Metadata
	var err error
	// A local file is read even if the catalog sent its contents. Otherwise a catalog
	// could make any local directory readable, just by naming it.
	if stored == nil || storage.Parse(t.Location).IsLocal() {
		stored, err = t.Files.readMetadata(ctx, t.Location)
		if err != nil {
			return err
		}
	}
	t.Text, err = iceberg.PlainText(stored)
	if err == nil {
		t.Metadata, err = iceberg.ParseMetadata(t.Text)
	}
	if err != nil {
		return damaged("metadata file", t.Location, err,
			"mount an earlier metadata file from its directory; if no engine can read this one either, restore it")
	}
	return nil
}
