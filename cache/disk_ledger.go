package cache

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"time"
)

const (
	// diskShards are the subdirectories. They are recounted one at a time, so
	// that no writer waits for a count of the whole cache.
	diskShards = "0123456789abcdef"
	// diskBlock is the unit in which common filesystems give out space.
	diskBlock = 4096
	// direntCost allows for a file's name in a directory that is half empty.
	direntCost = 128
	// diskOverhead is the directories, the ledger and the tag.
	diskOverhead = int64(len(diskShards)+3) * diskBlock

	// ledgerPatience bounds the wait for a process that was stopped while it held
	// the lock. The longest honest hold is a recount of the whole cache.
	ledgerPatience = 10 * time.Second
	// Polling starts at the length of an ordinary hold, and slows down for a stuck one.
	firstLedgerPoll = 50 * time.Microsecond
	lastLedgerPoll  = 2 * time.Millisecond

	ledgerSize = 8*len(diskShards) + 4

	cacheDirTag = "Signature: 8a477f597d28d172789f06886806bc55\n" +
		"# bergfs can make everything here again, so backups may skip it.\n"
)

// diskCost is what a file of this length counts against the limit.
func diskCost(length int64) int64 { return wholeBlocks(length) + direntCost }

func wholeBlocks(length int64) int64 { return (max(length, 1) + diskBlock - 1) / diskBlock * diskBlock }

// ledger is the cost of each shard's files. It only saves counting them. A function
// that takes one runs inside update.
type ledger [len(diskShards)]int64

func (l *ledger) add(name string, cost int64) { l[strings.IndexByte(diskShards, name[0])] += cost }

func (l *ledger) used() int64 {
	used := diskOverhead
	for _, cost := range l {
		used += cost
	}
	return used
}

func (l *ledger) encode() []byte {
	data := make([]byte, 0, ledgerSize)
	for _, cost := range l {
		data = binary.LittleEndian.AppendUint64(data, uint64(cost))
	}
	return binary.LittleEndian.AppendUint32(data, crc32.Checksum(data, castagnoli))
}

// readLedger returns what the file holds, and whether that can be trusted.
func readLedger(file *os.File) (l ledger, sound bool) {
	var data [ledgerSize]byte
	if _, err := file.ReadAt(data[:], 0); err != nil {
		return l, false
	}
	for shard := range l {
		l[shard] = int64(binary.LittleEndian.Uint64(data[8*shard:]))
	}
	return l, string(l.encode()) == string(data[:])
}

// update runs change while no other goroutine or process can alter the cache.
func (d *Disk) update(change func(*ledger) error) error {
	deadline := time.Now().Add(ledgerPatience)
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		return fs.ErrClosed
	}
	file, err := d.lockLedger(deadline)
	if err != nil {
		return err
	}
	defer func() { _ = tryFlock(file, syscall.LOCK_UN) }()

	l, sound := readLedger(file)
	if !sound {
		d.survey(&l)
	} else if !d.surveyed {
		d.surveyor.Go(d.surveyGently)
	}
	d.surveyed = true

	// A process that is killed during the change leaves a wrong checksum.
	spoiled := l.encode()
	spoiled[ledgerSize-1]++
	if _, err := file.WriteAt(spoiled, 0); err != nil && !isDiskFull(err) {
		return err
	}
	err = change(&l)
	_, _ = file.WriteAt(l.encode(), 0) // a failure costs the next caller a recount
	return err
}

func (d *Disk) lockLedger(deadline time.Time) (*os.File, error) {
	for poll := firstLedgerPoll; ; poll = min(2*poll, lastLedgerPoll) {
		file, err := d.openLedger()
		if err != nil {
			return nil, err
		}
		if err = tryFlock(file, syscall.LOCK_EX); err == nil {
			return file, nil
		}
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, os.NewSyscallError("flock", err)
		}
		if time.Now().After(deadline) {
			return nil, errors.New("another process keeps it locked")
		}
		time.Sleep(poll)
	}
}

func (d *Disk) ledgerPath() string { return d.dir + "/ledger" }

// ledgerFile stays open between updates, which come several to an entry.
type ledgerFile struct {
	*os.File
	info fs.FileInfo
}

func (f *ledgerFile) close() {
	if f.File != nil {
		_ = f.Close()
	}
	*f = ledgerFile{}
}

// openLedger notices a directory that was wiped or replaced since the last update.
func (d *Disk) openLedger() (*os.File, error) {
	if d.checkPrivate() == nil {
		if named, err := os.Lstat(d.ledgerPath()); err == nil && os.SameFile(named, d.ledgerFile.info) {
			return d.ledgerFile.File, nil
		}
	}
	d.ledgerFile.close()
	file, err := d.createLedger()
	if err != nil {
		return nil, err
	}
	d.ledgerFile.File = file
	d.ledgerFile.info, err = file.Stat()
	return file, err
}

// createLedger makes the cache's directory and its ledger, unless they are there.
func (d *Disk) createLedger() (*os.File, error) {
	if d.checkPrivate() == nil {
		if file, err := os.OpenFile(d.ledgerPath(), os.O_RDWR, 0); !errors.Is(err, fs.ErrNotExist) {
			return file, err
		}
	}
	if err := os.MkdirAll(d.dir, 0o700); err != nil {
		return nil, err
	}
	if err := d.checkPrivate(); err != nil {
		return nil, err
	}
	if err := os.WriteFile(d.dir+"/CACHEDIR.TAG", []byte(cacheDirTag), 0o600); err != nil {
		return nil, err
	}
	return os.OpenFile(d.ledgerPath(), os.O_RDWR|os.O_CREATE, 0o600)
}

// peekUsed reads the ledger without its lock, so it may be one change behind.
func (d *Disk) peekUsed() int64 {
	if d.checkPrivate() != nil {
		return 0
	}
	file, err := os.Open(d.ledgerPath())
	if err != nil {
		return 0
	}
	defer file.Close()
	l, _ := readLedger(file)
	return l.used()
}
