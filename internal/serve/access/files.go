package access

import (
	"context"

	"bergfs/internal/fault"
	"bergfs/internal/vfs"
)

// fileHistory is what has been done with a costly file, by its ETag.
type fileHistory uint8

const (
	wasStreamed fileHistory = iota + 1
	wasSized
)

// IsSized reports whether Stat will probably have no rows to go through.
func (v *View) IsSized(item *vfs.Item) bool {
	if !item.IsCostly() {
		return true
	}
	history, _ := v.gate.history.Get(v.ETag(item))
	return history == wasSized
}

// Stat returns the item with its exact size and its time. A file that cannot be served
// still succeeds, as in the mount; Failure and Open give its error. Counting rows is one
// of the user's renders, and goes on for a while after the caller has left.
func (v *View) Stat(ctx context.Context, item *vfs.Item) (described *vfs.Item, err error) {
	err = v.serve(ctx, item, "", func() (err error) {
		described, err = v.describeItem(ctx, item, false)
		return err
	})
	return described, err
}

func (v *View) describeItem(ctx context.Context, item *vfs.Item, isForReading bool) (*vfs.Item, error) {
	if item.IsCostly() {
		return v.size(ctx, item, isForReading)
	}
	return v.stat(ctx, item, isForReading)
}

func (v *View) stat(ctx context.Context, item *vfs.Item, isForReading bool) (*vfs.Item, error) {
	if isForReading {
		return v.files.StatForReading(ctx, item)
	}
	return v.files.Stat(ctx, item)
}

// Failure is why a file that Stat returned cannot be served, or nil. Unlike the item's
// own, it may be shown to the user.
func (v *View) Failure(ctx context.Context, item *vfs.Item) error {
	if !item.HasFailed() {
		return nil
	}
	return v.serve(ctx, item, "", item.Failure)
}

// File is an open file, whose contents do not change.
type File struct {
	*vfs.File
	// Item has the size and the ETag of these contents.
	Item *vfs.Item
	view *View
}

// Open sizes a file if need be, and opens it.
func (v *View) Open(ctx context.Context, item *vfs.Item) (file *File, err error) {
	err = v.serve(ctx, item, "", func() (err error) {
		file, err = v.open(ctx, item)
		return err
	})
	return file, err
}

// open tries twice, since opening a remote file can correct its recorded size.
func (v *View) open(ctx context.Context, item *vfs.Item) (*File, error) {
	file, err := v.openOnce(ctx, item)
	if fault.Is(err, fault.Stale) {
		return v.openOnce(ctx, item)
	}
	return file, err
}

func (v *View) openOnce(ctx context.Context, item *vfs.Item) (*File, error) {
	item, err := v.describeItem(ctx, item, true)
	if err != nil {
		return nil, err
	}
	contents, err := v.files.Open(ctx, item)
	if err != nil {
		return nil, err
	}
	return &File{File: contents, Item: item, view: v}, nil
}

// Read fills the buffer up to the end of the file, or fails.
func (f *File) Read(ctx context.Context, buffer []byte, offset int64) (data []byte, err error) {
	err = f.view.serve(ctx, f.Item, "", func() (err error) {
		data, err = f.File.Read(ctx, buffer, offset)
		return err
	})
	return data, err
}
