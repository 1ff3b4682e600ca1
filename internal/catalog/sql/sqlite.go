package sql

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sync/semaphore"
	driver "modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"bergfs/internal/catalog/internal/address"
	"bergfs/internal/catalog/internal/retry"
	"bergfs/internal/fault"
	"bergfs/internal/storage"
)

// sqlite opens its file anew for each query, so that a replaced file is seen.
//
// SQLite creates -wal and -shm files even for a read-only connection to a
// database in WAL mode, so such a database is read from a private copy.
type sqlite struct {
	path string
	// turn admits one query at a time: closing any descriptor of a file drops
	// all of the process's locks on it. It guards replica.
	turn    *semaphore.Weighted
	replica *replica
}

func openSQLite(rest string, isJDBC bool) (database, error) {
	candidates := sqlitePaths(rest, isJDBC)
	if first := candidates[0]; first == "" || strings.HasPrefix(first, ":memory:") {
		return nil, fault.Invalid.Errorf("the SQLite URL names no file").WithRemedy("write it as sqlite:PATH")
	}
	for _, candidate := range candidates {
		if _, err := os.Stat(candidate); !errors.Is(err, fs.ErrNotExist) {
			path, err := filepath.Abs(candidate)
			return &sqlite{path: path, turn: semaphore.NewWeighted(1)}, err
		}
	}
	return nil, fault.Invalid.Errorf("the SQLite catalog %s does not exist", candidates[0]).
		WithRemedy("check the path; sqlite:///a.db is relative, and sqlite:////a.db or sqlite:/a.db absolute")
}

// sqlitePaths returns what the text after "sqlite:" may mean, likeliest first.
// To SQLAlchemy three slashes start a relative path; to most people they do not.
func sqlitePaths(rest string, isJDBC bool) []string {
	path, _, _ := strings.Cut(rest, "?")
	path, slashes := strings.CutPrefix(path, "//")
	var paths []string
	if relative, ok := strings.CutPrefix(path, "/"); ok && slashes && !isJDBC {
		paths = append(paths, relative)
	}
	paths = append(paths, path)
	for i, path := range paths {
		if strings.HasPrefix(path, "file:") {
			paths[i] = storage.Parse(path).Path
		}
		paths = append(paths, address.Unescape(paths[i]))
	}
	return paths
}

func (s *sqlite) String() string           { return s.path }
func (*sqlite) exact(column string) string { return column + " COLLATE BINARY" }

// locate anchors a relative location, which PyIceberg records for a relative
// warehouse. Its writer most likely ran in the database's directory, or above.
func (s *sqlite) locate(recorded string) string {
	location := storage.Parse(recorded)
	if !location.IsLocal() || filepath.IsAbs(location.Path) {
		return recorded
	}
	for dir := s.path; dir != filepath.Dir(dir); {
		dir = filepath.Dir(dir)
		if _, err := os.Stat(filepath.Join(dir, location.Path)); err == nil {
			return filepath.Join(dir, location.Path)
		}
	}
	return filepath.Join(filepath.Dir(s.path), location.Path)
}

func (s *sqlite) close() error {
	if err := s.turn.Acquire(context.Background(), 1); err != nil {
		return err
	}
	defer s.turn.Release(1)
	return s.dropReplica()
}

func (s *sqlite) dropReplica() error {
	old := s.replica
	if s.replica = nil; old == nil {
		return nil
	}
	return old.db.Close()
}

func (s *sqlite) query(ctx context.Context, query string, args ...any) ([]row, error) {
	return retry.Do(ctx, func() ([]row, error) {
		rows, err := s.queryOnce(ctx, query, args)
		if err != nil {
			return nil, s.explain(err)
		}
		return rows, nil
	})
}

func (s *sqlite) queryOnce(ctx context.Context, query string, args []any) (rows []row, err error) {
	if err := s.turn.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer s.turn.Release(1)
	defer fault.Recover(&err)
	now, err := inspect(s.path)
	if err != nil {
		return nil, err
	}
	if s.replica != nil && !s.replica.matches(now) {
		if err := s.dropReplica(); err != nil {
			return nil, err
		}
	}
	if !now.usesWAL {
		// Without a busy timeout, a wait for a writer starts again at inspect,
		// which notices if that writer turned WAL mode on.
		db, err := sql.Open("sqlite", fileURI(now.path, "mode=ro&readonly_shm=1"))
		if err != nil {
			return nil, err
		}
		defer db.Close()
		return readRows(ctx, db, query, args)
	}
	if s.replica == nil {
		if s.replica, err = replicate(now); err != nil {
			return nil, err
		}
	}
	// An interrupt would cost the only connection to the copy.
	return readRows(context.WithoutCancel(ctx), s.replica.db, query, args)
}

func readRows(ctx context.Context, db *sql.DB, query string, args []any) ([]row, error) {
	result, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer result.Close()
	return scanRows(result)
}

func fileURI(path, query string) string {
	return (&url.URL{Scheme: "file", Path: path, RawQuery: query}).String()
}

func (s *sqlite) explain(err error) error {
	if _, explained := errors.AsType[*fault.Error](err); explained {
		return err
	}
	if errors.Is(err, fs.ErrPermission) {
		return fault.Denied.Errorf("SQLite catalog: %w", err).WithRemedy("make the file readable")
	}
	e, ok := errors.AsType[*driver.Error](err)
	if !ok {
		return fault.Unavailable.Errorf("SQLite catalog: %w", retry.Briefly(err))
	}
	const primaryCode = 0xff
	switch e.Code() & primaryCode {
	case codes.SQLITE_ERROR:
		// A missing table has no code of its own.
		if strings.Contains(e.Error(), "no such table") {
			return errNoTable
		}
	case codes.SQLITE_BUSY, codes.SQLITE_LOCKED, codes.SQLITE_INTERRUPT:
		return fault.Unavailable.Errorf("%s: %w", s, err).WithRemedy("end the transaction that holds it")
	case codes.SQLITE_READONLY:
		return fault.Unavailable.Errorf("%s holds half a transaction: %w", s, retry.Briefly(err)).
			WithRemedy("open it once with a program that may write, which repairs it")
	case codes.SQLITE_CANTOPEN, codes.SQLITE_IOERR:
		return fault.Unavailable.Errorf("%s: %w", s, retry.Briefly(err))
	}
	return fault.Damaged.Errorf("%s: %w", s, err).WithRemedy("check that it is an Iceberg catalog in SQLite's format")
}
