package export

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"bergfs/internal/parallel"
	"bergfs/internal/progress"
	"bergfs/internal/vfs"
	"bergfs/nodes"
)

// filesPerCore is more than one because each file also waits for the store and the disk.
const filesPerCore = 4

func filesAtOnce() int { return filesPerCore * runtime.GOMAXPROCS(0) }

// dirCopy is one run's copy of a directory.
type dirCopy struct {
	options Options
	stage   *stage
	// earlier describes the target, and next the copy.
	earlier, next *record
	// meter counts files. It is nil if each file counts its own rows instead.
	meter *progress.Meter

	mu     sync.Mutex
	links  []link
	result Result
}

func copyDir(ctx context.Context, options Options, dir *vfs.Item, stage *stage) (Result, error) {
	earlier, err := readRecord(stage.target)
	if err != nil {
		return Result{}, err
	}
	// Only the names at the top are known this early, but they refuse most wrong directories.
	mayBeCopied := func(name string) bool {
		top, _, _ := strings.Cut(name, "/")
		_, err := options.Files.Find(ctx, dir, top)
		return err == nil
	}
	if err := earlier.checkCovers(stage.target, mayBeCopied); err != nil {
		return Result{}, err
	}
	next := &record{Format: recordFormat, Release: options.Release, Path: dir.Path(), Entries: map[string]recordedEntry{}}
	c := &dirCopy{options: options, stage: stage, earlier: earlier, next: next}
	if err := c.fill(ctx, dir); err != nil {
		return Result{}, err
	}
	return c.result, c.publish()
}

func (c *dirCopy) staged(name string) string { return filepath.Join(c.stage.next(), name) }

// fill makes the whole copy on the stage.
func (c *dirCopy) fill(ctx context.Context, dir *vfs.Item) error {
	if err := os.Mkdir(c.stage.next(), 0o777); err != nil {
		return err
	}
	// This comes first, so that the files get the group of a set-group-id directory.
	if err := c.stage.inheritAccess(); err != nil {
		return err
	}
	if err := c.copyChildren(ctx, dir, ""); err != nil {
		return err
	}
	if err := c.makeLinks(); err != nil {
		return err
	}
	if err := c.next.write(c.stage.next()); err != nil {
		return err
	}
	return syncDir(c.stage.next())
}

func (c *dirCopy) publish() error {
	if _, err := os.Lstat(c.stage.target); errors.Is(err, fs.ErrNotExist) {
		return c.stage.rename()
	}
	if err := c.earlier.checkCovers(c.stage.target, c.next.has); err != nil {
		return err
	}
	return c.stage.replace()
}

// copyChildren copies a directory's files side by side, and then what had to wait for them.
func (c *dirCopy) copyChildren(ctx context.Context, dir *vfs.Item, prefix string) error {
	listing, _, err := c.options.Files.List(ctx, dir)
	if err != nil {
		return fmt.Errorf("%s: %w", dir.Path(), err)
	}
	if prefix == "" && !isCopiedAtOnce(listing) {
		c.meter = progress.From(ctx)
		c.meter.Measure("files")
		ctx = progress.With(ctx, nil)
	}
	c.meter.Expect(int64(countFiles(listing)))
	var later []*vfs.Item
	err = parallel.Each(ctx, listing.Len, filesAtOnce(), func(ctx context.Context, i int) error {
		item, err := c.find(ctx, dir, listing.At(i))
		if err != nil {
			return err
		}
		if item.Type() == nodes.TypeFile && !item.IsDerived() {
			return c.copyItem(ctx, item, path.Join(prefix, item.Name()))
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		later = append(later, item)
		return nil
	})
	if err != nil {
		return err
	}
	// Partitions often have one file each, so the directories at the top go side by side too.
	workers := 1
	if prefix == "" {
		workers = runtime.GOMAXPROCS(0)
	}
	return parallel.Each(ctx, len(later), workers, func(ctx context.Context, i int) error {
		return c.copyItem(ctx, later[i], path.Join(prefix, later[i].Name()))
	})
}

// isCopiedAtOnce reports whether all of a directory's files begin together. Only then do
// their rows add up to the whole from the start.
func isCopiedAtOnce(listing nodes.Listing) bool {
	return listing.Len <= filesAtOnce() && countFiles(listing) == listing.Len
}

func countFiles(listing nodes.Listing) (count int) {
	for i := range listing.Len {
		if listing.At(i).Type == nodes.TypeFile {
			count++
		}
	}
	return count
}

func (c *dirCopy) find(ctx context.Context, dir *vfs.Item, entry nodes.Entry) (*vfs.Item, error) {
	if entry.Err != nil {
		return nil, fmt.Errorf("%s: %w", dir.Path(), entry.Err)
	}
	item, err := c.options.Files.Find(ctx, dir, entry.Name)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path.Join(dir.Path(), entry.Name), err)
	}
	return item, nil
}

func (c *dirCopy) copyItem(ctx context.Context, item *vfs.Item, name string) error {
	switch item.Type() {
	case nodes.TypeDir:
		return c.copySubdirectory(ctx, item, name)
	case nodes.TypeLink:
		return c.copyLink(ctx, item, name)
	}
	return c.copyFile(ctx, item, name)
}

func (c *dirCopy) copySubdirectory(ctx context.Context, dir *vfs.Item, name string) error {
	if err := os.Mkdir(c.staged(name), 0o777); err != nil {
		return err
	}
	if err := c.copyChildren(ctx, dir, name); err != nil {
		return err
	}
	c.mu.Lock()
	c.next.Entries[name] = recordedEntry{}
	c.mu.Unlock()
	return syncDir(c.staged(name))
}

func (c *dirCopy) copyFile(ctx context.Context, item *vfs.Item, name string) error {
	fingerprint, err := item.Fingerprint(ctx)
	if err != nil {
		return fmt.Errorf("%s: %w", item.Path(), err)
	}
	isKept := c.keep(name, fingerprint)
	if !isKept {
		if err := writeFile(ctx, c.options.Files, item, c.staged(name)); err != nil {
			return err
		}
	}
	info, err := os.Lstat(c.staged(name))
	if err != nil {
		return err
	}
	c.meter.Add(1)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.next.Entries[name] = describeFile(info, fingerprint)
	if isKept {
		c.result.Kept++
	} else {
		c.result.Copied++
	}
	return nil
}

// keep links the earlier run's file into the copy, if it is still what the tree has. Where
// the filesystem has no hard links, the file is copied again.
func (c *dirCopy) keep(name, fingerprint string) bool {
	if fingerprint == "" || c.earlier.Release != c.next.Release {
		return false
	}
	earlier := filepath.Join(c.stage.target, name)
	info, err := os.Lstat(earlier)
	if err != nil || !info.Mode().IsRegular() || describeFile(info, fingerprint) != c.earlier.Entries[name] {
		return false
	}
	return os.Link(earlier, c.staged(name)) == nil
}
