// Package connect turns the SOURCE that a user typed into an open catalog.
package connect

import (
	"maps"
	"strings"

	"bergfs/internal/catalog/internal/address"
	"bergfs/internal/catalog/internal/secret"
	"bergfs/internal/fault"
	"bergfs/internal/storage"
)

// The kinds of Source.
const (
	Directory = "directory"
	REST      = "rest"
	SQL       = "sql"
	Hive      = "hive"
	Glue      = "glue"
)

// Source says which catalog to open, and how.
type Source struct {
	Kind string
	// URI may hold secrets.
	URI string
	// Properties are the user's, over those of a named catalog. Never nil.
	Properties storage.Properties
	// Display is safe for logs and /proc/mounts.
	Display string
}

// Resolve reads a source without contacting it. Whatever is not a catalog's URL
// or catalog:NAME is a Directory.
func Resolve(source string, properties storage.Properties) (Source, error) {
	if scheme(source) == "catalog" {
		return resolveNamed(strings.TrimPrefix(source[len("catalog:"):], "//"), properties)
	}
	own := storage.Properties{}
	maps.Copy(own, properties)
	return newSource(kindOf(source), source, own)
}

// Secrets returns the secret values of a source's URL and properties, storage
// properties included, longest first. Values under four bytes are left out.
func Secrets(source Source) []string { return secret.Find(source.URI, source.Properties) }

// scheme returns what precedes the first colon, without SQLAlchemy's +driver.
func scheme(uri string) string {
	name, _, found := strings.Cut(uri, ":")
	if !found || strings.Contains(name, "/") {
		return ""
	}
	name, _, _ = strings.Cut(name, "+")
	return strings.ToLower(name)
}

func kindOf(uri string) string {
	switch scheme(uri) {
	case "http", "https":
		return REST
	case "sqlite", "postgresql", "postgres", "mysql", "mariadb", "jdbc":
		return SQL
	case "thrift":
		return Hive
	case "glue":
		return Glue
	}
	return Directory
}

func newSource(kind, uri string, properties storage.Properties) (Source, error) {
	display, err := display(kind, uri)
	if err != nil {
		return Source{}, err
	}
	return Source{Kind: kind, URI: uri, Properties: properties, Display: display}, nil
}

func display(kind, uri string) (string, error) {
	switch {
	case kind == Directory:
		return displayDirectory(uri), nil
	case kind == Glue, scheme(uri) == "sqlite", strings.HasPrefix(strings.ToLower(uri), "jdbc:sqlite:"):
		if strings.Contains(uri, "@") {
			if a, err := address.Parse(uri); a.RawPassword != "" {
				return a.Safe(), err
			}
		}
		path, _, _ := strings.Cut(uri, "?")
		return path, nil
	case kind == Hive:
		// Of several metastores, the first stands for all.
		uri, _, _ = strings.Cut(uri, ",thrift:")
		uri, _, _ = strings.Cut(uri, ", ")
	case scheme(uri) == "jdbc":
		switch driver := scheme(uri[len("jdbc:"):]); driver {
		case "postgresql", "mysql", "mariadb":
		default:
			return "", fault.Unsupported.Errorf("the JDBC driver %q is not supported", driver).
				WithRemedy("use jdbc:postgresql://, jdbc:mysql://, jdbc:mariadb:// or jdbc:sqlite:")
		}
	}
	a, err := address.Parse(uri)
	return a.Safe(), err
}

// displayDirectory keeps Azure's container@account, but no password or query.
func displayDirectory(uri string) string {
	if storage.Parse(uri).IsLocal() && !strings.Contains(uri, "://") || scheme(uri) == "file" {
		return uri
	}
	if a, _ := address.Parse(uri); a.RawPassword != "" {
		uri = strings.Replace(uri, ":"+a.RawPassword+"@", "@", 1)
	}
	path, _, _ := strings.Cut(uri, "?")
	return path
}
