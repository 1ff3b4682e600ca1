package fs

import (
	"context"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fuse"

	"bergfs/nodes"
)

var modes = [...]uint32{nodes.TypeFile: syscall.S_IFREG, nodes.TypeDir: syscall.S_IFDIR, nodes.TypeLink: syscall.S_IFLNK}

// OpenDir takes the whole listing: programs check opendir for errors, but take a
// failed readdir for the end. The handle can then seek anywhere.
func (fs *filesystem) OpenDir(cancel <-chan struct{}, input *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	return fs.serve("opendir", cancel, &input.InHeader, "", func(ctx context.Context, in *inode) error {
		dir := in.state().node.(nodes.Dir)
		listing, err := dir.List(ctx)
		if err != nil {
			return err
		}
		out.Fh = fs.dirs.add(listing)
		if dir.Info().Fixed {
			out.OpenFlags = fuse.FOPEN_CACHE_DIR | fuse.FOPEN_KEEP_CACHE
		}
		return nil
	})
}

func (fs *filesystem) ReadDir(cancel <-chan struct{}, input *fuse.ReadIn, out *fuse.DirEntryList) fuse.Status {
	return fs.serve("readdir", cancel, &input.InHeader, "", func(_ context.Context, in *inode) error {
		listing, parent := fs.dirs.get(input.Fh), in
		if in.parent != nil {
			parent = in.parent
		}
		dots := [...]nodes.Entry{
			{Name: ".", Type: nodes.TypeDir, ID: in.state().node.Info().ID},
			{Name: "..", Type: nodes.TypeDir, ID: parent.state().node.Info().ID},
		}
		for i := input.Offset; i < uint64(len(dots)+listing.Len); i++ {
			var entry nodes.Entry
			if i < uint64(len(dots)) {
				entry = dots[i]
			} else {
				entry = listing.At(int(i) - len(dots))
			}
			if !out.AddDirEntry(fuse.DirEntry{Name: entry.Name, Mode: modes[entry.Type], Ino: entry.ID, Off: i + 1}) {
				break
			}
		}
		return nil
	})
}

func (fs *filesystem) ReleaseDir(input *fuse.ReleaseIn) { fs.dirs.remove(input.Fh) }
