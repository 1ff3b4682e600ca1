package project

import (
	"slices"

	"bergfs/iceberg"
	"bergfs/internal/format/column"
)

// Without returns a projection that does not read the top-level columns at some indexes,
// which are in order. They keep their places in a batch, where their vectors stay empty.
func (p *Projection) Without(omitted []int) *Projection {
	narrowed := *p
	narrowed.root = &node{want: p.root.want}
	narrowed.picks = []column.Pick{}
	narrowed.picked = iceberg.Type{Kind: iceberg.Struct}
	for i, child := range p.root.children {
		kept := *child
		_, kept.omitted = slices.BinarySearch(omitted, i)
		isPicked := child.filler == nil || child.compared
		if isPicked && !kept.omitted {
			kept.slot = len(narrowed.picks)
			narrowed.picks = append(narrowed.picks, p.picks[child.slot])
			narrowed.picked.Fields = append(narrowed.picked.Fields, p.picked.Fields[child.slot])
		}
		narrowed.root.children = append(narrowed.root.children, &kept)
	}
	return &narrowed
}
