package column

import "strings"

// maxPathBytes is plenty for an error message. Every column has a copy of its
// ancestors' names, so long ones must be cut.
const maxPathBytes = 200

// JoinPath returns the dotted name by which errors refer to a nested column.
func JoinPath(parent, name string) string {
	path := strings.TrimPrefix(parent+"."+name[:min(len(name), maxPathBytes)], ".")
	return path[:min(len(path), maxPathBytes)]
}
