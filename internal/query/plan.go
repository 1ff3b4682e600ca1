package query

import (
	"slices"
	"strings"
	"sync"

	"bergfs/internal/rows"
)

// Plan is how to read the rows of a query. It is safe for concurrent use.
type Plan struct {
	// Source yields the rows that the view shows.
	Source rows.Source
	// Scan is the reading of data files that Source is made from.
	Scan *rows.Scan

	naming sync.Once
	parts  []NamedPart
}

// NamedPart is one of the parts of a plan's source.
type NamedPart struct {
	// Name lacks an extension.
	Name  string
	Index int
}

// Parts returns the source's parts, sorted by name. It must not be modified.
func (p *Plan) Parts() []NamedPart {
	p.naming.Do(p.nameParts)
	return p.parts
}

func (p *Plan) nameParts() {
	p.parts = make([]NamedPart, p.Source.Len())
	for i, name := range p.Source.PartNames() {
		p.parts[i] = NamedPart{Name: name, Index: i}
	}
	slices.SortFunc(p.parts, func(a, b NamedPart) int { return strings.Compare(a.Name, b.Name) })
}

// FindPart returns the index of the part that has a name.
func (p *Plan) FindPart(name string) (index int, found bool) {
	parts := p.Parts()
	i, found := slices.BinarySearchFunc(parts, name, func(part NamedPart, name string) int { return strings.Compare(part.Name, name) })
	if !found {
		return 0, false
	}
	return parts[i].Index, true
}
