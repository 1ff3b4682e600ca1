package vfs

import "bergfs/nodes"

// Node is for the functions of package nodes that tell what a node stands for.
func (i *Item) Node() nodes.Node { return i.node }
