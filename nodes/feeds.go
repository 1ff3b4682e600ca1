package nodes

import (
	"context"
	_ "embed"
	"strings"
	"time"

	"bergfs/internal/fault"
	"bergfs/internal/feeds"
	"bergfs/internal/report"
)

//go:embed feeds.txt
var feedsReadme string

// FeedsRoot returns the top of a tree that shows some feeds, and nothing else of their
// tables. It follows the set's reloads.
func (t *Tree) FeedsRoot(set *feeds.Set) Dir {
	root := &feedsRoot{Place: Place{ID: 1, ModTime: t.Started}, tree: t, set: set}
	return newSmallDir(root.Place, root)
}

type feedsRoot struct {
	Place
	tree *Tree
	set  *feeds.Set
}

func (r *feedsRoot) members() []member {
	control := &feedsControl{controlContents: controlContents{place: r.child(controlName), tree: r.tree}, set: r.set}
	members := []member{
		{name: feeds.ReadmeName, node: &textFile{Place: r.child(feeds.ReadmeName, feedsReadme), contents: []byte(feedsReadme)}},
		{name: controlName, node: newSmallDir(control.place, control)},
	}
	for name, feed := range r.set.All() {
		dir := feedDir{feedNode: feedNode{Place: r.child(name, feed.Identity()), tree: r.tree, feed: feed, path: name}, naming: feedNaming{}}
		members = append(members, member{name: name, node: &dir})
	}
	return members
}

// feedsControl is .bergfs/ beside feeds. The process's own log, counters and work tell of
// files, columns and rows that the feeds hide, so it has none of those.
type feedsControl struct {
	controlContents
	set *feeds.Set
}

func (c *feedsControl) members() []member {
	return []member{
		c.file("errors.log", c.set.RecentErrors()),
		c.file("status.json", report.Status(c.tree.Release, "feeds", c.tree.Started, nil, nil)),
	}
}

// feedNode is what all nodes of a feed have. Each of their errors goes through conceal.
type feedNode struct {
	Place
	tree *Tree
	feed *feeds.Feed
	path string
}

// IsRevoked tells a protocol to drop what its clients have cached of the node.
func (n feedNode) IsRevoked() bool { return n.feed.IsRevoked() }

func (n feedNode) below(name string, identity ...string) feedNode {
	n.Place = n.child(name, identity...)
	n.path += "/" + name
	return n
}

// conceal, when deferred, turns a function's error into one that a reader may see.
func (n feedNode) conceal(ctx context.Context, name string, err *error) {
	*err = n.feed.Conceal(ctx, strings.TrimSuffix(n.path+"/"+name, "/"), *err)
}

// feedDir is a feed's directory, or one in it whose names follow the table's commits.
type feedDir struct {
	feedNode
	naming feedDirNaming
}

// feedDirNaming says what the names in one feedDir mean.
type feedDirNaming interface {
	listed(dir feedNode, state *feeds.State) []string
	// isKnown reports whether a name can mean anything. Any other is a plain miss.
	isKnown(name string) bool
	// isPinned reports whether a name means the same whatever is committed later.
	isPinned(name string) bool
	find(dir feedNode, state *feeds.State, name string) (Node, error)
}

func (d *feedDir) List(ctx context.Context) (_ Listing, err error) {
	defer d.conceal(ctx, "", &err)
	state, err := d.feed.Latest(ctx)
	if err != nil {
		return Listing{}, err
	}
	var entries []Entry
	isListed := map[string]bool{}
	for _, name := range d.naming.listed(d.feedNode, state) {
		node, err := d.naming.find(d.feedNode, state, name)
		// A version can pass its history between the two calls.
		if isListed[name] || fault.Is(err, fault.NotFound) {
			continue
		}
		if err != nil {
			return Listing{}, err
		}
		isListed[name] = true
		entries = append(entries, entryOf(name, node))
	}
	return sortedListing(entries), nil
}

func (d *feedDir) Lookup(ctx context.Context, name string) (_ Node, err error) {
	if !d.naming.isKnown(name) {
		return nil, fault.ErrNoEntry
	}
	defer d.conceal(ctx, name, &err)
	return feeds.Find(ctx, d.feed, d.naming.isPinned(name), func(state *feeds.State) (Node, error) {
		return d.naming.find(d.feedNode, state, name)
	})
}

// LastChange implements Changing with the time at which the current version came.
func (d *feedDir) LastChange(ctx context.Context) (time.Time, bool) {
	ctx, cancel := context.WithTimeout(ctx, timePatience)
	defer cancel()
	from, err := feeds.Find(ctx, d.feed, true, func(state *feeds.State) (time.Time, error) { return state.Current().From, nil })
	if err != nil {
		return d.ModTime, true
	}
	return timeOrUnknown(from), true
}
