package fs

import (
	"errors"
	"log/slog"
	"os"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"github.com/moby/sys/mountinfo"

	"bergfs/internal/fault"
	"bergfs/internal/monitor"
	"bergfs/internal/sorted"
	"bergfs/nodes"
)

const (
	// maxRead is the most that still fits a default pipe with its header, which
	// splicing local files needs.
	maxRead = 512 << 10
	// maxBackground keeps a few stalled readers from holding up the read-ahead of all.
	maxBackground = 256
)

// Options configure a mount.
type Options struct {
	// Source appears in /proc/mounts.
	Source     string
	AllowOther bool
	UID, GID   uint32
	Umask      uint32
	// Flags are generic mount options, such as noexec.
	Flags []string
	// MaxAge is how long the kernel may keep a moving name.
	MaxAge time.Duration
	// MaxInodes is the count past which the kernel is asked to drop some; 0 is never.
	MaxInodes int
	// MaxInodeBytes is the same for the memory that inodes keep alive, together with the
	// names that are remembered from listings.
	MaxInodeBytes int64
	// Lists takes the remembered names that outgrow that. It may be nil.
	Lists   *sorted.Store
	Monitor *monitor.Monitor
	// Observe, if not nil, is told how long each request took.
	Observe func(op string, took time.Duration)
	// LocalDirs are the directories that stored files are known to be read from.
	LocalDirs []string
	// SmallInodes numbers inodes as they are found, for programs with a 32-bit stat.
	SmallInodes bool
}

// Mount is a mounted tree.
type Mount struct {
	dir string
	// info is the mount's line in the mount table.
	info *mountinfo.Info
	fs   *filesystem
	done chan struct{}
}

// New mounts a tree on a directory that CheckMountpoint accepts, and returns once
// the mount answers.
func New(dir string, root nodes.Dir, options Options) (*Mount, error) {
	m := &Mount{dir: dir, fs: newFilesystem(root, options), done: make(chan struct{})}
	server, err := fuse.NewServer(m.fs, dir, &fuse.MountOptions{
		Name:              typeName,
		FsName:            options.Source,
		AllowOther:        options.AllowOther,
		Options:           mountFlags(options),
		DirectMount:       os.Geteuid() == 0,
		DirectMountStrict: os.Geteuid() == 0 && !hasMountHelper(),
		MaxWrite:          maxRead,
		MaxBackground:     maxBackground,
		MaxStackDepth:     stackDepth(options.LocalDirs),
		// READDIRPLUS would look up, and so render, every file that is listed.
		DisableReadDirPlus:       true,
		ExplicitDataCacheControl: true,
		Logger:                   slog.NewLogLogger(options.Monitor.Handler(), slog.LevelDebug),
	})
	if err != nil {
		return nil, fault.Denied.Errorf("mounting on %s: %w", dir, err).
			WithRemedy("in a container, FUSE needs --device /dev/fuse --cap-add SYS_ADMIN; bergfs ls and bergfs cat work without it")
	}
	m.info = mountAt(dir)
	go func() {
		defer close(m.done)
		server.Serve()
	}()
	if err := awaitMount(server); err != nil {
		return nil, errors.Join(err, m.Close())
	}
	widenReadAhead(m.info)
	return m, nil
}

func mountFlags(options Options) []string {
	flags := append([]string{"ro"}, options.Flags...)
	// Without default_permissions, the kernel enforces no mode. With it, the kernel asks
	// for a file's size before each open, which costs a cold read one more pass.
	if options.Umask&0o555 != 0 {
		flags = append(flags, "default_permissions")
	}
	return flags
}

// Done is closed when the mount has ended, whoever ended it.
func (m *Mount) Done() <-chan struct{} { return m.done }

// Refresh makes the kernel ask again about every moving name.
func (m *Mount) Refresh() { m.fs.refresh() }

// Close frees the directory even while somebody is inside, so that exiting leaves
// no stale mount behind.
func (m *Mount) Close() error {
	select {
	case <-m.done:
		return nil
	default:
	}
	// After a lazy unmount, what is there now may be somebody else's.
	mount := mountAt(m.dir)
	if !isOurs(mount) {
		return nil
	}
	if m.info != nil && mount.Minor != m.info.Minor {
		return nil
	}
	return unmount(m.dir, true)
}
