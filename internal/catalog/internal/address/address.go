// Package address takes apart the URLs that people have for their catalogs.
// These often break the rules of net/url, whose errors also quote the password.
package address

import (
	"net"
	"net/url"
	"regexp"
	"strings"

	"bergfs/internal/fault"
)

// Address is scheme://user:password@hosts/path?query.
type Address struct {
	// Scheme is lower-case, and may have several parts, as jdbc:mysql does.
	Scheme         string
	User, Password string
	// RawPassword is the password as it was typed.
	RawPassword string
	// Hosts are names with optional ports, separated by commas.
	Hosts string
	// Path is as it was typed, with its first slash.
	Path  string
	Query map[string]string
}

var (
	schemeStart = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+_.:-]*)://`)
	queryStart  = regexp.MustCompile(`\?([\w.-]+=|$)`)
	portAndPath = regexp.MustCompile(`^([^:/@]*|\[[^/]*\])(:\d*)?/`)
	hostAndPort = regexp.MustCompile(`^(\[[0-9A-Za-z:.%]+\]|[\pL\pN_.%-]*)(:\d{0,5})?$`)
)

// Parse accepts a password with unescaped "@", "/", "?" and "#", as SQLAlchemy
// mostly does. With an error, it still returns the parts that it could tell.
func Parse(text string) (Address, error) {
	start := schemeStart.FindStringSubmatch(text)
	if start == nil {
		return Address{}, fault.Invalid.Errorf("the catalog's URL does not start with scheme://").
			WithRemedy("write it as scheme://host:port/path")
	}
	a := Address{Scheme: strings.ToLower(start[1]), Query: map[string]string{}}
	rest := text[len(start[0]):]
	if query := queryStart.FindStringIndex(rest); query != nil {
		for pair := range strings.SplitSeq(rest[query[0]+1:], "&") {
			if key, value, found := strings.Cut(pair, "="); found {
				a.Query[Unescape(key)] = Unescape(value)
			}
		}
		rest = rest[:query[0]]
	}
	if at := strings.LastIndexByte(rest, '@'); at >= 0 && !a.isInPath(rest[:at]) {
		a.User, a.RawPassword, _ = strings.Cut(rest[:at], ":")
		a.User, a.Password, rest = Unescape(a.User), Unescape(a.RawPassword), rest[at+1:]
	}
	rest, _, _ = strings.Cut(rest, "?")
	a.Hosts = rest
	if slash := strings.IndexByte(rest, '/'); slash >= 0 {
		a.Hosts, a.Path = rest[:slash], rest[slash:]
	}
	for host := range strings.SplitSeq(a.Hosts, ",") {
		if !hostAndPort.MatchString(host) {
			return a, fault.Invalid.Errorf("the host or port of the %s URL cannot be read", a.Scheme).
				WithRemedy("write it as %s://user:password@host:port/path, and percent-encode the password", a.Scheme)
		}
	}
	return a, nil
}

// isInPath reports whether an "@" that follows this text is part of the path.
func (a Address) isInPath(before string) bool {
	match := portAndPath.FindStringSubmatch(before)
	return match != nil && (match[2] == "" || strings.HasPrefix(a.Scheme, "http"))
}

// Safe spells the address without its user, password and query.
func (a Address) Safe() string {
	path, _, _ := strings.Cut(a.Path, ";")
	path, _, _ = strings.Cut(path, "#")
	return a.Scheme + "://" + a.Hosts + path
}

// Unescape decodes percent signs, unless they were meant literally.
func Unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}

// WithPort adds a default port to a host that has none.
func WithPort(host, port string) string {
	if _, given, err := net.SplitHostPort(host); err == nil && given != "" {
		return host
	}
	return net.JoinHostPort(strings.Trim(strings.TrimSuffix(host, ":"), "[]"), port)
}
