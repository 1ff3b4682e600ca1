package fs

import (
	"github.com/hanwen/go-fuse/v2/fuse"

	"bergfs/nodes"
)

func (fs *filesystem) extendedAttributes(number uint64) []nodes.Attribute {
	in := fs.inodes.get(number)
	if in == nil {
		return nil
	}
	return in.item().ExtendedAttributes()
}

func (fs *filesystem) GetXAttr(_ <-chan struct{}, header *fuse.InHeader, name string, dest []byte) (uint32, fuse.Status) {
	for _, attribute := range fs.extendedAttributes(header.NodeId) {
		if attribute.Name == name {
			return fitInto(dest, attribute.Value)
		}
	}
	return 0, fuse.ENOATTR
}

func (fs *filesystem) ListXAttr(_ <-chan struct{}, header *fuse.InHeader, dest []byte) (uint32, fuse.Status) {
	var names string
	for _, attribute := range fs.extendedAttributes(header.NodeId) {
		names += attribute.Name + "\x00"
	}
	return fitInto(dest, names)
}

func fitInto(dest []byte, value string) (uint32, fuse.Status) {
	if len(dest) < len(value) {
		return uint32(len(value)), fuse.ERANGE
	}
	copy(dest, value)
	return uint32(len(value)), fuse.OK
}
