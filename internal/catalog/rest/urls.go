package rest

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"bergfs/internal/catalog/internal/names"
)

func parseURL(text string) (*url.URL, bool) {
	u, err := url.Parse(text)
	return u, err == nil && u.Hostname() != "" && (u.Scheme == "http" || u.Scheme == "https")
}

func originOf(u *url.URL) string {
	port := cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	return u.Scheme + "://" + net.JoinHostPort(strings.ToLower(u.Hostname()), port)
}

// nessieSignPath is followed by a signed permission to use Nessie's signer.
var nessieSignPath = regexp.MustCompile(`/s3sign/[^/]{32,}$`)

// showURL spells a URL without its login, its query and any other secret.
func showURL(u *url.URL) string {
	return u.Scheme + "://" + u.Host + nessieSignPath.ReplaceAllString(u.EscapedPath(), "/s3sign/***")
}

// asMounted respells a URL of a server that believes itself to be elsewhere, as one
// behind a proxy or in a container does.
func (c *Catalog) asMounted(url string) string {
	if c.elsewhere == "" {
		return url
	}
	rest, isUnder := strings.CutPrefix(url, strings.TrimRight(c.elsewhere, "/")+"/")
	if !isUnder {
		return url
	}
	return c.uri + "/" + rest
}

// resolveEndpoint reads an endpoint that may be relative to the catalog's URL.
func resolveEndpoint(uri, endpoint string) string {
	if strings.Contains(endpoint, "://") {
		return endpoint
	}
	return uri + "/" + strings.TrimPrefix(endpoint, "/")
}

// escape leaves no "+", which Java's servers would read as a space.
func escape(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

// escapePrefix keeps slashes and existing escapes, as servers send both.
func escapePrefix(prefix string) string {
	_, err := url.PathUnescape(prefix)
	var escaped strings.Builder
	for _, c := range []byte(prefix) {
		if c <= ' ' || c > '~' || strings.IndexByte("\"#<>?[\\]^`{|}", c) >= 0 || c == '%' && err != nil {
			fmt.Fprintf(&escaped, "%%%02X", c)
		} else {
			escaped.WriteByte(c)
		}
	}
	return escaped.String()
}

func (c *Catalog) namespaceURL(namespace []string) string {
	return c.root + "/namespaces/" + escape(strings.Join(namespace, c.separator))
}

func (c *Catalog) tableURL(namespace []string, name string) string {
	return c.namespaceURL(namespace) + "/tables/" + escape(name)
}

// addressable reports whether a URL can mean these names and no others.
func (c *Catalog) addressable(namespace []string, table ...string) bool {
	all := slices.Concat(namespace, table)
	return names.Sendable(all...) && !slices.Contains(all, ".") && !slices.Contains(all, "..") &&
		!slices.ContainsFunc(namespace, func(level string) bool {
			return strings.Contains(level, c.separator) || strings.Contains(level, defaultSeparator)
		})
}
