// Package export copies a file or a directory of the tree to this host. The copy is made
// beside its destination, and takes that name in one step once it is whole.
package export

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"bergfs/internal/fault"
	"bergfs/internal/monitor"
	"bergfs/internal/storage/local"
	"bergfs/internal/vfs"
	"bergfs/nodes"
)

// Options configure a copy.
type Options struct {
	Files   *vfs.FS
	Monitor *monitor.Monitor
	// Release is bergfs's version. Files of another are copied again, as their bytes may differ.
	Release string
	// CheckWritable may refuse a destination, which is absolute and has no links in it.
	CheckWritable func(path string) error
}

// Result counts the files of a copy.
type Result struct {
	// Copied files were read from the tree. Kept ones were there from an earlier run.
	Copied, Kept int
}

// Copy makes dest a copy of what is at a path of the tree. The path's links are followed
// once, so all of the copy is from one version. After a failure dest is as it was.
func Copy(ctx context.Context, options Options, path, dest string) (Result, error) {
	item, err := options.Files.Walk(ctx, path, true)
	if err != nil {
		return Result{}, fmt.Errorf("%s: %w", path, err)
	}
	target, err := findTarget(item, dest)
	if err != nil {
		return Result{}, err
	}
	if err := options.CheckWritable(target); err != nil {
		return Result{}, err
	}
	stage, err := openStage(target)
	if err != nil {
		return Result{}, err
	}
	defer stage.close(options.Monitor)
	if item.Type() == nodes.TypeDir {
		return copyDir(ctx, options, item, stage)
	}
	return Result{Copied: 1}, copyFile(ctx, options.Files, item, stage)
}

// findTarget returns the real path that the copy will have.
func findTarget(item *vfs.Item, dest string) (string, error) {
	if dest == "-" {
		return "", errNoFile(dest)
	}
	info, err := os.Stat(dest)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	exists := err == nil
	isDir := item.Type() == nodes.TypeDir
	switch {
	case !exists && !isDir && strings.HasSuffix(dest, "/"):
		return "", errNoDirectory(dest)
	case !exists:
	case isDir && !info.IsDir():
		return "", fault.Invalid.Errorf("%s is a directory, and %s is not", item.Path(), dest).WithRemedy("choose another DEST")
	case isDir && isWorkingDir(info):
		return "", fault.Invalid.Errorf("the working directory cannot be replaced").WithRemedy("name a directory in it as DEST")
	case !isDir && info.IsDir():
		return findTargetIn(dest, item.Name())
	case !isDir && !info.Mode().IsRegular():
		return "", errNoFile(dest)
	}
	return local.RealPath(dest)
}

// findTargetIn is findTarget for a file that goes into a directory under its own name.
func findTargetIn(dir, name string) (string, error) {
	dest := dir + string(filepath.Separator) + name
	info, err := os.Stat(dest)
	if err == nil && !info.Mode().IsRegular() {
		return "", errNoFile(dest)
	}
	return local.RealPath(dest)
}

func isWorkingDir(info fs.FileInfo) bool {
	working, err := os.Stat(".")
	return err == nil && os.SameFile(info, working)
}

func errNoFile(dest string) error {
	return fault.Invalid.Errorf("%s is not a regular file", dest).WithRemedy("choose another DEST; bergfs cat writes to a pipe or a device")
}

func errNoDirectory(dir string) error {
	return fault.Invalid.Errorf("the directory %s does not exist", dir).WithRemedy("make it first")
}

func copyFile(ctx context.Context, files *vfs.FS, item *vfs.Item, stage *stage) error {
	if err := writeFile(ctx, files, item, stage.next()); err != nil {
		return err
	}
	if err := stage.inheritAccess(); err != nil {
		return err
	}
	return stage.rename()
}

// writeFile streams an item into a new file, and returns once that is on the disk.
func writeFile(ctx context.Context, files *vfs.FS, item *vfs.Item, path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := files.Copy(ctx, file, item); err != nil {
		return fmt.Errorf("%s: %w", item.Path(), err)
	}
	if err := file.Sync(); err != nil {
		return err
	}
	return file.Close()
}
