// Package fs is the kernel's side of bergfs: it mounts a tree of nodes, keeps its
// inodes and handles, and turns errors into errnos. It decides nothing about
// what the tree holds.
//
// No two of its locks are held together, and none while a node is called or the
// kernel is notified.
package fs

import (
	"context"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"

	"bergfs/internal/fault"
	"bergfs/internal/monitor"
	"bergfs/nodes"
)

const (
	// forever is how long the kernel may keep what is under a snapshot id.
	forever = 365 * 24 * time.Hour
	// blockSize makes cat, cp and stdio ask for large reads.
	blockSize = 128 << 10
	// maxNameLength is what programs expect of a listing. A filter can be longer.
	maxNameLength = 255
)

// filesystem speaks go-fuse's raw protocol, which costs less for each inode than
// its node API, and lets each answer say how long it holds.
type filesystem struct {
	fuse.RawFileSystem
	options Options
	server  *fuse.Server
	inodes  *inodeTable
	dirs    handles[nodes.Listing]
	files   handles[*openFile]

	passthrough      passthrough
	passthroughOpens *monitor.Counter
}

func newFilesystem(root nodes.Dir, options Options) *filesystem {
	fs := &filesystem{RawFileSystem: fuse.NewDefaultRawFileSystem(), options: options, inodes: newInodeTable(root, options.MaxInodes)}
	fs.passthroughOpens = options.Monitor.Counter("passthrough-opens", "Files opened for the kernel to read by itself.")
	options.Monitor.Register(monitor.Metric{Name: "inodes", Help: "Inodes that the kernel holds.", Gauge: true, Unsteady: true, Value: fs.inodes.count})
	options.Monitor.Register(monitor.Metric{Name: "open-files", Help: "Files that are open.", Gauge: true, Unsteady: true, Value: fs.files.count})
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
	if observe := fs.options.Observe; observe != nil {
		defer func(started time.Time) { observe(op, time.Since(started)) }(time.Now())
	}
	ctx := &request{interrupt: cancel, pid: header.Pid}
	defer ctx.finish()
	err := func() (err error) {
		defer fault.Recover(&err)
		return do(ctx, in)
	}()
	if err == nil {
		return fuse.OK
	}
	if ctx.Err() != nil {
		return fuse.EINTR
	}
	errno, worthLogging := errnoOf(err)
	if worthLogging {
		fs.options.Monitor.Failure(in.path(name), errnoName(errno), err)
	}
	return fuse.Status(errno)
}

func (fs *filesystem) Lookup(cancel <-chan struct{}, header *fuse.InHeader, name string, out *fuse.EntryOut) fuse.Status {
	return fs.serve("lookup", cancel, header, name, func(ctx context.Context, parent *inode) error {
		dir, ok := parent.state().node.(nodes.Dir)
		if !ok {
			return fault.ErrNoEntry
		}
		node, err := dir.Lookup(ctx, name)
		if err != nil {
			return err
		}
		found := &state{node: node}
		if file, ok := node.(nodes.File); ok {
			// A glob skips what it cannot stat, so the error waits for open.
			if found.stat, found.err = file.Stat(ctx); found.err != nil && (ctx.Err() != nil || fault.Is(found.err, fault.NotFound)) {
				return found.err
			}
		}
		in, crowded := fs.inodes.add(parent, name, found)
		if crowded {
			go fs.prune()
		}
		out.NodeId = in.number
		out.SetEntryTimeout(fs.lifetime(found))
		out.SetAttrTimeout(fs.lifetime(found))
		fs.describe(found, &out.Attr)
		return nil
	})
}

func (fs *filesystem) Forget(number, lookups uint64) { fs.inodes.forget(number, lookups) }

func (fs *filesystem) GetAttr(cancel <-chan struct{}, input *fuse.GetAttrIn, out *fuse.AttrOut) fuse.Status {
	return fs.serve("getattr", cancel, &input.InHeader, "", func(_ context.Context, in *inode) error {
		out.SetTimeout(fs.lifetime(in.state()))
		fs.describe(in.state(), &out.Attr)
		return nil
	})
}

func (fs *filesystem) lifetime(s *state) time.Duration {
	switch life := s.node.Info().Life; {
	case s.err != nil || life == nodes.Momentary:
		return 0
	case life == nodes.Forever:
		return forever
	}
	return fs.options.MaxAge
}

func (fs *filesystem) describe(s *state, attr *fuse.Attr) {
	place := s.node.Info()
	// For a directory, one link tells find that the subdirectories are not counted.
	*attr = fuse.Attr{Ino: place.ID, Nlink: 1, Blksize: blockSize, Owner: fuse.Owner{Uid: fs.options.UID, Gid: fs.options.GID}}
	switch node := s.node.(type) {
	case nodes.Dir:
		attr.Mode = syscall.S_IFDIR | 0o555&^fs.options.Umask
	case *nodes.Link:
		attr.Mode, attr.Size = syscall.S_IFLNK|0o777, uint64(len(node.Target))
	default:
		attr.Mode, attr.Size = syscall.S_IFREG|0o444&^fs.options.Umask, uint64(max(s.stat.Size, 0))
		if s.err != nil {
			attr.Size = max(attr.Size, 1) // tools do not open an empty file
		}
		attr.Blocks = (attr.Size + 511) / 512
		if s.stat.Shared {
			attr.Nlink = 2
		}
		if !s.stat.ModTime.IsZero() {
			place.ModTime = s.stat.ModTime
		}
	}
	attr.SetTimes(&place.ModTime, &place.ModTime, &place.ModTime)
}

func (fs *filesystem) Readlink(cancel <-chan struct{}, header *fuse.InHeader) (target []byte, status fuse.Status) {
	status = fs.serve("readlink", cancel, header, "", func(_ context.Context, in *inode) error {
		link := in.state().node.(*nodes.Link)
		target = []byte(link.Target)
		return link.Err
	})
	return target, status
}

// StatFs counts no blocks, which keeps the mount out of df and its alerts.
func (fs *filesystem) StatFs(_ <-chan struct{}, _ *fuse.InHeader, out *fuse.StatfsOut) fuse.Status {
	*out = fuse.StatfsOut{Bsize: blockSize, Frsize: blockSize, NameLen: maxNameLength}
	return fuse.OK
}
