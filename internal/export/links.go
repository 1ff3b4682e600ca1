package export

import (
	"context"
	"fmt"
	"os"
	"path"

	"bergfs/internal/vfs"
	"bergfs/nodes"
)

// link is a symbolic link, at a path below the copied directory.
type link struct{ path, target string }

// copyLink follows the links in @<time>/, as each is a table at one version.
func (c *dirCopy) copyLink(ctx context.Context, item *vfs.Item, name string) error {
	if !nodes.IsInstant(item.Parent().Node()) {
		return c.noteLink(item, name)
	}
	version, err := c.options.Files.Walk(ctx, item.Path(), true)
	if err != nil {
		return fmt.Errorf("%s: %w", item.Path(), err)
	}
	return c.copySubdirectory(ctx, version, name)
}

func (c *dirCopy) noteLink(item *vfs.Item, name string) error {
	target, err := c.options.Files.ReadLink(item)
	if err != nil {
		return fmt.Errorf("%s: %w", item.Path(), err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.links = append(c.links, link{path: name, target: target})
	return nil
}

// makeLinks keeps the links that lead to something in the copy. Following the others could
// mean every version of a table, and keeping them would lead out of the directory.
func (c *dirCopy) makeLinks() error {
	var leftOut []string
	for _, link := range c.links {
		if !c.next.has(path.Join(path.Dir(link.path), link.target)) {
			leftOut = append(leftOut, link.path)
			continue
		}
		if err := os.Symlink(link.target, c.staged(link.path)); err != nil {
			return err
		}
		c.next.Entries[link.path] = recordedEntry{isLink: true}
	}
	if len(leftOut) > 0 {
		c.options.Monitor.Warn("links that lead out of the copy were left out", "links", len(leftOut),
			"example", path.Join(c.next.Path, leftOut[0]), "remedy", "to copy what a link leads to, give it as PATH")
	}
	return nil
}
