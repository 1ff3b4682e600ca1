package nodes

import (
	"context"

	"bergfs/iceberg"
	"bergfs/internal/query"
	"bergfs/internal/render"
)

// listedCommits is the longest changelog that is listed: even finding out how large
// it is takes a manifest list for each commit.
const listedCommits = 100

const unlistedChangesText = `changes.csv, changes.jsonl, changelog.csv and changelog.jsonl are here, and open
by name. Those that are slow to make are left out of the listing, because ls -l
would have to render them to learn their sizes.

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
	net := v.netChanges()
	log := v.changelog()
	readme := textMember(v.Place, readmeName, unlistedChangesText)
	readme.listedIf = not(v.isAllListed)
	members := []member{
		net.member(render.CSV{}),
		net.member(render.JSONL{}),
		log.member(render.CSV{}),
		log.member(render.JSONL{}),
		readme,
	}
	if v.spec.By != nil {
		return members
	}
	members = append(members, parsingMember(v.Place, "by", keyParser{view: v}))
	if v.spec.Filter != nil {
		return members
	}
	return append(members, parsingMember(v.Place, "where", filterParser{schema: v.Right.Schema, view: v}))
}

func (v *changesView) filtered(place Place, filter *iceberg.Filter) Dir {
	spec := v.spec
	spec.Filter = filter
	return v.withSpec(place, spec)
}

func (v *changesView) isAllListed(ctx context.Context) (bool, error) {
	isListed, err := v.netChanges().isSmall(ctx)
	if !isListed {
		return false, err
	}
	return v.changelog().isSmall(ctx)
}

func (v *changesView) netChanges() *changeFiles {
	return &changeFiles{view: v, stem: "changes"}
}

func (v *changesView) changelog() *changeFiles {
	return &changeFiles{view: v, stem: "changelog", followsRoute: true}
}

// changeFiles are the files that show one query in several formats.
type changeFiles struct {
	view *changesView
	stem string
	// followsRoute is set if the files go commit by commit.
	followsRoute bool
}

// query is made anew each time, because a changelog's holds all of its steps.
func (f *changeFiles) query(ctx context.Context) (*query.Changes, error) {
	view := f.view
	planner := view.tree.Planner
	if !f.followsRoute {
		return planner.Changes(query.Scope(view.ID), view.Diff, view.spec), nil
	}
	route, err := view.route.whole(ctx)
	if err != nil {
		return nil, err
	}
	return planner.Changelog(query.Scope(view.ID), view.Diff, route.Steps, view.spec), nil
}

func (f *changeFiles) storedBytes(ctx context.Context, limit int64) (int64, error) {
	changes, err := f.query(ctx)
	if err != nil {
		return 0, err
	}
	return changes.StoredBytes(ctx, limit)
}

func (f *changeFiles) member(encoder render.Encoder) member {
	name := f.stem + "." + encoder.Extension()
	file := &renderedFile{Place: f.view.child(name), recipe: allChanges{files: f, name: name, encoder: encoder}}
	return member{name: name, node: file, listedIf: f.isSmall, opensUnlisted: true}
}

func (f *changeFiles) isSmall(ctx context.Context) (bool, error) {
	if f.followsRoute && f.view.route.steps > listedCommits {
		return false, nil
	}
	limit := f.view.tree.listedBytes()
	bytes, err := f.storedBytes(ctx, limit)
	// A damaged commit in between fails only the changelog, when it is opened.
	if f.followsRoute && ctx.Err() == nil {
		err = nil
	}
	return bytes <= limit, err
}

// logWarnings says where the files may mislead about the table's history.
func (f *changeFiles) logWarnings() {
	view := f.view
	warnings := view.route.warnings
	var message, cause string
	switch {
	case view.route.hidesHistory:
		message = "a diff shows a whole table as one commit's work"
		cause = warnings[len(warnings)-1]
	case f.followsRoute && len(warnings) > 0:
		message = "a changelog does not follow commits as they were made"
		cause = warnings[0]
	default:
		return
	}
	view.tree.Monitor.Notice(message, "table", view.Right.Files.Dir,
		"from", view.Left.SnapshotName(), "to", view.Right.SnapshotName(), "cause", cause)
}

// allChanges is the recipe for changes.csv and its like.
type allChanges struct {
	files   *changeFiles
	name    string
	encoder render.Encoder
}

func (a allChanges) file(ctx context.Context) (render.File, error) {
	a.files.logWarnings()
	changes, err := a.files.query(ctx)
	if err != nil {
		return render.File{}, err
	}
	source, err := changes.Source()
	if err != nil {
		return render.File{}, err
	}
	return a.files.view.tree.Renderer.Whole(source, a.encoder), nil
}

func (a allChanges) checkLimit(ctx context.Context) error {
	tree := a.files.view.tree
	bytes, err := a.files.storedBytes(ctx, tree.MaxRender)
	if err != nil {
		return err
	}
	return tree.checkRenderLimit(a.name, bytes, "narrow it with where/<filter>/")
}
