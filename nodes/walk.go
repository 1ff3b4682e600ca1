package nodes

import (
	"context"

	"bergfs/internal/pathwalk"
)

// Walk finds the node at a slash-separated path, as the kernel would. It follows
// a link at the end only if follow is set.
func Walk(ctx context.Context, root Dir, path string, follow bool) (Node, error) {
	return pathwalk.Walk[Node](ctx, nodeTree{}, root, path, follow)
}

// nodeTree implements pathwalk.Tree.
type nodeTree struct{}

func (nodeTree) IsDir(node Node) bool  { return TypeOf(node) == TypeDir }
func (nodeTree) IsLink(node Node) bool { return TypeOf(node) == TypeLink }

func (nodeTree) Find(ctx context.Context, dir Node, name string) (Node, error) {
	return dir.(Dir).Lookup(ctx, name)
}

func (nodeTree) Follow(node Node) (string, error) {
	link := node.(*Link)
	return link.Target, link.Err
}
