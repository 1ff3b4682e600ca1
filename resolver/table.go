package resolver

import (
	"context"
	"errors"
	"slices"
	"time"

	"bergfs/cache"
	"bergfs/iceberg"
	"bergfs/internal/catalog"
	"bergfs/internal/fault"
	"bergfs/internal/storage"
)

const (
	// recheckAge limits how often a name that is missing sends us to the catalog
	// early. A snapshot id always does: whoever has just committed expects to find it.
	recheckAge = 20 * time.Millisecond
	// A table takes about three times its JSON: the text, and that decoded.
	tableBytesPerByte = 3
)

// Table is a table as one metadata file describes it. It is never modified.
type Table struct {
	Name    Name
	Pointer *catalog.Pointer
	// Location is where the metadata file was read, after any --remap.
	Location string
	// Text is the metadata file's JSON, or nil if that could not be had.
	Text []byte
	// Metadata is nil if Err says why the table cannot be read.
	*iceberg.Metadata
	Err   error
	Files *Files

	resolver *Resolver
	loaded   stamp
}

type (
	brokenKey   string
	lastGoodKey string
	loadKey     struct{ name, location, version string }
)

// Table returns a table as it is now. If its metadata file is at fault, that is
// in the table's Err, so that what is left of the table can still be shown.
func (r *Resolver) Table(ctx context.Context, name Name) (*Table, error) {
	return r.table(ctx, name, r.options.MaxAge)
}

// knownTable is Table, except that while the table cannot be read it returns the
// last version that could. Only what never changes may be taken from that.
func (r *Resolver) knownTable(ctx context.Context, name Name) (*Table, error) {
	last := cache.Get[Table](r.options.Memory, lastGoodKey(name.key()))
	if last == nil {
		return r.Table(ctx, name)
	}
	return orLast(ctx, r, last, func(ctx context.Context) (*Table, error) { return readable(r.Table(ctx, name)) })
}

// Readable returns a table as it is now, or why it cannot be read.
func (r *Resolver) Readable(ctx context.Context, name Name) (*Table, error) {
	return readable(r.Table(ctx, name))
}

func readable(table *Table, err error) (*Table, error) {
	if err == nil && table.Err != nil {
		return nil, table.Err
	}
	return table, err
}

// Find looks something up in a table, and on a miss once more in its very latest
// version. What is pinned to snapshot ids is found during an outage too.
func Find[T any](ctx context.Context, r *Resolver, name Name, pinned bool, lookup func(*Table) (T, error)) (found T, err error) {
	began, get := time.Now(), r.Table
	if pinned {
		get = r.knownTable
	}
	table, err := readable(get(ctx, name))
	if err != nil {
		return found, err
	}
	if found, err = lookup(table); !fault.Is(err, fault.NotFound) {
		return found, err
	}
	if pinned {
		if err := r.catchUp(ctx, name, began); err != nil {
			return found, err
		}
	}
	if table, err = readable(r.table(ctx, name, min(r.options.MaxAge, recheckAge))); err != nil {
		return found, err
	}
	return lookup(table)
}

// catchUp learns of all commits before a moment. That can take two turns, as the
// first may join a question that was already under way.
func (r *Resolver) catchUp(ctx context.Context, name Name, moment time.Time) error {
	for range 2 {
		if last := cache.Get[answer[*catalog.Pointer]](r.options.Memory, pointerKey(name.key())); last != nil && last.asked.After(moment) {
			break
		}
		if _, err := r.pointer(ctx, name, 0); err != nil {
			return err
		}
	}
	return nil
}

func (r *Resolver) table(ctx context.Context, name Name, maxAge time.Duration) (*Table, error) {
	memory := r.options.Memory
	pointer, err := r.pointer(ctx, name, maxAge)
	if err != nil {
		if isVerdict(err) {
			memory.Remove(lastGoodKey(name.key()))
		}
		return nil, err
	}
	good := cache.Get[Table](memory, lastGoodKey(name.key()))
	if good != nil && good.isAt(pointer) {
		return good.explainedBy(pointer), nil
	}
	if bad := cache.Get[Table](memory, brokenKey(name.key())); bad != nil && bad.isAt(pointer) && r.isFresh(bad.loaded, maxAge) {
		return bad.explainedBy(pointer), nil
	}
	loaded, err := r.checks.Do(ctx, loadKey{name.key(), pointer.Location, pointer.Version}, func(ctx context.Context) (any, error) {
		table := r.load(ctx, name, pointer, good)
		var key any = lastGoodKey(name.key())
		switch {
		case ctx.Err() != nil || fault.Is(table.Err, fault.Unavailable):
			return nil, errors.Join(ctx.Err(), table.Err)
		case table.Err != nil:
			key = brokenKey(name.key())
		}
		cache.Put(memory, key, table, int64(tableBytesPerByte*len(table.Text)))
		return table, nil
	})
	if err != nil {
		return nil, err
	}
	return loaded.(*Table), nil
}

func (t *Table) isAt(pointer *catalog.Pointer) bool {
	return t.Pointer.Location == pointer.Location && t.Pointer.Version == pointer.Version && t.Pointer.Access == pointer.Access
}

// explainedBy returns the table with the latest reason for choosing its file.
func (t *Table) explainedBy(pointer *catalog.Pointer) *Table {
	if t.Pointer.Reason == pointer.Reason && slices.Equal(t.Pointer.Warnings, pointer.Warnings) {
		return t
	}
	same := *t
	same.Pointer = pointer
	return &same
}

func (r *Resolver) load(ctx context.Context, name Name, pointer *catalog.Pointer, previous *Table) *Table {
	t := &Table{Name: name, Pointer: pointer, resolver: r, loaded: stamp{time.Now(), r.epoch.Load()}}
	t.Location = relocation(r.options.Remaps).apply(pointer.Location)
	t.Files = r.newFiles(t.Location, pointer.Access)

	// A catalog cannot make a local directory readable just by naming it: there
	// must be a table there.
	stored := pointer.Metadata
	if stored == nil || storage.Parse(t.Location).IsLocal() {
		if stored, t.Err = t.Files.readMetadata(ctx, t.Location); t.Err != nil {
			return t
		}
	}
	var err error
	if t.Text, err = iceberg.PlainText(stored); err == nil {
		t.Metadata, err = iceberg.ParseMetadata(t.Text)
	}
	if err != nil {
		t.Err = damaged("metadata file", t.Location, err, "restore it, or mount an earlier metadata file from the directory that it is in")
		return t
	}
	if previous != nil && previous.UUID == t.UUID && previous.SameDefinitions(t.Definitions) {
		t.Definitions = previous.Definitions // kernel inodes keep old versions alive, so share what we can
	}
	t.Files.adopt(t, previous)
	return t
}
