package nodes

import (
	"context"

	"bergfs/internal/query"
	"bergfs/internal/render"
)

// listedCommits is the longest changelog that is listed: even finding out how large
// it is takes a manifest list for each commit.
const listedCommits = 100

// changeKind is the name of one of a diff's files of rows, without its extension.
type changeKind string

const (
	netChanges   changeKind = "changes"
	changelog    changeKind = "changelog"
	transactions changeKind = "transactions"
	upserts      changeKind = "upserts"
	deletes      changeKind = "deletes"
)

// followsRoute reports whether the file goes step by step.
func (k changeKind) followsRoute() bool { return k == changelog || k == transactions }

// isPatch reports whether the file holds writes, and so needs a key.
func (k changeKind) isPatch() bool { return k == upserts || k == deletes }

// changeFiles are the files that show one query in any format.
type changeFiles struct {
	view *changesView
	kind changeKind
}

// query is made anew each time, because a changelog's holds all of its steps.
func (f *changeFiles) query(ctx context.Context) (*query.Changes, error) {
	view := f.view
	planner := view.tree.Planner
	scope := query.Scope(view.ID)
	switch f.kind {
	case netChanges:
		return planner.Changes(scope, view.Diff, view.spec), nil
	case upserts:
		return planner.Upserts(scope, view.Diff, view.spec), nil
	case deletes:
		return planner.Deletes(scope, view.Diff, view.spec), nil
	}
	route, err := view.route.whole(ctx)
	if err != nil {
		return nil, err
	}
	steps := route.Steps
	if f.kind == transactions {
		steps = view.route.grouping.Join(steps)
	}
	return planner.Changelog(scope, view.Diff, steps, view.spec), nil
}

func (f *changeFiles) storedBytes(ctx context.Context, limit int64) (int64, error) {
	changes, err := f.query(ctx)
	if err != nil {
		return 0, err
	}
	return changes.StoredBytes(ctx, limit)
}

func (f *changeFiles) member(dir Place, encoder render.Encoder) member {
	name := string(f.kind) + "." + encoder.Extension()
	recipe := allChanges{files: f, name: name, encoder: encoder}
	place := dir.child(name)
	if f.kind == transactions {
		// Transactions fall apart as the metadata log is trimmed.
		place = dir.child(name, string(f.view.route.grouping))
	}
	return member{name: name, node: &renderedFile{Place: place, recipe: recipe}, listedIf: f.isSmall, opensUnlisted: true}
}

// isSmall decodes no data file.
func (f *changeFiles) isSmall(ctx context.Context) (bool, error) {
	view := f.view
	if f.kind.followsRoute() && view.route.steps > listedCommits {
		return false, nil
	}
	limit := view.tree.listedBytes()
	bytes, err := f.storedBytes(ctx, limit)
	// A damaged commit in between fails only the changelog, when it is opened.
	if f.kind.followsRoute() && ctx.Err() == nil {
		err = nil
	}
	if err != nil || bytes > limit || !f.kind.isPatch() {
		return bytes <= limit, err
	}
	// The keys that changed may have to be looked for in all of the right side.
	plan, err := view.tree.Planner.Rows(query.Scope(view.ID), view.Right, query.Spec{Filter: view.spec.Filter}).Plan(ctx)
	return err == nil && plan.Source.Estimate().Bytes <= limit, ctx.Err()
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
	case f.kind.followsRoute() && len(warnings) > 0:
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
