package fs

import (
	"cmp"
	"hash/maphash"
	"path"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/hanwen/go-fuse/v2/fuse"

	"bergfs/nodes"
)

// inode is a node that the kernel knows. Its contents never change: a file with
// other contents is another inode.
type inode struct {
	// number names the inode to the kernel. Programs see the node's ID.
	number uint64
	key    inodeKey
	// parent and name are where it was first found.
	parent *inode
	name   string
	latest atomic.Pointer[state]
	// lookups is guarded by the table's lock.
	lookups uint64

	opening sync.Mutex
	// version is that of the stored file that was opened first.
	version string
	opens   int32
	// backing is the passthrough file of all current opens, or 0.
	backing int32
	// everOpened counts past opens too.
	everOpened atomic.Int64
}

// state is the result of an inode's latest lookup.
type state struct {
	node nodes.Node
	stat nodes.Stat
	// err is why a file cannot be served.
	err error
}

type inodeKey struct{ id, contents uint64 }

func (in *inode) state() *state { return in.latest.Load() }

// path returns the path of the inode, or of a name in it, from the mount's root.
func (in *inode) path(name string) string {
	for ; in != nil; in = in.parent {
		name = path.Join(in.name, name)
	}
	return cmp.Or(name, ".")
}

type inodeTable struct {
	seed  maphash.Seed
	limit int

	mu       sync.RWMutex
	byNumber map[uint64]*inode
	byKey    map[inodeKey]*inode
	last     uint64
	// nextPrune is the number before which the kernel is not asked again.
	nextPrune uint64
}

func newInodeTable(root nodes.Dir, limit int) *inodeTable {
	in := &inode{number: fuse.FUSE_ROOT_ID}
	in.latest.Store(&state{node: root})
	return &inodeTable{
		seed: maphash.MakeSeed(), limit: limit, last: in.number,
		byNumber: map[uint64]*inode{in.number: in}, byKey: map[inodeKey]*inode{},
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

// add counts a lookup. Crowded says that it is time to prune.
func (t *inodeTable) add(parent *inode, name string, found *state) (in *inode, crowded bool) {
	type contents struct {
		version string
		size    int64
		kind    nodes.Type
		failed  bool
	}
	identity := contents{found.stat.Version, found.stat.Size, nodes.TypeOf(found.node), found.err != nil}
	key := inodeKey{found.node.Info().ID, maphash.Comparable(t.seed, identity)}
	t.mu.Lock()
	defer t.mu.Unlock()
	if in = t.byKey[key]; in == nil {
		t.last++
		in = &inode{number: t.last, key: key, parent: parent, name: name}
		t.byKey[key], t.byNumber[in.number] = in, in
	}
	in.lookups++
	in.latest.Store(found)
	if crowded = t.limit > 0 && len(t.byNumber) > t.limit && t.last >= t.nextPrune; crowded {
		t.nextPrune = t.last + uint64(t.limit/4) + 1
	}
	return in, crowded
}

func (t *inodeTable) forget(number, lookups uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	in := t.byNumber[number]
	if in == nil || number == fuse.FUSE_ROOT_ID {
		return
	}
	if in.lookups -= min(lookups, in.lookups); in.lookups == 0 {
		delete(t.byNumber, number)
		t.unlist(in)
	}
}

// retire makes the next lookup find a new inode. Open handles keep the old one.
func (t *inodeTable) retire(in *inode) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.unlist(in)
}

func (t *inodeTable) unlist(in *inode) {
	if t.byKey[in.key] == in {
		delete(t.byKey, in.key)
	}
}

// newestFirst returns all inodes but the root. Children come before their parents.
func (t *inodeTable) newestFirst() []*inode {
	t.mu.RLock()
	all := make([]*inode, 0, len(t.byKey))
	for _, in := range t.byKey {
		all = append(all, in)
	}
	t.mu.RUnlock()
	slices.SortFunc(all, func(a, b *inode) int { return cmp.Compare(b.number, a.number) })
	return all
}
