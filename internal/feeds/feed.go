package feeds

import (
	"context"
	"errors"
	"sync/atomic"

	"bergfs/cache"
	"bergfs/internal/fault"
	"bergfs/resolver"
)

// Feed is one feed of a Set, until a reload changes or removes it. It is safe for
// concurrent use. Its errors, and those of all that it returns, may be shown to a reader
// only after Conceal.
type Feed struct {
	definition *definition
	set        *Set
	table      resolver.Name
	identity   string

	// bound is nil until the table could be read.
	bound     atomic.Pointer[binding]
	isRevoked atomic.Bool
}

// Name is the name of the feed's directory.
func (f *Feed) Name() string { return f.definition.name.text }

// Identity covers all that the feeds file says of the feed.
func (f *Feed) Identity() string { return f.identity }

// HasKey reports whether the feed can give changes.
func (f *Feed) HasKey() bool { return f.definition.key.isSet() }

// IsRevoked reports whether a reload has changed or removed the feed.
func (f *Feed) IsRevoked() bool { return f.isRevoked.Load() }

var errRevoked = Public(fault.Stale.Errorf("the feed was changed or removed").WithRemedy("open it again by its full path"))

// Check fails once the feed is revoked.
func (f *Feed) Check() error {
	if f.IsRevoked() {
		return errRevoked
	}
	return nil
}

// Latest returns the feed over its table as that is now.
func (f *Feed) Latest(ctx context.Context) (*State, error) {
	return Find(ctx, f, false, func(state *State) (*State, error) { return state, nil })
}

// Find looks something up in a feed, and on a miss once more in its very latest state.
// What is pinned to snapshot ids is found during an outage too.
func Find[T any](ctx context.Context, f *Feed, isPinned bool, lookup func(*State) (T, error)) (T, error) {
	var none T
	if err := f.Check(); err != nil {
		return none, err
	}
	found, err := resolver.Find(ctx, f.set.options.Catalog.Resolver, f.table, isPinned, func(table *resolver.Table) (T, error) {
		state, err := f.stateOf(ctx, table)
		if err != nil {
			return none, err
		}
		return lookup(state)
	})
	// A plain miss would make a feed whose table is gone look empty.
	if errors.Is(err, fault.ErrNoEntry) {
		return none, f.definition.table.locate(fault.NotFound.Errorf("the table %s is gone", f.definition.table.text).
			WithRemedy("correct the feed, and send SIGHUP"))
	}
	return found, err
}

type stateKey struct{ feed *Feed }

// stateOf keeps only the last state, as each holds all of a metadata file.
func (f *Feed) stateOf(ctx context.Context, table *resolver.Table) (*State, error) {
	const versionBytes = 128
	memory := f.set.options.Memory
	last := cache.Get[State](memory, stateKey{feed: f})
	if last != nil && last.table.Metadata == table.Metadata {
		return last, nil
	}
	b, err := f.bindTo(ctx, table)
	if err != nil {
		return nil, err
	}
	state, err := newState(f, b, table)
	if err != nil {
		return nil, err
	}
	cache.Put(memory, stateKey{feed: f}, state, int64(versionBytes*len(state.timeline)+len(table.Text)))
	return state, nil
}

// bindTo binds the feed's names once, so that later changes to the schema cannot move them.
func (f *Feed) bindTo(ctx context.Context, table *resolver.Table) (*binding, error) {
	if b := f.bound.Load(); b != nil && b.identity == table.Files.Identity {
		return b, nil
	}
	b, err := bind(ctx, f.definition, table)
	if err != nil {
		return nil, err
	}
	for _, assumption := range b.assumptions {
		f.set.options.Monitor.Warn("a feed takes a name for the column that has it now", "feed", f.Name(),
			"cause", assumption, "remedy", fault.Advice(assumption))
	}
	f.bound.Store(b)
	return b, nil
}

// verify finds all that is wrong with a feed without reading a manifest.
func (f *Feed) verify(ctx context.Context) error {
	d := f.definition
	table, err := f.set.options.Catalog.Table(ctx, f.table)
	if fault.Is(err, fault.NotFound) {
		return d.table.refuse(err)
	}
	if err != nil {
		return err
	}
	if _, err := refName(table, d.revision.text); err != nil {
		return d.revision.refuse(err)
	}
	state, err := f.stateOf(ctx, table)
	if err != nil {
		return err
	}
	return state.verify(ctx)
}
