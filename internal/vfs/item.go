package vfs

import (
	"cmp"
	"path"
	"time"

	"bergfs/nodes"
)

// Item is a node as it was found at one path. It is never modified.
type Item struct {
	node   nodes.Node
	parent *Item
	name   string
	// listedThrough is set for a stand-in.
	listedThrough *movingLink

	// The rest is set by Stat.
	stat nodes.Stat
	// failure is why a file cannot be served.
	failure error
	// isIncomplete marks a directory whose time, or a file whose size, is not known yet.
	isIncomplete bool
}

func newItem(parent *Item, name string, node nodes.Node) *Item {
	return &Item{node: node, parent: parent, name: name}
}

// Name is the item's name in its directory.
func (i *Item) Name() string { return i.name }

// Parent returns the item's directory. The root is its own.
func (i *Item) Parent() *Item { return cmp.Or(i.parent, i) }

// Path leads from the root to the item, through no link. The root's is ".".
func (i *Item) Path() string { return i.pathOf("") }

// pathOf returns the path of a name in the item.
func (i *Item) pathOf(name string) string {
	for item := i; item != nil; item = item.parent {
		name = path.Join(item.name, name)
	}
	return cmp.Or(name, ".")
}

// Type tells files, directories and links apart.
func (i *Item) Type() nodes.Type { return nodes.TypeOf(i.node) }

// itemBytes is about what an Item takes, beyond its text and its node.
const itemBytes = 148

// Weight is the memory that the item keeps alive, beyond what its parent does.
func (i *Item) Weight() nodes.Weight {
	weight := nodes.WeightOf(i.node)
	weight.Bytes += int64(itemBytes + len(i.name) + len(i.stat.Version))
	return weight
}

// Failure is why a file that exists cannot be served, or nil.
func (i *Item) Failure() error { return i.failure }

// HasFailed reports whether there is a Failure.
func (i *Item) HasFailed() bool { return i.failure != nil }

// Attributes are what stat shows.
type Attributes struct {
	// ID follows from what the item is, so it survives a restart.
	ID      uint64
	Type    nodes.Type
	Size    int64
	ModTime time.Time
	// IsShared marks a file that is in several directories, as a hard link is.
	IsShared bool
	// NameLife is how long the name means this item, and Life how long the rest holds.
	NameLife, Life nodes.Life
}

// Attributes describes an item that Stat returned.
func (i *Item) Attributes() Attributes {
	place := i.node.Info()
	attributes := Attributes{
		ID:       place.ID,
		Type:     i.Type(),
		Size:     max(i.stat.Size, 0),
		ModTime:  place.ModTime,
		IsShared: i.stat.Shared,
		NameLife: place.Life,
		Life:     place.Life,
	}
	if !i.stat.ModTime.IsZero() {
		attributes.ModTime = i.stat.ModTime
	}
	if link, isLink := i.node.(*nodes.Link); isLink {
		attributes.Size = int64(len(link.Target))
	}
	if i.failure != nil {
		// Tools do not open an empty file, and so would never meet the error.
		attributes.Size = max(attributes.Size, 1)
		attributes.NameLife = nodes.Momentary
	}
	if i.failure != nil || i.isIncomplete {
		attributes.Life = nodes.Momentary
	}
	return attributes
}

// ExtendedAttributes returns those that the item has, if any.
func (i *Item) ExtendedAttributes() []nodes.Attribute {
	if node, ok := i.node.(nodes.Attributed); ok {
		return node.Attributes()
	}
	return nil
}

// Identity is equal for two items only if one's contents may be served as the other's.
type Identity struct {
	id       uint64
	version  string
	size     int64
	nodeType nodes.Type
	isFailed bool
}

// Identity describes an item that Stat or Outline returned.
func (i *Item) Identity() Identity {
	return Identity{id: i.node.Info().ID, version: i.stat.Version, size: i.stat.Size, nodeType: i.Type(), isFailed: i.failure != nil}
}

// Version returns the outermost directory, at or above the item, in which nothing ever
// changes, such as rows/<id>. It returns nil if there is none.
func (i *Item) Version() *Item {
	var version *Item
	for item := i; item != nil; item = item.parent {
		if item.node.Info().Fixed {
			version = item
		}
	}
	return version
}

// versionPlace says where a directory is within one version of a table.
type versionPlace struct {
	// version is the directory that links lead to, such as rows/<id>.
	version *Item
	// path leads from there to the directory.
	path string
}

// inVersion returns false unless the item is a nodes.Inventory in a version.
func (i *Item) inVersion() (versionPlace, bool) {
	if _, isInventory := i.node.(nodes.Inventory); !isInventory || !i.node.Info().Fixed {
		return versionPlace{}, false
	}
	place := versionPlace{version: i}
	for place.version.parent != nil && place.version.parent.node.Info().Fixed {
		place.path = path.Join(place.version.name, place.path)
		place.version = place.version.parent
	}
	return place, true
}
