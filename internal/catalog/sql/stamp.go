package sql

import (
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
