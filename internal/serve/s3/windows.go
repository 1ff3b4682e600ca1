package s3

import (
	"context"
	"iter"
	"slices"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/semaphore"

	"bergfs/internal/fault"
	"bergfs/internal/serve/access"
	"bergfs/internal/vfs"
	"bergfs/nodes"
)

// A directory is not listed in the order of its keys, and may have millions. So one pass
// over it picks the next window of keys, which is kept for the pages that follow.

const (
	// windowKeys takes about 5 MB.
	windowKeys  = 1 << 15
	keptWindows = 8
	// windowLife bounds how stale a later page of a directory that changes can be.
	windowLife = time.Minute
	// largePasses is how many directories of more than a page are gone through at once.
	largePasses = 4
)

// child is an entry with its key in the directory, which ends in a slash unless it is a file.
type child struct {
	nodes.Entry
	key string
}

func childOf(entry nodes.Entry) child {
	if entry.Type == nodes.TypeFile {
		return child{Entry: entry, key: entry.Name}
	}
	key := entry.Name + "/"
	entry.Name = key[:len(entry.Name)]
	return child{Entry: entry, key: key}
}

func compareKey(c child, key string) int { return strings.Compare(c.key, key) }

// span is the children of a directory from one key on.
type span struct {
	view       *access.View
	dir        *vfs.Item
	namePrefix string
	from       string
	// goesOn says that the page before ended in this directory.
	goesOn bool
}

// window is the start of a span, sorted.
type window struct {
	from     string
	children []child
	isLast   bool
	made     time.Time
}

func (w *window) holds(from string) bool {
	return time.Since(w.made) < windowLife && from >= w.from && (w.isLast || from <= w.children[len(w.children)-1].key)
}

// trim sorts the children, and drops those that do not fit.
func (w *window) trim(size int) {
	slices.SortFunc(w.children, func(a, b child) int { return compareKey(a, b.key) })
	if len(w.children) > size {
		clear(w.children[size:])
		w.children = w.children[:size]
		w.isLast = false
	}
}

type windowKey struct {
	view            *access.View
	dir, namePrefix string
}

type windows struct {
	size   int
	kept   *lru.Cache[windowKey, *window]
	passes *semaphore.Weighted
}

func newWindows() *windows {
	// The constructor fails only for a size below 1.
	kept, _ := lru.New[windowKey, *window](keptWindows)
	return &windows{size: windowKeys, kept: kept, passes: semaphore.NewWeighted(largePasses)}
}

// children visits a span in the order of its keys.
func (ws *windows) children(ctx context.Context, s span) iter.Seq2[child, error] {
	return func(yield func(child, error) bool) {
		for {
			w, err := ws.windowOf(ctx, s)
			if err != nil {
				yield(child{}, err)
				return
			}
			start, _ := slices.BinarySearchFunc(w.children, s.from, compareKey)
			for _, next := range w.children[start:] {
				if !yield(next, nil) {
					return
				}
			}
			if w.isLast {
				return
			}
			s.from = w.children[len(w.children)-1].key + "\x00"
		}
	}
}

func (ws *windows) windowOf(ctx context.Context, s span) (*window, error) {
	key := windowKey{view: s.view, dir: s.dir.Path(), namePrefix: s.namePrefix}
	w, isKept := ws.kept.Get(key)
	if isKept && s.goesOn && w.holds(s.from) {
		return w, nil
	}
	w, err := ws.pass(ctx, s)
	if err == nil && (isKept || len(w.children) > maxKeys || !w.isLast) {
		ws.kept.Add(key, w)
	}
	return w, err
}

func (ws *windows) pass(ctx context.Context, s span) (*window, error) {
	listing, err := s.view.List(ctx, s.dir)
	if err != nil {
		return nil, err
	}
	if listing.Len > maxKeys {
		if err := ws.passes.Acquire(ctx, 1); err != nil {
			return nil, err
		}
		defer ws.passes.Release(1)
	}
	w := &window{from: s.from, isLast: true, made: time.Now()}
	hasMatch := false
	for i := range listing.Len {
		entry := listing.At(i)
		if entry.Err != nil {
			// Describe logs the error, and words it for the user.
			_, err := s.view.Describe(ctx, s.dir, []nodes.Entry{entry}, access.CheapSizes)
			return nil, err
		}
		if strings.HasPrefix(entry.Name, s.namePrefix) {
			hasMatch = true
			ws.offer(w, childOf(entry))
		}
	}
	if !hasMatch && s.namePrefix != "" {
		err = ws.offerUnlisted(ctx, w, s)
	}
	w.trim(ws.size)
	w.children = slices.Clone(w.children)
	return w, err
}

func (ws *windows) offer(w *window, c child) {
	if c.key < w.from || !w.isLast && c.key > w.children[ws.size-1].key {
		return
	}
	w.children = append(w.children, c)
	if len(w.children) == 2*ws.size {
		w.trim(ws.size)
	}
}

// offerUnlisted finds a name that only opens, such as a time, if it is the whole prefix.
func (ws *windows) offerUnlisted(ctx context.Context, w *window, s span) error {
	item, err := s.view.Find(ctx, s.dir, s.namePrefix)
	if fault.Is(err, fault.NotFound) || fault.Is(err, fault.Invalid) {
		return nil
	}
	if err != nil {
		return err
	}
	ws.offer(w, childOf(nodes.Entry{Name: s.namePrefix, Type: item.Type()}))
	return nil
}
