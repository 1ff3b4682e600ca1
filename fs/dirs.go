package fs

import (
	"context"

	"github.com/hanwen/go-fuse/v2/fuse"

	"bergfs/nodes"
)

// OpenDir takes the whole listing: programs check opendir for errors, but take a
// failed readdir for the end. The handle can then seek anywhere.
func (fs *filesystem) OpenDir(cancel <-chan struct{}, input *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	return fs.serve("opendir", cancel, &input.InHeader, "", func(ctx context.Context, in *inode) error {
		listing, isStable, err := fs.tree.List(ctx, in.item())
		if err != nil {
			return err
		}
		out.Fh = fs.dirs.add(listing)
		// Most directories are listed once, by a walk, and caching those only fills pages.
		opens := in.everOpened.Add(1)
		if isStable && opens > 1 {
			out.OpenFlags = fuse.FOPEN_CACHE_DIR | fuse.FOPEN_KEEP_CACHE
		}
		return nil
	})
}

func (fs *filesystem) ReadDir(cancel <-chan struct{}, input *fuse.ReadIn, out *fuse.DirEntryList) fuse.Status {
	return fs.serve("readdir", cancel, &input.InHeader, "", func(_ context.Context, in *inode) error {
		listing := fs.dirs.get(input.Fh)
		dots := [...]nodes.Entry{
			{Name: ".", Type: nodes.TypeDir, ID: in.item().Attributes().ID},
			{Name: "..", Type: nodes.TypeDir, ID: in.item().Parent().Attributes().ID},
		}
		for i := input.Offset; i < uint64(len(dots)+listing.Len); i++ {
			var entry nodes.Entry
			if i < uint64(len(dots)) {
				entry = dots[i]
			} else {
				entry = listing.At(int(i) - len(dots))
			}
			if entry.Err != nil {
				return entry.Err
			}
			if fs.options.SmallInodes {
				entry.ID = smallInode(entry.ID)
			}
			hasFitted := out.AddDirEntry(fuse.DirEntry{Name: entry.Name, Mode: typeBits[entry.Type], Ino: entry.ID, Off: i + 1})
			if !hasFitted {
				break
			}
		}
		return nil
	})
}

func (fs *filesystem) ReleaseDir(input *fuse.ReleaseIn) { fs.dirs.remove(input.Fh) }
