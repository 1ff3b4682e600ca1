package nodes

import (
	"context"

	"bergfs/internal/fault"
)

// parsingDir is a directory such as where/, which lists nothing and parses any name
// that it is asked for.
type parsingDir struct {
	Place
	parser nameParser
}

// nameParser gives meaning to the names in a parsingDir.
type nameParser interface {
	// parse returns the node for a name in the directory at dir.
	parse(dir Place, name string) (Node, error)
}

func parsingMember(dir Place, name string, parser nameParser) member {
	return member{name: name, node: &parsingDir{Place: dir.child(name), parser: parser}}
}

func (d *parsingDir) List(context.Context) (Listing, error) { return Listing{}, nil }

func (d *parsingDir) Lookup(_ context.Context, name string) (Node, error) {
	if isHidden(name) {
		return nil, fault.ErrNoEntry
	}
	return d.parser.parse(d.Place, name)
}
