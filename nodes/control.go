package nodes

import "bergfs/internal/report"

const controlName = ".bergfs"

// controlContents is .bergfs/, whose files describe the running process.
type controlContents struct {
	place Place
	tree  *Tree
}

func (t *Tree) controlMember(root Place) member {
	contents := &controlContents{place: root.child(controlName), tree: t}
	return member{name: controlName, node: newSmallDir(contents.place, contents)}
}

func (c *controlContents) members() []member {
	tree := c.tree
	return []member{
		c.file("errors.log", tree.Monitor.RecentErrors()),
		c.file("status.json", report.Status(tree.Release, tree.Source, tree.Started, tree.Monitor.Metrics(), tree.Monitor.InProgress())),
	}
}

// file is another inode whenever its contents change, so an open one stays as it was.
func (c *controlContents) file(name string, contents []byte) member {
	place := c.place.child(name, string(contents))
	place.Life = Momentary
	return member{name: name, node: &textFile{Place: place, contents: contents}}
}
