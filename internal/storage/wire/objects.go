package wire

import (
	"regexp"
	"strings"

	"bergfs/internal/fault"
	"bergfs/internal/storage"
)

// bucketName admits nothing that could change the host or path of a URL.
var bucketName = regexp.MustCompile(`^[A-Za-z0-9$][A-Za-z0-9._-]*$`)

// CheckBucket refuses what cannot be the name of a bucket or container.
func CheckBucket(name string) error {
	if !bucketName.MatchString(name) {
		return fault.Damaged.Errorf("the location names no valid bucket or container").
			WithRemedy("write it as SCHEME://BUCKET/path; an endpoint and keys go in properties, such as -p s3.endpoint")
	}
	return nil
}

// IsDirKey reports whether a key can only be a directory, or the marker of one.
func IsDirKey(key string) bool { return key == "" || strings.HasSuffix(key, "/") }

// Prefix returns what the keys in a directory start with.
func Prefix(dir string) string {
	if IsDirKey(dir) {
		return dir
	}
	return dir + "/"
}

// AppendEntry adds a key or common prefix from a listing of prefix. It leaves
// out the directory's own marker, and the nameless child that "//" makes.
func AppendEntry(entries []storage.Entry, prefix, key string) []storage.Entry {
	rest, isInside := strings.CutPrefix(key, prefix)
	name, _, isDir := strings.Cut(rest, "/")
	if !isInside || name == "" {
		return entries
	}
	return append(entries, storage.Entry{Name: name, IsDir: isDir})
}
