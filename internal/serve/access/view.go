package access

import (
	"context"
	"errors"
	"path"
	"strings"

	"golang.org/x/sync/semaphore"

	"bergfs/internal/fault"
	"bergfs/internal/pathwalk"
	"bergfs/internal/vfs"
	"bergfs/nodes"
)

const (
	// MaxPathBytes is the longest path, as it is in Linux.
	MaxPathBytes = 4096
	// maxPathNames bounds a walk, each step of which looks at all the names before it.
	maxPathNames = 128
)

var (
	// ErrLongPath refuses a path that is past either of those.
	ErrLongPath error = fault.Invalid.Errorf("the path has more than %d bytes or %d names", MaxPathBytes, maxPathNames).
			WithRemedy("shorten it, or its filter")

	errLeadsOut error = fault.Denied.Errorf("the link leads outside the paths that you may read").WithRemedy("ask whoever runs this server for its target")
)

// View is the tree as one user may see it. What is outside their paths is a plain miss.
// Its methods take only items that the same View returned. They log their failures, and
// return errors that may be shown to the user.
type View struct {
	gate     *Gate
	files    *vfs.FS
	account  *account
	grants   *grants
	renders  *renders
	password knownPassword
	// life ends when the user is removed or changed, or the server stops.
	life   context.Context
	revoke context.CancelCauseFunc
}

func (g *Gate) newView(entry *account, maxRenders int) *View {
	g.names.Store(entry.name, nil)
	life, revoke := context.WithCancelCause(context.Background())
	warnOfMissing := func(path string) {
		g.options.Monitor.WarnOnce(entry.name+":"+path, "a user's path is not in the tree", "user", entry.name, "path", path,
			"remedy", "write it as bergfs ls shows it, with a slash between names")
	}
	return &View{
		gate:     g,
		files:    g.options.Files,
		account:  entry,
		grants:   newGrants(g.options.Files, entry.paths, warnOfMissing),
		renders:  newRenders(maxRenders),
		password: knownPassword{turn: semaphore.NewWeighted(1)},
		life:     life,
		revoke:   revoke,
	}
}

// User is the user's name.
func (v *View) User() string { return v.account.name }

// Bind returns a context that also ends when the user loses access. Each request or
// session must run under one, and stop sending when it ends.
func (v *View) Bind(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(v.life, func() { cancel(context.Cause(v.life)) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}

// Root returns the top of the tree.
func (v *View) Root() *vfs.Item { return v.files.Root() }

// ReadsAll reports whether the user may read an item and all below it. Only then may a
// page show more about a table than it has read through the View.
func (v *View) ReadsAll(item *vfs.Item) bool { return v.grants.coversWhole(placeOf(item)) }

// Walk finds the item at a slash-separated path, without learning a file's size. It
// follows a link at the end only if follow is set. The item's Path has no links in it.
func (v *View) Walk(ctx context.Context, path string, follow bool) (*vfs.Item, error) {
	if len(path) > MaxPathBytes || len(namesOf(path)) > maxPathNames {
		return nil, ErrLongPath
	}
	return pathwalk.Walk[*vfs.Item](ctx, &viewWalk{View: v, ctx: ctx}, v.Root(), path, follow)
}

// viewWalk is a pathwalk.Tree for one walk.
type viewWalk struct {
	*View
	ctx context.Context
}

func (*viewWalk) IsDir(item *vfs.Item) bool               { return item.Type() == nodes.TypeDir }
func (*viewWalk) IsLink(item *vfs.Item) bool              { return item.Type() == nodes.TypeLink }
func (w *viewWalk) Follow(link *vfs.Item) (string, error) { return w.ReadLink(w.ctx, link) }

// Find looks up one name in a directory, without learning a file's size.
func (v *View) Find(ctx context.Context, dir *vfs.Item, name string) (item *vfs.Item, err error) {
	if name == "" || name == "." || name == ".." || strings.ContainsAny(name, "/\x00") {
		return nil, fault.ErrNoEntry
	}
	err = v.serve(ctx, dir, name, func() (err error) {
		item, err = v.find(ctx, dir, name)
		return err
	})
	return item, err
}

func (v *View) find(ctx context.Context, dir *vfs.Item, name string) (*vfs.Item, error) {
	found, err := v.grants.reachOf(ctx, placeOf(dir), name)
	if err != nil {
		return nil, err
	}
	if found == outside {
		return nil, fault.ErrNoEntry
	}
	item, err := v.files.Find(ctx, dir, name)
	if err != nil {
		return nil, err
	}
	if found == onTheWay && item.Type() == nodes.TypeFile {
		return nil, fault.ErrNoEntry
	}
	// A stand-in tells of another version, and of a link that somebody else has followed.
	link, isStandIn := item.StandsInFor()
	if isStandIn && v.grants.known(place{names: namesOf(link)}) == outside {
		return nil, fault.ErrNoEntry
	}
	return item, nil
}

// ReadLink returns a link's target, which is relative to the link's directory. It fails
// with fault.Denied if that is outside the user's paths.
func (v *View) ReadLink(ctx context.Context, link *vfs.Item) (target string, err error) {
	err = v.serve(ctx, link, "", func() (err error) {
		target, err = v.files.ReadLink(link)
		if err != nil {
			return err
		}
		return v.grants.follow(ctx, placeOf(link), link)
	})
	if err != nil {
		return "", err
	}
	if v.grants.known(place{names: namesOf(path.Join(link.Parent().Path(), target))}) == outside {
		return "", errLeadsOut
	}
	return target, nil
}

// ETag returns a file's strong entity tag, in its quotes. A file that is not costly
// needs Stat first.
func (v *View) ETag(item *vfs.Item) string { return v.files.ETag(item) }

// Explain is the Gate's.
func (v *View) Explain(err error) (cause, remedy string) { return v.gate.Explain(err) }

// serve runs a request about an item or a name in it, and logs its failure.
func (v *View) serve(ctx context.Context, item *vfs.Item, name string, request func() error) error {
	if v.life.Err() != nil {
		return context.Cause(v.life)
	}
	err := v.files.Serve(ctx, item, name, request)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, ErrBusy) || v.grants.seesCauses(placeOf(item)):
		return err
	}
	return withoutCause(err)
}
