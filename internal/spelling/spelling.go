// Package spelling tells whether two recorded paths mean one file.
//
// A position delete should spell a data file's path as that file's manifest does. Writers
// that pass paths through Hadoop add or change the scheme, add the name node, and fold
// repeated slashes.
package spelling

import (
	"path"
	"strings"
)

// BarePath returns what all spellings of a location have in common.
func BarePath(location string) string {
	_, rest := split(location)
	return path.Clean(rest)
}

// SameFile reports whether two locations are spellings of one file.
func SameFile(a, b string) bool {
	if BarePath(a) != BarePath(b) {
		return false
	}
	first := bareAuthority(a)
	second := bareAuthority(b)
	return first == second || first == "" || second == ""
}

// bareAuthority leaves out the port, and takes Azure's two endpoints for one.
func bareAuthority(location string) string {
	authority, _ := split(location)
	host, _, _ := strings.Cut(authority, ":")
	return strings.Replace(strings.ToLower(host), ".blob.", ".dfs.", 1)
}

// split takes the scheme off a location. The rest starts with a slash.
func split(location string) (authority, rest string) {
	scheme, rest, found := strings.Cut(location, ":")
	if !found || strings.Contains(scheme, "/") {
		return "", rooted(location)
	}
	rest, hasAuthority := strings.CutPrefix(rest, "//")
	isRelative := scheme == "file" && !strings.HasPrefix(rest, "localhost/")
	slash := strings.IndexByte(rest, '/')
	if !hasAuthority || isRelative || slash < 0 {
		return "", rooted(rest)
	}
	return rest[:slash], rest[slash:]
}

func rooted(name string) string {
	if strings.HasPrefix(name, "/") {
		return name
	}
	return "/" + name
}
