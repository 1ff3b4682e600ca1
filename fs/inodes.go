package fs

import (
	"cmp"
	"hash/maphash"
	"maps"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/hanwen/go-fuse/v2/fuse"

	"bergfs/internal/vfs"
	"bergfs/nodes"
)

// inode is an item that the kernel knows. Its contents never change: a file with
// other contents is another inode.
type inode struct {
	// number names the inode to the kernel. Programs see the item's ID.
	number uint64
	key    inodeKey
	// parent and name are where it was first found.
	parent *inode
	name   string
	// latest is the result of the last lookup.
	latest atomic.Pointer[vfs.Item]
	// lookups and weight are guarded by the table's lock.
	lookups  uint64
	weight   nodes.Weight
	contents vfs.VersionPin
	// lacksSize is set until the kernel is sure to know the size that the lookup left out.
	lacksSize atomic.Bool

	opening sync.Mutex
	opens   int32
	// backing is the passthrough file of all current opens, or 0.
	backing int32
	// everOpened counts past opens too.
	everOpened atomic.Int64
}

// inodeKey is an item's ID and a hash of its identity, which is smaller to keep.
type inodeKey struct{ id, identity uint64 }

func (in *inode) item() *vfs.Item { return in.latest.Load() }

// settle gives the inode its size, unless another request was quicker.
func (in *inode) settle(sized *vfs.Item) *vfs.Item {
	current := in.item()
	if current.LacksSize() {
		in.latest.CompareAndSwap(current, sized)
	}
	return in.item()
}

// inodeTable holds the inodes that the kernel has looked up and not yet forgotten.
type inodeTable struct {
	seed     maphash.Seed
	tree     *vfs.FS
	maxCount int
	maxBytes int64
	root     *inode

	mu       sync.RWMutex
	byNumber map[uint64]*inode
	byKey    map[inodeKey]*inode
	last     uint64
	held     ledger
	// After the kernel was asked to drop some inodes, a quarter of a limit must be added
	// before it is asked again. These have what was added.
	addedCount int
	addedBytes int64
}

func newInodeTable(tree *vfs.FS, options Options) *inodeTable {
	root := &inode{number: fuse.FUSE_ROOT_ID}
	root.latest.Store(tree.Root())
	return &inodeTable{
		seed:     maphash.MakeSeed(),
		tree:     tree,
		maxCount: cmp.Or(options.MaxInodes, math.MaxInt),
		maxBytes: cmp.Or(options.MaxInodeBytes, math.MaxInt64),
		root:     root,
		byNumber: map[uint64]*inode{root.number: root},
		byKey:    map[inodeKey]*inode{},
		last:     root.number,
	}
}

func (t *inodeTable) count() int64 {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return int64(len(t.byNumber))
}

func (t *inodeTable) bytes() int64 {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.held.bytes
}

// room is the bytes that remembered names leave for inodes. They take at most half.
func (t *inodeTable) room() int64 { return t.maxBytes - min(t.tree.RememberedBytes(), t.maxBytes/2) }

func (t *inodeTable) get(number uint64) *inode {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.byNumber[number]
}

// add counts a lookup of an item, and returns its inode. If isCrowded is set, the caller
// should ask the kernel to drop some inodes.
func (t *inodeTable) add(parent *inode, item *vfs.Item) (in *inode, isCrowded bool) {
	key := inodeKey{id: item.Attributes().ID, identity: maphash.Comparable(t.seed, item.Identity())}
	weight := item.Weight()
	t.mu.Lock()
	defer t.mu.Unlock()
	before := t.held.bytes
	in = t.byKey[key]
	if in == nil {
		t.last++
		in = &inode{number: t.last, key: key, parent: parent, name: item.Name()}
		in.lacksSize.Store(item.LacksSize())
		t.byKey[key] = in
		t.byNumber[in.number] = in
		t.held.add(in.weight)
		t.addedCount++
	}
	in.lookups++
	// An inode keeps the size that it has learned.
	if in.item() == nil || !item.LacksSize() {
		in.latest.Store(item)
		t.held.add(weight)
		t.held.remove(in.weight)
		in.weight = weight
	}
	t.addedBytes += max(t.held.bytes-before, 0)
	room := t.room()
	areTooMany := len(t.byNumber) > t.maxCount && t.addedCount > t.maxCount/4
	areTooLarge := t.held.bytes > room && t.addedBytes > room/4
	if !areTooMany && !areTooLarge {
		return in, false
	}
	t.addedCount = 0
	t.addedBytes = 0
	return in, true
}

// surplus returns the inodes that are older than those which take half of a limit.
func (t *inodeTable) surplus() []*inode {
	all := t.newestFirst()
	room := t.room()
	t.mu.RLock()
	defer t.mu.RUnlock()
	var kept ledger
	for i, in := range all {
		kept.add(in.weight)
		if i >= t.maxCount/2 || kept.bytes > room/2 {
			return all[i:]
		}
	}
	return nil
}

func (t *inodeTable) forget(number, lookups uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	in := t.byNumber[number]
	if in == nil || in == t.root {
		return
	}
	in.lookups -= min(lookups, in.lookups)
	if in.lookups == 0 {
		delete(t.byNumber, number)
		t.held.remove(in.weight)
		t.removeKey(in)
	}
}

// retire makes the next lookup find a new inode. Open handles keep the old one.
func (t *inodeTable) retire(in *inode) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.removeKey(in)
}

func (t *inodeTable) removeKey(in *inode) {
	if t.byKey[in.key] == in {
		delete(t.byKey, in.key)
	}
}

// newestFirst returns all inodes but the root. Children come before their parents.
func (t *inodeTable) newestFirst() []*inode {
	t.mu.RLock()
	all := slices.AppendSeq(make([]*inode, 0, len(t.byKey)), maps.Values(t.byKey))
	t.mu.RUnlock()
	slices.SortFunc(all, func(a, b *inode) int { return cmp.Compare(b.number, a.number) })
	return all
}
