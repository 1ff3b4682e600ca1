package vfs

import (
	"context"
	"fmt"

	"github.com/cespare/xxhash/v2"

	"bergfs/nodes"
)

// fingerprinted is a file that knows when another version has the same bytes.
type fingerprinted interface {
	Fingerprint(ctx context.Context) (string, error)
}

// derived is a file that describes the other files of its directory.
type derived interface{ IsDerived() }

// revocable is a node that a reload can take away.
type revocable interface{ IsRevoked() bool }

// Fingerprint is equal for two files only if one release gives them the same bytes, in any
// run. It reads no rows, and is "" where that cannot be told.
func (i *Item) Fingerprint(ctx context.Context) (string, error) {
	if file, ok := i.node.(fingerprinted); ok {
		return file.Fingerprint(ctx)
	}
	file, isFile := i.node.(nodes.File)
	if !isFile || file.Info().Life != nodes.Forever {
		return "", nil
	}
	if _, isCostly := file.(nodes.Costly); isCostly {
		return fmt.Sprintf("%x", file.Info().ID), nil
	}
	// A stored file can be replaced where it lies, as by a restore.
	stat, err := file.Stat(ctx)
	return fmt.Sprintf("%x-%x-%d", file.Info().ID, xxhash.Sum64String(stat.Version), stat.Size), err
}

// IsDerived reports whether a file describes its neighbours, and so is cheaper to read
// after them.
func (i *Item) IsDerived() bool {
	_, isDerived := i.node.(derived)
	return isDerived
}

// IsRevoked reports whether a reload has taken the item away. A client must then lose
// what it has cached of it, however long it was told to keep that.
func (i *Item) IsRevoked() bool {
	node, ok := i.node.(revocable)
	return ok && node.IsRevoked()
}

// IsInFeed reports whether the item belongs to a feed, as only those can be revoked.
func (i *Item) IsInFeed() bool {
	_, isRevocable := i.node.(revocable)
	return isRevocable
}
