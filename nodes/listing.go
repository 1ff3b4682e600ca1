package nodes

import (
	"slices"
	"strings"
)

// Type is a node's kind, as a listing gives it.
type Type uint8

const (
	TypeFile Type = iota
	TypeDir
	TypeLink
)

// TypeOf returns a node's kind.
func TypeOf(node Node) Type {
	switch node.(type) {
	case Dir:
		return TypeDir
	case *Link:
		return TypeLink
	}
	return TypeFile
}

// Entry is one name in a listing.
type Entry struct {
	Name string
	Type Type
	ID   uint64
	// Err is set, and nothing else, if the entry is kept on disk and could not be read back.
	Err error
}

// Listing makes its entries on demand, as there can be millions.
type Listing struct {
	Len int
	At  func(i int) Entry
	// EachName, if not nil, is a quicker way through the names alone. A name is valid
	// during the call.
	EachName func(visit func(name []byte) error) error
}

func sortedListing(entries []Entry) Listing {
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	return Listing{Len: len(entries), At: func(i int) Entry { return entries[i] }}
}

func entryOf(name string, node Node) Entry {
	return Entry{Name: name, Type: TypeOf(node), ID: node.Info().ID}
}
