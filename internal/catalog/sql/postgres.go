package sql

import (
	"cmp"
	"errors"
	"net/url"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"bergfs/internal/catalog/internal/address"
	"bergfs/internal/catalog/internal/secret"
	"bergfs/internal/fault"
)

// postgresParameters maps libpq's and JDBC's parameters to pgx's. Others tune
// some driver, and the server would refuse them.
var postgresParameters = map[string]string{
	"host": "host", "port": "port", "dbname": "dbname", "options": "options",
	"passfile": "passfile", "service": "service", "target_session_attrs": "target_session_attrs",
	"sslmode": "sslmode", "sslrootcert": "sslrootcert", "sslcert": "sslcert", "sslkey": "sslkey",
	"sslpassword": "sslpassword", "sslsni": "sslsni", "sslnegotiation": "sslnegotiation",
	"channel_binding": "channel_binding", "channelBinding": "channel_binding", "require_auth": "require_auth",
	"search_path": "search_path", "currentSchema": "search_path",
	"connect_timeout": "connect_timeout", "connectTimeout": "connect_timeout",
	"application_name": "application_name", "ApplicationName": "application_name",
}

var postgresDialect = dialect{
	exactFormat: `%s::text COLLATE "C"`, numbered: true, classify: classifyPostgres,
	authorityParameter: "sslrootcert", certificateParameters: "sslcert=FILE&sslkey=FILE",
}

func openPostgres(a address.Address) (database, error) {
	config, err := postgresConfig(a)
	if err != nil {
		return nil, err
	}
	return newServer(stdlib.OpenDB(*config), a, postgresDialect), nil
}

func postgresConfig(a address.Address) (*pgx.ConnConfig, error) {
	query := url.Values{"application_name": {"bergfs"}, "client_encoding": {"UTF8"}}
	switch ssl := strings.ToLower(a.Query["ssl"]); ssl {
	case "", "false":
	case "true":
		query.Set("sslmode", "verify-full")
	default:
		query.Set("sslmode", ssl)
	}
	for key, value := range a.Query {
		if name := postgresParameters[key]; name != "" {
			query.Set(name, value)
		}
	}
	if a.User != "" {
		query.Set("user", a.User)
	}
	// The password stays out of this URL, which pgx quotes in errors.
	parameters := strings.ReplaceAll(query.Encode(), "+", "%20")
	config, err := pgx.ParseConfig("postgres://" + a.Hosts + cmp.Or(a.Path, "/") + "?" + parameters)
	if err != nil {
		remedy := "check the URL's port and parameters"
		if query.Has("sslkey") {
			remedy += "; sslkey must be PEM, as openssl pkey -in KEY -traditional writes it"
		}
		return nil, fault.Invalid.Errorf("%s: %w", a.Safe(), secret.Hide(cmp.Or(errors.Unwrap(err), err), secret.Find("", a.Query)...)).
			WithRemedy("%s", remedy)
	}
	config.Password = cmp.Or(a.Password, config.Password)
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectTimeout)
	// Prepared statements survive neither a pooler nor a migration.
	config.DefaultQueryExecMode = pgx.QueryExecModeExec
	return config, nil
}

// classifyPostgres reads SQLSTATE codes, whose first two characters are a class.
func classifyPostgres(err error) (meaning, error) {
	e, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return otherFailure, nil
	}
	switch e.Code {
	case "42P01": // undefined table
		return noTable, e
	case "22P05", "22021": // a character that the encoding lacks
		return unstorable, e
	case "28P01": // invalid password
		return badLogin, e
	case "42501": // insufficient privilege
		return noPrivilege, e
	case "3D000": // invalid catalog name
		return noDatabase, e
	}
	switch e.Code[:min(2, len(e.Code))] {
	case "28": // invalid authorization
		return notAdmitted, e
	case "08", "40", "53", "55", "57": // connection, rollback, resources, locks, shutdown
		return busy, e
	}
	return otherFailure, e
}
