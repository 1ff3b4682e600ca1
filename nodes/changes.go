package nodes

import (
	"context"

	"bergfs/iceberg"
	"bergfs/internal/query"
	"bergfs/internal/render"
	"bergfs/internal/rows"
)

const unlistedChangesText = `changes.csv, changelog.csv and transactions.csv are here, and open by name, as do
their .jsonl twins, and under by/<key>/ also upserts.csv and deletes.csv. Those
that are slow to make are left out of the listing, because ls -l would have to
render them to learn their sizes.

The first open or stat of one waits until it is rendered. Past --max-render it
fails with "File too large". Then narrow the rows with where/<filter>/, or run
bergfs cat, which streams a diff of any size.
`

// changesView is the rows that differ in a comparison.
type changesView struct {
	Place
	*comparison
	spec query.Spec
}

// withSpec returns the directory of another view of the same comparison.
func (v *changesView) withSpec(place Place, spec query.Spec) Dir {
	return newSmallDir(place, &changesView{Place: place, comparison: v.comparison, spec: spec})
}

func (v *changesView) members() []member {
	readme := textMember(v.Place, readmeName, unlistedChangesText)
	readme.listedIf = not(v.isAllListed)
	members := append(v.formattedMembers(v.Place, render.CSV{}), v.formattedMembers(v.Place, render.JSONL{})...)
	members = append(members, readme, asMember(v.Place, v))
	if v.spec.By == nil {
		members = append(members, parsingMember(v.Place, "by", keyParser{view: v}))
	}
	if v.spec.Filter == nil {
		members = append(members, filterMember(v.Place, v.Right, v))
	}
	if v.spec.Select == nil {
		members = append(members, selectMember(v.Place, query.NamesOf(v.Right.Schema), v))
	}
	return members
}

func (v *changesView) kinds() []changeKind {
	kinds := []changeKind{netChanges, changelog, transactions}
	if v.spec.By != nil {
		kinds = append(kinds, upserts, deletes)
	}
	return kinds
}

func (v *changesView) formattedMembers(dir Place, encoder render.Encoder) []member {
	kinds := v.kinds()
	members := make([]member, len(kinds))
	for i, kind := range kinds {
		members[i] = v.files(kind).member(dir, encoder)
	}
	return members
}

func (v *changesView) files(kind changeKind) *changeFiles { return &changeFiles{view: v, kind: kind} }

func (v *changesView) filtered(place Place, filter *iceberg.Filter) Dir {
	spec := v.spec
	spec.Filter = filter
	return v.withSpec(place, spec)
}

func (v *changesView) selected(place Place, selection *rows.Selection) Dir {
	spec := v.spec
	spec.Select = selection
	return v.withSpec(place, spec)
}

func (v *changesView) isAllListed(ctx context.Context) (bool, error) {
	for _, kind := range v.kinds() {
		isListed, err := v.files(kind).isSmall(ctx)
		if !isListed {
			return false, err
		}
	}
	return true, nil
}
