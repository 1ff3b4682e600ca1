package web

import (
	"net/url"
	"strings"

	"bergfs/internal/fault"
)

const filesPrefix = "/files/"

// FileURL returns the URL, from the first slash on, of a path in the tree.
func FileURL(path string) string { return filesPrefix + EscapePath(path) }

// EscapePath escapes each name in a path of the tree. The top is "".
func EscapePath(path string) string {
	if path == "." {
		return ""
	}
	names := strings.Split(path, "/")
	for i, name := range names {
		names[i] = url.PathEscape(name)
	}
	return strings.Join(names, "/")
}

// UnescapePath is the inverse of EscapePath. No name has a slash, so an escaped one stays
// %2F, which is how the tree itself spells a slash in a filter or a ref.
func UnescapePath(escaped string) (string, error) {
	var names []string
	for segment := range strings.SplitSeq(escaped, "/") {
		name, err := url.PathUnescape(segment)
		if err != nil {
			return "", fault.Invalid.Errorf("%w", err).WithRemedy("write a %% as %%25")
		}
		if name == "." || name == ".." {
			return "", fault.Invalid.Errorf("the path has %s in it", name).WithRemedy("write it from the top of the tree")
		}
		if name != "" {
			names = append(names, strings.ReplaceAll(name, "/", "%2F"))
		}
	}
	if len(names) == 0 {
		return ".", nil
	}
	return strings.Join(names, "/"), nil
}
