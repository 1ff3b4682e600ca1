// Package fs is the kernel's side of bergfs: it mounts a tree of nodes, keeps its
// inodes and handles, and turns errors into errnos. What a request means is decided in
// internal/vfs.
//
// No two of its locks are held together, and none while the tree is called or the
// kernel is notified.
package fs

import (
	"context"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"

	"bergfs/internal/fault"
	"bergfs/internal/monitor"
	"bergfs/internal/vfs"
	"bergfs/nodes"
)

const (
	// maxNameLength is what programs expect of a listing. A filter can be longer.
	maxNameLength = 255
	// namesPerInode is how many remembered names take a quarter of an inode's memory.
	namesPerInode = 6
)

// filesystem speaks go-fuse's raw protocol, which costs less for each inode than
// its node API, and lets each answer say how long it holds.
type filesystem struct {
	fuse.RawFileSystem
	options Options
	tree    *vfs.FS
	server  *fuse.Server
	inodes  *inodeTable
	dirs    handles[nodes.Listing]
	files   handles[*openFile]

	passthrough      passthrough
	passthroughOpens *monitor.Counter
}

func newFilesystem(root nodes.Dir, options Options) *filesystem {
	log := options.Monitor
	names := max(namesPerInode*options.MaxInodes, int(options.MaxInodeBytes/4/vfs.NameBytes))
	tree := vfs.New(root, vfs.Options{Monitor: log, Code: errnoName, RememberedNames: names, Lists: options.Lists})
	fs := &filesystem{
		RawFileSystem:    fuse.NewDefaultRawFileSystem(),
		options:          options,
		tree:             tree,
		inodes:           newInodeTable(tree, options),
		passthroughOpens: log.Counter("passthrough-opens", "Files opened for the kernel to read by itself."),
	}
	log.Register(monitor.Metric{Name: "inodes", Help: "Inodes that the kernel holds.", Gauge: true, Unsteady: true, Value: fs.inodes.count})
	log.Register(monitor.Metric{Name: "inode-bytes", Help: "Memory that they keep.", Gauge: true, Unsteady: true, Value: fs.inodes.bytes})
	log.Register(monitor.Metric{Name: "open-files", Help: "Files that are open.", Gauge: true, Unsteady: true, Value: fs.files.count})
	return fs
}

func (fs *filesystem) String() string { return typeName }

func (fs *filesystem) Init(server *fuse.Server) { fs.server = server }

// serve runs one request about an inode, or about a name in it.
func (fs *filesystem) serve(op string, cancel <-chan struct{}, header *fuse.InHeader, name string, do func(context.Context, *inode) error) fuse.Status {
	in := fs.inodes.get(header.NodeId)
	if in == nil {
		return fuse.Status(syscall.ESTALE)
	}
	if fs.options.Observe != nil {
		defer fs.observe(op, time.Now())
	}
	ctx := &request{interrupt: cancel, thread: header.Pid}
	defer ctx.finish()
	err := fs.tree.Serve(ctx, in.item(), name, func() error { return do(ctx, in) })
	switch {
	case err == nil:
		return fuse.OK
	case ctx.Err() != nil:
		return fuse.EINTR
	}
	return fuse.Status(errnos[fault.KindOf(err)])
}

func (fs *filesystem) observe(op string, started time.Time) {
	fs.options.Observe(op, time.Since(started))
}

func (fs *filesystem) Lookup(cancel <-chan struct{}, header *fuse.InHeader, name string, out *fuse.EntryOut) fuse.Status {
	return fs.serve("lookup", cancel, header, name, func(ctx context.Context, parent *inode) error {
		item, err := fs.tree.Find(ctx, parent.item(), name)
		if err != nil {
			return err
		}
		item, err = fs.outline(ctx, item)
		if err != nil {
			return err
		}
		in, isCrowded := fs.inodes.add(parent, item)
		if isCrowded {
			go fs.prune()
		}
		attributes := in.item().Attributes()
		out.NodeId = in.number
		out.SetEntryTimeout(fs.timeout(attributes.NameLife))
		out.SetAttrTimeout(fs.timeout(attributes.Life))
		out.Attr = fs.kernelAttributes(in, attributes)
		return nil
	})
}

func (fs *filesystem) Forget(number, lookups uint64) { fs.inodes.forget(number, lookups) }

func (fs *filesystem) GetAttr(cancel <-chan struct{}, input *fuse.GetAttrIn, out *fuse.AttrOut) fuse.Status {
	return fs.serve("getattr", cancel, &input.InHeader, "", func(ctx context.Context, in *inode) error {
		item, err := fs.describe(ctx, in, fs.tree.Stat)
		if err != nil {
			return err
		}
		attributes := item.Attributes()
		out.SetTimeout(fs.timeout(attributes.Life))
		out.Attr = fs.kernelAttributes(in, attributes)
		return nil
	})
}

// Access is asked only when the kernel does not enforce modes itself, which is when
// everybody may read everything.
func (fs *filesystem) Access(_ <-chan struct{}, input *fuse.AccessIn) fuse.Status {
	in := fs.inodes.get(input.NodeId)
	switch {
	case input.Mask&fuse.W_OK != 0:
		return fuse.EROFS
	case input.Mask&fuse.X_OK != 0 && in != nil && in.item().Type() == nodes.TypeFile:
		return fuse.EACCES
	}
	return fuse.OK
}

func (fs *filesystem) Readlink(cancel <-chan struct{}, header *fuse.InHeader) ([]byte, fuse.Status) {
	var target string
	status := fs.serve("readlink", cancel, header, "", func(_ context.Context, in *inode) (err error) {
		target, err = fs.tree.ReadLink(in.item())
		return err
	})
	return []byte(target), status
}

// StatFs counts no blocks, which keeps the mount out of df and its alerts.
func (fs *filesystem) StatFs(_ <-chan struct{}, _ *fuse.InHeader, out *fuse.StatfsOut) fuse.Status {
	*out = fuse.StatfsOut{Bsize: blockSize, Frsize: blockSize, NameLen: maxNameLength}
	return fuse.OK
}
