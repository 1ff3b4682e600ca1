package sql

import (
	"database/sql"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"bergfs/internal/fault"
)

const (
	// headBytes covers a log's header, and a database's format versions.
	headBytes = 32
	// walVersion, at walVersionOffset, marks a database in WAL mode.
	walVersionOffset, walVersion = 19, 2
	// maxReplicaBytes is a catalog of millions of tables.
	maxReplicaBytes = 1 << 30
	// A write within one tick of the last may leave a file's time unchanged.
	// Some filesystems count whole seconds, or even two.
	fineTick, coarseTick = 50 * time.Millisecond, 2 * time.Second
)

// stamp tells one state of a file from another. It is zero for a missing file.
type stamp struct {
	info fs.FileInfo
	head [headBytes]byte
}

func stampOf(path string) (stamp, error) {
	info, err := os.Stat(path)
	if err != nil {
		return stamp{}, err
	}
	if !info.Mode().IsRegular() {
		return stamp{}, fault.Invalid.Errorf("%s is not a file", path).WithRemedy("name the SQLite catalog's file")
	}
	file, err := os.Open(path)
	if err != nil {
		return stamp{}, err
	}
	defer file.Close()
	s := stamp{info: info}
	if _, err := file.ReadAt(s.head[:], 0); err != nil && !errors.Is(err, io.EOF) {
		return stamp{}, err
	}
	return s, nil
}

func (s stamp) equal(other stamp) bool {
	if s.info == nil || other.info == nil {
		return s.info == other.info
	}
	return os.SameFile(s.info, other.info) && s.head == other.head &&
		s.info.Size() == other.info.Size() && s.info.ModTime().Equal(other.info.ModTime())
}

// settled reports whether any later write must change the stamp.
func (s stamp) settled(now time.Time) bool {
	if s.info == nil {
		return true
	}
	tick := fineTick
	if s.info.ModTime().Nanosecond() == 0 {
		tick = coarseTick
	}
	return now.Sub(s.info.ModTime()).Abs() > tick
}

// state describes a database and its write-ahead log at one time.
type state struct {
	path      string
	time      time.Time
	main, log stamp
	usesWAL   bool
}

func inspect(path string) (s state, err error) {
	s.time = time.Now()
	// The log lies next to the real file.
	if s.path, err = filepath.EvalSymlinks(path); err != nil {
		return s, err
	}
	if s.main, err = stampOf(s.path); err != nil {
		return s, err
	}
	if s.log, err = stampOf(s.path + "-wal"); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return s, err
	}
	s.usesWAL = s.main.head[walVersionOffset] == walVersion || s.log.info != nil
	return s, nil
}

// copiedWhole reports whether a copy made between two states is consistent.
// While a log keeps its header it only grows, and holds every page that a
// checkpoint writes, so copying the log last makes up for a changing database.
func copiedWhole(before, after state) bool {
	if before.log.head != after.log.head {
		return false
	}
	hasLog := before.log.head != [headBytes]byte{}
	return before.main.equal(after.main) || hasLog && os.SameFile(before.main.info, after.main.info)
}

// replica is a private copy of a database. Its files have no names, so nothing
// is left behind, and it lasts as long as its one connection.
type replica struct {
	db *sql.DB
	of state
}

func (r *replica) matches(now state) bool {
	return r.of.main.equal(now.main) && r.of.log.equal(now.log) &&
		r.of.main.settled(r.of.time) && r.of.log.settled(r.of.time)
}

func replicate(before state) (*replica, error) {
	dir, err := os.MkdirTemp("", "bergfs-catalog-")
	if err != nil {
		return nil, fault.Damaged.Errorf("cannot copy %s, which is in WAL mode: %w", before.path, err).
			WithRemedy("point TMPDIR at a writable directory")
	}
	defer os.RemoveAll(dir) //nolint:errcheck // The copy is good either way.
	path := filepath.Join(dir, "catalog.db")
	if err := copyFile(before.path, path); err != nil {
		return nil, err
	}
	if err := copyFile(before.path+"-wal", path+"-wal"); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	after, err := inspect(before.path)
	if err != nil {
		return nil, err
	}
	if !copiedWhole(before, after) {
		return nil, fault.Unavailable.Errorf("%s keeps changing while it is read", before.path)
	}
	// In exclusive mode, SQLite indexes the log in memory and keeps both open.
	db, err := sql.Open("sqlite", fileURI(path, "mode=rw&_pragma=locking_mode(EXCLUSIVE)"))
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	if _, err := db.Exec("SELECT count(*) FROM sqlite_schema"); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return &replica{db, before}, nil
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	if info.Size() > maxReplicaBytes {
		return fault.TooLarge.Errorf("%s is in WAL mode and too large to read from a copy", from).
			WithRemedy("run PRAGMA journal_mode=DELETE on it")
	}
	target, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, io.LimitReader(source, info.Size()))
	return errors.Join(err, target.Close())
}
