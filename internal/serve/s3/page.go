package s3

import (
	"context"
	"path"
	"strings"
	"time"

	"bergfs/internal/fault"
	"bergfs/internal/serve/access"
	"bergfs/internal/vfs"
	"bergfs/nodes"
)

const (
	// Files are sized so many at a time. After pagePatience, the rest are left for the next
	// page, so that the answer comes before a client gives up.
	sizedAtOnce  = 128
	pagePatience = 15 * time.Second
)

var errVanished error = fault.Stale.Errorf("what was being listed is gone").WithRemedy("list again from the start")

// page is one answer to a listing. It reads only the directories that its keys are in.
type page struct {
	view      *access.View
	windows   *windows
	delimiter string
	limit     int
	position
	// isLater is set for all pages but the first.
	isLater bool

	keys        []listedKey
	isTruncated bool
}

// listedKey is a file or a common prefix.
type listedKey struct {
	key      string
	isPrefix bool
	dir      *vfs.Item
	entry    nodes.Entry
	// file has the size.
	file *vfs.Item
}

// fill finds the page's keys, and moves the position to the last of them.
func (p *page) fill(ctx context.Context) error {
	if p.limit == 0 {
		return nil
	}
	p.isLater = p.dir != ""
	err := p.findKeys(ctx)
	switch {
	case fault.Is(err, fault.NotFound) && p.isLater:
		return errVanished
	case fault.Is(err, fault.NotFound):
		// To S3, a prefix that names nothing has no keys.
		p.keys = nil
		return nil
	case err != nil:
		return err
	}
	if err := p.size(ctx); err != nil {
		return err
	}
	if p.isTruncated {
		p.after = p.keys[len(p.keys)-1].key
	}
	return nil
}

func (p *page) findKeys(ctx context.Context) error {
	if !p.isLater && p.delimiter != "/" && p.endsAtLink(ctx) {
		p.prefix += "/"
	}
	dirKey, namePrefix := path.Split(p.prefix)
	var dir *vfs.Item
	var err error
	if p.isLater {
		dir, err = p.view.Walk(ctx, p.dir+"/", true)
	} else {
		dir, err = walk(ctx, p.view, dirKey, true)
	}
	if err != nil {
		return err
	}
	p.dir = dir.Path()
	return p.visit(ctx, dir, dirKey, namePrefix)
}

// endsAtLink reports whether the prefix is a link's whole name. Whoever lists that
// recursively means what is below it. The start of a snapshot's id is a link too, but
// that leads to one of the keys that the prefix has anyway.
func (p *page) endsAtLink(ctx context.Context) bool {
	if p.prefix == "" || strings.HasSuffix(p.prefix, "/") {
		return false
	}
	item, err := walk(ctx, p.view, p.prefix, false)
	if err != nil || item.Type() != nodes.TypeLink {
		return false
	}
	target, err := p.view.ReadLink(ctx, item)
	return err != nil || !strings.HasPrefix(target, item.Name())
}

// visit adds the keys in a directory, and below it, until the page is full.
func (p *page) visit(ctx context.Context, dir *vfs.Item, dirKey, namePrefix string) error {
	rest, isInside := strings.CutPrefix(p.after, dirKey)
	if !isInside {
		if p.after > dirKey {
			return nil
		}
		rest = ""
	}
	from := strings.SplitAfterN(rest, "/", 2)[0]
	span := span{view: p.view, dir: dir, namePrefix: namePrefix, from: from, goesOn: p.isLater && from != ""}
	for child, err := range p.windows.children(ctx, span) {
		if err == nil {
			err = p.take(ctx, dir, dirKey+child.key, child.Entry)
		}
		if err != nil || p.isTruncated {
			return err
		}
	}
	return nil
}

// take never descends through a link, which would list each version many times over.
func (p *page) take(ctx context.Context, dir *vfs.Item, key string, entry nodes.Entry) error {
	before, _, isRolledUp := strings.Cut(key[len(p.prefix):], p.delimiter)
	switch {
	case isRolledUp && p.delimiter != "":
		p.add(listedKey{key: p.prefix + before + p.delimiter, isPrefix: true})
	case entry.Type == nodes.TypeFile:
		p.add(listedKey{key: key, dir: dir, entry: entry})
	case entry.Type == nodes.TypeDir:
		return p.descend(ctx, dir, key, entry.Name)
	}
	return nil
}

func (p *page) descend(ctx context.Context, dir *vfs.Item, key, name string) error {
	child, err := p.view.Find(ctx, dir, name)
	if err == nil {
		err = p.visit(ctx, child, key, "")
	}
	if !fault.Is(err, fault.NotFound) {
		return err
	}
	// A table can be dropped after it was listed, but nothing ever leaves a version.
	if dir.Version() != nil {
		return errVanished
	}
	return nil
}

func (p *page) add(listed listedKey) {
	isRepeat := len(p.keys) > 0 && p.keys[len(p.keys)-1].key == listed.key
	switch {
	case isRepeat || listed.key <= p.after:
	case len(p.keys) == p.limit:
		p.isTruncated = true
	default:
		p.keys = append(p.keys, listed)
	}
}

func (p *page) size(ctx context.Context) error {
	began := time.Now()
	for start := 0; start < len(p.keys); {
		if start > 0 && time.Since(began) > pagePatience {
			p.keys = p.keys[:start]
			p.isTruncated = true
			return nil
		}
		end := start + 1
		for end < min(len(p.keys), start+sizedAtOnce) && p.keys[end].dir == p.keys[start].dir {
			end++
		}
		if !p.keys[start].isPrefix {
			if err := p.sizeNeighbours(ctx, p.keys[start:end]); err != nil {
				return err
			}
		}
		start = end
	}
	return nil
}

// sizeNeighbours takes files of one directory.
func (p *page) sizeNeighbours(ctx context.Context, files []listedKey) error {
	entries := make([]nodes.Entry, len(files))
	for i, file := range files {
		entries[i] = file.entry
	}
	described, err := p.view.Describe(ctx, files[0].dir, entries, access.AllSizes)
	for i := 0; err == nil && i < len(files); i++ {
		files[i].file = described[i].Item
		if !canBeListed(described[i]) {
			err = described[i].Failure
		}
	}
	if fault.Is(err, fault.NotFound) {
		return errVanished
	}
	return err
}

// canBeListed is false for a file whose size is unknown only for now. Clients trust a
// listing's sizes, and would read just the start of it once it opens again. A file that is
// refused for good has the size of 1 that it has in a mount, and holds up no neighbour.
func canBeListed(file access.Described) bool {
	if file.Item == nil {
		return false
	}
	if file.Failure == nil || file.Item.Attributes().Size > 1 {
		return true
	}
	kind := fault.KindOf(file.Failure)
	return kind == fault.TooLarge || kind == fault.Unsupported || kind == fault.Invalid
}
