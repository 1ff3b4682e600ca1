package nodes

import (
	"context"
	"strings"

	"bergfs/internal/fault"
)

// maxLinks is far more than the tree ever chains.
const maxLinks = 40

// Walk finds the node at a slash-separated path, as the kernel would. It follows
// a link at the end only if follow is set.
func Walk(ctx context.Context, root Dir, path string, follow bool) (Node, error) {
	trail, pending := []Node{root}, strings.Split(path, "/")
	for links := 0; len(pending) > 0; {
		name := pending[0]
		pending = pending[1:]
		dir, isDir := trail[len(trail)-1].(Dir)
		switch {
		case !isDir:
			return nil, fault.NotFound.Errorf("not a directory")
		case name == "" || name == ".":
			continue
		case name == "..":
			trail = trail[:max(1, len(trail)-1)]
			continue
		}
		node, err := dir.Lookup(ctx, name)
		if err != nil {
			return nil, err
		}
		link, isLink := node.(*Link)
		if !isLink || !follow && len(pending) == 0 {
			trail = append(trail, node)
			continue
		}
		if links++; link.Err != nil {
			return nil, link.Err
		} else if links > maxLinks {
			return nil, fault.Invalid.Errorf("too many levels of symbolic links")
		}
		pending = append(strings.Split(link.Target, "/"), pending...)
	}
	return trail[len(trail)-1], nil
}
