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
	"bergfs/internal/fresh"
)

const (
	// recheckAge limits how often a missing name makes us ask the catalog again.
	recheckAge = 20 * time.Millisecond
	// tableBytesPerByte is the memory that a table takes for each byte of its JSON, since
	// it holds both the text and what was decoded from it.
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
	loaded   fresh.Stamp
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

// Readable returns a table as it is now, or why it cannot be read.
func (r *Resolver) Readable(ctx context.Context, name Name) (*Table, error) {
	return readable(r.Table(ctx, name))
}

// LastReadable is Readable, except that while the table cannot be read it returns the
// last state that could. Only what never changes may be served from that.
func (r *Resolver) LastReadable(ctx context.Context, name Name) (table *Table, err error) {
	last := r.lastGood(name)
	if last == nil {
		return r.Readable(ctx, name)
	}
	isAnswered := r.answers.TryBriefly(ctx, func(ctx context.Context) error {
		table, err = r.Readable(ctx, name)
		return err
	})
	if !isAnswered {
		return last, nil
	}
	return table, err
}

// HasRead reports whether some state of a table is in memory.
func (r *Resolver) HasRead(name Name) bool { return r.lastGood(name) != nil }

func (r *Resolver) lastGood(name Name) *Table {
	return cache.Get[Table](r.options.Memory, lastGoodKey(name.key()))
}

// readable turns a table that cannot be read into its error.
func readable(table *Table, err error) (*Table, error) {
	if err == nil && table.Err != nil {
		return nil, table.Err
	}
	return table, err
}

// Find looks something up in a table, and on a miss once more in its very latest
// state. What is pinned to snapshot ids is found during an outage too.
func Find[T any](ctx context.Context, r *Resolver, name Name, pinned bool, lookup func(*Table) (T, error)) (T, error) {
	var none T
	began := time.Now()
	get := r.Readable
	if pinned {
		get = r.LastReadable
	}
	table, err := get(ctx, name)
	if err != nil {
		return none, err
	}
	found, err := lookup(table)
	if !fault.Is(err, fault.NotFound) {
		return found, err
	}
	if pinned {
		// Whoever has just committed a snapshot expects to find it by its id.
		if _, err := r.pointer(name).AskSince(ctx, began); err != nil {
			return none, err
		}
	}
	table, err = readable(r.table(ctx, name, min(r.options.MaxAge, recheckAge)))
	if err != nil {
		return none, err
	}
	return lookup(table)
}

func (r *Resolver) table(ctx context.Context, name Name, maxAge time.Duration) (*Table, error) {
	pointer, err := r.pointer(name).Ask(ctx, maxAge)
	if fresh.IsVerdict(err) {
		r.options.Memory.Remove(lastGoodKey(name.key()))
	}
	if err != nil {
		return nil, err
	}
	good := r.lastGood(name)
	if good != nil && good.isAt(pointer) {
		return good.withReasonOf(pointer), nil
	}
	// A broken file is read again from time to time, as somebody may have restored it.
	broken := cache.Get[Table](r.options.Memory, brokenKey(name.key()))
	if broken != nil && broken.isAt(pointer) && r.answers.IsFresh(broken.loaded, maxAge) {
		return broken.withReasonOf(pointer), nil
	}
	key := loadKey{name: name.key(), location: pointer.Location, version: pointer.Version}
	return r.loads.Do(ctx, key, func(ctx context.Context) (*Table, error) {
		table := r.load(ctx, name, pointer, good)
		if ctx.Err() != nil || fault.Is(table.Err, fault.Unavailable) {
			return nil, errors.Join(ctx.Err(), table.Err)
		}
		r.remember(table)
		return table, nil
	})
}

func (r *Resolver) remember(table *Table) {
	size := int64(tableBytesPerByte * len(table.Text))
	if table.Err != nil {
		cache.Put(r.options.Memory, brokenKey(table.Name.key()), table, size)
		return
	}
	cache.Put(r.options.Memory, lastGoodKey(table.Name.key()), table, size)
}

// isAt reports whether the table was read from the file that a pointer names.
func (t *Table) isAt(pointer *catalog.Pointer) bool {
	return t.Pointer.Location == pointer.Location && t.Pointer.Version == pointer.Version && t.Pointer.Access == pointer.Access
}

// withReasonOf returns the table with a later pointer to the same file, whose reason for
// choosing that file may have changed.
func (t *Table) withReasonOf(pointer *catalog.Pointer) *Table {
	if t.Pointer.Reason == pointer.Reason && slices.Equal(t.Pointer.Warnings, pointer.Warnings) {
		return t
	}
	same := *t
	same.Pointer = pointer
	return &same
}
