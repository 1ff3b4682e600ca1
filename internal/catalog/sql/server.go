package sql

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"database/sql"
	"database/sql/driver"
	"errors"
	"strconv"
	"strings"
	"time"

	"bergfs/internal/catalog/internal/address"
	"bergfs/internal/catalog/internal/retry"
	"bergfs/internal/catalog/internal/secret"
	"bergfs/internal/fault"
)

const (
	// maxConnections is few, as writers need the server's connections more.
	maxConnections = 4
	// maxIdle closes a connection before a firewall silently forgets it.
	maxIdle = time.Minute
	// connectTimeout leaves time to try another host.
	connectTimeout = 10 * time.Second
)

// server is a database across the network.
type server struct {
	dialect
	db      *sql.DB
	display string
	secrets []string
}

type dialect struct {
	// exactFormat has a %s for the column.
	exactFormat string
	// numbered is set where placeholders are $1, $2…
	numbered bool
	// The URL's parameters for TLS, as remedies name them.
	authorityParameter, certificateParameters string
	// classify finds in an error what the server itself sent, if anything.
	classify func(err error) (meaning, error)
}

// meaning is what a server's error code says, whatever the product.
type meaning uint8

const (
	otherFailure meaning = iota
	noTable
	unstorable
	badLogin
	// notAdmitted is a login that the server's rules refuse, whatever its password.
	notAdmitted
	noPrivilege
	noDatabase
	busy
)

func newServer(db *sql.DB, a address.Address, d dialect) *server {
	db.SetMaxOpenConns(maxConnections)
	db.SetMaxIdleConns(maxConnections)
	db.SetConnMaxIdleTime(maxIdle)
	return &server{dialect: d, db: db, display: a.Safe(), secrets: append(secret.Find("", a.Query), a.Password)}
}

func (s *server) String() string                { return s.display }
func (s *server) exact(column string) string    { return strings.Replace(s.exactFormat, "%s", column, 1) }
func (s *server) locate(recorded string) string { return recorded }
func (s *server) close() error                  { return s.db.Close() }

func (s *server) query(ctx context.Context, query string, args ...any) ([]row, error) {
	for i := 0; s.numbered && i < len(args); i++ {
		query = strings.Replace(query, "?", "$"+strconv.Itoa(i+1), 1)
	}
	return retry.Do(ctx, func() ([]row, error) {
		rows, err := s.readOnly(ctx, query, args)
		if err != nil {
			return nil, s.explain(err)
		}
		return rows, nil
	})
}

// readOnly uses a transaction, which unlike a session's settings passes through
// connection poolers. It is no sql.Tx, whose rollback can wait for MySQL forever.
func (s *server) readOnly(ctx context.Context, query string, args []any) ([]row, error) {
	conn, err := s.db.Conn(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	if _, err := conn.ExecContext(ctx, "START TRANSACTION READ ONLY"); err != nil {
		return nil, err
	}
	defer rollBack(ctx, conn)
	queryCtx, abandon := context.WithCancel(ctx)
	defer abandon()
	result, err := conn.QueryContext(queryCtx, query, args...)
	if err != nil {
		return nil, err
	}
	defer result.Close()
	rows, err := scanRows(result)
	// Close would wait for any unread rows, also without a limit.
	abandon()
	return rows, err
}

// rollBack ends the transaction, or else the connection: an open one holds locks.
func rollBack(ctx context.Context, conn *sql.Conn) {
	if _, err := conn.ExecContext(ctx, "ROLLBACK"); err != nil {
		_ = conn.Raw(func(any) error { return driver.ErrBadConn })
	}
}

func (s *server) explain(err error) error {
	if _, explained := errors.AsType[*fault.Error](err); explained {
		return err
	}
	meaning, answer := s.classify(err)
	fromServer := answer != nil
	// Around an answer, a driver lists attempts that do not matter, such as for TLS.
	hidden := secret.Hide(cmp.Or(answer, err), s.secrets...)
	if isUntrusted(err) && !fromServer {
		return fault.Denied.Errorf("%s: %w", s, hidden).
			WithRemedy("use the host name in the server's certificate, and name its authority with ?%s=FILE", s.authorityParameter)
	}
	if !fromServer {
		return fault.Unavailable.Errorf("cannot reach %s: %w", s, retry.Briefly(hidden)).
			WithRemedy("check the host, the port and the TLS settings, and that the database is running")
	}
	switch meaning {
	case noTable:
		return errNoTable
	case unstorable:
		return errUnstorable
	case badLogin:
		return fault.Denied.Errorf("%s refused the login: %w", s, hidden).
			WithRemedy("check the user and password in the URL, or give -p jdbc.user=… -p jdbc.password=…")
	case notAdmitted:
		return fault.Denied.Errorf("%s refused the login: %w", s, hidden).
			WithRemedy("check the user, and whether the server wants TLS or a client certificate (?%s)", s.certificateParameters)
	case noPrivilege:
		return fault.Denied.Errorf("%s: %w", s, hidden).
			WithRemedy("check the database's name, and grant SELECT on iceberg_tables and iceberg_namespace_properties")
	case noDatabase:
		return fault.Invalid.Errorf("%s: %w", s, hidden).WithRemedy("end the URL with the database's name")
	case busy:
		return fault.Unavailable.Errorf("%s: %w", s, hidden).WithRemedy("try again when the database has recovered")
	}
	return fault.Damaged.Errorf("%s: %w", s, hidden)
}

// isUntrusted also knows x509's own errors, as pgx returns them for verify-ca.
func isUntrusted(err error) bool {
	return errors.As(err, new(*tls.CertificateVerificationError)) ||
		errors.As(err, new(x509.UnknownAuthorityError)) || errors.As(err, new(x509.CertificateInvalidError))
}
