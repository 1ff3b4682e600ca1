// Package catalog defines how bergfs lists names and finds a table's current
// metadata file. Each kind of catalog is a package below this one.
package catalog

import (
	"context"

	"bergfs/internal/storage"
)

// Catalog is safe for concurrent use and never writes. Only a definite answer
// is fault.ErrNoEntry; a refusal is fault.Denied and an outage
// fault.Unavailable. Every call ends when its context does, and no error holds
// a secret. The root namespace is the empty one.
type Catalog interface {
	// List returns a namespace's direct children, without views and tables of
	// other formats.
	List(ctx context.Context, namespace []string) ([]Entry, error)
	// FindNamespace returns nil if the namespace exists. It needs no permission
	// to list.
	FindNamespace(ctx context.Context, namespace []string) error
	// FindTable returns where a table's metadata is now. It needs no permission
	// to list. Previous is the last answer for this table, or nil; it may be
	// returned as it is when nothing changed.
	FindTable(ctx context.Context, namespace []string, name string, previous *Pointer) (*Pointer, error)
	Close() error
}

// Kind tells tables from namespaces.
type Kind uint8

const (
	Namespace Kind = iota
	Table
	// Either is a directory of a warehouse that nobody has looked into yet.
	Either
)

// Entry is a child of a namespace. A table and a namespace may share a name.
type Entry struct {
	Name string
	Kind Kind
}

// Pointer leads to a table's current metadata file. It is never modified.
type Pointer struct {
	Location string
	// Version tells apart two files that had one location: an ETag, or a size
	// and time. It is empty when the location is enough.
	Version string
	// Metadata is the file's contents, if the catalog sent them along.
	Metadata []byte
	// Reason says, for people, why this file was chosen.
	Reason string
	// Warnings say why the choice may be wrong.
	Warnings []string
	// History is nil unless the catalog is known to serve less than the table has.
	History *HistoryLimit
	// Access is nil unless the catalog says how to reach the table's files. It
	// stays the same pointer for as long as its Properties are unchanged.
	Access *storage.Access
}

// HistoryLimit describes a catalog that leaves part of a table's history out of
// the metadata that it serves. Files that such metadata does not name may still
// be in use.
type HistoryLimit struct {
	// HidesSnapshots is set when earlier snapshots are left out, so that a snapshot
	// without a parent need not be the first. Otherwise only the metadata log is.
	HidesSnapshots bool
	// Explanation names the catalog, what it leaves out, and how to reach the rest.
	Explanation string
}
