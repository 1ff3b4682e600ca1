// Package pathwalk resolves a path in a tree of directories and links, as a kernel does.
package pathwalk

import (
	"context"
	"strings"

	"bergfs/internal/fault"
)

// maxLinks is far more than the tree ever chains.
const maxLinks = 40

// Tree is a tree whose nodes have the type N.
type Tree[N any] interface {
	IsDir(node N) bool
	IsLink(node N) bool
	Find(ctx context.Context, dir N, name string) (N, error)
	// Follow returns a link's target, which is relative to the link's directory.
	Follow(link N) (string, error)
}

// Walk finds the node at a slash-separated path. It follows a link at the end only if
// follow is set. No ".." leads above the root.
func Walk[N any](ctx context.Context, tree Tree[N], root N, path string, follow bool) (N, error) {
	var none N
	trail := []N{root}
	pending := strings.Split(path, "/")
	links := 0
	for len(pending) > 0 {
		name := pending[0]
		pending = pending[1:]
		dir := trail[len(trail)-1]
		switch {
		case !tree.IsDir(dir):
			return none, fault.NotFound.Errorf("not a directory")
		case name == "" || name == ".":
			continue
		case name == "..":
			trail = trail[:max(1, len(trail)-1)]
			continue
		}
		node, err := tree.Find(ctx, dir, name)
		if err != nil {
			return none, err
		}
		if !tree.IsLink(node) || !follow && len(pending) == 0 {
			trail = append(trail, node)
			continue
		}
		target, err := tree.Follow(node)
		if err != nil {
			return none, err
		}
		links++
		if links > maxLinks {
			return none, fault.Invalid.Errorf("too many levels of symbolic links")
		}
		pending = append(strings.Split(target, "/"), pending...)
	}
	return trail[len(trail)-1], nil
}
