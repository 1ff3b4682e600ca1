package fs

import (
	"cmp"
	"hash/maphash"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/hanwen/go-fuse/v2/fuse"

	"bergfs/internal/vfs"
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
	// lookups is guarded by the table's lock.
	lookups  uint64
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
	seed  maphash.Seed
	limit int
	root  *inode

	mu       sync.RWMutex
	byNumber map[uint64]*inode
	byKey    map[inodeKey]*inode
	last     uint64
	// nextPrune is the inode number that must be reached before the kernel is asked
	// again to drop some.
	nextPrune uint64
}

func newInodeTable(top *vfs.Item, limit int) *inodeTable {
	root := &inode{number: fuse.FUSE_ROOT_ID}
	root.latest.Store(top)
	return &inodeTable{
		seed:     maphash.MakeSeed(),
		limit:    limit,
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

func (t *inodeTable) get(number uint64) *inode {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.byNumber[number]
}

// add counts a lookup of an item, and returns its inode. If isCrowded is set, the caller
// should ask the kernel to drop some inodes.
func (t *inodeTable) add(parent *inode, item *vfs.Item) (in *inode, isCrowded bool) {
	key := inodeKey{id: item.Attributes().ID, identity: maphash.Comparable(t.seed, item.Identity())}
	t.mu.Lock()
	defer t.mu.Unlock()
	in = t.byKey[key]
	if in == nil {
		t.last++
		in = &inode{number: t.last, key: key, parent: parent, name: item.Name()}
		in.lacksSize.Store(item.LacksSize())
		t.byKey[key] = in
		t.byNumber[in.number] = in
	}
	in.lookups++
	// An inode keeps the size that it has learned.
	if in.item() == nil || !item.LacksSize() {
		in.latest.Store(item)
	}
	isCrowded = t.limit > 0 && len(t.byNumber) > t.limit && t.last >= t.nextPrune
	if isCrowded {
		t.nextPrune = t.last + uint64(t.limit/4) + 1
	}
	return in, isCrowded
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
