package sql

import (
	"database/sql"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"bergfs/internal/fault"
)

// maxReplicaBytes is a catalog of millions of tables.
const maxReplicaBytes = 1 << 30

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
