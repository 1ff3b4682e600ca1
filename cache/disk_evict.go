package cache

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"syscall"
)

const (
	// diskNameLength is 128 bits in hexadecimal.
	diskNameLength = 32
	// tempSuffix marks a file that is garbage once nobody has it open.
	tempSuffix = ".tmp"
	// Entries of one block are spared while they fill at most 1/tinyShare of the
	// cache: a size record is as dear to make again as the part it describes.
	tinyShare = 4
	// maxVictims keeps the eviction queue to a few megabytes, while a survey is
	// still paid for only once in many thousand evictions.
	maxVictims = 1 << 15
	// fullDiskRelief is evicted at a time when the disk fills before the limit:
	// enough that a stream does not run into it again with its next write.
	fullDiskRelief = 16 << 20
)

// diskFile is a file as a survey found it.
type diskFile struct {
	name    string
	cost    int64
	lastUse int64
}

func (f diskFile) isTemp() bool { return strings.HasSuffix(f.name, tempSuffix) }

// tempName makes a name in the same shard as another.
func tempName(beside string) string {
	return beside[:1] + randomName()[1:] + tempSuffix
}

func randomName() string { return fmt.Sprintf("%016x%016x", rand.Uint64(), rand.Uint64()) }

// isOurs reports whether the cache could have given a file in shard this name.
func isOurs(name string, shard int) bool {
	stem := strings.TrimSuffix(name, tempSuffix)
	return len(stem) == diskNameLength && stem[0] == diskShards[shard] && strings.Trim(stem, diskShards) == ""
}

func (d *Disk) statFile(name string) (diskFile, bool) {
	info, err := os.Lstat(d.path(name))
	if err != nil || !info.Mode().IsRegular() {
		return diskFile{}, false
	}
	return diskFile{name: name, cost: diskCost(info.Size()), lastUse: info.ModTime().UnixNano()}, true
}

// recount corrects the ledger for one shard, removes what dead writers left
// there, and returns its entries.
func (d *Disk) recount(l *ledger, shard int) (entries []diskFile) {
	l[shard] = 0
	children, _ := os.ReadDir(d.dir + "/" + diskShards[shard:shard+1]) // a missing shard is empty
	for _, child := range children {
		if !isOurs(child.Name(), shard) {
			continue
		}
		file, found := d.statFile(child.Name())
		if !found {
			continue
		}
		l[shard] += file.cost
		if file.isTemp() {
			d.removeIdle(l, file)
		} else {
			entries = append(entries, file)
		}
	}
	return entries
}

// survey recounts the cache and queues its entries for eviction. It returns the
// tiny ones that it spared.
func (d *Disk) survey(l *ledger) (spared []diskFile) {
	var entries []diskFile
	for shard := range l {
		entries = append(entries, d.recount(l, shard)...)
	}
	d.victims, spared = d.rank(entries)
	return spared
}

// surveyGently is a survey that lets writers in between shards. Each process
// runs one, as a power cut may have left a ledger that is sound but out of date.
func (d *Disk) surveyGently() {
	var entries []diskFile
	for shard := range len(diskShards) {
		if d.checkPrivate() != nil {
			return // wiped: only a write should bring the directory back
		}
		err := d.update(func(l *ledger) error {
			entries = append(entries, d.recount(l, shard)...)
			return nil
		})
		if err != nil {
			return
		}
	}
	victims, _ := d.rank(entries)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.victims = victims
}

// rank divides entries into victims and spared, each least recently used first.
func (d *Disk) rank(entries []diskFile) (victims, spared []diskFile) {
	slices.SortFunc(entries, func(a, b diskFile) int { return cmp.Compare(b.lastUse, a.lastUse) })
	allowance := d.limit / tinyShare
	for _, entry := range entries {
		if entry.cost == diskCost(1) && entry.cost <= allowance {
			allowance -= entry.cost
			spared = append(spared, entry)
		} else {
			victims = append(victims, entry)
		}
	}
	slices.Reverse(victims)
	slices.Reverse(spared)
	return slices.Clone(victims[:min(len(victims), maxVictims)]), spared
}

// shrink evicts until at most target bytes are used, and reports whether it got
// there.
func (d *Disk) shrink(l *ledger, target int64) bool {
	d.victims = d.evict(l, d.victims, target)
	for l.used() > target {
		spared := d.survey(l)
		more, before := len(d.victims) == maxVictims, l.used()
		d.victims = d.evict(l, d.victims, target)
		if !more || l.used() == before {
			d.evict(l, spared, target)
			break
		}
	}
	return l.used() <= target
}

// evict works through a queue until the target is met, and returns the rest.
func (d *Disk) evict(l *ledger, queue []diskFile, target int64) []diskFile {
	for ; len(queue) > 0 && l.used() > target; queue = queue[1:] {
		// A file that was used since the survey has lost its place in the queue.
		if file, _ := d.statFile(queue[0].name); file == queue[0] && d.removeIdle(l, file) {
			d.evictions.Add(1)
		}
	}
	return queue
}

// removeIdle removes a file unless some process has it open.
func (d *Disk) removeIdle(l *ledger, f diskFile) bool {
	if file, err := os.Open(d.path(f.name)); err == nil {
		defer file.Close()
		if tryFlock(file, syscall.LOCK_EX) != nil {
			return false
		}
	} else if !errors.Is(err, fs.ErrPermission) {
		return false
	}
	if os.Remove(d.path(f.name)) != nil {
		return false
	}
	l.add(f.name, -f.cost)
	return true
}

// retire frees a name. A file that is still being read stays on the books, under
// a temporary name, until it can be evicted.
func (d *Disk) retire(l *ledger, name string) {
	file, found := d.statFile(name)
	if !found || d.removeIdle(l, file) {
		return
	}
	file.name = tempName(name)
	if os.Rename(d.path(name), d.path(file.name)) == nil {
		d.victims = slices.Insert(d.victims, 0, file)
	}
}

// despiteFullDisk repeats a write for as long as the disk is full and eviction
// frees some of it.
func (d *Disk) despiteFullDisk(write func() error) error {
	for {
		err := write()
		if !isDiskFull(err) || !d.relieve() {
			return d.explain(err)
		}
	}
}

func (d *Disk) relieve() (freed bool) {
	_ = d.update(func(l *ledger) error {
		before := l.used()
		// A quarter at most, so that a small cache is not emptied at a stroke.
		d.shrink(l, before-min(fullDiskRelief, before/4))
		freed = l.used() < before
		return nil
	})
	return freed
}
