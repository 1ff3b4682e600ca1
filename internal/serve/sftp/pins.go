package sftp

import (
	"hash/maphash"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"bergfs/internal/serve/access"
)

// A client lists a directory through a link such as current, and then opens each name through
// the link again. A commit in between would give it files of two versions. So a listing pins
// the link for that session, until the client pauses or asks for something a second time.

const (
	// pinPause is the longest pause between two files of one download.
	pinPause = 10 * time.Second
	maxPins  = 64
	// maxTaken is of how many paths a pin knows that they have been opened.
	maxTaken = 4096
)

// pins are those of one session.
type pins struct {
	seed maphash.Seed

	mu    sync.Mutex
	byDir *simplelru.LRU[string, *pin]
}

// pin is a directory that was listed through a link.
type pin struct {
	// dir is the path as the client spells it, and target has no links.
	dir, target string
	taken       map[uint64]bool
	// holders counts the handles that are open through it.
	holders  int
	released time.Time
}

func newPins() *pins {
	// The constructor fails only for a size below 1.
	byDir, _ := simplelru.NewLRU[string, *pin](maxPins, nil)
	return &pins{seed: maphash.MakeSeed(), byDir: byDir}
}

// cleaned returns "" for a path that no pin applies to. Where ".." leads depends on the links.
func cleaned(asked string) string {
	if len(asked) > access.MaxPathBytes || slices.Contains(strings.Split(asked, "/"), "..") {
		return ""
	}
	return path.Join("/", asked)
}

// pathOf returns what a path below the pinned directory stands for.
func (p *pin) pathOf(asked string) string { return p.target + cleaned(asked)[len(p.dir):] }

// above returns the pin of a directory that a clean path is in, or nil.
func (p *pins) above(clean string) *pin {
	for dir := path.Dir(clean); len(dir) > 1; dir = path.Dir(dir) {
		found, isPinned := p.byDir.Get(dir)
		if isPinned && (found.holders > 0 || time.Since(found.released) < pinPause) {
			return found
		}
	}
	return nil
}

// look returns the pin through which to look at a path, or nil.
func (p *pins) look(asked string) *pin {
	clean := cleaned(asked)
	p.mu.Lock()
	defer p.mu.Unlock()
	found := p.above(clean)
	if found == nil || found.taken[maphash.String(p.seed, clean)] {
		return nil
	}
	return found
}

// enter is look for a path that is being opened. The caller must release the pin.
func (p *pins) enter(asked string) *pin {
	clean := cleaned(asked)
	hash := maphash.String(p.seed, clean)
	p.mu.Lock()
	defer p.mu.Unlock()
	found := p.above(clean)
	if found == nil {
		return nil
	}
	if found.taken[hash] {
		p.byDir.Remove(found.dir)
		return nil
	}
	if len(found.taken) < maxTaken {
		found.taken[hash] = true
	}
	found.holders++
	return found
}

// listed pins a directory if it was reached through a link. The caller must release the pin.
func (p *pins) listed(asked, target string) *pin {
	made := &pin{dir: cleaned(asked), target: path.Join("/", target), taken: map[uint64]bool{}, holders: 1}
	if made.dir == "" || made.dir == made.target {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	// A pin further down would win over this one, with an older version.
	for _, dir := range p.byDir.Keys() {
		if strings.HasPrefix(dir, made.dir+"/") {
			p.byDir.Remove(dir)
		}
	}
	p.byDir.Add(made.dir, made)
	return made
}

// release takes nil too.
func (p *pins) release(held *pin) {
	if held == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	held.holders--
	held.released = time.Now()
}
