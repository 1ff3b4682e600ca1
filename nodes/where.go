package nodes

import (
	"unicode/utf8"

	"bergfs/iceberg"
	"bergfs/internal/fault"
	"bergfs/resolver"
)

// filterable is a view that where/ can narrow.
type filterable interface {
	filtered(place Place, filter *iceberg.Filter) Dir
}

// filterParser reads the names in where/.
type filterParser struct {
	schema *iceberg.Schema
	view   filterable
}

func (p filterParser) parse(dir Place, name string) (Node, error) {
	text := resolver.Unescape(name)
	// LIKE '%bad%' has no escape in it.
	if !utf8.ValidString(text) {
		text = name
	}
	filter, err := iceberg.ParseFilter(text, p.schema)
	if err != nil && !attemptsFilter(text, p.schema) {
		return nil, fault.ErrNoEntry
	}
	if err != nil {
		return nil, err
	}
	return p.view.filtered(dir.child(name), filter), nil
}
