package storage

import "strings"

// Location is a recorded path taken apart. It is not a URL: writers put literal
// "%", "+", "?" and "//" in object keys.
type Location struct {
	// Scheme is lower-case, and "file" for a path without one.
	Scheme string
	// Authority is a bucket, a host and port, or container@account.host.
	Authority string
	// Path is an object key, without the slash that follows the authority, or a
	// local path, which may be relative.
	Path string
}

// Parse takes a location apart. It accepts every spelling of a local path that
// writers produce: /wh, file:/wh, file:///wh, file://localhost/wh, and the
// relative wh, ./wh and file://wh.
func Parse(location string) Location {
	scheme, rest, found := strings.Cut(location, ":")
	if !found || !isScheme(scheme) {
		return Location{Scheme: "file", Path: location}
	}
	scheme = strings.ToLower(scheme)
	switch {
	case scheme == "file":
		if path, ok := strings.CutPrefix(rest, "//localhost/"); ok {
			return Location{Scheme: scheme, Path: "/" + path}
		}
		return Location{Scheme: scheme, Path: strings.TrimPrefix(rest, "//")}
	case strings.HasPrefix(rest, "//"):
		authority, path, _ := strings.Cut(rest[2:], "/")
		return Location{Scheme: scheme, Authority: authority, Path: path}
	case strings.HasPrefix(rest, "/"):
		return Location{Scheme: scheme, Path: rest[1:]}
	}
	return Location{Scheme: "file", Path: location}
}

func isScheme(text string) bool {
	for i, c := range []byte(text) {
		letter := c|0x20 >= 'a' && c|0x20 <= 'z'
		if !letter && (i == 0 || !strings.ContainsRune("0123456789+-.", rune(c))) {
			return false
		}
	}
	return text != ""
}

// IsLocal reports whether the location is on this host's filesystem.
func (l Location) IsLocal() bool { return l.Scheme == "file" }

// Kind names the store that serves the location: file, s3, gs, abfs, hdfs, or
// the scheme itself when it is none of those.
func (l Location) Kind() string {
	switch l.Scheme {
	case "s3a", "s3n":
		return "s3"
	case "gcs":
		return "gs"
	case "abfss", "wasb", "wasbs":
		return "abfs"
	}
	return l.Scheme
}

// Canonical spells a location so that two spellings of one object are equal.
func Canonical(location string) string {
	l := Parse(location)
	if l.IsLocal() {
		return l.Path
	}
	return l.Kind() + "://" + l.Authority + "/" + l.Path
}

// Join appends names to a directory.
func Join(dir string, names ...string) string {
	for _, name := range names {
		dir = strings.TrimSuffix(dir, "/") + "/" + name
	}
	return dir
}

// Split separates a location's directory from its last name.
func Split(location string) (dir, name string) {
	slash := strings.LastIndexByte(location, '/')
	if slash == 0 {
		return "/", location[1:]
	}
	return location[:max(slash, 0)], location[slash+1:]
}

// Base returns a location's last name.
func Base(location string) string { return location[strings.LastIndexByte(location, '/')+1:] }
