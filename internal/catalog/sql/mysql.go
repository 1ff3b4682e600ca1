package sql

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"database/sql"
	"errors"
	"net"
	"strings"

	"github.com/go-sql-driver/mysql"

	"bergfs/internal/catalog/internal/address"
	"bergfs/internal/catalog/internal/trust"
	"bergfs/internal/fault"
	"bergfs/internal/storage"
)

var mysqlDialect = dialect{
	exactFormat: "CAST(CONVERT(%s USING utf8mb4) AS BINARY)", classify: classifyMySQL,
	authorityParameter: "ssl_ca", certificateParameters: "ssl_cert=FILE&ssl_key=FILE",
}

func openMySQL(a address.Address) (database, error) {
	config, err := mysqlConfig(a)
	if err != nil {
		return nil, err
	}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, fault.Invalid.Errorf("%s: %w", a.Safe(), err).WithRemedy("check the URL's parameters")
	}
	return newServer(sql.OpenDB(connector), a, mysqlDialect), nil
}

func mysqlConfig(a address.Address) (*mysql.Config, error) {
	query := storage.Properties(a.Query)
	if strings.Contains(a.Hosts, ",") {
		return nil, fault.Unsupported.Errorf("%s names several hosts", a.Safe()).WithRemedy("name one of them")
	}
	config := mysql.NewConfig()
	config.User, config.Passwd = a.User, a.Password
	config.DBName = address.Unescape(strings.TrimPrefix(a.Path, "/"))
	config.Net, config.Addr = "tcp", address.WithPort(cmp.Or(a.Hosts, "localhost"), "3306")
	config.Timeout = connectTimeout
	config.InterpolateParams = true // one round trip instead of three
	config.Logger = &mysql.NopLogger{}
	if socket := query.First("unix_socket", "socket", "localSocket"); socket != "" {
		config.Net, config.Addr = "unix", socket
		return config, nil
	}
	return config, secureMySQL(config, query)
}

// secureMySQL follows MySQL's own clients: encrypt when the server can, and
// verify it when asked to.
func secureMySQL(config *mysql.Config, query storage.Properties) (err error) {
	authority := query.First("ssl_ca", "ssl-ca", "serverSslCert")
	config.TLS, err = trust.Config(authority, query.First("ssl_cert", "ssl-cert"), query.First("ssl_key", "ssl-key"))
	if err != nil {
		return err
	}
	config.TLS.ServerName, _, _ = net.SplitHostPort(config.Addr)
	switch mode := mysqlTLSMode(query, authority != ""); mode {
	case "disabled", "disable", "false":
		config.TLS = nil
	case "preferred":
		config.TLS.InsecureSkipVerify, config.AllowFallbackToPlaintext = true, true
	case "required", "trust", "skip-verify":
		config.TLS.InsecureSkipVerify = true
	case "verify-ca":
		config.TLS.InsecureSkipVerify, config.TLS.VerifyConnection = true, verifyChain(config.TLS.RootCAs)
	case "verify-identity", "verify-full", "true":
	default:
		return fault.Invalid.Errorf("unknown TLS mode %q", mode).
			WithRemedy("use sslMode=DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY")
	}
	return nil
}

func mysqlTLSMode(query storage.Properties, hasAuthority bool) string {
	is := func(value string, keys ...string) bool { return strings.EqualFold(query.First(keys...), value) }
	switch mode := query.First("sslMode", "sslmode", "ssl_mode", "ssl-mode", "tls"); {
	case mode != "":
		return strings.ReplaceAll(strings.ToLower(mode), "_", "-")
	case is("false", "useSSL", "useSsl", "ssl"), is("true", "ssl_disabled"):
		return "disabled"
	case is("true", "ssl_verify_identity"), hasAuthority && !is("false", "ssl_check_hostname"):
		return "verify-identity"
	case is("true", "verifyServerCertificate", "ssl_verify_cert"), hasAuthority:
		return "verify-ca"
	case is("true", "requireSSL", "useSSL", "useSsl", "ssl"):
		return "required"
	}
	return "preferred"
}

// verifyChain checks who signed the server's certificate, but not its name.
func verifyChain(roots *x509.CertPool) func(tls.ConnectionState) error {
	return func(state tls.ConnectionState) error {
		options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
		for _, certificate := range state.PeerCertificates[1:] {
			options.Intermediates.AddCert(certificate)
		}
		if _, err := state.PeerCertificates[0].Verify(options); err != nil {
			return &tls.CertificateVerificationError{Err: err}
		}
		return nil
	}
}

func classifyMySQL(err error) (meaning, error) {
	e, ok := errors.AsType[*mysql.MySQLError](err)
	if !ok {
		return otherFailure, nil
	}
	switch e.Number {
	case 1146: // no such table
		return noTable, e
	case 1267, 1270, 1271, 3854, 3988: // collations and character sets that do not mix
		return unstorable, e
	case 1045, 1130, 1698, 1820, 1862, 3118, 4151: // password, host, expiry, lock
		return badLogin, e
	case 3159: // TLS required
		return notAdmitted, e
	case 1044, 1142, 1143: // denied on the database, a table, a column
		return noPrivilege, e
	case 1046, 1049: // none selected, unknown
		return noDatabase, e
	case 1040, 1053, 1203, 1205, 1213, 1226, 1317, 1927, 4031: // limits, shutdown, locks, killed
		return busy, e
	}
	return otherFailure, e
}
