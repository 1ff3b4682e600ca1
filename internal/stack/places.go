package stack

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"bergfs/internal/catalog/connect"
	"bergfs/internal/fault"
	"bergfs/internal/storage"
	"bergfs/internal/storage/local"
	"bergfs/resolver"
)

// places are the paths and URLs that the user named, with local ones made real.
type places struct {
	// source is set for a directory source, and home too if that is local.
	source, home string
	// roots are where local files may be served from.
	roots []string
	// remote are the --remap targets that are not local.
	remote   []string
	remaps   []resolver.Remap
	cacheDir string
}

// realLocation leaves a remote location as it is, but for a final slash.
func realLocation(location string) (string, error) {
	parsed := storage.Parse(location)
	if !parsed.IsLocal() {
		return strings.TrimSuffix(location, "/"), nil
	}
	path, err := local.RealPath(parsed.Path)
	if err != nil {
		return "", fmt.Errorf("%s: %w", location, err)
	}
	return path, nil
}

// findPlaces also refuses a mountpoint on which bergfs would wait for itself.
func findPlaces(config Config) (p *places, err error) {
	p = new(places)
	if config.Source.Kind == connect.Directory {
		p.source, err = realLocation(config.Source.URI)
		if err != nil {
			return nil, err
		}
		if storage.Parse(p.source).IsLocal() {
			p.home = homeOf(p.source)
			p.roots = []string{p.home}
		}
	}
	for _, remap := range config.Remaps {
		remap.To, err = realLocation(remap.To)
		if err != nil {
			return nil, err
		}
		p.remaps = append(p.remaps, remap)
		if storage.Parse(remap.To).IsLocal() {
			p.roots = append(p.roots, remap.To)
		} else {
			p.remote = append(p.remote, remap.To)
		}
	}
	for _, dir := range config.AllowedDirs {
		realDir, err := local.RealPath(dir)
		if err != nil {
			return nil, err
		}
		p.roots = append(p.roots, realDir)
	}
	p.cacheDir, err = chooseCacheDir(config.CacheDir, p.home, config.Mountpoint)
	if err != nil {
		return nil, err
	}
	return p, p.checkMountpoint(config.Mountpoint, config.Feeds)
}

// homeOf returns the directory that a local source opens up: for a metadata file or
// directory, the table's.
func homeOf(source string) string {
	if info, err := os.Stat(source); err == nil && !info.IsDir() {
		dir, _ := resolver.TableDir(source)
		return dir
	}
	return source
}

func overlap(a, b string) bool {
	return a != "" && b != "" && (local.Contains(a, b) || local.Contains(b, a))
}

func (p *places) checkMountpoint(mountpoint, feedsFile string) error {
	refuse := func(what, path string) error {
		return fault.Invalid.Errorf("the mountpoint %s overlaps %s %s", mountpoint, what, path).
			WithRemedy("mount on a directory that is neither inside it nor above it")
	}
	switch {
	case overlap(mountpoint, p.source) && p.home != "":
		return refuse("the source", p.source)
	case overlap(mountpoint, p.cacheDir):
		return refuse("the cache directory", p.cacheDir)
	case overlap(mountpoint, feedsFile):
		return refuse("the feeds file", feedsFile)
	}
	for _, root := range p.roots {
		if mountpoint != "" && local.Contains(mountpoint, root) {
			return refuse("the readable directory", root)
		}
	}
	return nil
}

// chooseCacheDir keeps the cache out of the source, which is never written.
func chooseCacheDir(chosen, source, mountpoint string) (string, error) {
	if chosen != "" {
		dir, err := local.RealPath(chosen)
		if err == nil && source != "" && local.Contains(source, dir) {
			return "", fault.Invalid.Errorf("the cache directory %s is inside the source %s", dir, source).
				WithRemedy("choose another --cache-dir; bergfs never writes to its source")
		}
		return dir, err
	}
	var candidates []string
	if dir, err := os.UserCacheDir(); err == nil {
		candidates = append(candidates, filepath.Join(dir, "bergfs"))
	}
	own := fmt.Sprintf("bergfs-cache-%d", os.Geteuid())
	for _, candidate := range append(candidates, "/var/cache/bergfs", filepath.Join(os.TempDir(), own), filepath.Join("/var/tmp", own)) {
		dir, err := local.RealPath(candidate)
		if err == nil && mayCreate(dir) && (source == "" || !local.Contains(source, dir)) && (mountpoint == "" || !local.Contains(mountpoint, dir)) {
			return dir, nil
		}
	}
	// Nothing is writable. Reads do without the cache, and say so.
	return filepath.Join(os.TempDir(), own), nil
}

func mayCreate(dir string) bool {
	err := unix.Access(dir, unix.W_OK|unix.X_OK)
	if errors.Is(err, os.ErrNotExist) && dir != "/" {
		return mayCreate(filepath.Dir(dir))
	}
	return err == nil
}
