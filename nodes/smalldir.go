package nodes

import (
	"context"
	"slices"

	"bergfs/internal/fault"
)

// smallDir is a directory with a handful of names that are known in advance.
type smallDir struct {
	Place
	contents memberSet
}

// memberSet gives the members of a smallDir. It is asked at every call, so that an
// inode keeps none of them in memory.
type memberSet interface {
	members() []member
}

// member is one name in a smallDir.
type member struct {
	name string
	node Node
	// listedIf is nil for a member that is always there. It may be slow, so it is
	// asked only for a listing, or when this member is looked up.
	listedIf condition
	// opensUnlisted lets the member be looked up even when it is not listed.
	opensUnlisted bool
}

// condition is a question whose answer may have to be read from the table.
type condition func(ctx context.Context) (bool, error)

// not returns the opposite condition.
func not(holds condition) condition {
	return func(ctx context.Context) (bool, error) {
		answer, err := holds(ctx)
		return !answer, err
	}
}

func newSmallDir(place Place, contents memberSet) Dir {
	return &smallDir{Place: place, contents: contents}
}

func (d *smallDir) List(ctx context.Context) (Listing, error) {
	return listMembers(ctx, d.contents.members())
}

func (d *smallDir) Lookup(ctx context.Context, name string) (Node, error) {
	return findMember(ctx, d.contents.members(), name)
}

func (m member) isListed(ctx context.Context) (bool, error) {
	if m.listedIf == nil {
		return true, nil
	}
	return m.listedIf(ctx)
}

func listMembers(ctx context.Context, members []member) (Listing, error) {
	var entries []Entry
	for _, m := range members {
		isListed, err := m.isListed(ctx)
		if err != nil {
			return Listing{}, err
		}
		if isListed {
			entries = append(entries, entryOf(m.name, m.node))
		}
	}
	return sortedListing(entries), nil
}

func findMember(ctx context.Context, members []member, name string) (Node, error) {
	i := slices.IndexFunc(members, func(m member) bool { return m.name == name })
	if i < 0 {
		return nil, fault.ErrNoEntry
	}
	found := members[i]
	if found.opensUnlisted {
		return found.node, nil
	}
	isListed, err := found.isListed(ctx)
	if err != nil {
		return nil, err
	}
	if !isListed {
		return nil, fault.ErrNoEntry
	}
	return found.node, nil
}
