package nodes

import (
	"context"
	"slices"

	"bergfs/internal/query"
	"bergfs/internal/query/undo"
	"bergfs/internal/render"
)

const unlistedRepairText = `upserts, deletes and conflicts are here, and open by name, as in upserts.csv. They
are left out of the listing, because ls -l would have to render them to learn
their sizes.

The first open or stat of one waits until it is rendered. Past --max-render it
fails with "File too large". Then run bergfs cat, which streams any size.
`

// repairView is the files that take back some changes, by one key.
type repairView struct {
	Place
	undo  *undoView
	query *query.Undo
}

func (v *repairView) members() []member {
	return slices.Concat(
		v.formattedMembers(v.Place, render.CSV{}),
		v.fileMembers(v.Place, render.JSONL{}),
		[]member{asMember(v.Place, v)},
	)
}

// formattedMembers implements formattable.
func (v *repairView) formattedMembers(dir Place, encoder render.Encoder) []member {
	readme := textMember(dir, readmeName, unlistedRepairText)
	readme.listedIf = not(v.isSmall)
	return append(v.fileMembers(dir, encoder), readme)
}

func (v *repairView) fileMembers(dir Place, encoder render.Encoder) []member {
	var members []member
	for _, file := range undo.Files {
		name := file.String() + "." + encoder.Extension()
		recipe := repairFile{view: v, which: file, name: name, encoder: encoder}
		node := &renderedFile{Place: dir.child(name), recipe: recipe}
		members = append(members, member{name: name, node: node, listedIf: v.isSmall, opensUnlisted: true})
	}
	return members
}

// isSmall goes by the whole version, as it is not yet known how much of that the keys rule out.
func (v *repairView) isSmall(ctx context.Context) (bool, error) {
	if v.undo.laterCommits > listedCommits {
		return false, nil
	}
	limit := v.undo.rows.tree.listedBytes()
	bytes, err := v.query.StoredBytes(ctx, limit)
	if bytes > limit || err != nil {
		return false, err
	}
	return v.undo.rows.isSmall(ctx)
}

// repairFile is the recipe for one file of a repairView.
type repairFile struct {
	view    *repairView
	which   undo.File
	name    string
	encoder render.Encoder
}

func (f repairFile) file(context.Context) (render.File, error) {
	view := f.view.undo.rows
	if f.view.undo.reversal.HasGap {
		view.tree.Monitor.Notice("an undo crosses commits that have expired, and counts them as one edit",
			"table", view.version.Files.Dir, "snapshot", view.version.SnapshotName())
	}
	return view.tree.Renderer.Whole(f.view.query.Source(f.which), f.encoder), nil
}

func (f repairFile) checkLimit(ctx context.Context) error {
	tree := f.view.undo.rows.tree
	bytes, err := f.view.query.StoredBytes(ctx, tree.MaxRender)
	if err != nil {
		return err
	}
	return tree.checkRenderLimit(f.name, bytes, "take back fewer commits at a time")
}
