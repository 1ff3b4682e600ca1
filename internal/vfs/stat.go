package vfs

import (
	"context"

	"bergfs/internal/fault"
	"bergfs/internal/progress"
	"bergfs/nodes"
)

// Stat returns the item with its size and time as they are now, for which it may have
// to go through a file's rows. A file that cannot be served still succeeds, because a
// glob skips what it cannot stat. Its error waits for Open.
func (f *FS) Stat(ctx context.Context, item *Item) (*Item, error) {
	switch node := item.node.(type) {
	case nodes.File:
		stat, err := node.Stat(item.asSubject(ctx))
		return item.withStat(ctx, stat, err)
	case nodes.Changing:
		described := *item
		modTime, isKnown := node.LastChange(ctx)
		described.stat.ModTime = modTime
		described.isIncomplete = !isKnown
		return &described, nil
	}
	return item, nil
}

// StatForReading is Stat for a caller who is about to open the item.
func (f *FS) StatForReading(ctx context.Context, item *Item) (*Item, error) {
	node, isCostly := item.node.(nodes.Costly)
	if !isCostly {
		return f.Stat(ctx, item)
	}
	stat, err := node.StatForReading(item.asSubject(ctx))
	return item.withStat(ctx, stat, err)
}

// Outline is Stat, except that it leaves out a size that takes work to learn.
func (f *FS) Outline(ctx context.Context, item *Item) (*Item, error) {
	node, isCostly := item.node.(nodes.Costly)
	// A file under a moving name is sized at once, while its version is at hand.
	if !isCostly || node.Info().Life != nodes.Forever {
		return f.Stat(ctx, item)
	}
	outlined := *item
	outlined.stat = node.Outline()
	outlined.isIncomplete = true
	return &outlined, nil
}

// asSubject names a costly file as what the work under a context is for.
func (i *Item) asSubject(ctx context.Context) context.Context {
	if _, isCostly := i.node.(nodes.Costly); !isCostly {
		return ctx
	}
	return progress.WithSubject(ctx, i.Path())
}

func (i *Item) withStat(ctx context.Context, stat nodes.Stat, err error) (*Item, error) {
	if err != nil && (ctx.Err() != nil || fault.Is(err, fault.NotFound)) {
		return nil, err
	}
	described := *i
	described.stat = stat
	described.failure = err
	described.isIncomplete = false
	return &described, nil
}

// IsCostly reports whether the item is a file whose size takes work to learn.
func (i *Item) IsCostly() bool {
	_, isCostly := i.node.(nodes.Costly)
	return isCostly
}

// CanStream reports whether Copy starts without learning the size.
func (i *Item) CanStream() bool {
	_, canStream := i.node.(nodes.Streamer)
	return canStream
}

// LacksSize reports whether Outline has left out a file's size.
func (i *Item) LacksSize() bool { return i.isIncomplete && i.Type() == nodes.TypeFile }

// IsSettled reports whether another Stat of the same contents would say the same.
func (i *Item) IsSettled() bool {
	_, isChanging := i.node.(nodes.Changing)
	return !isChanging && !i.isIncomplete && i.failure == nil
}
